"""The report's tables, on reviews whose spans are planted."""

import datetime
import gc
import json
import re
import tracemalloc

import numpy as np
import orjson
import pytest

from aspectra import Annotation, AspectraError, Review, Span
from aspectra.report import build, groups, quotes
from aspectra.report.links import Links
from aspectra.report.section import Section, Table
from aspectra.report.sections import reviews as browser
from tests.report.planted import PlantedModel, pick

GOOD_FOOD, BAD_FOOD = ("food", "positive"), ("food", "negative")
GOOD_SERVICE, BAD_SERVICE = ("service", "positive"), ("service", "negative")


@pytest.fixture
def model():
    return PlantedModel()


def test_aspects_are_ranked_by_reviews_and_a_review_can_take_both_sides(model):
    reviews = [
        model.review(GOOD_FOOD, GOOD_FOOD, GOOD_FOOD, BAD_FOOD, BAD_SERVICE),
        model.review(GOOD_SERVICE, BAD_SERVICE),
        model.review(("service", None, "a waiter")),
        model.review(),
    ]
    tables = model.report(reviews).to_json()
    assert pick(tables["aspects"], "aspect", "discovered", "mentions", "complaints", "praises") == [
        ("service", False, 3, 2, 1),
        ("food", False, 1, 1, 1),
        ("parking", True, 0, 0, 0),
    ]
    assert pick(tables["summary"], "reviews", "reviews_without_aspect") == [(4, 1)]
    assert not tables.keys() & {"trends", "rating_effects", "entities"}


def test_quotes_are_typical_short_and_unlike_each_other(model):
    complaints = ["the soup was cold"] * 20 + ["our soup came out cold"] * 10 + ["the bread was stale"] * 8
    complaints += ["there was a zebra", "cold soup, stale bread and " * 20]
    reviews = [model.review(("food", "negative", words)) for words in complaints]
    reviews += [model.review(("food", "positive", "fresh bread"), GOOD_SERVICE) for _ in range(20)]
    rows = model.report(reviews).to_json()["quotes"]
    chosen = [row["quote"] for row in rows if row["sentiment"] == "negative"]
    assert "soup" in chosen[0]
    assert chosen[1:] == ["the bread was stale", "there was a zebra"]


def test_words_mark_an_aspects_complaints_out_from_its_praise(model):
    sides = ("negative", "cold soup"), ("positive", "fresh soup")
    words = model.report([model.review(("food", *side)) for side in sides * 10]).to_json()["words"]
    assert pick(words, "sentiment", "words") == [("any", "food"), ("negative", "cold"), ("positive", "fresh")]


def test_the_first_complaint_is_one_that_reads_as_a_complaint_alone(model):
    complaints = ["we had the soup"] * 12 + ["we found the waiter rude"] * 8
    reviews = [model.review(("food", "negative", words)) for words in complaints]
    assert model.report(reviews).to_json()["quotes"][0]["quote"] == "we found the waiter rude"


def test_a_whole_sentence_makes_a_better_quote_than_a_piece_of_one(model):
    texts = ["The soup was cold on arrival.", "Well, the soup was cold. Pity", "Pity. The soup was cold."]
    for text, (start, end) in zip(texts, [(0, 20), (6, 24), (6, 24)], strict=True):
        model.spans[text] = [Span(start, end, "food", "negative")]
    tables = model.report([Review(str(number), text) for number, text in enumerate(texts)]).to_json()
    assert pick(tables["quotes"], "quote", "review_id") == [("The soup was cold.", "2")]


@pytest.mark.parametrize(
    ("piece", "rest"), [("(The soup was cold.)", ""), ("The soup was cold,", " but good")]
)
def test_an_aside_or_a_first_clause_makes_a_worse_quote_than_a_sentence(model, piece, rest):
    for words, after, confidence in [(piece, rest, 0.9), ("The soup was cold.", "", 0.8)]:
        model.spans[words + after] = [Span(0, len(words), "food", "negative", confidence=confidence)]
    tables = model.report([Review(text, text) for text in model.spans]).to_json()
    assert pick(tables["quotes"], "quote") == [("The soup was cold.",)]


