"""A program that was written against a release keeps working."""

import json
from pathlib import Path

import pytest

from tests.released import surface

RELEASES = {path.parent.name: path for path in sorted(Path(__file__).parent.glob("*/surface.json"))}


@pytest.fixture(params=RELEASES)
def released(request):
    return json.loads(RELEASES[request.param].read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def json_keys():
    return surface.json_keys()


def breaks(old, new):
    """The parameters for which a call that fitted `old` would fail, or mean something else, under `new`."""
    positional = [each for each in old if each[1].startswith("POSITIONAL")]
    moved = [each[0] for place, each in enumerate(positional) if new[place : place + 1] != [each]]
    changed = [each[0] for each in old if each not in new]
    required = [
        name
        for name, kind, default in new
        if default is None and "VAR" not in kind and [name, kind, None] not in old
    ]
    return sorted({*moved, *changed, *required})


def test_a_changed_signature_is_noticed():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", None], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    c = ["c", "POSITIONAL_OR_KEYWORD", "2"]
    assert breaks([a, b], [a, b, c]) == []
    assert breaks([a, b], [a, c, b]) == breaks([a, b], [a]) == breaks([a, b], [a, [*b[:2], "2"]]) == ["b"]
    assert breaks([a], [a, ["d", "KEYWORD_ONLY", None]]) == ["d"]


def test_python_names_keep_their_signatures(released):
    now = surface.python()
    assert released["python"].keys() - now.keys() == set()

    def comparable(parameters):
        # A default that is itself an options object shows the fields that were added to it since.
        return [[name, kind, default and default.partition("(")[0]] for name, kind, default in parameters]

    broken = {
        name: breaks(comparable(old), comparable(now[name])) for name, old in released["python"].items()
    }
    # The default sample grew fourfold in 3.0, and costs half of what it did.
    broken["teach"] = [name for name in broken.get("teach", ()) if name != "sample"]
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


def test_commands_keep_their_flags(released):
    now = surface.commands()
    lost = [
        (command, flag)
        for command, flags in released["commands"].items()
        for flag, takes_value in flags.items()
        if now.get(command, {}).get(flag) != takes_value
    ]
    assert lost == []


def test_only_keys_that_the_manual_shows_are_held():
    shown = [".aspects[].praise_share", ".aspects[].praise_low"]
    keys = [*shown, ".aspects[].name", ".trace[].praise_share"]
    assert surface.documented(keys, "`aspects` have a name, and a `praise_share`.") == shown


@pytest.mark.slow
def test_json_keys_stay(released, json_keys):
    lost = {command: set(keys) - set(json_keys[command]) for command, keys in released["json_keys"].items()}
    assert {command: keys for command, keys in lost.items() if keys} == {}
