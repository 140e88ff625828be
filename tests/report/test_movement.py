"""What the first screen says has moved, on reviews whose spans are planted."""

import datetime
import re

import numpy as np
import pytest

from aspectra import AspectraError
from aspectra.formats.reviews.options import ReadOptions
from aspectra.report.build import read_against
from aspectra.report.digest import inert, render_digest
from aspectra.report.earlier import Export
from aspectra.report.emerging import NewProblem
from tests.report.planted import PlantedModel, pick

day = datetime.date.fromisoformat
COLD = "food", "negative", "cold soup"
RUDE, FRESH = ("service", "negative", "rude waiter"), ("food", "positive", "fresh bread")


@pytest.fixture
def model():
    return PlantedModel(themes={"cold soup": "food", "rude waiter": "service"})


def written(model, dates, size, shares, **fields):
    """So many reviews on each date. `shares` gives each opinion a share, or one for each date."""
    counts = {
        opinion: (size * np.broadcast_to(share, len(dates))).round() for opinion, share in shares.items()
    }
    reviews = [
        model.review(FRESH, *(each for each in counts if i < counts[each][n]), date=date, **fields)
        for n, date in enumerate(dates)
        for i in range(size)
    ]
    for review in reviews:
        model.pad(review, 100)
    return reviews


def months(count, first=2024):
    return [datetime.date(first + month // 12, 1 + month % 12, 15) for month in range(count)]


def days(count, first="2024-02-01"):
    return [day(first) + datetime.timedelta(n) for n in range(count)]


def news(report):
    return pick(report.to_json()["news"], "theme", "state")


@pytest.mark.parametrize(
    ("late", "told", "change"),
    [
        ([0.5, 0.5, 0.05, 0.05], [], ("Nov 2024", 0.5, 0.05)),
        ([0.05, 0.05, 0.05, 0.5], [("cold soup", "up")], ("Dec 2024", 0.05, 0.5)),
    ],
)
def test_the_present_is_judged_by_months_though_the_periods_are_quarters(model, late, told, change):
    report = model.report(written(model, months(60, 2020), 20, {COLD: [0.05] * 56 + late}))
    tables = report.to_json()
    assert tables["trends"][0]["period"] == "Q1 2020"
    assert news(report) == told
    lasting = [row for row in tables["changes"] if row["theme"] and row["lasting"]]
    assert pick(lasting, "period", "baseline", "value") == [change]


def test_the_period_can_be_chosen_within_a_limit(model):
    reviews = written(model, months(24), 5, {COLD: 0.2})
    assert {row["period"] for row in model.report(reviews, period="year").to_json()["trends"]} == {
        "2024",
        "2025",
    }
    with pytest.raises(AspectraError, match="701 days, and a report holds 400"):
        model.report(reviews, period="day")
    with pytest.raises(AspectraError, match="needs dates"):
        model.report([model.review(COLD)], period="day")


def test_a_short_spike_is_news_and_outranks_a_new_thing_that_affects_few(model):
    shares = {COLD: [0.009, 0.017, 0.082, 0.045, 0.022], RUDE: [0, 0, 0, 0.02, 0.02]}
    report = model.report(written(model, days(5), 750, shares))
    assert news(report) == [("cold soup", "spike"), ("rude waiter", "new")]
    assert pick(report.to_json()["news"], "first_date")[0] == ("2024-02-03",)


@pytest.mark.parametrize(
    ("shares", "state"),
    [
        ([0.02] * 4 + [0.2] * 3 + [0.02] * 6 + [0.7] * 2, "up again"),
        ([0.2] * 5 + [0.02] * 8 + [0.7] * 2, "up again"),
        ([0.02] * 6 + [0.2] * 7 + [0.7] * 2, "up"),
        ([0.4] * 10 + [0.05] + [0.4] * 4, None),
    ],
)
def test_a_comeback_says_so_and_the_end_of_a_dip_is_none(model, shares, state):
    assert news(model.report(written(model, months(15), 100, {COLD: shares}))) == [
        ("cold soup", state)
    ] * bool(state)


@pytest.mark.parametrize(("stale", "told"), [(0.12, ["cold soup"]), (0.2, [None])])
def test_an_aspect_and_its_theme_are_one_piece_of_news(stale, told):
    model = PlantedModel(themes={"cold soup": "food", **{f"stale {n}": "food" for n in "abcd"}})
    reviews = []
    for date, cold, rest in zip(months(6), [20] * 5 + [60], [0.1] * 5 + [stale], strict=True):
        said = [COLD] * cold + [
            ("food", "negative", f"stale {'abcd'[n % 4]}") for n in range(int(300 * rest))
        ]
        reviews += [model.review(each, date=date) for each in (said + [FRESH] * 300)[:300]]
    assert [theme for theme, _ in news(model.report(reviews))] == told


def test_a_date_gives_every_row_the_same_comparison(model, html):
    shares = {COLD: [0.1] * 2 + [0.5] * 4, RUDE: [0.5] * 5 + [0.1]}
    report = model.report(written(model, months(6), 100, shares), against=day("2024-04-10"))
    assert pick(report.to_json()["movement"], "aspect", "state", "then_share", "now_share", "first_date") == [
        ("service", "down", 0.5, 0.3667, "2024-04-10"),
        ("food", "up", 0.2333, 0.5, "2024-04-10"),
    ]
    assert {row["against"] for row in report.to_json()["movement"]} == {"before 2024-04-10"}
    assert "Before and from 10 Apr 2024" in html(report)
    with pytest.raises(AspectraError, match="run from 2024-01-15 to 2024-06-15"):
        model.report(written(model, months(6), 1, {}), against=day("2025-01-01")).to_json()


def test_an_earlier_export_takes_the_same_correction(model):
    model.confidence = 0.1
    earlier = Export("jan.csv", written(model, [None], 1000, {COLD: 0.1, RUDE: 0.2}))
    tables = model.report(written(model, [None], 500, {COLD: 0.3, RUDE: 0.2}), against=earlier).to_json()
    (food, service), factor = tables["movement"], tables["problems"][0]["complaint_share"] / 0.3
    assert factor < 0.9
    assert (food["then_share"], food["now_share"]) == pytest.approx((0.1 * factor, 0.3 * factor), abs=1e-3)
    assert (food["state"], service["state"], food["against"]) == ("up", "steady", "jan.csv")


def test_against_is_a_file_if_there_is_one_and_else_a_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ReadOptions(dates=True, since="2030")
    assert read_against("2024-03", options) == day("2024-03-01")
    with pytest.raises(AspectraError, match="neither a file nor one clear date"):
        read_against("jan.csv", options)
    (tmp_path / "jan.csv").write_text("text,date\nThe soup was cold and late,2024-01-05\n")
    assert [review.date for review in read_against("jan.csv", options).reviews] == [day("2024-01-05")]


def test_a_small_problem_that_is_all_in_one_group_comes_first(html):
    names = [f"fault {letter}" for letter in "abcdefghijkl"]
    model = PlantedModel(themes=dict.fromkeys([*names, "cold soup"], "food"))
    reviews = [model.review(("food", "negative", names[i % 12]), entity=f"v{i % 5}") for i in range(1200)]
    reviews += [model.review(COLD, entity="v3") for _ in range(14)]
    report = model.report(reviews)
    assert re.search(r'What sets them apart.*?class="name">(.*?)<', html(report), re.DOTALL)[1] == "cold soup"


def test_the_entities_own_column_is_compared_once(model, html):
    reviews = [
        model.review(COLD if shop == "A" else FRESH, entity=shop, columns={"shop": shop})
        for shop in "AB" * 30
    ]
    report = model.report(reviews, by=["shop"])
    assert re.findall(r'id="grouping-(\d)"', html(report)) == ["1"]
    assert {"entities", "by"} <= report.to_json().keys()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("![x](http://a.io) <b>\n# hi", "!\\[x\\](http:\u2060//a.\u2060io) &lt;b&gt; # hi"),
        ("@here *now* `rm` \x1b[2J\u202e", "@\u2060here \\*now\\* \\`rm\\` \\[2J"),
        ("fish & chips &lt; 3.5, e.g. this", "fish & chips &amp;lt; 3.5, e.g. this"),
    ],
)
def test_users_text_is_inert(text, shown):
    assert inert(text) == shown


