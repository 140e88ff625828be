"""The routes between the page and a session. They are the page's own, and not for scripts."""

from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import BaseModel

from aspectra.annotate.bookmark import Draft
from aspectra.annotate.session import Session
from aspectra.annotate.steering import LinkKind
from aspectra.annotate.views import review_view, state_view
from aspectra.annotate.web import Name, Wording, guarded_app
from aspectra.errors import AspectraError
from aspectra.formats.aspects import tidy
from aspectra.report.checks import ThemeCheck


class Retraction(BaseModel):
    revision: str


class Seeds(BaseModel):
    aspect: Name
    words: list[Name] = []


class Renaming(BaseModel):
    aspect: str
    to: Name


class Link(BaseModel):
    kind: LinkKind
    words: list[Name]


class Answer(BaseModel):
    theme: str
    text: str
    id: str
    fits: bool


def create_app(session: Session, token: str, wording: Wording = str) -> FastAPI:
    routes = _review_routes(session, wording)
    routes.include_router(_steering_routes(session))
    return guarded_app("annotate.html", routes, token, wording)


def _review_routes(session: Session, wording: Wording) -> APIRouter:
    routes = APIRouter()

    @routes.get("/state")
    async def state() -> dict[str, Any]:
        session.learn()
        return state_view(session, wording)

    @routes.get("/saved")
    async def saved() -> list[str]:
        return session.saved()

    @routes.get("/next")
    async def upcoming() -> dict[str, Any] | None:
        key = session.next_key()
        return review_view(session, key) if key else None

    @routes.get("/reviews/{key}")
    async def review(key: str) -> dict[str, Any]:
        return review_view(session, key)

    @routes.put("/reviews/{key}")
    async def confirm(key: str, body: Draft) -> dict[str, Any]:
        session.confirm(key, body)
        return review_view(session, key)

    @routes.delete("/reviews/{key}")
    async def retract(key: str, body: Retraction) -> None:
        session.retract(key, body.revision)

    @routes.put("/drafts/{key}")
    async def keep_draft(key: str, body: Draft) -> None:
        session.keep_draft(key, body)

    @routes.delete("/drafts/{key}")
    async def drop_draft(key: str) -> None:
        session.keep_draft(key, None)

    @routes.put("/skipped/{key}")
    async def skip(key: str) -> None:
        session.skip(key)

    @routes.delete("/skipped/{key}")
    async def unskip(key: str) -> None:
        session.skip(key, False)

    @routes.delete("/skipped")
    async def unskip_all() -> None:
        session.unskip_all()

    @routes.post("/sample")
    async def extend_sample() -> None:
        session.extend_sample()

    @routes.get("/spot-checks")
    async def questions(theme: str) -> list[dict[str, Any]]:
        return session.spot_checks.questions(theme) if session.spot_checks else []

    @routes.post("/spot-checks")
    async def answer(body: Answer) -> None:
        if session.spot_checks is None:
            raise AspectraError("There are no themes to check. Start again with `model`.")
        session.spot_checks.answer(ThemeCheck(**body.model_dump()))

    return routes


def _steering_routes(session: Session) -> APIRouter:
    routes = APIRouter()

    @routes.post("/aspects")
    async def add_aspect(body: Seeds) -> str:
        return session.add_aspect(body.aspect, tidy(body.words))

    @routes.patch("/aspects")
    async def rename_aspect(body: Renaming) -> str:
        return session.rename_aspect(body.aspect, body.to)

    @routes.delete("/aspects")
    async def remove_aspect(body: Seeds) -> None:
        session.remove_aspect(body.aspect)

    @routes.delete("/seeds")
    async def remove_seeds(body: Seeds) -> None:
        session.steering.remove_seeds(body.aspect, body.words)

    @routes.post("/links")
    async def link(body: Link) -> None:
        session.steering.link(body.kind, body.words, session.language)

    @routes.delete("/links")
    async def unlink(body: Link) -> None:
        session.steering.unlink(body.kind, body.words)

    return routes
