"""How often a model refuses a fair export, and one of another subject: python -m benchmarks.mismatch DATA"""

import csv
import gzip
import json
import random
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

from aspectra import Annotation, Guidance, Review
from aspectra.cli.common import print_table
from aspectra.pipeline.fit import prepare
from aspectra.pipeline.mismatch import mismatch
from aspectra.settings import Settings

# Each corpus and its subject. Neighbouring subjects share a name, and count as neither fair nor foreign.
CORPORA = {
    "corpora/yelp-restaurants.jsonl.gz": "restaurants",
    "corpora/opentable.csv": "restaurants",
    "corpora/amazon-books.jsonl.gz": "media",
    "corpora/amazon-dvd.jsonl.gz": "media",
    "corpora/amazon-electronics.jsonl.gz": "goods",
    "corpora/amazon-kitchen.jsonl.gz": "goods",
    "tasks/tv/*.jsonl": "goods",
    "tasks/headsets/*.jsonl": "goods",
    "tasks/phones-vi/reviews.jsonl": "Vietnamese",
    "themes/banking.jsonl": "banking",
    **{f"problems/{name}/reviews.jsonl": name for name in ("airlines", "ambulance", "hotels", "shops")},
}
COLUMNS = ("rating", "sentiment", "restaurant", "airline", "question", "industry", "cuisine")
FIT_SIZES, EXPORT_SIZES = (20, 50, 300, 3000), (30, 100, 500)


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(islice(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file), 12_000))


def subsets(rows):
    """The texts of each rating, product, question, month and coded problem."""
    groups = defaultdict(list)
    for row in rows:
        keys = [(column, row[column]) for column in COLUMNS if row.get(column)]
        for key in (*keys, *row.get("reasons", ()), row.get("date", "")[:7]):
            groups[key].append(row["text"])
    return [texts for texts in groups.values() if len(texts) >= 15]


def vocabulary_of(texts):
    """The smallest models are of annotations alone."""
    record = Annotation if len(texts) == FIT_SIZES[0] else Review
    given = [record(str(number), text) for number, text in enumerate(texts)]
    reviews, annotations = ([], given) if record is Annotation else (given, [])
    with prepare(reviews, annotations, Guidance(), Settings(), threads=1) as training:
        return training.vocabulary


def main(data, seed=1):
    halves = {}
    for pattern in CORPORA:
        rows = [row for path in sorted(data.glob(pattern)) for row in rows_of(path)]
        random.Random(seed).shuffle(rows)
        halves[pattern] = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    refused = defaultdict(list)
    for name, (fitted, unseen) in halves.items():
        for size in FIT_SIZES if len(fitted) > 300 else FIT_SIZES[:2]:
            vocabulary = vocabulary_of([row["text"] for row in fitted[:size]])
            refused["fair: a subset", size] += [bool(mismatch(vocabulary, each)) for each in subsets(unseen)]
            for other, (_, rows) in halves.items():
                subjects = {CORPORA[name], CORPORA[other]}
                for count in (count for count in EXPORT_SIZES if count <= len(rows)):
                    if name == other or subjects == {"restaurants"}:
                        kind = "fair: more of the same"
                    elif len(subjects) == 2:
                        other_in = "language" if "Vietnamese" in subjects else "subject"
                        kind = f"another {other_in}, {count} reviews"
                    else:
                        continue
                    refused[kind, size].append(
                        bool(mismatch(vocabulary, [row["text"] for row in rows[:count]]))
                    )
    print_table(
        ["Refused by a model of", *map(str, FIT_SIZES)],
        (
            [kind, *(f"{sum(refused[kind, size])} of {len(refused[kind, size])}" for size in FIT_SIZES)]
            for kind in sorted({kind for kind, _ in refused})
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
