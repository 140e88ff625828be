"""Each paper's command, on a small data folder made from the demo."""

import csv
import gzip
import json

import pytest

from aspectra import read_annotations, read_reviews
from experiments import constraints, planted, sslda


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def review_lines(demo_reviews):
    return "".join(json.dumps({"id": r.id, "text": r.text}) + "\n" for r in read_reviews(demo_reviews))


def test_the_constraints_paper(review_lines, tmp_path, monkeypatch):
    (tmp_path / "corpora").mkdir()
    (tmp_path / "corpora" / "amazon-kitchen.jsonl.gz").write_bytes(gzip.compress(review_lines.encode()))
    (tmp_path / "lexicon").mkdir()
    (tmp_path / "lexicon" / "positive.txt").write_text("good great friendly fresh warm lovely perfect")
    (tmp_path / "lexicon" / "negative.txt").write_text("cold slow loud dry bland expensive rude")
    monkeypatch.setattr(constraints, "FACTORS", {"kitchen": (1, 1, 3)})
    monkeypatch.setattr(constraints, "TOPICS", (8,))
    monkeypatch.setattr(constraints, "HELD_OUT", 20)
    constraints.main([str(tmp_path), "-o", str(tmp_path), "--sweeps", "40"])

    plain, constrained = table(tmp_path / "constraints.csv")
    assert float(constrained["positive"]) < float(plain["positive"]) / 5
    assert float(constrained["cannot-link"]) > 0.95
    assert table(tmp_path / "constraints-factors.csv")[0]["cannot-link"] == "3"
    assert (tmp_path / "constraints.png").read_bytes().startswith(b"\x89PNG")


def test_the_sslda_paper(review_lines, demo_annotations, tmp_path, monkeypatch):
    folder = tmp_path / "tasks" / "demo"
    folder.mkdir(parents=True)
    (folder / "reviews.jsonl").write_text(review_lines)
    for name in ("pool", "test"):
        (folder / f"{name}.jsonl").write_bytes(demo_annotations.read_bytes())
    monkeypatch.setattr(sslda, "TOPICS", (5,))
    monkeypatch.setattr(sslda, "PERPLEXITY_ANNOTATED", len(read_annotations(demo_annotations)))
    options = "--tasks", "demo", "--sweeps", "5", "--runs", "1", "--draws", "1"
    sslda.main([str(tmp_path), "-o", str(tmp_path), *options])

    scores = table(tmp_path / "sslda-f1.csv")
    assert [row["model"] for row in scores][:-1] == list(sslda.MODELS)
    assert float(scores[-1]["micro"]) > 70  # the classifier is scored on the reviews that it learned from
    assert all(
        float(r["harmonic"]) < float(r["left-to-right"]) for r in table(tmp_path / "sslda-perplexity.csv")
    )
    assert {path.stem for path in tmp_path.glob("*.png")} == {f"sslda-{name}" for name in sslda.PLOTS}


def test_on_its_own_text_sslda_beats_lda(tmp_path, monkeypatch):
    # Drawn apart from their topics, the hidden classes freeze the chain near its start.
    monkeypatch.setattr(planted, "UNANNOTATED", (500,))
    planted.main(["-o", str(tmp_path), "--runs", "1", "--sweeps", "100"])
    rows = table(tmp_path / "sslda-planted.csv")
    f1 = {(row["K"], row["model"]): float(row["macro"]) for row in rows}
    assert f1["60", "SS-LDA"] > f1["60", "LDA"] + 5
    assert f1["10", "SS-LDA"] > f1["10", "LDA"] + 8