def test_a_statement_makes_a_better_complaint_than_a_question(model):
    texts = ["is the soup cold or is it not?", "the soup is cold and it is so."]
    for order in (texts, texts[::-1]):
        tables = model.report([model.review(("food", "negative", text)) for text in order]).to_json()
        assert tables["quotes"][0]["quote"] == texts[1]


def test_a_long_quote_is_cut_at_a_word_when_there_is_no_other(model):
    tables = model.report([model.review(("food", "negative", "cold soup " * 100))]).to_json()
    assert re.fullmatch(r"(cold soup ){10,15}(cold|cold soup)…", tables["quotes"][0]["quote"])


def test_a_planted_change_is_called_out_and_steady_aspects_are_not(model, html):
    random = np.random.default_rng(0)
    reviews = [model.review(GOOD_FOOD), model.review(GOOD_FOOD, date=datetime.date(1970, 1, 1))]
    for month in np.repeat(range(1, 13), 60).tolist():
        food = BAD_FOOD if random.random() < 0.2 else GOOD_FOOD
        service = BAD_SERVICE if random.random() < (0.5 if month >= 9 else 0.1) else GOOD_SERVICE
        reviews.append(model.review(food, service, date=datetime.date(2024, month, 15)))
    report = model.report(reviews)
    tables = report.to_json()
    assert pick(tables["changes"], "aspect", "measure", "period", "lasting", "until", "theme") == [
        ("service", "complaint_share", "Sep 2024", True, None, None),
    ]
    assert pick(tables["summary"], "first_date") == [("2024-01-15",)]
    assert pick(tables["trends"], "reviews", "mentions") == [(60, 60)] * 24
    page = html(report)
    assert "Up since Sep 2024" in page
    assert 'id="dates">Jan 2024 to Dec 2024<' in page
    assert "1 review with no date" in page
    assert "1 review with a placeholder for a date" in page


def test_an_aspect_is_not_credited_with_the_stars_of_one_that_it_goes_with(model):
    random = np.random.default_rng(0)
    reviews = []
    for good_food, agrees, noise in random.random((1500, 3)).tolist():
        food, service = good_food < 0.6, (good_food < 0.6) == (agrees < 0.8)
        opinions = GOOD_FOOD if food else BAD_FOOD, GOOD_SERVICE if service else BAD_SERVICE
        reviews.append(model.review(*opinions, rating=2 + 2 * food + noise))
    food, service = model.report(reviews).to_json()["rating_effects"]
    assert (food["aspect"], food["gap"]) == ("food", pytest.approx(2, abs=0.06))
    assert service["praise_mean_rating"] - service["complaint_mean_rating"] > 1
    assert service["gap_low"] < 0 < service["gap_high"]
    # Every review takes a side, so there is nothing to compare praise alone with.
    assert food["praise"] is None


def test_only_an_entity_that_differs_by_more_than_chance_stands_out(model):
    complaints = {f"shop {number}": (18 + number % 5, 100) for number in range(20)}
    complaints |= {"bad": (60, 100), "good": (2, 100), "tiny": (1, 1)}
    reviews = [
        model.review(BAD_FOOD if i < bad else GOOD_FOOD, entity=name, rating=i % 2 + 3.0)
        for name, (bad, total) in complaints.items()
        for i in range(total)
    ]
    rows = model.report(reviews).to_json()["entities"]
    assert {row["entity"]: (row["complaints"], row["reviews"]) for row in rows} == complaints
    assert {row["entity"]: row["complaint_standing"] for row in rows if row["complaint_standing"]} == {
        "bad": "worse",
        "good": "better",
    }
    assert rows[0]["mean_rating"] == 3.5


def test_the_largest_entities_are_kept_wherever_they_come(model, monkeypatch, html):
    monkeypatch.setattr(groups, "MOST_GROUPS", 2)
    names = [*"abcdefg", "late", "late", "late", "c"]
    report = model.report([model.review(GOOD_FOOD, entity=name) for name in names])
    assert pick(report.to_json()["entities"], "entity", "reviews") == [("late", 3), ("c", 2)]
    assert "The page holds 2 of 8" in html(report)


