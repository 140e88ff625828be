"""The manual's monthly routine, with a real model, on months that are dealt from the demo's sentences."""

import csv
import json
import re
import shlex
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aspectra import Annotation, Review, Span, read_reviews
from aspectra.pipeline.editing import merge
from aspectra.pipeline.model import FittedModel
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.text.words import sentences
from benchmarks.emerging import PLANTED

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")]

PAGE = (Path(__file__).parents[2] / "docs" / "monthly.md").read_text(encoding="utf-8")
FIT, REPORT, ADD, AGAINST, UPDATE = (shlex.split(line) for line in re.findall(r"(?m)^aspectra (.*)", PAGE))
BUGS, SIZE = PLANTED["airlines"]["bedbugs"], 800


@pytest.fixture(scope="module")
def month(demo_reviews):
    said = [r.text[start:end] for r in read_reviews(demo_reviews) for start, end in sentences(r.text)]

    def texts(number, *planted):
        """The first reviews each get a wording of the first problem, and so on."""
        random = np.random.default_rng(number)
        added = [wording for wordings, count in planted for wording in random.choice(wordings, count)]
        added += [""] * (SIZE - len(added))
        return [" ".join([*random.choice(said, 2), more]).strip() for more in added]

    return texts


def export(path, number, texts):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([f"2025-{number:02}-{1 + row % 28:02}", text] for row, text in enumerate(texts))
        csv.writer(file).writerows([["date", "text"], *rows])


