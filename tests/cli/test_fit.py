import json

import pytest

from aspectra.formats.destination import mark_output
from aspectra.pipeline.model import FittedModel

QUICK = ("--model", "sslda", "--iterations", 5)


def annotation(*ranges):
    spans = [{"start": start, "end": end, "aspect": "food"} for start, end in ranges]
    return json.dumps({"text": "Great sushi, rude staff.", "spans": spans})


def test_the_summary(run, demo_reviews, demo_annotations, tmp_path):
    more = tmp_path / "more.csv"
    more.write_text("id,text\n1,\n2,!!!\n3,The soup was very good\n")
    result = run("fit", demo_reviews, more, "--annotations", demo_annotations, "-o", tmp_path / "model")
    assert result.code == 0
    for expected in ("319 reviews (20 annotated", "ambience", "waiter", "Skipped 2 reviews", "F1", "Weakest"):
        assert expected in result.out


def test_flags_reach_the_settings(run, demo_reviews, tmp_path):
    (tmp_path / "stop.txt").write_text("\ufeffPizza\r\n# tacos\r\nsoup, the\r\n", encoding="utf-8")
    flags = (
        "--topics 4 --alpha 0.5 --eta 0.2 --phi 0.3 --unit review --seed 3 --language EN --no-stem --min-df 2"
    )
    stop_words = ["--stop-words", tmp_path / "stop.txt"]
    result = run(
        "fit", demo_reviews, *QUICK, *flags.split(), *stop_words, "--thin", 2, "--json", "-o", tmp_path / "m"
    )
    settings = json.loads(result.out)["settings"]
    names = ("n_topics", "alpha", "eta", "phi", "unit", "seed", "iterations")
    assert [settings[name] for name in names] == [4, 0.5, 0.2, 0.3, "review", 3, 5]
    assert [settings["text"][name] for name in ("language", "stem", "min_df")] == ["en", False, 2]
    assert settings["inference"]["thin"] == 2
    words = set(FittedModel.load(tmp_path / "m").vocabulary.labels)
    assert words & {"pizza", "soup", "tacos", "taco", "was"} == {"tacos", "was"}


def test_an_update_takes_its_settings_from_the_model(run, demo_reviews, tmp_path):
    assert run("fit", demo_reviews, *QUICK, "--topics", 4, "-o", tmp_path / "old").code == 0
    new = b"The noodles were cold.\nKind waiter.\n"
    result = run("fit", "-", "--update", tmp_path / "old", "-o", tmp_path / "new", "--json", stdin=new)
    described = json.loads(result.out)
    assert (described["settings"]["model"], described["corpus"]["reviews"]) == ("sslda", 318)


@pytest.mark.parametrize(
    ("reviews", "annotations", "flags", "cause"),
    [
        (None, None, [], "reviews.csv: there is no such file"),
        ("", None, [], "reviews.csv: is empty"),
        ("text\nthe and of\n12 34\n", None, [], "reviews.csv: there are no usable words"),
        ("text\nGood soup\n", "", [], "labels.jsonl"),
        ("text\nGood soup\n", annotation((0, 12), (6, 20)), [], "overlap"),
        ("text\nGood soup\n", annotation((13, 99)), [], "outside the text"),
        ("text\nGood soup\n", None, ["--topics", 0], "--topics is 0"),
        ("text\nGood soup\n", None, ["--stop-words", "absent.txt"], "absent.txt"),
    ],
)
def test_bad_input_gets_one_message_and_spares_the_output(reviews, annotations, flags, cause, run, tmp_path):
    if reviews is not None:
        (tmp_path / "reviews.csv").write_text(reviews)
    if annotations is not None:
        (tmp_path / "labels.jsonl").write_text(annotations)
        flags = ["--annotations", tmp_path / "labels.jsonl"]
    (tmp_path / "model").write_text("last month's")
    mark_output(tmp_path / "model", "model")
    result = run("fit", tmp_path / "reviews.csv", *flags, "-o", tmp_path / "model")
    assert (result.code, result.out, result.err.count("error: ")) == (2, "", 1)
    assert cause in result.err
    assert (tmp_path / "model").read_text() == "last month's"


@pytest.mark.parametrize(
    ("output", "cause"),
    [("reviews.csv", "also an input"), ("absent/model", "does not exist"), (".", "is a folder")],
)
def test_a_bad_output_is_refused_before_the_fit(output, cause, run, tmp_path):
    (tmp_path / "reviews.csv").write_text("text\nthe\n")
    result = run("fit", tmp_path / "*.csv", "-o", tmp_path / output)
    assert (result.code, cause in result.err) == (2, True)


@pytest.mark.parametrize("model", ["segment", "sslda", "lda"])
def test_one_review_of_one_word_is_enough(model, run, tmp_path):
    assert run("fit", "-", "--model", model, "-o", tmp_path / "model", stdin=b"text\nDelicious\n").code == 0
    assert run("extract", tmp_path / "model", "-", stdin=b"text\nDelicious\n").code == 0
