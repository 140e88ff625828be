"""Lists what programs can rely on."""

import dataclasses
import inspect
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import typer

import aspectra
from aspectra import demo
from aspectra.annotate.app import create_app
from aspectra.cli import app
from tests.conftest import run_command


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


def routes():
    paths = create_app(None, "token").openapi()["paths"]
    return sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)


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


def surface():
    return {part.__name__: part() for part in (python, commands, routes, json_keys)}