@pytest.fixture(scope="module")
def january(month, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("january")
    export(folder / "january.csv", 1, month(1))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(*FIT).code == 0
    return folder


@pytest.fixture(scope="module")
def model(january):
    return FittedModel.load(january / "shop.aspectra")


@pytest.fixture(scope="module")
def surge(model, month):
    """The model's largest theme of complaints, with its sentences."""
    said = {text[start:end] for text in month(1) for start, end in sentences(text)}
    themed = defaultdict(list)
    for text, spans in zip(sorted(said), model.extract(sorted(said)), strict=True):
        if len(spans) == 1 and spans[0].sentiment == "negative" and spans[0].aspect != model.general_aspect:
            themed[spans[0].theme].append(text)
    return max(((name, texts) for name, texts in themed.items() if name), key=lambda pair: len(pair[1]))


def tables_of(model, texts, **subject):
    reviews = [Review(str(number), text) for number, text in enumerate(texts)]
    return build_report(Subject(model, **subject), reviews, threads=1).to_json()


def test_three_months(run, month, surge, january, tmp_path, monkeypatch):
    def tables(*arguments):
        result = run(*arguments)
        assert result.code == 0, result.err
        return json.loads(result.out) if "--json" in arguments else None

    monkeypatch.chdir(tmp_path)
    Path("shop.aspectra").write_bytes((january / "shop.aspectra").read_bytes())
    own = tables("report", "shop.aspectra", january / "january.csv", "--json")
    assert own["news"] == own["emerging"] == []
    assert {row["against"] for row in own["movement"]} == {None}

    export(Path("february.csv"), 2, month(2, (BUGS, 40)))
    february = tables(*REPORT, "--json")
    (new,) = february["emerging"]
    assert "bug" in new["name"]
    assert 30 <= new["complaints"] <= 40 / 0.6
    assert [(row["aspect"], row["state"]) for row in february["news"]] == [(new["name"], "new")]
    assert {row["against"] for row in february["movement"]} == {"1 Jan 2025 to 28 Jan 2025"}
    assert re.search(r"\d% then, \d+% now", Path("report.html").read_text(encoding="utf-8"))
    printed = shlex.split(new["command"])[1:]
    assert printed[:3] + printed[4:] == ADD[:3] + ADD[4:]

    both = tables("report", "shop.aspectra", january / "january.csv", "february.csv", "--json")
    assert [row["name"] for row in both["emerging"]] == [new["name"]]
    assert {row["against"] for row in both["movement"] if row["state"] != "new"} == {None}

    tables(*printed)
    export(Path("march.csv"), 3, month(3, (BUGS, 40), (surge[1], 100)))
    march = tables(*AGAINST)
    (bugs,) = (row for row in march["movement"] if row["aspect"] == new["name"])
    assert (march["emerging"], bugs["state"]) == ([], "steady")
    assert bugs["now_share"] > 0.02
    digest = Path("digest.md").read_text(encoding="utf-8")
    assert surge[0] in digest.partition("New or growing")[2].partition("Top things")[0]
    assert len(digest.splitlines()) <= 25
    alone = tables("report", "new-shop.aspectra", "march.csv", "--json")["movement"]
    assert [(row["state"], row["then_share"]) for row in alone if row["aspect"] == new["name"]] == [
        ("added", None)
    ]

    tables(*UPDATE)
    export(Path("latest.csv"), 4, month(4, (BUGS, 40), (surge[1], 100)))
    scheduled = shlex.split(re.search(r"bin/aspectra (.*?) \|", PAGE)[1])
    april = tables(*scheduled)
    assert april["news"] == []
    assert new["name"] in [row["aspect"] for row in april["movement"] if row["then_share"]]


def test_an_export_from_before_the_fit_is_not_taken_for_now(run, month, surge, january, tmp_path):
    export(older := tmp_path / "older.csv", 1, month(2, (surge[1], 200)))
    older.write_text(older.read_text(encoding="utf-8").replace("2025-", "2024-"), encoding="utf-8")
    tables = json.loads(run("report", january / "shop.aspectra", older, "--json").out)
    assert (tables["news"], {row["against"] for row in tables["movement"]}) == ([], {None})


def complaints_of_themes(tables):
    return sum(row["complaints"] for row in tables["themes"] if not row["general"])


def test_a_new_problem_is_not_counted_under_an_old_theme(model, month):
    usual = complaints_of_themes(tables_of(model, month(2)))
    forced = complaints_of_themes(tables_of(replace(model, baseline=None), month(2) + BUGS * 3))
    assert complaints_of_themes(tables_of(model, month(2) + BUGS * 3)) - usual < (forced - usual) / 3


def test_a_known_theme_that_surges_is_rising_and_not_new(model, month, surge):
    tables = tables_of(model, month(2, (surge[1], 200)))
    assert (tables["emerging"], tables["news"][0]["theme"]) == ([], surge[0])


def test_a_new_subject_that_people_like_is_no_problem(model, month):
    liked = ["The new karaoke night is wonderful.", "We loved singing karaoke!", "Great karaoke machine."]
    assert tables_of(model, month(2, (liked, 60)))["news"] == []


def test_a_wave_of_bare_verdicts_is_no_new_problem(model, month):
    verdicts = ["Utterly appalling.", "Abysmal, atrocious.", "An absolute disgrace!", "Dreadful, shameful."]
    assert tables_of(model, month(2, (verdicts, 80)))["emerging"] == []


def test_a_new_problem_shows_though_its_sentences_name_an_old_one(model, month):
    said = [*BUGS, *(f"{name} all over our table." for name in ("Bedbugs", "Bugs", "Insects") * 3)]
    (new,) = tables_of(model, month(2, (said, 50)))["emerging"]
    assert "bug" in new["name"]
    assert not re.search(r"[=,] ?table", new["command"])


def test_a_cumulative_export_whose_few_new_reviews_all_have_the_problem(model, month, january):
    seen = list(read_reviews(january / "january.csv", dedupe=True))
    added = [Review(f"new {n}", f"{text} Disgusting.") for n, text in enumerate(BUGS)]
    (new,) = build_report(Subject(model), seen + added, threads=1).to_json()["emerging"]
    assert 12 <= new["complaints"] <= 25


def test_a_new_problem_has_its_present_share_and_is_news_though_the_earlier_export_had_it(
    run, month, january, tmp_path
):
    def news(*arguments):
        tables = json.loads(run("report", january / "shop.aspectra", *arguments, "--json").out)
        return *tables["news"], *tables["emerging"]

    export(february := tmp_path / "february.csv", 2, month(2, (BUGS, 40)))
    export(march := tmp_path / "march.csv", 3, month(3, (BUGS, 40)))
    row, new = news(january / "january.csv", february, "--period", "month")
    assert (row["state"], row["first_date"]) == ("new", "2025-02-01")
    assert row["now_share"] == pytest.approx(2 * new["complaint_share"], rel=0.05)  # half are February's
    row, new = news(march, "--against", february)
    assert (row["aspect"], row["state"]) == (new["name"], "steady")


def test_a_fault_in_few_words_is_no_bare_verdict(model, month):
    faults = ["It crashes.", "Keeps crashing!", "Crashed again.", "So many glitches and crashes."]
    assert ["crash" in row["command"] for row in tables_of(model, month(2, (faults, 50)))["emerging"]] == [
        True
    ]


def test_what_a_new_problems_reviews_go_on_to_say_is_no_second_problem(model, month):
    texts = month(2, ([f"{text} Disgusting." for text in BUGS], 60))
    assert ["bug" in row["command"] for row in tables_of(model, texts)["emerging"]] == [True]


def test_a_larger_wave_on_another_subject_does_not_take_a_new_problem_over(model, month):
    slogan = ["Their fleet is on fleek, lovely!", "So on fleek, wonderful.", "Great, totally on fleek."]
    (new,) = tables_of(model, month(2, (BUGS, 40), (slogan, 200)))["emerging"]
    assert "bug" in new["command"]
    assert "fleek" not in new["command"]
    assert 24 <= new["complaints"] <= 60


def test_a_language_model_names_it_and_sees_no_contact_details(model, month):
    seen = []
    texts = month(2, ([f"{text[:-1]} so write to ann@example.org" for text in BUGS], 60))
    tables = tables_of(model, texts, namer=lambda remarks: seen.extend(remarks) or "Bedbugs in seats")
    assert [row["name"] for row in tables["emerging"]] == ["Bedbugs in seats"]
    assert len(seen) > 30
    assert "example" not in str([seen, tables["emerging"]])


def test_the_earlier_shares_follow_a_merge_and_count_a_review_once(model, month):
    first, second = (row["aspect"] for row in tables_of(model, month(1))["problems"][:2])
    merged = merge(model, second, first)
    # One more review makes it another export, with all but the same complaints.
    (row,) = (r for r in tables_of(merged, [*month(1), "Fine."])["movement"] if r["aspect"] == first)
    assert row["then_share"] == pytest.approx(row["now_share"], abs=0.002)


def test_labels_do_not_pass_for_a_change(model, month):
    texts, aspect = month(2), model.aspects[0].name
    labels = [Annotation("", text, [Span(0, len(text), aspect, "negative")]) for text in texts[:400]]
    tables = tables_of(model, texts, annotations=labels)
    (row,) = (row for row in tables["movement"] if row["aspect"] == aspect)
    assert row["now_share"] > 0.5
    assert (tables["news"], row["then_share"]) == ([], pytest.approx(row["now_share"], rel=0.35))
