"""Adds this version's folder, once, as it is released: python -m tests.released.record"""

import json
from pathlib import Path

from aspectra import __version__, demo
from aspectra.report.checks import ThemeCheck, append_theme_check
from tests.conftest import run_command
from tests.released.surface import surface

UNSEEN = Path(__file__).with_name("unseen.jsonl")
ASPECTS = """\
[aspects]
service = ["waiter", "staff"]
price = ["cheap", "expensive", "bill"]
parking = []

[descriptions]
parking = "Finding and paying for a place to park"

[not]
price = ["free"]

[themes]
"cold food" = ["the soup arrived cold", "lukewarm"]

[constraints]
must_link = [["waiter", "waitress"]]
cannot_link = [["cheap", "loud"]]
"""
REQUEST = {
    "id": "request",
    "text": "Please add a vegan dish.",
    "spans": [{"start": 0, "end": 24, "aspect": "food", "sentiment": "negative", "request": True}],
    "labelled_by": "model",
}


def _succeed(*arguments):
    result = run_command(*arguments)
    assert result.code == 0, result.err


def record(folder):
    folder.mkdir()
    unseen = [json.loads(line)["id"] for line in UNSEEN.read_text(encoding="utf-8").splitlines()]
    labels, taught, aspects = (folder / name for name in ("labels.jsonl", "taught.jsonl", "aspects.toml"))
    for source, target, more in ((demo.ANNOTATIONS, labels, []), (demo.CHECKED, taught, [REQUEST])):
        rows = [*map(json.loads, source.read_text(encoding="utf-8").splitlines()), *more]
        kept = (json.dumps(row) + "\n" for row in rows if row["id"] not in unseen)
        target.write_text("".join(kept), encoding="utf-8")
    aspects.write_text(ASPECTS, encoding="utf-8")
    append_theme_check(folder / "checked.themes.jsonl", ThemeCheck("cold food", "Cold toast.", "r301", True))

    annotated = ["--annotations", labels]
    kinds = {
        "guided": [*annotated, "--annotations", taught, "--aspects", aspects],
        "unguided": [],
        "encoder": [*annotated, "--encoder", "minilm"],
        "sslda": [*annotated, "--aspects", aspects, "--model", "sslda"],
        "lda": [*annotated, "--model", "lda"],
    }
    seen = [flag for name in unseen for flag in ("--where", f"id!={name}")]
    for name, flags in kinds.items():
        model = folder / f"{name}.aspectra"
        _succeed("fit", demo.REVIEWS, *seen, *flags, "-o", model)
        _succeed("extract", model, UNSEEN, "-o", model.with_suffix(".unseen.jsonl"))
    (folder / "surface.json").write_text(json.dumps(surface(), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(Path(__file__).with_name(__version__.rpartition(".")[0]))
