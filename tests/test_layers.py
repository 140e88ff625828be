"""Imports point one way, as docs/code.md says."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import aspectra

ROOT = Path(aspectra.__file__).parent
LAYERS = [
    "kernels",
    "text",
    "formats",
    "engine",
    "teachers",
    "models",
    "evaluation",
    "pipeline",
    "report",
    "annotate",
    "cli",
]


def name_of(file):
    return ".".join(file.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


FILES = {name_of(file): file for file in ROOT.rglob("*.py")}


def imported(file):
    """The package's modules that a file imports anywhere: at its top, in a function, or for type checking."""
    found = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("aspectra"):
            paths = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {path if path in FILES else node.module for path in paths}
        elif isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names} & FILES.keys()
    return found


IMPORTS = {name: imported(file) for name, file in FILES.items()}


def part_of(name):
    """The package's own `__init__` is the part "aspectra"."""
    return name.removeprefix("aspectra.").split(".")[0]


def parts_used_by(part):
    return {(part_of(other), name) for name in IMPORTS if part_of(name) == part for other in IMPORTS[name]}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_no_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    assert {pair for pair in parts_used_by(layer) if pair[0] in later} == set()


@pytest.mark.parametrize(("part", "allowed"), [("kernels", {"kernels"}), ("records", set())])
def test_the_lowest_parts_know_nothing_of_the_package(part, allowed):
    assert {used for used, _ in parts_used_by(part)} == allowed


def test_no_files_import_each_other():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)
