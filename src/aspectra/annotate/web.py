"""The local server of both pages: its socket, its guard against other sites, and the pages' own files."""

import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import StringConstraints

from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.store import ConflictError
from aspectra.errors import AspectraError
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
Wording = Callable[[str], str]
"""Puts a message into the terms of whoever started the page."""


def listen(port: int, bookmark: Bookmark | None = None) -> socket.socket:
    """A socket on loopback. Port 0 is the one of last time if that is free, or else any free one.

    A browser keeps what it could not send under the page's port, so only that port gets it back.
    """
    if not port and bookmark:
        with suppress(OSError, OverflowError):
            return socket.create_server(("127.0.0.1", bookmark.read().port))
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        raise AspectraError(
            f"`port={port}`: is in use or not allowed. Choose another, or leave it out."
        ) from None


def serve(
    create: Callable[[str], FastAPI],
    listener: socket.socket,
    bookmark: Bookmark,
    announce: Callable[[str], None],
) -> None:
    """Answer until Ctrl-C. `create` gets the token, and `announce` the address, which works from then on."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    with bookmark.change() as place:
        place.port = port
    config = uvicorn.Config(
        create(token), log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        announce(f"http://127.0.0.1:{port}/?token={token}")
        uvicorn.Server(config).run(sockets=[listener])


def guarded_app(page: str, routes: APIRouter, token: str, wording: Wording) -> FastAPI:
    """Handlers are coroutines that never await during a change, so requests take turns and need no lock."""
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard(token))
    app.add_exception_handler(ConflictError, _message(409, str))
    app.add_exception_handler(AspectraError, _message(400, lambda error: wording(str(error))))
    app.add_exception_handler(OSError, _message(500, lambda error: f"{error.filename}: {error.strerror}."))
    app.add_exception_handler(
        RequestValidationError, _message(400, lambda error: f"{error.errors()[0]['msg']}.")
    )
    app.include_router(_page_routes(page))
    app.include_router(routes, prefix="/api")
    return app


def _guard(token: str) -> Callable[[Request, Handler], Awaitable[Response]]:
    """Keeps out everything but the page that was opened from the printed address.

    Any web site can make a browser send requests to this machine. Host stops a site that has pointed its
    own name at 127.0.0.1, Origin stops one that asks openly, and the token stops all else.
    """

    async def check(request: Request, handle: Handler) -> Response:
        refusal = _refusal(request, token)
        response = PlainTextResponse(refusal, status_code=403) if refusal else await handle(request)
        response.headers.update(
            {name: value for name, value in _HEADERS.items() if name not in response.headers}
        )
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
        return "The token is missing or old. Open the whole address that aspectra printed last."
    return None


def _message(status: int, describe: Callable[[Any], str]) -> Callable[[Request, Exception], Response]:
    return lambda _, error: PlainTextResponse(describe(error).encode(errors="replace"), status)


def _page_routes(template: str) -> APIRouter:
    routes = APIRouter()
    static = {path.name: path.read_text(encoding="utf-8") for path in (_HERE / "static").iterdir()}
    static |= {name: read_static(name) for name in ("base.css", "dark.css")}

    @routes.get("/")
    async def page() -> Response:
        return HTMLResponse((_HERE / "templates" / template).read_bytes())

    @routes.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], media_type=_MEDIA_TYPES[Path(name).suffix])

    return routes
