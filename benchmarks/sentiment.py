"""Sentiment accuracy, apart from any aspect model, and what each part of the sentiment model adds.

python benchmarks/sentiment.py DATA [--dev] [--draws N]
"""

import argparse
import csv
import re
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest import mock

import numpy as np

from aspectra.formats.annotations import read_annotations
from aspectra.formats.reviews import read_reviews
from aspectra.models.sentiment import clauses, learning, lexicon, reading
from aspectra.pipeline.fit import prepare
from aspectra.records import SENTIMENTS, Guidance, Review
from aspectra.settings import Settings
from aspectra.text.shard import COMMA, split_at

TASKS = ("restaurants", "hotels", "phones-vi")
LABELS, FEW_REVIEWS = 20, 50
POLAR = {name: SENTIMENTS.index(name) for name in ("negative", "positive")}
# OpenTable's labels are by review, so each is compared with the clauses that name its aspect.
NAMES = {
    "food": "food|dish|dishes|meal|menu",
    "service": "service|waiter|waitress|server|staff",
    "ambiance": "ambiance|ambience|atmosphere|decor",
    "noise": "noise|noisy|loud|quiet",
}


def no_words(language):
    return lexicon.load_lexicon(language)._replace(words={}, stems={})


def without_role(*roles):
    def load(language):
        full = lexicon.load_lexicon(language)
        return full._replace(roles={word: role for word, role in full.roles.items() if role not in roles})

    return load


def no_labels(training, columns, annotated=learning._annotated):
    unlabelled = training.annotated._replace(sentiments=np.zeros_like(training.annotated.sentiments))
    return annotated(replace(training, annotated=unlabelled), columns)


ABLATIONS = {
    "Everything": [],
    "No learning from the corpus, no base rate": [(learning, "ROUNDS", 0), (learning, "BASE_RATE", 0)],
    "No base rate": [(learning, "BASE_RATE", 0)],
    "No annotated spans": [(learning, "_annotated", no_labels)],
    "No lexicon": [(learning, "load_lexicon", no_words)],
    "Basic words, no TextBlob": [(lexicon, "_textblob_words", dict)],
    "No negators": [(learning, "load_lexicon", without_role(lexicon.NEGATOR, lexicon.LATE_NEGATOR))],
    "No contrast words": [(learning, "load_lexicon", without_role(lexicon.CONTRAST))],
    "No context from the sentence": [(clauses, "STATEMENT", 0)],
    "No context from its neighbours": [(clauses, "NEIGHBOURS", 0)],
    "No context from the review": [(clauses, "WHOLE_REVIEW", 0)],
    "Firm clauses defer as much as vague ones": [(reading, "FIRM", np.inf), (reading, "DEFERENCE", 1)],
    "Never neutral": [(learning, "QUIET", 0)],
}


def word_accuracy(fitted, batch, gold):
    """Over the words whose `gold` is polar, in percent; a word has the sentiment of its clause."""
    segments = split_at(batch.shard, COMMA)
    said = np.repeat(fitted.label(batch, segments)[0], segments.last - segments.first)
    return 100 * np.mean((said == gold)[gold >= 0])


def span_gold(batch, annotations):
    shard, gold = batch.shard, np.full(batch.shard.n_words, -1)
    for low, high, annotation in zip(shard.review_start, shard.review_start[1:], annotations, strict=False):
        for span in annotation.spans:
            first, last = low + np.searchsorted(shard.starts[low:high], [span.start, span.end])
            gold[first:last] = POLAR.get(span.sentiment, -1)
    return gold


def ablate(task, size, draws, dev):
    """Each ablation's mean accuracy, fitted on `size` unannotated reviews, or on all."""
    pool, scores = read_annotations(task / "pool.jsonl"), defaultdict(list)
    held_out = pool[draws * LABELS :][-300:] if dev else read_annotations(task / "test.jsonl")
    texts = [annotation.text for annotation in held_out]
    unseen = set(texts)
    reviews = [review for review in read_reviews(task / "reviews.jsonl") if review.text not in unseen]
    for draw in range(draws):
        corpus = reviews[-(draw + 1) * size :][:size] if size else reviews
        with prepare(corpus, pool[draw * LABELS :][:LABELS], Guidance(), Settings()) as training:
            batch = training.vocabulary.batch(texts)
            gold = span_gold(batch, held_out)
            scores["Always positive"].append(100 * np.mean(gold[gold >= 0] == POLAR["positive"]))
            for name, changes in ABLATIONS.items():
                with ExitStack() as stack:
                    for change in changes:
                        stack.enter_context(mock.patch.object(*change))
                    scores[name].append(word_accuracy(learning.fit_sentiment(training), batch, gold))
    return {name: fmean(values) for name, values in scores.items()}


def opentable(rows, rated, folds=5):
    """Cross-validated accuracy on the clauses that name an aspect. No held-out rating is ever seen."""
    right = []
    for fold in range(folds):
        reviews = [
            Review(row["id"], row["text"], float(row["rating"]) if rated else None)
            for number, row in enumerate(rows)
            if number % folds != fold
        ]
        with prepare(reviews, [], Guidance(), Settings()) as training:
            fitted = learning.fit_sentiment(training)
            held_out = rows[fold::folds]
            batch = training.vocabulary.batch([row["text"] for row in held_out])
        segments = split_at(batch.shard, COMMA)
        owners = batch.shard.review_of(segments.first)
        for text, owner, said in zip(
            batch.strings(segments), owners, fitted.label(batch, segments)[0], strict=True
        ):
            for aspect, names in NAMES.items():
                gold = POLAR.get(held_out[owner][aspect].lower())
                if gold is not None and re.search(rf"\b({names})\b", text, re.IGNORECASE):
                    right.append(said == gold)
    return 100 * fmean(right), len(right)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--dev", action="store_true", help="score on the pools, not on the test files")
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()

    whole, few = (
        [ablate(args.data / "tasks" / task, size, args.draws, args.dev) for task in TASKS]
        for size in (None, FEW_REVIEWS)
    )
    rows = [
        [
            name,
            *(task[name] for task in whole),
            *(fmean(task[name] for task in tasks) for tasks in (whole, few)),
        ]
        for name in whole[0]
    ]
    print_table(["", *TASKS, "Mean", f"Mean, {FEW_REVIEWS} reviews"], rows)

    with (args.data / "corpora" / "opentable.csv").open(encoding="utf-8", newline="") as file:
        reviews = list(csv.DictReader(file))
    (plain, count), (rated, _) = (opentable(reviews, rated) for rated in (False, True))
    print_table(["", "Text alone", "With ratings"], [[f"OpenTable, {count:,} labels", plain, rated]])


if __name__ == "__main__":
    main()
