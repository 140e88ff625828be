"""What each part of the segment model adds, beside the baselines. docs/accuracy.md gives the method.

    python benchmarks/ablation.py DATA [PART ...] [--dev] [--draws 3]

A part of the model is taken out by replacing one of its functions or constants for the length of a fit.
"""

import argparse
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import baselines
import numpy as np

from aspectra import Guidance, read_annotations, read_aspects, read_reviews
from aspectra.config import SegmentConfig
from aspectra.evaluation.calibration import calibration_error, reliability
from aspectra.evaluation.f1 import score
from aspectra.models.segment import classifier, cuts
from aspectra.models.segment.fit import USUAL_CALIBRATION
from aspectra.models.sentiment.clauses import Reading
from aspectra.models.sentiment.model import SentimentConfig
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings


class Case(NamedTuple):
    reviews: list
    annotations: list
    seeds: Guidance
    gold: list
    draw: int


def case_of(task, draw, dev, size=20):
    pool = read_annotations(task / "pool.jsonl")
    places = {(draw * size + number) % len(pool) for number in range(size)}
    rest = [review for place, review in enumerate(pool) if place not in places]
    gold = rest[-300:] if dev else read_annotations(task / "test.jsonl")
    chosen = [pool[place] for place in sorted(places)]
    # A pool's reviews are often among the unannotated ones too, which would flatter the topics.
    scored = {review.text for review in gold} if dev else ()
    reviews = [review for review in read_reviews(task / "reviews.jsonl") if review.text not in scored]
    return Case(reviews, chosen, read_aspects(task / "aspects.toml"), gold, draw)


def segment(replaced=None, calibrate=False):
    """Fits the segment model. Cross-validation changes no label, so it runs only to calibrate."""

    def method(case, texts):
        with ExitStack() as stack:
            if not calibrate:
                skipped = None, USUAL_CALIBRATION, None
                stack.enter_context(patch("aspectra.models.segment.fit._validate", return_value=skipped))
            for name, value in (replaced or {}).items():
                stack.enter_context(patch(f"aspectra.{name}", value))
            settings = Settings(seed=case.draw)
            return fit(case.reviews, case.annotations, settings=settings, threads=1).extract(texts)

    return method


def configured(**fields):
    return {"models.segment.fit.SegmentConfig": partial(SegmentConfig, **fields)}


def classifier_alone(batch, pieces, scorer, chain):
    """In place of `posteriors`: the classifier's probabilities, shared evenly among each class's topics."""
    classes = classifier.softmax(scorer.config.scorer_weight * scorer.scores(batch, cuts.segments_of(pieces)))
    return (classes / np.bincount(chain.owner))[:, chain.owner].astype(np.float32), None


def unconsulted(context, scores):
    return context.mix(scores)


PARTS = {
    "the default": segment(calibrate=True),
    "without the topic model": segment({"models.segment.model.posteriors": classifier_alone}),
    "without the classifier at extraction": segment(configured(scorer_weight=0.0)),
    "without the aspects' centres and the pieces' points": segment(
        {"models.segment.guide.POINT_SCALES": (0.0, 0.0), **configured(sharpness=0.0)}
    ),
    "without word vectors in the classifier": segment({"models.segment.classifier.VECTOR_SCALE": 0.0}),
    "without related words": segment({"pipeline.labels._related_seeds": lambda *_, **__: []}),
    "without balanced classes": segment({"models.segment.classifier._balanced": np.float32}),
    "without matching the shares": segment({"models.segment.guide.MATCHING": 0.0}),
    "without a learnt carry": segment({"models.segment.guide.learn_carry": lambda *_: cuts.USUAL_CARRY}),
    "neighbours count even against clear words": segment(
        {"models.segment.classifier.Context.consult": unconsulted}
    ),
}


def unheard(method, *columns):
    """Fits with these columns of one kind of sentiment's evidence set to zero."""
    usual = getattr(Reading, method)

    def evidence(*arguments):
        values = usual(*arguments)
        values[:, list(columns)] = 0
        return values

    return segment({f"models.sentiment.clauses.Reading.{method}": evidence})


SENTIMENT = {
    "the default": segment(),
    "without the words' learnt weights": unheard("for_praise", 2),
    "without the rest of the sentence": unheard("for_praise", 3),
    "without the rest of the review": unheard("for_praise", 4),
    "without the corpus's base rate": unheard("for_praise", 5),
    "without the signs of a plain statement": unheard("for_opinion", 2, 3),
    "without asking whether the review complains": segment(
        {"models.sentiment.model.SentimentConfig.within_reviews": SentimentConfig.odds}
    ),
}
BASELINES = {
    "TF-IDF and logistic regression on clauses": baselines.tf_idf,
    "MiniLM and logistic regression on clauses": baselines.minilm,
    "counting seed words in sentences": baselines.seed_counts,
}


def print_table(methods, cases):
    """`cases` holds each task's draws. Every cell is micro / macro F1."""
    print(f"\n| | {' | '.join(cases)} | mean | calibration error |\n|---|{'--:|' * (len(cases) + 2)}")
    for name, method in methods.items():
        figures = np.array(
            [np.mean([measure(method, case) for case in draws], axis=0) for draws in cases.values()]
        )
        cells = [f"{micro:.1f} / {macro:.1f}" for micro, macro, _ in (*figures, figures.mean(axis=0))]
        error = f"{figures[:, 2].mean():.3f}" if method is PARTS["the default"] else ""
        print(f"| {name} | {' | '.join(cells)} | {error} |", flush=True)


def has_sentiment(case):
    return any(span.sentiment for review in case.gold for span in review.spans)


def print_sentiment(cases):
    """The mean of the tasks that mark sentiment."""
    print("\n| | sentiment | against the review's mood | complaint F1 |\n|---|--:|--:|--:|")
    felt = [case for draws in cases.values() for case in draws if has_sentiment(case)]
    for name, method in SENTIMENT.items():
        scores = [score(case.gold, method(case, [review.text for review in case.gold])) for case in felt]
        means = np.mean([(one.sentiment, one.against, one.complaints) for one in scores], axis=0)
        print(f"| {name} |", *(f"{mean:.1f} |" for mean in means), flush=True)


def measure(method, case):
    spans = method(case, [review.text for review in case.gold])
    scores = score(case.gold, spans)
    return scores.micro, scores.macro, calibration_error(reliability(case.gold, spans)) or 0.0


def without_text(case, texts):
    return segment()(case._replace(reviews=[]), texts)


def main():
    parts = ["parts", "sentiment", "baselines", "labels", "text"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--dev", action="store_true", help="score on the rest of the pool, for tuning")
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = sorted((args.data / "tasks").iterdir())

    def cases(size=20):
        return {
            task.name: [case_of(task, draw, args.dev, size) for draw in range(args.draws)] for task in tasks
        }

    for part in args.parts or parts:
        if part == "labels":
            for size in (5, 50, 200):
                print_table({f"{size} annotated reviews": segment()}, cases(size))
        elif part == "sentiment":
            print_sentiment(cases())
        elif part == "text":
            print_table({"no unannotated text": without_text}, cases())
        else:
            print_table({"parts": PARTS, "baselines": BASELINES}[part], cases())


if __name__ == "__main__":
    main()
