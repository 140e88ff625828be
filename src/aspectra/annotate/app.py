"""The routes between the page and a session. They are the page's own, and not for scripts."""

import re
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, StringConstraints

from aspectra.annotate.bookmark import Draft
from aspectra.annotate.session import Session
from aspectra.annotate.steering import LinkKind
from aspectra.annotate.store import ConflictError
from aspectra.annotate.views import review_view, state_view
from aspectra.errors import AspectraError
from aspectra.formats.aspects import tidy
from aspectra.report.checks import ThemeCheck
from aspectra.report.marks import read_static

_HERE = Path(__file__).parent
# Not left to `mimetypes`: Windows may call a script text/plain, and browsers then refuse to run it.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# Any port, since an SSH tunnel may arrive from another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[Request], Awaitable[Response]]
Name = Annotated[str, StringConstraints(max_length=200)]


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


def create_app(session: Session, token: str, wording: Callable[[str], str] = str) -> FastAPI:
    """`wording` puts a message into the terms of whoever started the page.

    Handlers are coroutines that never await, so requests take turns and the session needs no lock.
    """
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard(token))
    app.add_exception_handler(ConflictError, _message(409, str))
    app.add_exception_handler(AspectraError, _message(400, lambda error: wording(str(error))))
    app.add_exception_handler(OSError, _message(500, lambda error: f"{error.filename}: {error.strerror}."))
    app.add_exception_handler(
        RequestValidationError, _message(400, lambda error: f"{error.errors()[0]['msg']}.")
    )
    app.include_router(_page_routes())
    app.include_router(_review_routes(session, wording), prefix="/api")
    app.include_router(_steering_routes(session), prefix="/api")
    return app


def _guard(token: str) -> Callable[[Request, Handler], Awaitable[Response]]:
    """Keeps out everything but the page that was opened from the printed address.

    Any web site can make a browser send requests to this machine. Host stops a site that has pointed its
    own name at 127.0.0.1, Origin stops one that asks openly, and the token stops all else.
    """

    async def check(request: Request, handle: Handler) -> Response:
        refusal = _refusal(request, token)
        response = PlainTextResponse(refusal, status_code=403) if refusal else await handle(request)
        response.headers.update(_HEADERS)
        return response

    return check


def _refusal(request: Request, token: str) -> str | None:
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "aspectra answers only at 127.0.0.1 and localhost."
    if request.headers.get("origin") not in (None, f"http://{host}"):
        return "aspectra answers only its own page."
    # Scripts and styles are the same for everyone, and a browser asks for them without the token.
    if request.scope["path"].startswith("/static/"):
        return None
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "The token is missing or old. Open the whole address that `aspectra annotate` printed last."
    return None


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


def _review_routes(session: Session, wording: Callable[[str], str]) -> APIRouter:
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
