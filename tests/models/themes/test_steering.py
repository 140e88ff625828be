import json

import pytest

from aspectra import AspectExtractor, Guidance
from aspectra.pipeline.editing import Edits, edited
from aspectra.pipeline.model import FittedModel
from tests.models.themes.planted import NEW, REMARKS, fitted, model, reviews, span, theme_of
from tests.teachers.mock_chat import server  # noqa: F401


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model")
    lines = [json.dumps({"text": review.text}) for review in reviews(size=60)]
    (tmp_path / "reviews.jsonl").write_text("\n".join(lines))
    return {kind: theme_of(model(), kind) for kind in REMARKS}


def test_topics_lists_themes_and_the_complaints_that_have_none(run, saved):
    printed = run("topics", "model").out
    assert all(name in printed for name in [*saved.values(), "(no theme)"])
    shares = [
        theme["complaint_share"] for theme in json.loads(run("topics", "model", "--json").out)["themes"]
    ]
    assert shares[:-1] == sorted(shares[:-1], reverse=True) and shares[0] > 0.1


def test_topics_edits_themes_and_leaves_the_rest(run, saved):
    edits = {
        "--rename-theme": f"{saved['ads'].upper()}=a=b",
        "--merge-theme": f"{saved['login']}={saved['crash']}",
        "--move-theme": f"{saved['price']}=billing",
        "--drop-theme": saved["battery"],
    }
    assert run("topics", "model", *(part for edit in edits.items() for part in edit), "-o", "out").code == 0
    after = FittedModel.load("out")
    expected = saved | {"ads": "a=b", "login": saved["crash"], "battery": None}
    assert {kind: theme_of(after, kind) for kind in REMARKS} == expected
    assert span(after, REMARKS["price"][0]).aspect == "billing"
    assert span(after, REMARKS["battery"][0]).aspect == span(model(), REMARKS["battery"][0]).aspect


def test_python_edits_them_too(saved):
    extractor = AspectExtractor.load("model").edit(rename_theme={saved["ads"]: "advertising"})
    assert "advertising" in extractor.themes_
    assert extractor.extract([REMARKS["ads"][0]])[0][0].theme == "advertising"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--drop-theme", "{ads}"], "with -o"),
        (["--drop-theme", "{ads}x", "-o", "out"], "nearest names are '{ads}'"),
        (["--rename-theme", "{ads}={price}", "-o", "out"], "--merge-theme"),
        (["--rename-theme", "{ads}= ", "-o", "out"], "empty"),
        (["--merge-theme", "{ads}={ads}", "-o", "out"], "itself"),
        (["--merge-theme", "general opinion={ads}", "-o", "out"], "built in"),
        (["--move-theme", "{ads}", "-o", "out"], "two names"),
        (["--reviews", "reviews.jsonl"], "--llm"),
        (["--llm-model", "m", "-o", "out"], "--llm"),
        (["--drop-theme", "{ads}", "-o", "reviews.jsonl"], "reviews"),
    ],
)
def test_bad_edits(flags, cause, run, saved, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run("topics", "model", *(flag.format(**saved) for flag in flags))
    assert result.code == 2 and cause.format(**saved) in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_edits_outlast_an_update(saved):
    edits = Edits(
        rename_theme=[(saved["ads"], "advertising")],
        move_theme=[(saved["price"], "billing")],
        drop_theme=[saved["battery"]],
    )
    new = fitted(reviews(REMARKS | NEW, seed=1), previous=edited(model(), edits))
    assert (theme_of(new, "ads"), theme_of(new, "battery")) == ("advertising", None)
    assert span(new, REMARKS["price"][0]).aspect == "billing"


def test_a_user_defines_a_theme_by_phrases_or_sentences():
    themes = {
        "overnight trouble": ["overnight"],
        "help desk": ["The support agent on the chat was rude about my account"],
        "dark mode": ["dark mode"],
    }
    own = fitted(guidance=Guidance(themes=themes))
    assert span(own, "The battery drains overnight").theme == "overnight trouble"
    assert span(own, "It drains my battery").theme not in (None, *themes)
    assert theme_of(own, "support") == "help desk"
    assert span(own, "The design needs a dark mode").theme == "dark mode", "no review had its words"
    assert span(own, "Good app").theme == "general opinion"


@pytest.mark.parametrize("target", ["{crash}", "broken"])
def test_one_call_can_merge_and_then_rename(run, saved, target):
    edits = [
        "--merge-theme",
        f"{saved['login']}={target.format(**saved)}",
        "--rename-theme",
        f"{saved['crash']}=broken",
    ]
    assert run("topics", "model", *edits, "-o", "out").code == 0
    assert [theme_of(FittedModel.load("out"), kind) for kind in ("login", "crash")] == ["broken"] * 2


def test_a_problem_is_added_by_its_words_and_outlasts_an_update(run, saved):
    assert run("topics", "model", "--add", "syncing=calendar, sync fails", "-o", "out").code == 0
    added = FittedModel.load("out")
    for each in (added, fitted(reviews(REMARKS | NEW, seed=1), previous=added)):
        assert {(span(each, text).aspect, span(each, text).theme) for text in NEW["sync"]} == {
            ("syncing",) * 2
        }
        assert theme_of(each, "ads") == saved["ads"]
