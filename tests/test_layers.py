"""Imports point one way, as docs/code.md says."""

import ast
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


def imported(layer):
    """The parts of the package that a layer imports as it runs."""
    found = set()
    for file in (ROOT / layer).rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
                node.body = []
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("aspectra"):
                paths = (f"{node.module}.{alias.name}" for alias in node.names)
                found |= {(path.split(".")[1], file.name) for path in paths}
    return found


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_no_later_one(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    assert {pair for pair in imported(layer) if pair[0] in later} == set()


def test_kernels_know_nothing_of_the_package():
    assert {part for part, _ in imported("kernels")} == {"kernels"}
