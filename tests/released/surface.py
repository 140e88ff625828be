"""Lists what programs can rely on: exported names, flags, and the JSON keys that the manual shows."""

import dataclasses
import inspect
import json
import re
import shutil
import tempfile
import warnings
from pathlib import Path

import typer

import aspectra
from aspectra import demo
from aspectra.cli import app
from tests.conftest import run_command

DOCS = Path(__file__).parents[2] / "docs"
# Where the manual lists each command's keys.
PAGES = {
    "fit": "cli",
    "topics": "cli",
    "extract": "output",
    "evaluate": "evaluation",
    "agreement": "evaluation",
    "report": "report",
}


def _spelled(default):
    """A function's own repr holds its address, which differs from run to run."""
    return default.__name__ if inspect.isfunction(default) else repr(default)


def parameters(function):
    """Each parameter's name, kind and default. A default of None means that it has none."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _spelled(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def python():
    found = {}
    for name in aspectra.__all__:
        value = getattr(aspectra, name)
        if inspect.isfunction(value) or dataclasses.is_dataclass(value):
            found[name] = parameters(value)
        else:
            found[name] = []
        if inspect.isclass(value):
            for member, function in inspect.getmembers(value, inspect.isroutine):
                own = getattr(function, "__module__", "") or ""
                if own.startswith("aspectra") and (member == "__init__" or not member.startswith("_")):
                    found[f"{name}.{member}"] = parameters(function)
    return found


def commands():
    """Each command's flags, and whether each takes a value. Positional arguments are tried in `json_keys`."""
    return {
        name: {
            flag: not option.is_flag
            for option in command.params
            if option.param_type_name == "option"
            for flag in (*option.opts, *option.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def _keys(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from _keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for member in value:
            yield from _keys(member, f"{path}[]")


def json_keys():
    """The path of every key that each command prints for the bundled sample."""
    labels, aspects = demo.ANNOTATIONS, Path(__file__).parent / "1.0" / "aspects.toml"
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        model, copy = Path(folder, "model.aspectra"), shutil.copy(labels, folder)
        calls = [
            ["fit", demo.REVIEWS, "--annotations", labels, "--aspects", aspects, "-o", model, "--json"],
            ["topics", model, "--json"],
            ["extract", model, demo.REVIEWS, "--explain", "--json"],
            ["evaluate", model, labels, "--against", model, "--json"],
            ["report", model, demo.REVIEWS, "--gold", labels, "--json"],
            ["agreement", labels, copy, "--json"],
        ]
        found = {}
        for call in calls:
            result = run_command(*call)
            assert result.code == 0, result.err
            lines = result.out.splitlines() if call[0] == "extract" else [result.out]
            found[call[0]] = sorted({key for line in lines for key in _keys(json.loads(line))})
    return found


def documented(keys, page):
    """The paths whose every name is in the page's code. A share that is shown brings its range with it."""
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", page, re.DOTALL))
    shown = set(re.findall(r"\w+", code))
    shown |= {name.replace("_share", end) for name in shown for end in ("_low", "_high")}
    return [key for key in keys if set(re.findall(r"[^.\[\]]+", key)) <= shown]


def surface():
    keys = {
        command: documented(found, (DOCS / f"{PAGES[command]}.md").read_text(encoding="utf-8"))
        for command, found in json_keys().items()
    }
    return {"python": python(), "commands": commands(), "json_keys": keys}
