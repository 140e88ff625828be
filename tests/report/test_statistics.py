"""The report's statistics, against SciPy, published values and simulation."""

import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aspectra.report.changes import find_changes
from aspectra.report.periods import UNITS, Period, choose_unit, without_strays
from aspectra.report.rounding import percent, signed
from aspectra.report.sections.ratings import Regression
from aspectra.report.statistics import Share, contrast, difference_interval, discoveries
from benchmarks import changes as simulation

day = datetime.date.fromisoformat


@pytest.mark.parametrize("total", [20, 100, 5000])
def test_a_shares_interval_holds_the_truth(total):
    hits, truths = np.arange(total + 1), np.linspace(0.005, 0.995, 100)[:, None]
    _, low, high = np.array([Share.of(each, total) for each in hits]).T
    held = (stats.binom.pmf(hits, total, truths) * ((low <= truths) & (truths <= high))).sum(axis=1)
    assert held.mean() == pytest.approx(0.95, abs=0.005)
    assert (low[0], high[-1]) == (0, 1)


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (1, 1), (7, 20), (499, 500), (4000, 10**7)])
def test_a_shares_interval_is_jeffreyss(hits, total):
    low, high = stats.beta.ppf([0.025, 0.975], hits + 0.5, total - hits + 0.5)
    assert Share.of(hits, total) == pytest.approx(
        (hits / total, low * (hits > 0), high if hits < total else 1)
    )


def test_difference_interval_is_near_newcombes_example():
    assert difference_interval(56, 70, 48, 80) == pytest.approx((0.0524, 0.3339), abs=0.005)
    (low, high), (other_low, other_high) = stats.beta.ppf([0.025, 0.975], [[56.5], [48.5]], [[14.5], [32.5]])
    exact = 0.2 - np.hypot(0.8 - low, other_high - 0.6), 0.2 + np.hypot(high - 0.8, 0.6 - other_low)
    assert difference_interval(56, 70, 48, 80) == pytest.approx(exact)


@pytest.mark.parametrize("table", [[[12, 8], [30, 170]], [[0, 9], [50, 50]], [[10, 0], [100, 900]]])
def test_contrast_matches_scipys_g_test(table):
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
    (a, b), (c, d) = table
    assert contrast(a, a + b, a + c, a + b + c + d) == pytest.approx(expected)


def test_discoveries_match_scipy():
    chances = np.random.default_rng(0).random(200) ** 4
    expected = stats.false_discovery_control(chances) <= 0.05
    assert 0 < expected.sum() < 200
    assert (discoveries(chances) == expected).all()


@pytest.mark.parametrize(("reviews", "periods"), [(8, 6), (40, 8), (2000, 36)])
def test_a_steady_share_is_rarely_called_a_change(reviews, periods):
    random = np.random.default_rng(0)
    totals = random.poisson(reviews, (400, periods))
    alarms = sum(bool(find_changes(random.binomial(n, 0.2), n, searches=1)) for n in totals)
    assert alarms <= 0.05 * len(totals)


def test_a_share_that_always_wobbles_is_rarely_called_a_change():
    random = np.random.default_rng(0)
    totals = np.full(36, 5000)
    series = random.binomial(totals, random.normal(0.3, 0.04, (200, 36)))
    assert sum(bool(find_changes(hits, totals, searches=10)) for hits in series) <= 0.05 * len(series)


def test_a_large_episode_shows_through_a_short_series_that_wobbles():
    random, totals = np.random.default_rng(0), np.full(9, 1000)
    odds = np.repeat([0.3, 1.2, 0.3], [4, 3, 2]) * random.lognormal(0, 0.3, (100, 9))
    found = [find_changes(hits, totals, searches=48) for hits in random.binomial(totals, odds / (1 + odds))]
    assert sum({4, 7} <= {change.first for change in changes} for changes in found) >= 85


@pytest.mark.parametrize(("raised", "lasting"), [(slice(7, None), True), (slice(7, 8), False)])
def test_a_step_and_a_spike_are_found_where_they_are(raised, lasting):
    shares, totals = np.full(12, 0.1), np.full(12, 200)
    shares[raised], totals[2] = 0.35, 0
    change, *_ = find_changes((totals * shares).round(), totals, searches=20)
    assert (change.first, change.lasting) == (7, lasting)
    assert 0 < change.low < 0.25 < change.high


def test_a_sure_but_tiny_change_is_not_called_out():
    totals = np.full(4, 10**6)
    assert not find_changes(np.array([200, 200, 210, 210]) * 1000, totals, searches=1)
    assert find_changes(np.array([200, 200, 230, 230]) * 1000, totals, searches=1)[0].first == 2
    assert find_changes(np.array([2, 2, 12, 12]) * 1000, totals, searches=1)[0].first == 2


@pytest.mark.parametrize("history", [name for name in simulation.HISTORIES if "55%" in name])
def test_episodes_are_found_within_one_period(history):
    assert simulation.found(history, reports=60) >= 0.9


def test_a_short_strong_spike_is_found():
    assert simulation.spikes(reports=60) >= 0.95


