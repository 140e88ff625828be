"""What the first screen ranks and says, and what it counts as its base."""

import datetime
import json
import re
from xml.etree import ElementTree

import openpyxl
import pytest

from aspectra import Annotation, AspectraError, Review
from aspectra.cli.report import print_findings
from aspectra.report.digest import render_digest
from aspectra.report.notebook import Tables
from tests.report.planted import PlantedModel, pick

THEMES = {
    "cold soup": "food",
    "stale bread": "food",
    "more bread": "food",
    "kind waiter": "rude staff",
    "rude waiter": "rude staff",
    "zebra": "other",
}
COLD, STALE = ("food", "negative", "cold soup"), ("food", "negative", "stale bread")
RUDE, KIND = ("rude staff", "negative", "rude waiter"), ("rude staff", "positive", "kind waiter")
PARKING = "parking", "negative"


@pytest.fixture
def model():
    model = PlantedModel(("food", "rude staff", "parking", "general", "other"), THEMES, general="general")
    model.other_aspect = "other"
    return model


@pytest.fixture
def screen(html):
    def words(report):
        overview = re.search(r'<section id="overview">(.*?)</section>', html(report), re.DOTALL)[1]
        return " ".join(re.sub(r"<[^>]+>", " ", overview).replace("&#39;", "'").split())

    return words


def each(model, *counts):
    return [model.review(opinion) for opinion, count in counts for _ in range(count)]


def test_aspects_rank_by_complaints_and_vague_ones_never_do(model, screen):
    vague = (("general", "negative"), 30), (("other", "negative"), 20), (("other", "negative", "zebra"), 5)
    report = model.report(each(model, (COLD, 8), (STALE, 10), (RUDE, 25), (PARKING, 2), *vague))
    assert pick(
        report.to_json()["problems"], "aspect", "theme", "complaints", "complaint_share", "basis"
    ) == [
        ("rude staff", None, 25, 0.25, "model"),
        ("food", None, 18, 0.18, "model"),
        ("other", "zebra", 5, 0.05, "model"),
        ("parking", None, 2, 0.02, "model"),
    ]
    words = screen(report)
    assert re.search(
        r"food stale bread · cold soup (stale bread|cold soup) about 18% \(\d+ to \d+%\) 18 found", words
    )
    assert "The complaints of 50 reviews fit no problem: 50% of those found" in words
    assert "95%" not in words
    assert "too few" not in words


def test_one_aspect_alone_is_ranked_by_its_themes(model):
    rows = model.report(each(model, (COLD, 8), (STALE, 20))).to_json()["problems"]
    assert pick(rows, "aspect", "theme", "quote") == [
        ("food", "stale bread", "stale bread"),
        ("food", "cold soup", "cold soup"),
    ]


def test_a_name_that_states_a_fault_is_never_praised(model, screen):
    praise = (KIND, 9), (("rude staff", "positive", "rude waiter, ha"), 12), (("food", "positive"), 5)
    loved = screen(model.report(each(model, *praise))).partition("What people love")[2]
    assert "rude" not in loved
    assert loved.index("kind waiter") < loved.index("food")


def test_the_requests_box_lists_requests_and_counts_the_rest(model, screen):
    asked = (("food", "neutral", "more bread, please"), 4), (("food", "negative", "cold soup, please"), 6)
    box = screen(model.report(each(model, *asked))).partition("What people ask for")[2]
    assert "more bread 40%" in box
    assert not re.search(r"cold soup \d", box)
    assert "from 6 other reviews fit no theme" in box


@pytest.mark.parametrize(("asking", "is_listed"), [(4, False), (5, True)])
def test_a_few_requests_in_a_large_export_are_no_theme(model, screen, asking, is_listed):
    reviews = each(model, (("food", "neutral", "more bread, please"), asking), (KIND, 400))
    box = screen(model.report(reviews)).partition("What people ask for")[2]
    assert bool(re.search(r"more bread \d", box)) == is_listed
    assert ("from 4 reviews fit no theme" in box) != is_listed


