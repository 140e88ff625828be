"""The routes between the page and a workshop. They are the page's own, and not for scripts."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from aspectra.annotate.refine import groups, views
from aspectra.annotate.refine.edits import Editor
from aspectra.annotate.refine.views import Json
from aspectra.annotate.refine.workshop import Workshop
from aspectra.annotate.web import Name, Wording, guarded_app
from aspectra.errors import AspectraError
from aspectra.records import Guidance

if TYPE_CHECKING:
    from aspectra.teachers.chat import Chat

# The reviews that a language model rereads at one asking, and the complaints that it proposes a split from.
REREAD, _TO_SPLIT = 100, 300
Line = Annotated[str, Field(max_length=1000)]


class Part(BaseModel):
    name: Name
    description: Line = ""
    centre: dict[Name, int] = {}


class Edit(BaseModel):
    kind: Literal["rename", "merge", "drop", "add", "split", "move", "promote"]
    problem: str = ""
    theme: str = ""
    name: Name = ""
    to: str = ""
    description: Line = ""
    parts: list[Part] = []


class Problem(BaseModel):
    problem: str


class Answer(Problem):
    review: int = Field(ge=0)
    yes: bool


class Check(BaseModel):
    key: str
    asked: list[str]
    ticked: list[str]


def create_app(
    shop: Workshop, write_report: Callable[[], Path], chat: "Chat | None", token: str, wording: Wording = str
) -> FastAPI:
    routes = APIRouter()

    @routes.get("/state")
    async def state() -> Json:
        latest, learner = shop.poll(), shop.learner
        return {
            "model": shop.files.model.name,
            "ready": shop.ready,
            "busy": learner.busy,
            "fresh": bool(latest and latest.lesson != shop.board.lesson),
            "problem": learner.problem and wording(learner.problem),
            "undo": shop.steps[-1].said if shop.steps else None,
            "llm": chat and {"name": chat.model, "reviews": REREAD},
        }

    @routes.post("/catch-up")
    async def catch_up() -> None:
        shop.catch_up()

    @routes.get("/overview")
    async def overview() -> Json:
        return views.overview(shop)

    @routes.get("/detail")
    async def detail(problem: str, theme: str | None = None, pages: int = 1) -> Json:
        return views.detail(shop, problem, theme, pages)

    @routes.get("/search")
    async def search(words: Annotated[str, Query(max_length=200)], pages: int = 1) -> Json:
        return views.search(shop, words, pages)

    @routes.get("/parts")
    async def parts(problem: str, count: Annotated[int, Query(ge=2, le=5)]) -> list[Json]:
        board = shop.board
        found = groups.divided(board, shop.reviews, board.rows(problem), count, board.problems)
        return views.proposal(shop, found, {})

    @routes.post("/edits")
    async def edit(body: Edit) -> None:
        shop.edit(*_edit_of(body))

    @routes.post("/undo")
    async def undo() -> str:
        return shop.undo()

    @routes.get("/question")
    async def question(problem: str, skipped: str = "") -> Json | None:
        shown = (views.marked(shop, row) for row in shop.questions(problem))
        return next((each for each in shown if str(each["number"]) not in skipped.split()), None)

    @routes.post("/answers")
    async def answer(body: Answer) -> None:
        shop.teach(
            f"{'Yes' if body.yes else 'No'} to “{body.problem}”", body.problem, {body.review: body.yes}
        )

    @routes.get("/check")
    async def upcoming() -> Json | None:
        if not (found := shop.checking.upcoming(shop.board.problems)):
            return None
        (key, review), asked = found
        again = shop.checking.store.find(key) is not None
        text = views.parts(review.text, 0, 0)[-1]
        return {"key": key, "text": text, "question": review.question, "asked": asked, "again": again}

    @routes.post("/checks")
    async def check(body: Check) -> None:
        shop.change("Checked a review", lambda: shop.checking.save(shop.board.problems, **body.model_dump()))

    @routes.post("/report")
    async def report() -> str:
        return str(write_report())

    @routes.get("/report")
    async def show_report() -> Response:
        if not (path := shop.files.report).is_file():
            raise AspectraError("There is no report yet.")
        # The report has a policy of its own for its scripts, and is kept apart from this page.
        policy = {"Content-Security-Policy": "sandbox allow-scripts allow-modals allow-downloads"}
        return FileResponse(path, media_type="text/html", headers=policy)

    if chat:
        routes.include_router(_language_model_routes(shop, chat))
    return guarded_app("refine.html", routes, token, wording)


def _edit_of(body: Edit) -> tuple[str, Callable[[Editor], Any]]:
    """What to tell the user, and the edit."""
    problem, theme, name, to = body.problem, body.theme, body.name, body.to
    parts = [(part.name, part.description, part.centre) for part in body.parts]
    moved = f"Moved “{theme}” to “{to}”" if to != problem else f"Renamed “{theme}” to “{name}”"
    edits: dict[str, tuple[str, Callable[[Editor], Any]]] = {
        "rename": (
            f"Renamed “{problem}” to “{name}”",
            lambda editor: editor.rename(problem, name, body.description),
        ),
        "merge": (
            f"Merged “{problem}” into “{to}”",
            lambda editor: editor.merge(problem, editor.board.known(to)),
        ),
        "drop": (f"Dropped “{problem}”", lambda editor: editor.merge(problem, "")),
        "add": (f"Added “{name}”", lambda editor: editor.add(name, body.description)),
        "split": (f"Split “{problem}”", lambda editor: editor.split(problem, parts)),
        "move": (moved if to else f"Dropped “{theme}”", lambda editor: editor.move(problem, theme, to, name)),
        "promote": (f"Made a problem of “{theme}”", lambda editor: editor.promote(problem, theme, name)),
    }
    return edits[body.kind]


def _language_model_routes(shop: Workshop, chat: "Chat") -> APIRouter:
    """The model is waited for on a thread, before anything is changed."""
    from aspectra.teachers.batches import Reader
    from aspectra.teachers.labelling import Labeller
    from aspectra.teachers.listing import split
    from aspectra.teachers.sampling import showing

    routes, show = APIRouter(), showing(shop.reviews, True)

    @routes.post("/llm/parts")
    async def parts(body: Problem) -> list[Json]:
        board, guidance = shop.board, shop.lesson.guidance
        rows = np.random.default_rng(0).permutation(board.rows(board.known(body.problem)))
        reviews = (shop.reviews[number] for number in board.complaints.reviews[rows])
        spans = zip(reviews, map(board.span, rows[:_TO_SPLIT]), strict=False)
        remarks = [show(review)[span.start : span.end] for review, span in spans]
        meaning = guidance.descriptions.get(body.problem, "")
        lines = await asyncio.to_thread(split, chat, body.problem, meaning, remarks)
        found = groups.shared_out(board, rows, list(lines), Guidance(descriptions=lines))
        return views.proposal(shop, found, lines)

    @routes.post("/llm/reread")
    async def reread(body: Problem) -> None:
        board, guidance, problem = shop.board, shop.lesson.guidance, body.problem
        numbers = board.complaints.reviews[list(islice(shop.questions(problem), REREAD))].tolist()
        if not numbers:
            raise AspectraError(f"No review is left to ask about “{problem}”.")
        seeds = {
            name: guidance.aspects.get(name) or groups.keywords(board, board.rows(name))
            for name in board.problems
        }
        labeller = Labeller(replace(guidance, aspects=seeds), board.model.vocabulary.language, show)
        read = await asyncio.to_thread(Reader(chat, labeller).read, [shop.reviews[n] for n in numbers])
        answers = {
            number: (problem, "negative") in ((span.aspect, span.sentiment) for span in labels.spans)
            for number, labels in zip(numbers, read, strict=True)
            if labels
        }
        if not answers:
            raise AspectraError(f"{chat.model} gave no usable answer.")
        said = f"{chat.model} found “{problem}” in {sum(answers.values())} of {len(answers)} reviews"
        shop.teach(said, problem, answers, "model")

    return routes
