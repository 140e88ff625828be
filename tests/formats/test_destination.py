import gzip
import os
import shutil
import socket
from typing import get_args

import polars as pl
import pytest

from aspectra import AspectraError
from aspectra.formats.destination import Kind, check_output

EXTRACTED = ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv", "a.xlsx", "a.parquet"]


def accepted(path):
    kinds = set()
    for kind in get_args(Kind):
        try:
            check_output(path, kind)
            kinds.add(kind)
        except AspectraError as error:
            assert "would be replaced" in str(error)
    return kinds


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    for name in ("in.csv", "old.csv"):
        (tmp_path / name).touch()
    os.link(tmp_path / "in.csv", tmp_path / "alias.csv")
    check_output(tmp_path / "old.csv", "results", [tmp_path / "in.csv", None])
    with pytest.raises(AspectraError, match="is also an input"):
        check_output(tmp_path / "alias.csv", "results", [tmp_path / "in.csv"])


@pytest.mark.parametrize("flags", [[], ["--per-review"], ["--topic-mixture"]])
@pytest.mark.parametrize("name", EXTRACTED)
def test_results_replace_results(run, demo_model, tmp_path, name, flags):
    (tmp_path / "new.txt").write_text("The pizza was cold.\nRude waiter.\n")
    assert run("extract", demo_model, tmp_path / "new.txt", *flags, "-o", tmp_path / name).code == 0
    assert accepted(tmp_path / name) - {"annotations"} == {"results"}


def test_each_other_kind_replaces_only_its_own(
    run, demo_model, demo_reviews, demo_annotations, demo_aspects, tmp_path
):
    for name in ("report.html", "report.xlsx"):
        run("report", demo_model, demo_reviews, "-o", tmp_path / name)
    run("topics", demo_model, "--export", tmp_path / "topics.xlsx")
    for name in ("annotations.json", "annotations.txt", "annotations.jsonl"):
        run("convert", demo_annotations, "-o", tmp_path / name)
    shutil.copyfile(demo_model, tmp_path / "model.bin")
    shutil.copyfile(demo_aspects, tmp_path / "aspects.toml")
    found = {path.name: accepted(path) for path in tmp_path.iterdir()}
    assert (len(found), found) == (8, {name: {name.partition(".")[0]} for name in found})


@pytest.mark.parametrize("name", ["p.jsonl", "p.json", "p.csv", "p.csv.gz", "p.parquet", "p.xlsx", "p"])
def test_nothing_replaces_reviews(tmp_path, name):
    reviews = pl.DataFrame({"id": ["1"], "text": ["Good soup."]})
    writers = {"p.jsonl": "ndjson", "p.json": "json", "p.parquet": "parquet", "p.xlsx": "excel"}
    getattr(reviews, f"write_{writers.get(name, 'csv')}")(tmp_path / name.removesuffix(".gz"))
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress((tmp_path / "p.csv").read_bytes()))
    assert accepted(tmp_path / name) == set()


def test_an_empty_or_damaged_output_is_replaced(tmp_path):
    (tmp_path / "tmp.x7").touch()
    (tmp_path / "a.aspectra").write_bytes(b"\0\1")
    assert accepted(tmp_path / "tmp.x7") == set(get_args(Kind))
    assert accepted(tmp_path / "a.aspectra") == {"model"}


@pytest.mark.parametrize(
    "command",
    [
        "fit REVIEWS -o",
        "extract MODEL REVIEWS -o",
        "topics MODEL --rename food=meals -o",
        "convert LABELS -o",
        "teach REVIEWS --llm http://127.0.0.1:PORT/v1 --llm-model any -o",
    ],
)
def test_no_command_replaces_reviews(run, demo_model, demo_reviews, demo_annotations, tmp_path, command):
    path, held = tmp_path / "p1.jsonl", '{"text": "Good soup."}\n{"text": "Cold tea."}\n'
    path.write_text(held)
    files = {"MODEL": demo_model, "REVIEWS": demo_reviews, "LABELS": demo_annotations}
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        words = command.replace("PORT", str(unanswered.getsockname()[1])).split()
        result = run(*(files.get(word, word) for word in words), path)
    assert (result.code, "would be replaced" in result.err, path.read_text()) == (2, True, held)