@pytest.mark.parametrize(("last", "states"), [("10-31", ("over",)), ("12-31", ("up", "new"))])
def test_after_five_years_the_state_now_is_right(last, states):
    seen = simulation.states(("09-01", last), reports=40)
    assert sum(seen[state] for state in states) >= 0.85


def test_a_report_of_steady_shares_rarely_has_a_false_alarm():
    assert simulation.false_alarms(reports=60) <= 0.05


def test_each_change_has_its_end_and_the_level_just_before():
    shares = np.repeat([0.55, 0.2, 0.55], [10, 11, 3])
    changes = find_changes(200 * shares, np.full(24, 200), searches=50)
    assert [(c.first, c.last, c.lasting, round(c.baseline, 2), round(c.value, 2)) for c in changes] == [
        (10, 20, False, 0.55, 0.2),
        (21, 23, True, 0.2, 0.55),
    ]


@given(st.dates(), st.sampled_from(UNITS))
def test_a_period_holds_its_day_and_ends_where_the_next_begins(date, unit):
    period = Period.holding(date, unit)
    assert period.first <= date <= period.last
    assert Period.holding(period.first, unit) == Period.holding(period.last, unit) == period


def test_period_labels():
    labels = [Period.holding(day("2024-12-31"), unit).label for unit in UNITS]
    assert labels == ["31 Dec 2024", "week of 30 Dec 2024", "Dec 2024", "Q4 2024", "2024"]


@pytest.mark.parametrize(
    ("last", "reviews", "unit"),
    [
        ("2023-01-02", 5, "day"),
        ("2023-01-31", 5000, "day"),
        ("2023-01-31", 200, "week"),
        ("2024-12-31", 300, "quarter"),
        ("2024-12-31", 20, "quarter"),
        ("2024-12-31", 10**6, "month"),
        ("2040-12-31", 10**6, "year"),
        ("2140-12-31", 10**6, "year"),
    ],
)
def test_the_period_suits_the_range_and_the_number_of_reviews(last, reviews, unit):
    assert choose_unit(day("2023-01-01"), day(last), reviews) == unit


def test_only_far_off_dates_are_strays():
    reviews = {day("1970-01-01"): 3, day("2022-06-01"): 1, day("2024-01-01"): 90, day("2024-02-01"): 90}
    assert without_strays(reviews) == [day("2022-06-01"), day("2024-01-01"), day("2024-02-01")]


def test_a_placeholder_is_no_date_however_many_reviews_have_it():
    reviews = {day("1970-01-01"): 500, day("1899-12-30"): 100, day("2024-01-01"): 90}
    assert without_strays(reviews) == [day("2024-01-01")]


def regress(features, target, block=37):
    design, starts = np.column_stack([np.ones(len(target)), features]), range(0, len(target), block)
    return Regression(lambda: ((design[i : i + block], target[i : i + block]) for i in starts))


def test_regression_matches_a_plain_jackknife():
    random = np.random.default_rng(0)
    features, target = random.random((80, 3)) < 0.4, random.normal(size=80)
    design = np.column_stack([np.ones(80), features])

    def gap(rows):
        coefficients = np.linalg.lstsq(design[rows], target[rows])[0]
        return coefficients[1] - coefficients[3]

    value = gap(slice(None))
    half = stats.t.ppf(0.975, 79) * np.sqrt(79 * np.var([gap(np.arange(80) != row) for row in range(80)]))
    effect = regress(features, target).effect(np.array([0, 1, 0, -1]))
    assert effect.value == pytest.approx(value)
    assert (value - effect.low, effect.high - value) == pytest.approx((half, half), rel=0.01)
    # HC3 is the jackknife about the estimate itself, without its factor of (n − 1) / n.
    squares = sum((gap(np.arange(80) != row) - value) ** 2 for row in range(80))
    assert effect.high - value == pytest.approx(stats.t.ppf(0.975, 79) * np.sqrt(squares))


def test_intervals_cover_the_truth_though_variances_differ():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(200):
        rare = random.random(600) < 0.1
        target = -rare.astype(float) + random.normal(size=600) * np.where(rare, 2.0, 0.5)
        effect = regress(rare[:, None], target, block=600).effect(np.array([0, 1]))
        covered.append(effect.low < -1 < effect.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_features_that_always_come_together_get_no_separate_effect():
    random = np.random.default_rng(0)
    twin, other = random.random((2, 300)) < 0.5
    regression = regress(np.column_stack([twin, twin, other]), twin + 2.0 * other)
    assert regression.effect(np.eye(4)[1]) is None
    assert regression.effect(np.eye(4)[3]).value == pytest.approx(2)


def test_rounding_never_hides_a_few_reviews():
    shares = (None, 0, 0.001, 0.456, 0.999, 1)
    assert [percent(share) for share in shares] == ["–", "0%", "0.1%", "46%", "99%", "100%"]
    assert [percent(share, fine=True) for share in (0, 0.0001, 0.034, 0.0999)] == [
        "0%",
        "0.01%",
        "3.4%",
        "10%",
    ]
    assert [signed(value) for value in (-0.001, -1.5, 2)] == ["+0.00", "−1.50", "+2.00"]
