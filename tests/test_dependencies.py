"""pyproject.toml declares what the package imports, and nothing else."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
MODULE_OF = {"markdown-it-py": "markdown_it", "pystemmer": "Stemmer", "scikit-learn": "sklearn"}
EXTRAS = ("encoder", "teacher", "cluster")


def modules(requirements):
    names = (re.match(r"[\w-]+", requirement)[0] for requirement in requirements)
    return {MODULE_OF.get(name, name.replace("-", "_")) for name in names}


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_and_dependencies_agree():
    used = {name.partition(".")[0] for file in (ROOT / "src").rglob("*.py") for name in imported(file)}
    used |= {"wordllama", "tzdata"}  # their files are read, and they are never imported
    extras = [one for extra in EXTRAS for one in PROJECT["optional-dependencies"][extra]]
    assert used - sys.stdlib_module_names - {"aspectra"} == modules([*PROJECT["dependencies"], *extras])
