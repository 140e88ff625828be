"""How often the report finds a planted episode of complaints, and how often it cries wolf. Seeded.

    python benchmarks/changes.py [DATA] [--reports N]

With the folder of public data, it also shuffles the dates of real corpora, so that every change is false.
"""

import argparse
import datetime
import warnings
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from aspectra import read_reviews
from aspectra.pipeline.fit import fit
from aspectra.report.changes import History, find_changes
from aspectra.report.movement import RISING, Movement
from aspectra.report.periods import Calendar
from aspectra.report.section import Subject

MONTHS, REVIEWS = 24, 200
# What a report of 8 aspects and 60 themes searches: its two families of series share the 5%.
ASPECTS, THEMES = 8, 60
ASPECT_SEARCHES, THEME_SEARCHES = 2 * 2 * ASPECTS, 2 * THEMES
DATED = ("problems/airlines/reviews.jsonl", "corpora/yelp-restaurants.jsonl.gz")


def episode(usual, raised, length, periods=MONTHS):
    def levels(random):
        start, all = random.integers(3, periods - length - 1), np.arange(periods)
        return np.where((start <= all) & (all < start + length), raised, usual)

    return levels


def fixed(*stretches):
    return lambda random: np.repeat(*zip(*stretches, strict=True))


HISTORIES = {
    "24%, and 55% for one month": (episode(0.24, 0.55, 1), ASPECT_SEARCHES),
    "24%, and 55% for three months": (episode(0.24, 0.55, 3), ASPECT_SEARCHES),
    "24%, and 55% for six months": (episode(0.24, 0.55, 6), ASPECT_SEARCHES),
    "55%, 20%, and 55% for the last three": (fixed((0.55, 10), (0.2, 11), (0.55, 3)), ASPECT_SEARCHES),
    "24%, and 55% twice": (fixed((0.24, 4), (0.55, 3), (0.24, 8), (0.55, 4), (0.24, 5)), ASPECT_SEARCHES),
    "24%, and 38% for three months": (episode(0.24, 0.38, 3), ASPECT_SEARCHES),
    "A theme at 2%, and 10% for three months": (episode(0.02, 0.1, 3), THEME_SEARCHES),
}


def found(history, reports, seed=0):
    """The share of series in which every change is found within one month, and nothing else is."""
    (levels, searches), random, right = HISTORIES[history], np.random.default_rng(seed), 0
    for _ in range(reports):
        shares, totals = levels(random), random.poisson(REVIEWS, MONTHS)
        planted = np.flatnonzero(np.diff(shares)) + 1
        starts = [change.first for change in find_changes(random.binomial(totals, shares), totals, searches)]
        right += len(starts) == len(planted) and np.abs(starts - planted).max() <= 1
    return right / reports


def spikes(reports, seed=0):
    """The share of series of five days, of 750 reviews each, in which the peak on the third is found."""
    random, totals = np.random.default_rng(seed), np.full(5, 750)
    series = random.binomial(totals, [0.009, 0.017, 0.082, 0.045, 0.022], (reports, 5))
    changes = (find_changes(hits, totals, THEME_SEARCHES) for hits in series)
    return np.mean([any(change.rise and change.first == 2 for change in each) for each in changes])


def states(raised, reports, seed=0):
    """How a theme stands after five years, at 2% but for 10% from one day of the last year to another."""
    random, days = np.random.default_rng(seed), np.arange("2020", "2025", dtype="datetime64[D]").tolist()
    reviews = random.poisson(REVIEWS / 30, len(days))
    calendar = Calendar({day: count for day, count in zip(days, reviews, strict=True) if count})
    steps = calendar.positions(np.array([day.toordinal() for day in days]))
    first, last = (datetime.date.fromisoformat(f"2024-{day}") for day in raised)
    shares, seen = [0.1 if first <= day <= last else 0.02 for day in days], Counter()
    for _ in range(reports):
        hits, totals = (
            np.bincount(steps + 1, sums)[1:] for sums in (random.binomial(reviews, shares), reviews)
        )
        changes = find_changes(hits, totals, THEME_SEARCHES, calendar.fineness)
        seen[History(0, 0, changes).state if changes else "steady"] += 1 / reports
    return seen


def false_alarms(reports, seed=0):
    """The share of reports with steady shares in which any change is called out."""
    random, alarms = np.random.default_rng(seed), 0
    for _ in range(reports):
        totals, series = random.poisson(REVIEWS, MONTHS), []
        for share in np.linspace(0.1, 0.7, ASPECTS):
            mentions = random.binomial(totals, share)
            complaints = random.binomial(mentions, 0.35)
            series += [(hits, totals, ASPECT_SEARCHES) for hits in (mentions, complaints)]
        series += [
            (random.binomial(totals, p), totals, THEME_SEARCHES) for p in np.geomspace(0.003, 0.1, THEMES)
        ]
        alarms += any(find_changes(*one) for one in series)
    return alarms / reports


def shuffled(path, reports, seed=0):
    """Of reports on a corpus with shuffled dates, the shares with any change, with news, and with a change
    at the middle date."""
    reviews, random = list(islice(read_reviews(path, dates=True), 8_000)), np.random.default_rng(seed)
    model, dates = fit(reviews, threads=1), [review.date for review in reviews]
    extracted, alarms = list(model.stream_found(reviews, threads=1)), []
    for _ in range(reports):
        dealt, subject = iter(random.permutation(dates)), Subject(model)
        subject.read(
            ([replace(each, date=next(dealt)) for each in block], found) for block, found in extracted
        )
        alarms.append([bool(subject.timeline.histories), bool(Movement(subject).news)])
        del subject.calendar, subject.timeline
        subject.against = sorted(dates)[len(dates) // 2]
        moves = map(Movement(subject).move, (*subject.items.aspects, *subject.items.themes))
        alarms[-1].append(any(move.state != "steady" for move in moves))
    return np.mean(alarms, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--reports", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Complaints | Found |\n|---|--:|")
    for history in HISTORIES:
        print(f"| {history} | {found(history, args.reports):.0%} |")
    print(f"| 0.9, 1.7, 8.2, 4.5 and 2.2% by day | {spikes(args.reports):.0%} |\n")
    for raised in (("09-01", "10-31"), ("10-01", "11-30"), ("09-01", "12-31"), ("12-01", "12-31")):
        seen = states(raised, args.reports)
        rising = sum(seen[state] for state in RISING)
        print(f"Raised from {' to '.join(raised)}: rising in {rising:.0%}, over in {seen['over']:.0%}.")
    print(f"\nA false alarm in {false_alarms(args.reports):.1%} of {args.reports} steady reports.")
    for name in DATED if args.data else ():
        changes, news, against = shuffled(args.data / name, args.reports)
        print(
            f"{name}, shuffled: a change in {changes:.1%}, news in {news:.1%}, with --against {against:.1%}."
        )


if __name__ == "__main__":
    main()
