"""One command, from an export to a model and a page."""

import json
import re
from itertools import combinations, product
from pathlib import Path

import pytest

from aspectra import AspectExtractor, read_annotations, read_aspects, read_reviews
from aspectra.pipeline.model import FittedModel
from aspectra.teachers.chat import Chat
from aspectra.teachers.naming import name_group, sum_up
from tests.teachers.keyword_model import WORDS, by_keywords, kind, prompt, texts_in
from tests.teachers.mock_chat import Http

FURNITURE = ["table", "bench", "floor", "counter", "wall", "chair", "sink"]


@pytest.fixture
def llm(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = by_keywords
    return ["--llm", server.url, "--llm-model", "tiny", "--threads", "1"]


def complaints(path, aspect):
    spans = [one.spans for one in read_annotations(path)]
    return sum(any((s.aspect, s.sentiment) == (aspect, "negative") for s in each) for each in spans)


@pytest.mark.slow
def test_a_report_proposes_reads_names_and_counts_and_pays_only_once(run, server, llm, demo_reviews):
    result = run("report", demo_reviews, *llm, "--json", "-o", "report.html")
    assert result.code == 0, result.err
    assert result.err.index("Expect about") < result.err.index(f"Used {len(server.requests)} requests")
    assert {kind(request) for request in server.requests} == {"list", "read", "name", "sum"}
    assert result.err.count("text from") == 1 and "model's fit" not in Path("report.html").read_text()
    assert "Guests find fault with it." in Path("report.html").read_text()
    tables, paid = json.loads(result.out), len(server.requests)
    assert any((row["theme"] or "").startswith("named") for row in tables["themes"])

    again = run("report", demo_reviews, *llm, "--json", "--save", "shop.aspectra")
    assert (json.loads(again.out), len(server.requests)) == (tables, paid)
    assert list(read_aspects("shop.aspects.toml").descriptions) == ["food", "service", "parking", "noise"]
    noise = next(row for row in tables["problems"] if row["aspect"] == "noise")
    assert (noise["complaints"], noise["basis"]) == (
        complaints("shop.taught.jsonl", "noise"),
        "language model",
    )

    offline = json.loads(run("report", "shop.aspectra", demo_reviews, "--json").out)
    assert offline["problems"] == tables["problems"]
    assert run("extract", "shop.aspectra", demo_reviews, "-o", "spans.jsonl").code == 0
    assert complaints("spans.jsonl", "noise") == noise["complaints"]

    run("topics", "shop.aspectra", "--rename", "noise=din", "-o", "edited.aspectra")
    Path("may.csv").write_text(f"{demo_reviews.read_text()}r999,Inn,2025-05-01,1,The soup was cold in May.\n")
    unread = json.loads(run("report", "shop.aspectra", "may.csv", "--json").out)
    assert unread["problems"][0]["basis"] == "model"
    later = run("report", "edited.aspectra", "may.csv", *llm, "--json")
    assert texts_in(server.requests[paid:]) == ["The soup was cold in May."]
    din = next(row for row in json.loads(later.out)["problems"] if row["aspect"] == "din")
    assert din["complaints"] == noise["complaints"]


@pytest.mark.slow
def test_it_names_next_months_new_problem(run, server, llm, demo_model, demo_reviews):
    pests = product(["A cockroach ran over", "We saw cockroaches on", "Awful, a cockroach under"], FURNITURE)
    rows = [f'n{n},Inn,2025-05-01,1,"{start} the {end}. Disgusting."' for n, (start, end) in enumerate(pests)]
    Path("may.csv").write_text(demo_reviews.read_text() + "\n".join(rows))
    found = json.loads(run("report", demo_model, "may.csv", *llm, "--json").out)["emerging"]
    (new,) = [row for row in found if "cockroach" in row["quote"]]
    assert new["name"].startswith("named complaints") and new["complaints"] >= 15


@pytest.mark.slow
def test_a_problem_that_was_added_to_a_taught_model_is_read_for(server, llm, demo_reviews, monkeypatch):
    def pests():
        (row,) = [row for row in model.report(may)["problems"] if row["aspect"] == "pests"]
        return row["complaints"]

    model = AspectExtractor(llm=server.url, llm_model="tiny", n_jobs=1).fit(demo_reviews)
    model.edit(add={"pests": "cockroach, vermin"})
    monkeypatch.setitem(WORDS, "pests", "cockroach")
    may = [f"An awful cockroach ran over the {thing}." for thing in FURNITURE]
    assert pests() == len(may) and "pests: (typical words: cockroach, vermin)" in str(server.requests)
    paid = len(server.requests)
    model.edit(rename_theme={"pests": "insects"})
    assert (pests(), len(server.requests)) == (len(may), paid)
    assert model.update(may).aspects_.count("pests") == 1 and pests() == len(may)


@pytest.mark.slow
def test_a_weak_model_leaves_the_offline_answer(run, server, llm, demo_reviews):
    server.answer = lambda request: {"labels": "1A-"} if kind(request) == "read" else by_keywords(request)
    result = run("report", demo_reviews, *llm, "--json")
    assert "too weak" in result.err
    assert result.out == run("report", demo_reviews, "--json", "--threads", "1").out
    Path("shop.aspects.toml").write_text('[descriptions]\nloudness = "Noisy and loud rooms"\n')
    saving = ["report", demo_reviews, "--json", "--save", "shop.aspectra"]
    assert run(*saving, *llm).out == run(*saving, "--threads", "1").out


@pytest.mark.slow
def test_fit_reads_a_sample_from_a_pipe_and_an_update_keeps_its_list(run, server, llm, demo_reviews):
    result = run("fit", "-", *llm, "--sample", "150", "-o", "shop.aspectra", stdin=demo_reviews.read_bytes())
    assert result.code == 0 and "shop.taught.jsonl" in result.err
    assert len(read_annotations("shop.taught.jsonl")) == 150
    assert '"language model"' in run("report", "shop.aspectra", demo_reviews, "--json").out
    model = AspectExtractor.load("shop.aspectra")
    assert model.extract(["The waiter was rude."])[0][0].aspect == "service"

    paid = len(server.requests)
    Path("may.txt").write_text("The soup was cold in May.\nA rude waiter in May.\n")
    result = run("fit", "may.txt", *llm, "--update", "shop.aspectra", "-o", "may.aspectra")
    assert result.code == 0, result.err
    assert len(texts_in(server.requests[paid:])) == 2 and len(read_annotations("may.taught.jsonl")) == 152


@pytest.mark.slow
def test_the_python_twin_gives_the_labels_of_the_reviews_that_were_read(server, llm, demo_reviews):
    reviews = list(read_reviews(demo_reviews))
    model = AspectExtractor(llm=server.url, llm_model="tiny", n_jobs=1).fit(iter(reviews))
    read = model.labels_[0]
    assert len(model.labels_) == len({review.text for review in reviews})
    assert [(s.start, s.end, s.aspect) for s in model.extract([read.text])[0]] == [
        (s.start, s.end, s.aspect) for s in read.spans
    ]
    paid = len(server.requests)
    assert model.report(demo_reviews)["problems"][0]["basis"] == "language model"
    assert {kind(request) for request in server.requests[paid:]} == {"sum"}


@pytest.mark.slow
def test_a_saved_offline_model_has_a_list_that_the_next_fit_follows_once_edited(run, llm, demo_reviews):
    command = ["report", demo_reviews, "--json", "--save", "shop.aspectra", "--threads", "1"]
    first = run(*command).out
    listed = Path("shop.aspects.toml")
    assert set(read_aspects(listed).descriptions) <= set(AspectExtractor.load("shop.aspectra").aspects_)
    assert run(*command).out == first == run("report", "shop.aspectra", demo_reviews, "--json").out
    listed.write_text(edited := '[descriptions]\nloudness = "Noisy and loud rooms"\n')
    assert run(*command).code == 0
    assert "loudness" in AspectExtractor.load("shop.aspectra").aspects_ and listed.read_text() == edited


def test_a_sample_needs_a_language_model(run, llm, demo_reviews):
    result = run("report", demo_reviews, "--sample", "10")
    assert result.code == 2 and "Name it with --llm" in result.err


def test_a_sentence_needs_complaints_of_its_own_problem_and_holds_no_figure(server):
    sentences = [
        ("Soup comes cold.", [2, 1, 2]),
        ("Waiters are rude.", [3]),
        ("It took 40 minutes.", [3]),
        ("Half of the guests agree.", [3]),
        ("Both at once.", [1, 3]),
        ("Nothing bears this out.", []),
        ("Nor this.", [9]),
    ]
    server.answer_in_turn({"sentences": [{"text": text, "complaints": cited} for text, cited in sentences]})
    with Chat(server.url, "tiny") as chat:
        written = sum_up(chat, [["cold soup", "icy soup"], ["rude waiter"]])
    assert written == {0: [("Soup comes cold.", [1, 0])], 1: [("Waiters are rude.", [0])]}


def test_a_flagged_complaint_costs_only_its_own_problems_sentence(server):
    server.answer = lambda request: Http(403, "flagged") if "vile" in str(request) else by_keywords(request)
    with Chat(server.url, "tiny") as chat:
        assert sorted(sum_up(chat, [["cold"], ["vile"], ["rude"]])) == [0, 2]


def test_a_group_gets_a_name_or_none(server):
    server.answer_in_turn({"groups": [{"number": 1, "name": "bed\nbugs", "same_as": None}]}, "No.")
    with Chat(server.url, "tiny") as chat:
        assert [name_group(chat, [text]) for text in ("Bites", "Itching")] == ["bed bugs", None]


def test_themes_are_renamed_and_merged_but_not_across_aspects_nor_against_the_user(
    run, server, llm, demo_model, demo_reviews
):
    themes = [theme for theme in FittedModel.load(demo_model).theme_list if not theme.general]
    first, twin = next(
        pair for pair in combinations(themes, 2) if len({(t.aspect, t.kind) for t in pair}) == 1
    )
    stranger, mine, wordy = [theme for theme in themes if theme.aspect != first.aspect][:3]
    names = {first.name: "the first", "mine": "theirs", wordy.name: "x" * 200}
    twins = {twin.name: first.name, stranger.name: first.name, first.name: twin.name}

    def answer(request):
        asked = {
            name: int(number) for number, name in re.findall(r"(?m)^(\d+) .*?: (.*)", prompt(request)[1])
        }
        return {
            "groups": [
                {"number": number, "name": names.get(name, name), "same_as": asked.get(twins.get(name))}
                for name, number in (asked | {"not asked for": 999}).items()
            ]
        }

    server.answer = answer
    command = ["topics", demo_model, *llm[:4], "--rename-theme", f"{mine.name}=mine", "-o", "out"]
    result = run(*command, "--reviews", demo_reviews)
    assert "keep their names" in result.err
    assert f"Expect about {len(server.requests)} request" in result.err
    gone = {first.name, twin.name, mine.name}
    expected = {*FittedModel.load(demo_model).theme_names, "the first", "mine"} - gone
    assert set(FittedModel.load("out").theme_names) == expected
    assert re.findall(r"(?m)^- (.*)", prompt(server.requests[0])[1])[0] in demo_reviews.read_text()


def test_a_language_model_that_names_nothing_writes_nothing(run, server, llm, demo_model):
    server.answer = lambda request: "Sure! Here are the names."
    result = run("topics", demo_model, *llm[:4], "-o", "out")
    assert result.code == 2 and "named no theme" in result.err and not Path("out").exists()
