"""The local server of both pages: its socket, its guard against other sites, and the calls from a page."""

import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from inspect import isawaitable
from pathlib import Path
from typing import Annotated, Any

import jinja2
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from pydantic import Field, ValidationError, validate_call

from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.disk import ConflictError
from aspectra.errors import AspectraError
from aspectra.report.marks import read_static

_HERE = Path(__file__).parent
# Not left to `mimetypes`: Windows may call a script text/plain, and browsers then refuse to run it.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# The report has a policy of its own for its scripts, and is kept apart from the page.
_REPORT_HEADERS = {"Content-Security-Policy": "sandbox allow-scripts allow-modals allow-downloads"}

Json = dict[str, Any]
Name = Annotated[str, Field(max_length=200)]
action = validate_call


class Page:
    """Its script calls each method that is marked `@action`, by posting the arguments to /api/NAME.

    No action awaits during a change, so they take turns and need no lock. They are not for other programs.
    """

    template: str
    bookmark: Bookmark
    report: Path | None = None
    wording: Callable[[str], str] = str
    """Puts a message into the terms of whoever started the page."""


def listen(port: int, work: Path) -> socket.socket:
    """A socket on loopback. Port 0 is the last one that served `work` if that is free, or else any free one.

    A browser keeps what it could not send under the page's port, so only that port gets it back.
    """
    for each in [port] if port else [Bookmark(work).read().port, 0]:
        with suppress(OSError, OverflowError):
            return socket.create_server(("127.0.0.1", each))
    raise AspectraError(f"`port={port}`: is in use or not allowed. Choose another, or leave it out.")


def serve(page: Page, listener: socket.socket, wording: Callable[[str], str], open_browser: bool) -> None:
    """Print the page's address, and answer until Ctrl-C."""
    page.wording, token = wording, secrets.token_urlsafe(24)
    with page.bookmark.change() as place:
        place.port = listener.getsockname()[1]
    app, address = create_app(page, token), f"http://127.0.0.1:{place.port}/?token={token}"
    config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    with suppress(KeyboardInterrupt):
        print(address, flush=True)
        if open_browser:
            # On a thread, because some browsers don't return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run(sockets=[listener])


def create_app(page: Page, token: str) -> FastAPI:
    app, templates = FastAPI(openapi_url=None), jinja2.FileSystemLoader(_HERE / "templates")
    html = jinja2.Environment(loader=templates, autoescape=True).get_template(page.template).render()
    static = {path.name: path.read_text(encoding="utf-8") for path in (_HERE / "static").iterdir()}
    static |= {name: read_static(name) for name in ("base.css", "dark.css")}

    @app.middleware("http")
    async def guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = PlainTextResponse(refusal, 403) if refusal else await handle(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.get("/")
    async def home() -> Response:
        return HTMLResponse(html)

    @app.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in static:
            raise HTTPException(404)
        return Response(static[name], media_type=_MEDIA_TYPES[Path(name).suffix])

    @app.get("/report")
    async def report() -> Response:
        if not (page.report and page.report.is_file()):
            raise HTTPException(404, "There is no report yet.")
        return FileResponse(page.report, media_type="text/html", headers=_REPORT_HEADERS)

    @app.post("/api/{name}")
    async def call(name: str, arguments: Json) -> Any:
        if not hasattr(getattr(type(page), name, None), "raw_function"):  # which `action` sets
            raise HTTPException(404)
        try:
            result = getattr(page, name)(**arguments)
            return await result if isawaitable(result) else result
        except ValidationError as error:
            status, message = 400, f"{error.errors()[0]['msg']}."
        except AspectraError as error:
            status, message = 409 if isinstance(error, ConflictError) else 400, page.wording(str(error))
        except OSError as error:
            status, message = 500, f"{error.filename}: {error.strerror}."
        return PlainTextResponse(message.encode(errors="replace"), status)

    return app


def _refusal(request: Request, token: str) -> str | None:
    """Keeps out everything but the page that was opened from the printed address.

    Any web site can make a browser send requests to this machine. Host stops a site that has pointed its
    own name at 127.0.0.1, Origin stops one that asks openly, and the token stops all else.
    """
    host = request.headers.get("host", "")
    # Any port, since an SSH tunnel may arrive from another one.
    if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host):
        return "aspectra answers only at 127.0.0.1 and localhost."
    if request.headers.get("origin") not in (None, f"http://{host}"):
        return "aspectra answers only its own page."
    # Scripts and styles are the same for everyone, and a browser asks for them without the token.
    if request.scope["path"].startswith("/static/"):
        return None
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "The token is missing or old. Open the whole address that aspectra printed last."
    return None
