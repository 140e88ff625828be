"""How well the sample that `teach` chooses covers rare aspects, beside a random one of the same size.

    python benchmarks/teach_sample.py DATA

Each task's pool of annotated reviews stands in for a corpus, so the truth about a sample is known.
"""

import argparse
import warnings
from collections import Counter
from pathlib import Path
from statistics import fmean

from aspectra import Review, read_annotations
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings
from aspectra.teachers.sampling import choose, draw

ANNOTATED, DRAWS = 20, 3


def rare_counts(task, seed):
    """For each way to sample: its reviews for each aspect in the rarest third, and its characters."""
    gold = read_annotations(task / "pool.jsonl")
    known = gold[seed * ANNOTATED : (seed + 1) * ANNOTATED]
    truth = {one.text: {span.aspect for span in one.spans} for one in gold}
    pool = draw([Review(one.id, one.text) for one in gold], known, "all", seed)
    counts = Counter(aspect for review in pool for aspect in truth[review.text])
    rare = sorted(counts, key=lambda aspect: (counts[aspect], aspect))[: max(1, len(counts) // 3)]
    found = fit(pool, known, settings=Settings(seed=seed), threads=1).extract(pool)
    size = len(pool) // 5
    samples = pool[:size], [review for review, _ in choose(pool, size, found)]
    return [
        figure
        for sample in samples
        for figure in (
            fmean(sum(aspect in truth[review.text] for review in sample) for aspect in rare),
            fmean(len(review.text) for review in sample),
        )
    ] + [size]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore")
    print(f"{'task':12} {'random':>8} {'chars':>8} {'chosen':>8} {'chars':>8} {'reviews':>8}")
    for task in sorted(path.parent for path in parser.parse_args().data.glob("tasks/*/pool.jsonl")):
        runs = [rare_counts(task, seed) for seed in range(DRAWS)]
        print(f"{task.name:12}", *(f"{fmean(column):8.1f}" for column in zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
