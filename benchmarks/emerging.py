"""How often a report shows a problem that the model never saw, and how often it invents one. Seeded.

    python benchmarks/emerging.py DATA [--dev] [--splits N] [CORPUS ...]

Each split of a corpus fits a model on up to 2,000 reviews, and reports on 2,000 others: as they are, and with
a problem in 3% of them. A planted problem is a sentence from `new_problems.toml`, added to a real review. A
held-out one is a reason that people coded, whose reviews the fit is denied. It is found if one new problem
holds 60% of its reviews. Steady reports, and those with a wave of bare verdicts, should have no new problem.
Tune with --dev, which leaves out the held-out reasons and the fresh problems.
"""

import argparse
import tomllib
import warnings
from collections import defaultdict
from itertools import chain, islice
from pathlib import Path

import numpy as np

from aspectra import Review, read_reviews
from aspectra.pipeline.fit import fit
from aspectra.report.build import build_report
from aspectra.report.counts import COMPLAINT, column
from aspectra.report.section import Subject

REVIEWS, AFFECTED, HELD = 2_000, 60, 0.6
CORPORA = {
    "airlines": ["problems/airlines/reviews.jsonl"],
    "shops": ["problems/shops/reviews.jsonl"],
    "ambulance": ["problems/ambulance/reviews.jsonl"],
    "electronics": ["corpora/amazon-electronics.jsonl.gz", "corpora/amazon-kitchen.jsonl.gz"],
    "restaurants": ["corpora/yelp-restaurants.jsonl.gz"],
}
REASONS = {"airlines": ["lost luggage"], "shops": ["can't log in"], "ambulance": ["hard to get through"]}
PLANTED = tomllib.loads(Path(__file__).with_name("new_problems.toml").read_text(encoding="utf-8"))


def read(data, corpus):
    """Each text, with the reasons that people gave it."""
    rows = chain.from_iterable(read_reviews(data / name, keep_columns=True) for name in CORPORA[corpus])
    return [(row.text, str((row.columns or {}).get("reasons"))) for row in islice(rows, 50_000)]


def as_reviews(texts):
    return [Review(str(number), text) for number, text in enumerate(texts)]


def trials(corpus, rows, random, dev):
    """Of one split: the kind of trial, the problem, the model, and texts whose first AFFECTED have it."""
    rows = [rows[number] for number in random.permutation(len(rows))]
    texts = [text for text, _ in rows]
    model, later = fit(as_reviews(texts[REVIEWS : 2 * REVIEWS]), threads=1), texts[:REVIEWS]
    yield "steady", corpus, model, later
    verdicts = random.choice(PLANTED["verdicts"], AFFECTED)
    yield "verdicts", corpus, model, [*verdicts.tolist(), *later[AFFECTED:]]
    for kind, problems in (
        ("planted", PLANTED[corpus]),
        ("unrepeated", PLANTED["unrepeated"].get(corpus, {})),
        ("fresh", {} if dev else PLANTED["fresh"].get(corpus, {})),
    ):
        for name, wordings in problems.items():
            drawn = random.choice(wordings, AFFECTED, replace=kind != "unrepeated")
            yield kind, name, model, [*map("{} {}".format, later, drawn), *later[AFFECTED:]]
    for reason in () if dev else REASONS.get(corpus, ()):
        having, rest = ([text for text, said in rows if (reason in said) == has] for has in (True, False))
        model = fit(as_reviews(rest[REVIEWS : 2 * REVIEWS]), threads=1)
        yield "held out", reason, model, having[:AFFECTED] + rest[: REVIEWS - AFFECTED]


def outcome(model, texts):
    """Whether there are new problems and news; and the name, recall and precision of the best new problem."""
    report = build_report(Subject(model), as_reviews(texts), threads=1)
    subject, best = report.subject, (0.0, 0.0, "")
    for item in subject.items.new:
        rows = (
            (block.reviews, block.marks[:, [column(item, COMPLAINT)]].nonzero()[0])
            for block in subject.blocks
        )
        affected = [int(reviews[row].id) < AFFECTED for reviews, held in rows for row in held]
        best = max(best, (sum(affected) / AFFECTED, np.mean(affected), subject.items[item].name))
    return len(subject.items.new), bool(report.overview.movement.news), *best


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=list(CORPORA))
    parser.add_argument("--splits", type=int, default=8)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = defaultdict(list)
    for corpus in args.corpora:
        rows = read(args.data, corpus)
        for split in range(args.splits):
            random = np.random.default_rng([args.seed, split])
            for kind, name, model, texts in trials(corpus, rows, random, args.dev):
                result = outcome(model, texts)
                results[kind, name].append(result)
                results[kind, "all"].append(result)
    print("| Problem | Reports | A new problem | Any news | Found | Recall | Precision | Last name |")
    for (kind, name), some in sorted(results.items(), key=lambda pair: (pair[0][0], pair[0][1] == "all")):
        new, news, recall, precision, names = map(np.array, zip(*some, strict=True))
        shown = recall > 0.1
        shares = [
            new > 0,
            news,
            recall >= HELD,
            *(each[shown] if shown.any() else 0 for each in (recall, precision)),
        ]
        print(
            f"| {kind}: {name} | {len(some)} |",
            *(f"{np.mean(each):.0%} |" for each in shares),
            names[-1],
            "|",
        )


if __name__ == "__main__":
    main()
