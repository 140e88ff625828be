"""What `aspectra refine` gains when people's codes stand in for its user.

    python benchmarks/refine.py DATA/problems

Each set starts from its aspects file, and is scored on the five problems that people coded most. Teaching
answers the page's questions, with a refit after each problem, and scores the reviews that it did not ask about.
Checking ticks the page's random sample, on the model before any teaching.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from aspectra import Review, read_aspects
from aspectra.annotate.refine import views
from aspectra.annotate.refine.board import Board
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.annotate.sample import draw_sample
from aspectra.report.counts import COMPLAINT
from aspectra.report.section import Subject
from aspectra.settings import Settings

ANSWERS, CHECKED = 30, 100


class Refits:
    """In place of the background process: a refit runs when it is asked for."""

    advice, problem, busy = None, None, False

    def teach(self, lesson):
        self.lesson = lesson


def refit(shop: Workshop) -> Board:
    shop.poll()
    shop.learner.advice = shop.fitting(shop.learner.lesson)
    shop.catch_up()
    return shop.board


def f1(board: Board, truth: dict[str, np.ndarray], scored: np.ndarray) -> float:
    scores = []
    for name, true in truth.items():
        said = np.isin(np.arange(len(true)), board.complaints.reviews[board.rows(name)]) & scored
        scores.append(200 * (said & true).sum() / (said.sum() + (true & scored).sum()))
    return float(np.mean(scores))


def teaching(shop: Workshop, truth: dict[str, np.ndarray]) -> dict[str, float]:
    first, unasked, seconds = shop.board, np.ones(len(shop.reviews), bool), []
    for name, true in truth.items():
        for _ in range(ANSWERS):
            started = time.process_time()
            review = int(shop.board.complaints.reviews[shop.question(name)])
            shop.answer(name, review, bool(true[review]))
            views.overview(shop)
            seconds.append(time.process_time() - started)
            unasked[review] = False
        refit(shop)
    return {
        "F1 before": f1(first, truth, unasked),
        "F1 after": f1(shop.board, truth, unasked),
        "slowest s": max(seconds),
    }


def checking(shop: Workshop, truth: dict[str, np.ndarray], draws: int) -> dict[str, float]:
    """Errors are in points. Shares are of the reviews that say something, as the page's are."""
    board, said = shop.board, shop.board.found.answered
    counted = [review for review, says in zip(shop.reviews, said, strict=True) if says]
    true = np.array([column[said].mean() for column in truth.values()])

    def shares(checks):
        subject = Subject(board.model, checked=checks)
        subject.read([(shop.reviews, board.found)])
        places = {subject.items[item].name: item for item in subject.items.aspects}
        return np.array([subject.share(places[name], COMPLAINT) for name in truth])

    held, errors, alone = [], [], []
    for seed in range(draws):
        drawn = [row.review for row in draw_sample(counted, CHECKED, 0, seed).rows]
        ticks = [[name for name in truth if truth[name][int(review.id)]] for review in drawn]
        value, low, high = shares(
            [answer_of(each, list(truth), own) for each, own in zip(drawn, ticks, strict=True)]
        ).T
        held.append((low <= true) & (true <= high))
        errors.append(value - true)
        alone.append([sum(name in own for own in ticks) / CHECKED for name in truth] - true)
    found = {"model": shares([])[:, 0] - true, "sample": alone, "both": errors}
    return {"held": 100 * np.mean(held)} | {
        f"error {key}": 100 * np.abs(each).mean() for key, each in found.items()
    }


def run(folder: Path, draws: int, seed: int) -> dict[str, float]:
    coded = [json.loads(line) for line in (folder / "reviews.jsonl").read_bytes().splitlines()]
    reviews = [
        Review(str(number), each["text"], question=each.get("question")) for number, each in enumerate(coded)
    ]
    largest = Counter(name for each in coded for name in each["reasons"]).most_common(5)
    truth = {name: np.array([name in each["reasons"] for each in coded]) for name, _ in largest}
    with tempfile.TemporaryDirectory() as scratch:
        files = Files(Path(scratch, "m.aspectra"), Path(scratch, "m.aspects.toml"))
        files.write(read_aspects(folder / "aspects.toml"))
        shop = Workshop(Fitting(reviews, Settings(seed=seed), 1), files, Refits(), None)
        refit(shop)
        return checking(shop, truth, draws) | teaching(shop, truth)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", type=Path)
    parser.add_argument("--draws", type=int, default=50, help="samples to check, for each set")
    parser.add_argument("--seed", type=int, default=0)
    args, rows = parser.parse_args(), {}

    def show(name, figures):
        print(f"{name:10}", *(f"{key} {value:5.2f} " for key, value in figures.items()), flush=True)

    for folder in sorted(filter(Path.is_dir, args.suite.iterdir())):
        rows[folder.name] = figures = run(folder, args.draws, args.seed)
        show(folder.name, figures)
    show("mean", {key: np.mean([row[key] for row in rows.values()]) for key in figures})


if __name__ == "__main__":
    main()