def test_a_corpus_too_small_to_rank_says_so(model, screen):
    report = model.report(each(model, (COLD, 3), (RUDE, 2), (KIND, 40)))
    assert "only 5 reviews, which is too few to rank" in screen(report)
    assert "Top things to fix" not in screen(report)
    assert report.to_json()["summary"][0]["ranked"] is False
    dated = [model.review(("general", "negative"), date=datetime.date(2024, month, 1)) for month in (1, 2, 3)]
    words = screen(model.report(dated))
    assert "only 3 reviews, which is too few to rank" in words
    assert "No complaint has grown" not in words


def test_the_terminal_says_what_the_page_does(model, screen, capsys):
    report = model.report([*each(model, (COLD, 9), (RUDE, 25), (PARKING, 3), (KIND, 9)), Review("", "N/A")])
    print_findings(report)
    out, words = capsys.readouterr().out, screen(report)
    lines = [line for line in out.splitlines() if line]
    assert lines[0] in words
    assert lines[-1] in words
    assert "such ranges held" in lines[-1]
    assert lines[-2] == "What people love: kind waiter (20%)."
    for row in report.to_json()["problems"]:
        about, between = re.search(rf"^{row['aspect']} +(\d+%) +(\d+ to \d+%)", out, re.MULTILINE).groups()
        assert f"about {about} ({between}) {row['complaints']} found" in words


def notebook(report):
    return ElementTree.fromstring(Tables({}, render_digest(report.overview), None)._repr_html_())


def lists(lines):
    return [line for line in lines if re.match(r"What people (ask|love|mention)", line)]


ASKED = "food", "neutral", "more bread, please"


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        (
            [(COLD, 25), (ASKED, 10), (KIND, 9), (("parking", "positive"), 6)],
            ["What people ask for: more bread (20%).", "What people love: kind waiter (18%), parking (12%)."],
        ),
        ([(KIND, 9)], ["What people love: kind waiter (100%)."]),
        ([(COLD, 25)], []),
        (
            [(("food", None, "soup"), 30), (("parking", None, "parking"), 10)],
            ["What people mention most: food (75%), parking (25%)."],
        ),
    ],
)
def test_the_terminal_the_digest_and_a_notebook_have_the_same_lists(model, capsys, counts, said):
    report = model.report(each(model, *counts))
    print_findings(report)
    assert lists(capsys.readouterr().out.splitlines()) == said
    assert lists(render_digest(report.overview).replace("**", "").splitlines()) == said
    assert lists("".join(paragraph.itertext()) for paragraph in notebook(report)) == said


def test_names_in_the_lists_stay_text():
    name = "<img src=x> *a* [b](http://c.example) `d` $1$ &amp;\n# e"
    model = PlantedModel((name, "food"), {f"more {name}": "food"})
    report = model.report(
        each(model, ((name, "positive"), 5), (("food", "neutral", f"more {name} please"), 5))
    )
    shown = notebook(report)
    assert {tag.tag for tag in shown.iter()} == {"div", "h1", "p", "strong"}
    name = name.replace("\n", " ")
    assert [tag.tail.replace("\u2060", "") for tag in shown.iter("strong")] == [
        f" more {name} (50%).",
        f" {name} (50%).",
    ]


@pytest.mark.parametrize(
    ("checked", "labelled_by", "mark"), [(0, None, ""), (60, None, " ✓"), (60, "model", ", corrected")]
)
def test_the_digest_has_the_marks_that_it_explains(model, checked, labelled_by, mark):
    reviews = [model.review(opinion) for opinion in [COLD, RUDE, KIND] * 40]
    sample = [
        Annotation(r.id, r.text, model.spans[r.text], labelled_by=labelled_by) for r in reviews[:checked]
    ]
    digest = render_digest(model.report(reviews, checked=sample).overview)
    assert re.findall(r"(?m)^\d\. .*? to \d+%\)(.*?)\.", digest) == [mark] * 2
    assert ("Shares with a ✓" in digest, "Shares marked “corrected”" in digest) == ("✓" in mark, "," in mark)


