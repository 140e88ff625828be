"""Complaints by theme, period and group, on reviews whose spans are planted."""

import datetime
import json
import re
from urllib.parse import parse_qsl

import numpy as np
import pytest

from aspectra import AspectraWarning
from aspectra.report.page import ShareChart
from aspectra.report.quotes import readable
from aspectra.report.sections import comparison
from aspectra.report.sections import reviews as browser
from aspectra.report.statistics import Share
from tests.report.planted import PlantedModel, pick

COLD, STALE = ("food", "negative", "cold soup"), ("food", "negative", "stale bread")
FRESH, AWFUL = ("food", "positive", "fresh bread"), ("general", "negative", "general opinion: awful")
ODD = ("food", "negative", "a zebra in it")


@pytest.fixture
def model():
    themes = {"cold soup": "food", "stale bread": "food", "fresh bread": "food", "general opinion": "general"}
    return PlantedModel(("food", "general", "parking"), themes, general="general")


def monthly(model, shares, size=100, **fields):
    """So many reviews a month from January 2024, of which each share complains of cold soup."""
    return [
        model.review(
            COLD if i < share * size else FRESH, date=datetime.date(2024 + m // 12, 1 + m % 12, 15), **fields
        )
        for m, share in enumerate(shares)
        for i in range(size)
    ]


def words_of(page, start, end):
    return " ".join(re.sub(r"<[^>]+>", " ", page[page.index(start) : page.index(end)]).split())


def test_one_negative_span_makes_a_complaint_whatever_else_the_review_says(model):
    reviews = [
        model.review(FRESH, FRESH, COLD),
        model.review(COLD, COLD, STALE),
        model.review(ODD, ("food", "neutral", "fresh bread, please")),
        model.review(),
    ]
    tables = model.report(reviews).to_json()
    keys = "complaints", "complaint_share", "praises", "praise_share", "requests"
    assert pick(tables["aspects"][:1], *keys) == [(3, 0.75, 1, 0.25, 1)]
    assert pick(tables["themes"], "theme", *keys) == [
        ("cold soup", 2, 0.5, 0, 0, 0),
        ("stale bread", 1, 0.25, 0, 0, 0),
        ("fresh bread", 0, 0, 1, 0.25, 1),
        ("general opinion", 0, 0, 0, 0, 0),
    ]
    assert tables["aspects"][0]["unthemed_complaints"] == tables["summary"][0]["unthemed_complaints"] == 1


def test_general_opinion_is_no_thing_to_fix_and_what_fits_no_theme_is_shown(model, html):
    reviews = [model.review(opinion) for opinion in [AWFUL] * 20 + [ODD] * 10 + [COLD] * 3]
    page = html(model.report(reviews))
    first_screen = words_of(page, 'id="overview"', 'id="aspects"')
    assert "cold soup" in first_screen
    assert "general" not in first_screen.replace("Read those under general", "")
    assert "Complaints that fit no theme 30%" in words_of(page, 'id="aspects"', 'id="reviews"')
    assert "The complaints of 20 reviews fit no problem" in first_screen


def test_without_themes_the_things_to_fix_are_the_specific_aspects(html):
    model = PlantedModel(("food", "general"), general="general")
    report = model.report([model.review(opinion) for opinion in (AWFUL, AWFUL, COLD)])
    assert report.subject.problems == [0]
    assert "no theme" not in words_of(html(report), 'id="overview"', 'id="reviews"')


@pytest.mark.parametrize(
    ("shares", "headline", "changes"),
    [
        (
            [0.24] * 9 + [0.55] * 3 + [0.24] * 12,
            "Back down: it was high from Oct to Dec 2024",
            [("Jan 2025", None, 0.55, 0.24), ("Oct 2024", "Dec 2024", 0.24, 0.55)],
        ),
        (
            [0.55] * 10 + [0.2] * 11 + [0.55] * 3,
            "Up again since Oct 2025",
            [("Oct 2025", None, 0.2, 0.55), ("Nov 2024", "Sep 2025", 0.55, 0.2)],
        ),
        (
            [0.1] * 10 + [0.4] * 4 + [0.8] * 4 + [0.1] * 6,
            "Back down: it was high from Nov 2024 to Jun 2025",
            [
                ("Jul 2025", None, 0.8, 0.1),
                ("Mar 2025", "Jun 2025", 0.4, 0.8),
                ("Nov 2024", "Feb 2025", 0.1, 0.4),
            ],
        ),
        (
            [0.1] * 12 + [0.8] * 6 + [0.4] * 6,
            "Easing since Jul 2025, but still high",
            [("Jul 2025", None, 0.8, 0.4), ("Jan 2025", "Jun 2025", 0.1, 0.8)],
        ),
        ([0] * 22 + [0.1] * 2, "New since Nov 2025", [("Nov 2025", None, 0, 0.1)]),
        ([0.5] * 12 + [0.2] * 12, "Down since Jan 2025", [("Jan 2025", None, 0.5, 0.2)]),
    ],
)
def test_a_history_leads_with_the_state_now(model, html, shares, headline, changes):
    report = model.report(monthly(model, [share - 1e-9 for share in shares]))
    rows = [row for row in report.to_json()["changes"] if row["theme"] == "cold soup"]
    assert pick(rows, "period", "until", "baseline", "value") == changes
    told = words_of(html(report), 'id="changes"', 'class="multiples"')
    assert re.search(f"cold soup . {headline}", told)
    for period, until, *_ in changes:
        assert (f"since {period}" in told) == (until is None)


def test_a_new_problem_that_fits_no_theme_cannot_hide(model, html):
    reviews = monthly(model, [0.2] * 12)
    reviews[-30:] = [model.review(ODD, date=review.date) for review in reviews[-30:]]
    report = model.report(reviews)
    assert ("food", "unthemed_complaint_share", "Dec 2024") in pick(
        report.to_json()["changes"], "aspect", "measure", "period"
    )
    assert "no theme" in words_of(html(report), 'id="growing"', 'class="fixes')


@pytest.mark.parametrize("kind", ["volume", "length", "mix"])
def test_a_shift_in_the_sample_itself_is_warned_of(model, html, kind):
    reviews = monthly(model, [0.1] * 6 + [0.5] * 6)
    for number, review in enumerate(reviews):
        review.entity = "AB"[number % (5 if kind == "mix" and review.date.month > 6 else 2) > 0]
        model.pad(review, 200 if kind == "length" and review.date.month > 6 else 60)
    reviews += reviews[600:] * (2 if kind == "volume" else 0)
    with pytest.warns(AspectraWarning, match="themselves shift"):
        report = model.report(reviews)
    tables = report.to_json()
    assert pick(tables["sample_shifts"], "kind", "period", "until") == [(kind, "Jul 2024", None)]
    assert {row["sample_shift"] for row in tables["changes"]} == {kind}
    page = html(report)
    assert "The reviews themselves changed" in page
    noun = {"volume": "number"}.get(kind, kind)
    assert f"The {noun} of reviews changed then too." in words_of(page, 'id="growing"', 'class="fixes')


def test_the_warning_names_the_largest_shift_and_not_the_last(model):
    reviews = monthly(model, [0.1] * 12)
    for number, review in enumerate(reviews):
        review.entity = "AB"[number % 10 >= (0, 6, 8)[number // 400]]
    with pytest.warns(AspectraWarning, match="From May to Aug 2024, .0% of the reviews were about"):
        model.report(reviews)


def test_reviews_that_slowly_get_longer_are_warned_of(model):
    reviews = monthly(model, [0.1] * 10 + [0.4] * 10)
    for number, review in enumerate(reviews):
        model.pad(review, 100 + 10 * (number // 400) + number % 80)
    with pytest.warns(AspectraWarning, match="remarks averaged"):
        tables = model.report(reviews).to_json()
    assert {row["sample_shift"] for row in tables["changes"] if row["theme"]} == {"length"}


def test_a_signature_makes_no_review_longer(model):
    reviews = monthly(model, [0.1] * 12, size=40)
    for review in reviews[240:]:
        spans, review.text = model.spans[review.text], review.text + " Sent from my phone." * 5
        model.spans[review.text] = spans
    assert model.report(reviews).to_json()["sample_shifts"] == []


def test_a_rise_of_years_ago_is_history_and_not_news(model, html):
    page = html(model.report(monthly(model, [0.1] * 10 + [0.5] * 26, size=40)))
    assert "No complaint has grown lately" in words_of(page, 'id="growing"', 'id="requests"')
    assert "Up since Nov 2024" in words_of(page, 'id="changes"', 'class="multiples"')


def test_a_thin_periods_band_does_not_set_a_charts_scale():
    totals = np.array([25, 2000, 2000, 2000])
    assert ShareChart(list(map(Share.of, [0, 10, 12, 30], totals)), totals).ceiling == 0.03


def test_what_draws_more_complaints_than_praise_is_not_loved(model, html):
    sarcasm = ("food", "positive", "cold soup, how nice")
    page = html(model.report([model.review(each) for each in [COLD] * 9 + [sarcasm] * 5 + [FRESH] * 2]))
    assert words_of(page, 'id="loved"', 'id="aspects"').count("fresh bread") == 2
    assert "cold soup" not in words_of(page, 'id="loved"', 'id="aspects"')


def test_an_export_that_starts_and_stops_within_a_period_is_no_shift(model):
    assert not model.report(monthly(model, [0] * 12)[90:-90]).to_json()["sample_shifts"]


def test_spellings_of_an_entity_are_one_and_a_placeholder_is_a_blank(model):
    names = ["Store 10", "Store 2", "store  2", " Store 2 ", "STORE 10", "Store 10", "N/A", "", None]
    rows = model.report([model.review(COLD, entity=name) for name in names]).to_json()["entities"]
    assert pick(rows, "entity", "reviews", "complaints") == [
        (name, 3, 3) for name in ("Store 2", "Store 10", "(blank)")
    ]


def test_the_worst_group_is_named_and_kept_on_a_page_without_room_for_all(model, html, monkeypatch):
    monkeypatch.setattr(comparison, "MOST_CELLS_ON_PAGE", 1)
    reviews = [model.review(FRESH if i % 10 else COLD, entity=f"shop {i // 40}") for i in range(800)]
    reviews += [model.review(COLD, entity="kiosk") for _ in range(20)]
    report = model.report(reviews)
    rows = report.to_json()["theme_groups"]
    assert pick([row for row in rows if row["complaint_standing"]], "value", "theme") == [
        ("kiosk", "cold soup")
    ]
    page = html(report)
    assert "kiosk 100%, others 10%" in words_of(page, 'id="overview"', 'id="aspects"')
    assert "kiosk" in words_of(page, 'id="comparison"', 'id="reviews"')


def test_a_short_list_still_holds_reviews_for_every_quote_and_figure(model, html, monkeypatch):
    monkeypatch.setattr(browser, "MOST_REVIEWS", 200)
    model.block = 300
    reviews = monthly(model, [0.1] * 20, entity="big")
    reviews += [model.review(STALE, entity="tiny", date=datetime.date(2024, 3, 1)) for _ in range(4)]
    page = html(model.report(reviews))
    listed = json.loads(re.search(r'id="review-data">(.*?)</script>', page, re.DOTALL)[1])
    assert len(listed) == 200

    def meets(review, link):
        says = {"negative": 0, "positive": 2}.get(link.get("sentiment"))
        return (
            link.get("review", str(review["n"])) == str(review["n"])
            and link.get("group0", review["groups"][0]) == review["groups"][0]
            and link.get("from", "0") <= review["date"] <= link.get("to", "9")
            and any(
                link.get("theme", str(s[3])) == str(s[3]) and says in (None, s[4]) for s in review["spans"]
            )
        )

    links = [
        dict(parse_qsl(query.replace("&amp;", "&"))) for query in re.findall(r'href="#reviews\?(.*?)"', page)
    ]
    assert len(links) > 50
    assert [link for link in links if link.get("of") != "0" and not any(meets(r, link) for r in listed)] == []


def test_escapes_and_line_breaks_are_read_and_other_markup_is_kept():
    text = "fish &amp; chips<br /><br />it&#39;s &amp;amp; <b>R&D</b> &notathing; end"
    plain, moved = readable(text)
    assert plain == "fish & chips\nit's & <b>R&D</b> &notathing; end"
    for word in ("fish", "chips", "R&D", "end"):
        assert plain[moved(text.index(word)) : moved(text.index(word) + len(word))] == word
