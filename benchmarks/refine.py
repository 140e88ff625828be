"""What `aspectra refine` gains when people's codes stand in for its user, and how soon its counts follow.

    python benchmarks/refine.py teaching DATA/problems
    python benchmarks/refine.py checking DATA/problems
    python benchmarks/refine.py speed REVIEWS

Each set starts from its aspects file, and is scored on the five problems that people coded most. Teaching
answers the page's questions, refits, and scores the odd reviews (with --dev, the even
ones) that it did not ask about. Checking ticks random samples, on the model before any teaching. Speed takes
the first 10,000 reviews, and times each action with all that the page then fetches.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fastapi.testclient import TestClient

from aspectra import Guidance, Review, read_aspects
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.page import RefinePage
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.annotate.sample import draw_sample
from aspectra.annotate.web import create_app
from aspectra.formats.aspects import write_aspects
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.options import ReadOptions
from aspectra.report.counts import COMPLAINT
from aspectra.report.section import Subject
from aspectra.settings import Settings

ANSWERS, CHECKED, TIMED = 30, 100, 10_000


def refit(shop: Workshop) -> Board:
    shop.learner.result = shop.fitting(shop.lesson)
    shop.finish()
    return shop.board


def opened(reviews: list[Review], guidance: Guidance, scratch: str, seed: int) -> Workshop:
    """It has no background process: a refit runs when it is asked for."""
    files = Files(Path(scratch, "m.aspectra"))
    write_aspects(guidance, files.guidance.path)
    idle = SimpleNamespace(result=None, problem=None, busy=False, submit=lambda lesson: None)
    shop = Workshop(Fitting(reviews, Settings(seed=seed), 1), files, idle)
    refit(shop)
    return shop


def f1(board: Board, truth: dict[str, np.ndarray], scored: np.ndarray) -> float:
    scores = []
    for name, true in truth.items():
        said = np.isin(np.arange(len(true)), board.complaints.reviews[board.rows(name)]) & scored
        scores.append(200 * (said & true).sum() / (said.sum() + (true & scored).sum()))
    return float(np.mean(scores))


def teaching(shop: Workshop, truth: dict[str, np.ndarray], args: argparse.Namespace) -> dict[str, float]:
    first, scored = shop.board, np.arange(len(shop.reviews)) % 2 != args.dev
    for name, true in truth.items():
        for _ in range(ANSWERS):
            review = int(shop.board.complaints.reviews[next(shop.questions(name))])
            shop.edit("teach", problem=name, answers={review: bool(true[review])})
            scored[review] = False
    refit(shop)
    before, after = f1(first, truth, scored), f1(shop.board, truth, scored)
    return {"F1 before": before, "after": after, "gain": after - before}


def checking(shop: Workshop, truth: dict[str, np.ndarray], args: argparse.Namespace) -> dict[str, float]:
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
    for draw in range(args.draws):
        drawn = [row.review for row in draw_sample(counted, CHECKED, 0, f"{args.dev} {draw}").rows]
        ticks = [[name for name in truth if truth[name][int(review.id)]] for review in drawn]
        checks = [answer_of(each, list(truth), own) for each, own in zip(drawn, ticks, strict=True)]
        value, low, high = shares(checks).T
        held.append((low <= true) & (true <= high))
        errors.append(value - true)
        alone.append([sum(name in own for own in ticks) / CHECKED for name in truth] - true)
    found = {"error of model": shares([])[:, 0] - true, "of sample": alone, "of both": errors}
    return {"held": 100 * np.mean(held)} | {key: 100 * np.abs(each).mean() for key, each in found.items()}


def speed(shop: Workshop) -> None:
    client = TestClient(create_app(RefinePage(shop, {}, None), "t"), base_url="http://127.0.0.1")

    def call(action, /, **arguments):
        return client.post(f"/api/{action}?token=t", json=arguments).raise_for_status().json()

    def timed(label, change, body, then, **query):
        started = time.process_time()
        if change:
            call(change, **body), call("state"), call("overview")
        shown = call(then, **query)
        print(f"{label:10} {time.process_time() - started:.2f} s", flush=True)
        return shown

    def edit(kind, shown, then="detail", **arguments):
        return timed(kind, "edit", {"kind": kind, "arguments": arguments}, then, problem=shown)

    one, two, three = (row["name"] for row in call("overview")["problems"][:3])
    for _ in range(CHECKED):
        row, asked = shop.checking.upcoming(shop.board.problems)
        shop.checking.save(shop.board.problems, row.key, asked, [])
    shown = call("next_check")
    timed("check", "check", {"key": shown["key"], "asked": shown["asked"], "ticked": [one]}, "next_check")
    edit("rename", "first", problem=one, name="first")
    theme = edit("merge", "first", problem=two, to="first")["themes"][1]["name"]
    edit("move", "first", problem="first", theme=theme, to=three)
    edit("promote", "own", problem=three, theme=theme, name="own")
    edit("merge", three, problem="own")
    parts = timed("propose", None, None, "parts", problem="first", count=3)
    edit("split", parts[0]["name"], problem="first", parts=parts)
    timed("search", None, None, "search", words="nowhere to park")
    edit("add", "no parking", name="no parking", description="nowhere to park")
    group = timed("left", None, None, "detail", problem=LEFT)["themes"][0]["name"]
    edit("move", LEFT, problem=LEFT, theme=group, to=three)
    edit("teach", three, "question", problem=three, answers={call("question", problem=three)["number"]: True})
    timed("undo", "undo", {}, "detail", problem=three)


def on_set(folder: Path, seed: int, args: argparse.Namespace) -> dict[str, float]:
    coded = [json.loads(line) for line in (folder / "reviews.jsonl").read_bytes().splitlines()]
    reviews = [Review(str(n), each["text"], question=each.get("question")) for n, each in enumerate(coded)]
    largest = Counter(name for each in coded for name in each["reasons"]).most_common(5)
    truth = {name: np.array([name in each["reasons"] for each in coded]) for name, _ in largest}
    with tempfile.TemporaryDirectory() as scratch:
        shop = opened(reviews, read_aspects(folder / "aspects.toml"), scratch, seed)
        return {"teaching": teaching, "checking": checking}[args.what](shop, truth, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["teaching", "checking", "speed"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--dev", action="store_true", help="other reviews and samples, for tuning")
    parser.add_argument("--draws", type=int, default=50, help="samples to check, for each set")
    parser.add_argument("--seeds", type=int, default=1, help="fits of each set")
    args, rows = parser.parse_args(), []
    if args.what == "speed":
        reviews = list(islice(ReviewFiles([args.path], ReadOptions()), TIMED))
        with tempfile.TemporaryDirectory() as scratch:
            speed(opened(reviews, Guidance(), scratch, 0))
        return

    def show(name, runs):
        means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        print(f"{name:10}", *(f"{key} {value:5.2f} " for key, value in means.items()), flush=True)
        return means

    for folder in sorted(filter(Path.is_dir, args.path.iterdir())):
        rows.append(show(folder.name, [on_set(folder, seed, args) for seed in range(args.seeds)]))
    show("mean", rows)


if __name__ == "__main__":
    main()
