"""Simulate annotation on the task pools: reviews that the model chooses, against random ones.

    python benchmarks/active_learning.py DATA [TASK ...] [--runs 5] [--dev]

A run starts from nothing, as the page does: the first review is random, and the pool's labels stand in for
the user. The choice depends on word vectors and hardly on labels, so one unguided fit serves a task's runs.
"""

import argparse
import random
import re
import warnings
from pathlib import Path
from statistics import mean, stdev
from typing import NamedTuple

import numpy as np

from aspectra.annotate.selection import rank
from aspectra.evaluation.f1 import score
from aspectra.formats.annotations import read_annotations
from aspectra.formats.reviews import read_reviews
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings

REVIEWS = 20


class Run(NamedTuple):
    """Macro F1 of the three sets of annotations, and the words in two of them."""

    chosen: float
    random: float
    random_same_words: float
    chosen_words: int
    random_words: int


def count_words(annotations):
    return sum(len(re.findall(r"\w+", annotation.text)) for annotation in annotations)


def simulate(task, reviews, unguided, seed, dev):
    pool = read_annotations(task / "pool.jsonl")
    random.Random(seed).shuffle(pool)
    if dev:
        held_out = min(300, len(pool) // 3)
        gold, pool = pool[:held_out], pool[held_out:]
    else:
        gold = read_annotations(task / "test.jsonl")

    def macro_f1(annotations):
        model = fit(reviews, annotations, settings=Settings(seed=seed), threads=1)
        return score(gold, model.extract([review.text for review in gold])).macro

    first, *rest = (review.text for review in pool)
    chosen = [pool[0], *(pool[1 + place] for place in rank(unguided, rest, [first], REVIEWS - 1))]
    # At least as many words as the chosen reviews have, so that rounding favours the random ones.
    totals = np.cumsum([count_words([review]) for review in pool])
    same_words = pool[: np.searchsorted(totals, count_words(chosen)) + 1]
    sets = (chosen, pool[:REVIEWS], same_words)
    return Run(*map(macro_f1, sets), *map(count_words, sets[:2]))


def row(name, runs):
    average = Run(*map(mean, zip(*runs, strict=True)))
    scores = [f"{value:.1f}" for value in average[:3]]
    words = [f"{value:,.0f}" for value in average[3:]]
    return f"| {' | '.join([name, *scores, *words])} |"


def gain(runs, baseline):
    gains = [run.chosen - getattr(run, baseline) for run in runs]
    return f"{mean(gains):+.1f}" + (f" ± {stdev(gains) / len(gains) ** 0.5:.1f}" if len(gains) > 1 else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--dev", action="store_true", help="score on a part of the pool, for tuning")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    folder = args.data / "tasks"
    print("| Task | 20 chosen | 20 random | Random, as many words | Words, chosen | Words, random |")
    print("|---|--:|--:|--:|--:|--:|")
    every = []
    for task in [folder / name for name in args.tasks] or sorted(filter(Path.is_dir, folder.iterdir())):
        reviews = read_reviews(task / "reviews.jsonl")
        unguided = fit(reviews, threads=1)
        runs = [simulate(task, reviews, unguided, seed, args.dev) for seed in range(args.runs)]
        print(row(task.name, runs), flush=True)
        every += runs
    print(row("mean", every))
    print(
        f"\nGain in macro F1, with its standard error: {gain(every, 'random')} at {REVIEWS} reviews,", end=" "
    )
    print(f"and {gain(every, 'random_same_words')} at as many words.")


if __name__ == "__main__":
    main()
