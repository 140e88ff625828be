"""Model-written files in the shape of real exports, and their near relatives."""

import json
import shutil
from pathlib import Path

import pytest

from aspectra import AspectraError, read_reviews

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

EXPORTS = Path(__file__).with_name("exports")


@pytest.mark.parametrize(
    ("name", "reviews", "written", "rated", "dated", "entities"),
    [
        ("takeout-maps.json", 12, 9, 12, 12, {"North Shop", "South Shop"}),
        ("takeout-maps-old.json", 10, 10, 10, 10, {"North Shop", "South Shop"}),
        ("takeout-business", 20, 20, 20, 20, {"North Shop", "South Shop"}),
        ("rss-app-entry.json", 10, 10, 10, 0, {None}),
        ("rss-modern.json", 10, 10, 10, 10, {None}),
        ("play-utf16.csv", 50, 20, 50, 50, {"com.example.app"}),
        ("forms-side-rating.csv", 50, 50, 0, 50, {None}),
        ("non-answers.csv", 35, 35, 0, 0, {None}),
    ],
)
def test_an_export_is_read_whole(name, reviews, written, rated, dated, entities):
    found = read_reviews(EXPORTS / name, dates=True, dedupe=True)
    texts = [review.text for review in found if review.text]
    assert (len(found), len(texts)) == (reviews, written)
    assert all(text[0].isalpha() and "\n" not in text for text in texts)
    assert sum(review.rating is not None for review in found) == rated
    assert sum(review.date is not None for review in found) == dated
    assert {review.entity for review in found} == entities


def test_places_that_are_gone_or_only_saved(read):
    place = {"google_maps_url": "https://example.com/1", "five_star_rating_published": 0}
    features = [
        place | {"review_text_published": "Cold soup"},
        place | {"five_star_rating_published": 4, "Comment": "No location information is available"},
        place,
    ]
    document = {"features": [{"type": "Feature", "properties": each} for each in features]}
    assert [(r.text, r.rating) for r in read(json.dumps(document), "r.json")] == [
        ("Cold soup", None),
        ("", 4),
    ]


@pytest.mark.parametrize(
    "form", ["[-10.{0}, 40.{0}]", "51.{0}; -0.{0}", "POINT ({0}.1 2.{0})", "4{0}°N 7°{0}' W"]
)
def test_coordinates_are_never_text(read, form):
    with pytest.raises(AspectraError, match="no column looks like the text"):
        read("where\tstars\n" + "".join(f"{form.format(n)}\t5\n" for n in range(9)))


def test_the_shops_of_a_chain_stay_apart_and_other_files_are_passed_over(tmp_path):
    shutil.copytree(EXPORTS / "takeout-business", tmp_path / "takeout")
    for number, about in enumerate(sorted(tmp_path.rglob("data.json"))):
        about.write_text(json.dumps({"title": "Acme", "storeCode": f"S{number}", "labels": ["A label"]}))
        about.with_name("localPosts.json").write_text('{"posts": [{"text": "Sale now on"}]}')
        about.with_name("reviews-page2.json").write_text('{"reviews": [{"starRating": "FIVE"}]}')
    reviews = read_reviews(tmp_path / "takeout")
    assert (len(reviews), {review.entity for review in reviews}) == (22, {"Acme (S0)", "Acme (S1)"})


def test_a_feed_of_one_review(read):
    feed = json.loads((EXPORTS / "rss-modern.json").read_text())["feed"]
    feed |= {"entry": feed["entry"][0], "link": [{"attributes": {"href": "https://example.com"}}]}
    (review,) = read(json.dumps({"feed": feed}), "r.json")
    assert (review.text, review.rating) == ("My view\nThe app crashes when I open the camera.", 1)