def test_figures_count_every_review_while_the_page_holds_a_stated_sample(model, monkeypatch, html):
    monkeypatch.setattr(browser, "MOST_BYTES", 20_000)
    report = model.report([model.review(GOOD_FOOD) for _ in range(2500)])
    page = html(report)
    data = re.search(r'id="review-data">(.*?)</script>', page, re.DOTALL)[1]
    sample = json.loads(data)
    assert 19_000 < len(data.encode()) < 21_000
    assert max(int(review["id"]) for review in sample) > 2000
    assert f"holds {len(sample)} of the 2,500 reviews" in page
    assert report.to_json()["aspects"][0]["praises"] == 2500


def test_memory_does_not_grow_with_the_reviews(model, monkeypatch):
    monkeypatch.setattr(browser, "MOST_REVIEWS", 100)
    monkeypatch.setattr(quotes, "_ASPECT_POOL", 100)
    monkeypatch.setattr(groups, "MOST_GROUPS", 100)
    monkeypatch.setattr(groups, "label_key", groups.label_key.__wrapped__)  # Its cache is bounded.
    model.block = 100
    text = model.review(GOOD_FOOD, BAD_SERVICE).text

    def held(count):
        dates = (datetime.date(2024, 1 + i % 12, 1) for i in range(count))
        reviews = (Review(str(i), text, i % 5, date, f"shop {i}") for i, date in enumerate(dates))
        gc.collect()
        tracemalloc.start()
        report = model.report(reviews)
        report.to_json()
        report.sections["reviews"].listing(Links(report.subject))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    held(400)  # What is loaded once is not counted.
    assert held(4000) < 1.2 * held(400)


def test_gold_is_scored_but_not_counted(model):
    counted, apart = model.review(GOOD_FOOD), model.review(BAD_SERVICE)
    (wrong,) = model.spans[apart.text]
    gold = [
        Annotation("a", counted.text, model.spans[counted.text]),
        Annotation("b", apart.text, [Span(wrong.start, wrong.end, "Food")]),
    ]
    tables = model.report([counted], gold=gold).to_json()
    assert tables["summary"][0]["reviews"] == 1
    assert ("gold", "micro", pytest.approx(66.67, abs=0.01)) in pick(
        tables["accuracy"], "method", "scope", "f1"
    )


def test_a_new_section_needs_only_a_class_and_its_registration(model, monkeypatch, html):
    class Lengths(Section):
        name, title = "lengths", "Lengths"

        def tables(self):
            longest = max(len(each.text) for block in self.subject.blocks for each in block.reviews)
            return {"lengths": Table(["longest_review"], [[longest]])}

    monkeypatch.setattr(build, "SECTIONS", [*build.SECTIONS, Lengths])
    review = model.review(GOOD_FOOD)
    report = model.report([review])
    assert report.to_json()["lengths"] == [{"longest_review": len(review.text)}]
    assert f"<td><bdi>{len(review.text)}</bdi></td>" in html(report)


def test_reviews_with_no_aspect_still_get_a_page(model, html):
    dates = datetime.date(2024, 1, 1), datetime.date(2024, 6, 1)
    reviews = [model.review(rating=date.month, entity=str(date), date=date) for date in dates]
    assert "found no aspect" in html(model.report(reviews))


def test_half_an_emoji_is_replaced_wherever_it_is(model, html):
    half = "\ud83d"
    reviews = [model.review(("food", "negative", f"cold {half} soup"), entity=name + half) for name in "ab"]
    report = model.report(reviews, source=half)
    tables = orjson.loads(orjson.dumps(report.to_json()))
    assert tables["quotes"][0]["quote"] == "cold \ufffd soup"
    assert pick(tables["entities"], "entity") == [("a\ufffd",), ("b\ufffd",)]
    assert "cold \ufffd soup" in html(report)


def test_no_reviews_is_a_mistake(model):
    with pytest.raises(AspectraError, match=r"empty\.csv: there are no reviews"):
        model.report([], source="empty.csv")
