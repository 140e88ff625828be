"""Adds this version's folders, once, as it is released: python -m tests.released.record"""

import json
from pathlib import Path

from aspectra import __version__, demo, read_reviews
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.opening import files_for, open_workshop
from aspectra.report.checks import ThemeCheck, append_theme_check
from tests.annotate import planted
from tests.annotate.helpers import write_reviews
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
    return result.out


def record_refined(folder):
    """What `refine` leaves after edits, teaching and checks, and the first screen that it then gives."""
    folder.mkdir()
    export, model = folder / "reviews.jsonl", folder / "shop.aspectra"
    truth = {review.text: kind for review, kind in zip(planted.REVIEWS, planted.TRUTH, strict=True)}
    write_reviews(export, [review.text for review in planted.REVIEWS])
    with open_workshop(read_reviews(export), files_for(model, None, []), [], 0, 1) as shop:
        shop.finish()
        names = planted.holders(shop.board)
        shop.edit("rename", problem=names["late"], name="post")
        shop.edit("merge", problem=names["loud"], to=names["dirty"])
        shop.edit("teach", problem="post", answers={n: planted.TRUTH[n] == "late" for n in range(20)})
        names |= {"late": "post", "loud": names["dirty"]}
        sample, listed = [row.review for row in shop.checking.rows[:40]], shop.board.problems
        shop.files.checks.add(
            answer_of(one, listed, {names.get(truth[one.text])} & {*listed}) for one in sample
        )
        shop.finish()
    for lock in (*folder.glob(".*.lock"), *folder.glob(".*.refining")):
        lock.unlink()
    problems = json.loads(_succeed("report", model, export, "--json"))["problems"]
    (folder / "problems.json").write_text(json.dumps(problems, indent=1) + "\n", encoding="utf-8")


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
    release = __version__.rpartition(".")[0]
    record(Path(__file__).with_name(release))
    record_refined(Path(__file__).with_name(f"{release}-refined"))