def test_the_app_stores_feed_in_xml(read):
    (review,) = read(
        """<?xml version="1.0" encoding="utf-8"?>
        <feed xmlns:im="http://itunes.apple.com/rss" xmlns="http://www.w3.org/2005/Atom"><title>Reviews</title>
        <entry><id>1</id><title>Notely</title><im:name>Notely</im:name></entry>
        <entry><id>90</id><title>Broken</title><content type="text">Login &amp; sync fail</content>
        <im:rating>2</im:rating><updated>2024-03-13T10:00:00-07:00</updated><author><name>ann7</name></author>
        <content type="html">&lt;table&gt;</content></entry></feed>""",
        "r.xml",
        dates=True,
    )
    assert (review.id, review.text, review.rating) == ("90", "Broken\nLogin & sync fail", 2)
    assert (str(review.date), review.author) == ("2024-03-13", "ann7")


def test_qualtrics_in_another_language():
    (review,) = read_reviews(EXPORTS / "qualtrics-local-1.csv")
    assert (review.text, review.question) == ("Too slow!", "Was sollen wir besser machen?")


@pytest.mark.parametrize(("name", "people"), [("forms-improve.csv", 20), ("forms-tickboxes.csv", 50)])
def test_both_questions_of_a_form_are_read(name, people):
    answers = read_reviews(EXPORTS / name, per_question=True, dedupe=True)
    assert (len(answers), len({answer.respondent for answer in answers})) == (2 * people, people)


def test_pros_and_cons_follow_the_body_and_a_title_leads_it():
    sides, titled = (read_reviews(EXPORTS / name) for name in ("body-pros-cons.csv", "titles.csv"))
    assert [r.text for r in sides] == [f"{r.text[slice(*r.body)]}\n{r.pros}\n{r.cons}" for r in sides]
    assert titled[0].text.startswith("The soup was cold and bland on visit 0\nWe came")
    for name, column, whole in [("body-pros-cons.csv", "review", sides), ("titles.csv", "text", titled)]:
        bodies = read_reviews(EXPORTS / name, text_columns=column)
        assert [(r.text, r.body) for r in bodies] == [(r.text[slice(*r.body)], None) for r in whole]


def test_a_column_of_cons_that_is_named_is_read_beside_the_named_text(read):
    (review,) = read("a,pros,b\nWe came,Nice view,No lift\n", text_columns="a", cons_column="b")
    assert review.text == "We came\nNo lift"


@pytest.mark.parametrize(
    ("name", "titles", "is_read"),
    [
        ("Review Title", ["Great"] * 6, True),
        ("Summary", ["Great", "Bad"] * 3, True),
        ("Ticket Subject", ["Cannot log in", "Refund is late"] * 3, True),
        ("title", ["Bad", "Fine", "Slow", "Cold", "Loud", "Dear"], True),
        ("title", ["The Godfather", "Toy Story"] * 3, False),
        ("title", ["Wireless mouse"] * 3 + ["Red kettle"] * 3, False),
        ("Title", ["Mr", "Mrs"] * 3, False),
        ("job title", ["Cook", "Chef", "Head waiter", "Porter", "Host", "Driver"], False),
        ("title", [f"We came on day {n}…" for n in range(6)], False),
        ("headline", ["N/A"] * 6, False),
    ],
)
def test_a_title_is_read_if_it_is_the_writers_own(read, name, titles, is_read):
    reviews = read(
        f"{name},text\n" + "".join(f"{t},We came on day {n} at noon\n" for n, t in enumerate(titles))
    )
    assert reviews[0].text == f"{titles[0]}\n" * is_read + "We came on day 0 at noon"


@pytest.mark.parametrize(
    "content",
    [
        "```csv\nid,stars,text\na,4,Cold soup\nb,5,Fine wine\n```\n",
        '```json\n[{"text": "Cold soup"}, {"text": "Fine wine"}]\n```',
        '```\r\n{"text": "Cold soup"}\r\n{"text": "Fine wine"}\r\n```\r\n',
        "id,stars,text\n,-,\na,4,Cold soup\nb,5,Fine wine\n",
        "id,stars,text\n,1 to 5,(free text)\na,4,Cold soup\nb,5,Fine wine\n",
    ],
)
def test_a_fence_or_a_row_of_units_is_no_review(read, content):
    assert [review.text for review in read(content)] == ["Cold soup", "Fine wine"]
