"""The routes between the page and a session. They are the page's own, and not for scripts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, StringConstraints

from aspectra.annotate.guard import guard
from aspectra.annotate.session import Session
from aspectra.annotate.sharing import ConflictError
from aspectra.annotate.steering import LinkKind
from aspectra.annotate.views import review_view, state_view
from aspectra.errors import AspectraError
from aspectra.formats.aspects import tidy
from aspectra.records import Sentiment, Span
from aspectra.report.marks import read_static

_HERE = Path(__file__).parent
# Not left to `mimetypes`: Windows may call a script text/plain, and browsers then refuse to run it.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

Name = Annotated[str, StringConstraints(max_length=200)]


class SpanBody(BaseModel):
    start: int
    end: int
    aspect: str
    sentiment: Sentiment | None = None
    fine_labels: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()

    def span(self) -> Span:
        return Span(**self.model_dump())


class Confirmation(BaseModel):
    spans: list[SpanBody]
    revision: str | None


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


def create_app(session: Session, token: str) -> FastAPI:
    """Handlers are coroutines that never await, so requests take turns and the session needs no lock."""
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard(token))
    app.add_exception_handler(ConflictError, _message(409, str))
    app.add_exception_handler(AspectraError, _message(400, str))
    app.add_exception_handler(OSError, _message(500, lambda error: f"{error.filename}: {error.strerror}."))
    app.add_exception_handler(
        RequestValidationError, _message(400, lambda error: f"{error.errors()[0]['msg']}.")
    )
    app.include_router(_page_routes())
    app.include_router(_review_routes(session), prefix="/api")
    app.include_router(_steering_routes(session), prefix="/api")
    return app


def _message(status: int, describe: Callable[[Any], str]) -> Callable[[Request, Exception], Response]:
    return lambda _, error: PlainTextResponse(describe(error).encode(errors="replace"), status)


def _page_routes() -> APIRouter:
    routes = APIRouter()
    static = {path.name: path.read_text(encoding="utf-8") for path in (_HERE / "static").iterdir()}
    static["base.css"] = read_static("base.css")

    @routes.get("/")
    async def page() -> Response:
        return HTMLResponse((_HERE / "templates" / "annotate.html").read_bytes())

    @routes.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], media_type=_MEDIA_TYPES[Path(name).suffix])

    return routes


def _review_routes(session: Session) -> APIRouter:
    routes = APIRouter()

    @routes.get("/state")
    async def state() -> dict[str, Any]:
        session.learn()
        return state_view(session)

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
    async def confirm(key: str, body: Confirmation) -> dict[str, Any]:
        session.confirm(key, [span.span() for span in body.spans], body.revision)
        return review_view(session, key)

    @routes.delete("/reviews/{key}")
    async def retract(key: str, body: Retraction) -> None:
        session.store.remove(key, body.revision)

    @routes.put("/skipped/{key}")
    async def skip(key: str) -> None:
        session.skip(key)

    @routes.delete("/skipped")
    async def unskip_all() -> None:
        session.unskip_all()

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
        for word in body.words:
            session.steering.remove_seed(body.aspect, word)

    @routes.post("/links")
    async def link(body: Link) -> None:
        session.steering.link(body.kind, body.words)

    @routes.delete("/links")
    async def unlink(body: Link) -> None:
        session.steering.unlink(body.kind, body.words)

    return routes
