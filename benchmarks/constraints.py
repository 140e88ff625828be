"""What constraints cost: `python -m benchmarks.constraints DATA` prints two Markdown tables.

Both use the Amazon kitchen reviews, K = 15 and one thread, and take the least CPU time of a few fits.
"""

import argparse
import random
import time
from dataclasses import replace
from pathlib import Path

from aspectra import Guidance, read_reviews
from aspectra.models.base import Factor
from aspectra.models.lda.fit import fit as fit_words
from aspectra.pipeline.fit import fit
from experiments.constraints import GROUP_SIZE, load, opinion_words, paper_factors, paper_settings
from experiments.output import markdown

TOPICS = 15
SIZES = (100, 300, 1_000, 3_000, 10_000)


def least_seconds(repeats, work, *args, **options):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work(*args, **options)
        times.append(time.process_time() - started)
    return min(times)


def random_factors(lists, size, vocabulary):
    """A third must-link groups and two thirds cannot-link pairs, about the mix of the paper's table II."""
    rng, factors = random.Random(0), []
    for number in range(size):
        if number % 3:
            kind, words = "cannot_link", [rng.choice(members) for members in lists]
        else:
            kind, words = "must_link", rng.sample(rng.choice(lists), GROUP_SIZE)
        factors.append(Factor(kind, tuple(words), tuple(map(vocabulary.term_of, words))))
    return factors


def paper_setup(training, data, repeats):
    factors = [f for kind in paper_factors(data, "kitchen", training.vocabulary).values() for f in kind]
    guidance = Guidance(
        {}, *([f.words for f in factors if f.kind == k] for k in ("must_link", "cannot_link"))
    )
    reviews, settings = read_reviews(data / "corpora" / "amazon-kitchen.jsonl.gz"), training.settings
    whole = [least_seconds(repeats, fit, reviews, (), g, settings, threads=1) for g in (Guidance(), guidance)]
    sweeps = [least_seconds(repeats, fit_words, replace(training, factors=f)) for f in ([], factors)]
    return [
        {"timed": name, "LDA, s": plain, f"with {len(factors)} factors, s": held, "ratio": held / plain}
        for name, (plain, held) in (("whole fit", whole), ("sampling alone", sweeps))
    ]


def growth(training, data, repeats):
    lists, sweeps = opinion_words(data, training.vocabulary), training.settings.iterations
    plain = least_seconds(repeats, fit_words, training)
    for size in SIZES:
        constrained = replace(training, factors=random_factors(lists, size, training.vocabulary))
        added = (least_seconds(repeats, fit_words, constrained) - plain) / sweeps
        yield {"factors": size, "added ms a sweep": 1e3 * added, "µs a factor": 1e6 * added / size}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sweeps", type=int, default=300, help="the growth table runs a fifth as many")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with load(args.data, "kitchen") as (training, _):
        full, short = (
            replace(training, settings=paper_settings(TOPICS, n)) for n in (args.sweeps, args.sweeps // 5)
        )
        print(markdown(paper_setup(full, args.data, args.repeats)), end="\n\n")
        print(markdown(list(growth(short, args.data, args.repeats))))


if __name__ == "__main__":
    main()
