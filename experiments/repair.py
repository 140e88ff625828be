"""For docs/constraints.md: three constraints against service being taken for food."""

import argparse
from pathlib import Path

from aspectra import AspectExtractor, Guidance
from aspectra.evaluation.f1 import score
from experiments.output import averaged, markdown
from experiments.tasks import Task

# Chosen from the mistakes on the end of the pool, which --dev scores on, and never from the test file.
REPAIR = Guidance(
    must_link=[["service", "staff", "waiter", "waitress", "manager", "server", "hostess"]],
    cannot_link=[["service", "food"], ["service", "decor"]],
)
DEV_REVIEWS = 280


def figures(task, gold, model, guidance, seed):
    extractor = AspectExtractor(guidance, model=model, n_jobs=1, random_state=seed)
    extractor.fit(task.reviews, annotations=task.draw(0))
    scores = score(gold, extractor.extract([review.text for review in gold]))
    return {
        "service words taken for food": scores.confusion["service"]["food"],
        "service F1": scores.aspects["service"].f1,
        "food F1": scores.aspects["food"].f1,
        "micro F1": scores.micro,
        "macro F1": scores.macro,
    }


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="seeds behind each figure; default: 3")
    parser.add_argument("--dev", action="store_true", help="score on the pool instead of the test file")
    args = parser.parse_args(argv)
    task = Task.read(args.data, "restaurants")
    gold = task.pool[-DEV_REVIEWS:] if args.dev else task.test
    rows = [
        {"model": model, "constraints": name}
        | averaged([figures(task, gold, model, guidance, seed) for seed in range(args.runs)])
        for model in ("segment", "sslda")
        for name, guidance in (("none", Guidance()), ("three", REPAIR))
    ]
    print(markdown(rows))


if __name__ == "__main__":
    main()