def test_the_digest_is_the_first_screen_in_a_few_lines(model, tmp_path):
    hostile = ("service", "negative", "rude waiter <img src=x>, so mail ann@example.org")
    report = model.report(written(model, months(6), 100, {COLD: [0.1] * 5 + [0.5], hostile: 0.3}))
    report.save(tmp_path / "digest.md")
    lines = (tmp_path / "digest.md").read_text(encoding="utf-8").splitlines()
    assert len(lines) < 15
    assert "- **cold soup (in food).** Up: 50% in Jun 2024, 10% before. “cold soup”" in lines
    (service,) = (line for line in lines if line.startswith("1. **service**"))
    assert "&lt;img src=x&gt;" in service
    assert "example" not in service


@pytest.mark.parametrize(("last", "has_news"), [(0.5, True), (0.1, False)])
def test_the_digest_gives_its_update_command_only_with_news(model, last, has_news):
    report = model.report(written(model, months(6), 100, {COLD: [0.1] * 5 + [last]}))
    assert bool(news(report)) == has_news
    assert "To add what is new" not in render_digest(report.overview)

    # No row has this number, so the model lacks a problem that is not itself in the news.
    report.subject.new_problems = {999: NewProblem("bugs", ["bugs", "bites"], None)}
    digest = render_digest(report.overview)
    assert ("`aspectra topics MODEL --add 'bugs=bugs, bites' -o new-MODEL`" in digest) == has_news
    assert ("## New or growing" in digest) == has_news
    assert ("No complaint has grown" in digest) != has_news
