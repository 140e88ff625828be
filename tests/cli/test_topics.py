import csv
import json

import numpy as np
import pytest

from aspectra.pipeline.model import FittedModel
from tests.fits import LINKED, quick_fit, texts


def aspect_by_character(path):
    return {
        (review, place): span.aspect
        for review, spans in enumerate(FittedModel.load(path).extract(texts()[:80]))
        for span in spans
        for place in range(span.start, span.end)
        if texts()[review][place].isalpha()
    }


def test_every_topic_is_listed_once(run, demo_model):
    described = json.loads(run("topics", demo_model, "--json").out)
    topics = [topic for aspect in described["aspects"] for topic in aspect["topics"]] + described[
        "unassigned"
    ]
    assert sorted(topic["id"] for topic in topics) == list(range(described["corpus"]["topics"]))
    assert sum(topic["share"] for topic in topics) == pytest.approx(1, abs=1e-3)
    assert "waiter" in next(aspect for aspect in described["aspects"] if aspect["name"] == "service")["words"]


def test_constraints_show_whether_they_held(run, tmp_path):
    quick_fit(guidance=LINKED).save(tmp_path / "model")
    must, cannot = json.loads(run("topics", tmp_path / "model", "--json").out)["constraints"]
    assert (must["kind"], must["words"]) == ("must_link", ["waiter", "waitress"])
    assert must["divergence"] < 0.2 < 0.8 < cannot["divergence"]
    assert "waiter, waitress" in run("topics", tmp_path / "model").out


def test_edits_change_names_and_nothing_else(run, demo_model, tmp_path):
    edits = ["--rename", "Food=a=b", "--merge", "ambience=service", "--drop", "price"]
    assert run("topics", demo_model, *edits, "-o", tmp_path / "edited").code == 0
    names = {"food": "a=b", "ambience": "service"}
    before = aspect_by_character(demo_model)
    expected = {place: names.get(aspect, aspect) for place, aspect in before.items() if aspect != "price"}
    assert aspect_by_character(tmp_path / "edited") == expected
    assert FittedModel.load(tmp_path / "edited").model.estimate is None
    assert run("topics", tmp_path / "edited", "--rename", "a=b=food", "-o", tmp_path / "back").code == 0


def test_a_name_stays_text_in_the_terminal(run, demo_model, tmp_path):
    printed = run("topics", demo_model, "--rename", "food=[bold]\x1b[2Jx", "-o", tmp_path / "edited").out
    assert r"[bold]\x1b[2Jx" in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--drop food", "with -o"),
        ("--drop fod -o out", "no aspect 'fod'"),
        ("--rename food -o out", "two names"),
        ("--rename food=Price -o out", "--merge"),
        ("--rename food= -o out", "empty"),
        ("--merge food=food -o out", "itself"),
        ("--export tables.csv", "folder"),
    ],
)
def test_bad_edits(flags, cause, run, demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("topics", demo_model, *flags.split())
    assert (result.code, cause in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_export(run, demo_model, tmp_path):
    assert run("topics", demo_model, "--export", tmp_path).code == 0
    topics = FittedModel.load(demo_model).model.topics
    for name in ("counts", "beta", "gamma"):
        with (tmp_path / f"{name}.csv").open(encoding="utf-8-sig") as file:
            _, *rows = csv.reader(file)
        np.testing.assert_allclose(np.array([row[1:] for row in rows], float), getattr(topics, name))