def test_a_models_sentences_are_marked_and_linked_to_their_reviews(model, html):
    reviews = each(model, (COLD, 3), (RUDE, 2), (PARKING, 1))
    page = html(
        model.report(reviews, summaries={"food": [("Soup is <cold>.", ["1", "3"]), ("Unfounded.", ["99"])]})
    )
    assert re.search(
        r"A language model's summary.*Soup is &lt;cold&gt;\..*#reviews\?review=0\+2", page, re.DOTALL
    )
    assert "Unfounded" not in page


def test_shares_are_of_the_reviews_that_say_something(model, screen):
    model.block = 7
    silent = [Review("", "", rating=5)] * 30 + [Review("", "N/A")] * 4
    written = [model.review(COLD if i < 12 else KIND, rating=1) for i in range(20)]
    report = model.report(silent[:25] + written + silent[25:])
    tables = report.to_json()
    assert pick(tables["problems"], "reviews", "complaints", "complaint_share") == [(20, 12, 0.6)]
    assert pick(tables["summary"], "ratings_alone", "non_answers", "mean_rating") == [(30, 4, 3.4)]
    assert "Left out: 30 ratings with no text, 4 non-answers." in screen(report)
    with pytest.raises(AspectraError, match="none of its 34 rows says anything"):
        model.report(silent)


@pytest.mark.parametrize("by_question", [False, True])
def test_a_person_who_raises_a_problem_twice_counts_once(model, screen, by_question):
    model.block = 7
    answers = [
        model.review(
            COLD if person < (17 if question == "a" else 10) else KIND,
            respondent=str(person),
            columns={"question": question},
        )
        for person in range(50)
        for question in "ab"
    ]
    if by_question:
        answers.sort(key=lambda answer: answer.columns["question"])
    report = model.report(answers, by=["question"])
    tables = report.to_json()
    assert pick(tables["problems"], "reviews", "complaints", "complaint_share") == [(50, 17, 0.34)]
    rows = [row for row in tables["by"] if row["aspect"] == "food"]
    assert pick(rows, "reviews", "complaints", "complaint_share") == [(50, 17, 0.34), (50, 10, 0.2)]
    assert "50 respondents, 100 answers" in screen(report)


def test_with_no_evidence_of_sentiment_no_share_of_complaints_is_given(model, html, capsys):
    dated = [datetime.date(2024, 1 + i % 4, 1) for i in range(200)]
    report = model.report(
        [model.review(("food", None, "chakula"), date=day, entity=str(i % 3)) for i, day in enumerate(dated)]
    )
    tables, page = report.to_json(), html(report)
    print_findings(report)
    assert pick(tables["aspects"][:1], "mention_share", "complaint_share", "praise_high") == [(1, None, None)]
    assert (tables["problems"], tables["summary"][0]["complaint_share"]) == ([], None)
    assert "be measured" in page
    assert re.search(r"be measured.*mention most: food \(100%\)", capsys.readouterr().out, re.DOTALL)
    assert not re.search(r"[> ]0% (of \w+ )?complain", page)


def test_an_author_of_one_word_is_masked(model):
    report = model.report([model.review(("food", "negative", "cold soup, says Okafor"), author="Okafor")])
    assert re.fullmatch(r"cold soup, says \W+", report.to_json()["problems"][0]["quote"])


@pytest.mark.parametrize("mask", [True, False])
def test_contact_details_and_authors_are_masked_in_all_that_is_handed_on(model, html, tmp_path, capsys, mask):
    model.block = 2
    secrets = "ann@example.com", "020 7946 0958", "Okafor", "Lena Vogt"
    words = f"cold soup, says {secrets[2]}, as did {secrets[3]}: {secrets[0]} or {secrets[1]}"
    reviews = [model.review(("food", "negative", words), author="Ann Okafor", id=secrets[0])]
    reviews += [*each(model, (KIND, 3)), model.review(KIND, author="Lena Vogt")]
    report = model.report(reviews, mask=mask)
    report.save(tmp_path / "report.xlsx")
    print_findings(report)
    cells = [list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "report.xlsx")]
    for output in (html(report), json.dumps(report.to_json()), str(cells), capsys.readouterr().out):
        assert "cold soup, says" in output
        assert [secret in output for secret in secrets] == [not mask] * 4
