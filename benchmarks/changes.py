"""How often the report finds a planted episode of complaints, and how often it cries wolf. Seeded.

python benchmarks/changes.py [--reports N]
"""

import argparse

import numpy as np

from aspectra.report.changes import find_changes

MONTHS, REVIEWS = 24, 200
# What a report of 8 aspects and 60 themes searches: its two families of series share the 5%.
ASPECTS, THEMES = 8, 60
ASPECT_SEARCHES, THEME_SEARCHES = 2 * 2 * ASPECTS, 2 * THEMES


def episode(usual, raised, months):
    def levels(random):
        start = random.integers(3, MONTHS - months - 2)
        return np.where((start <= np.arange(MONTHS)) & (np.arange(MONTHS) < start + months), raised, usual)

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
        starts = [change.period for change in find_changes(random.binomial(totals, shares), totals, searches)]
        right += len(starts) == len(planted) and np.abs(starts - planted).max() <= 1
    return right / reports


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=500)
    reports = parser.parse_args().reports
    print("| Complaints | Found |\n|---|--:|")
    for history in HISTORIES:
        print(f"| {history} | {found(history, reports):.0%} |")
    print(f"\nA false alarm in {false_alarms(reports):.1%} of {reports} steady reports.")
