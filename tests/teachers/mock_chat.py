"""A chat server on loopback that says what a test tells it to. Import the fixture `server` to use it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Http(NamedTuple):
    """A raw answer. A status of 0 drops the connection."""

    status: int
    body: object = ""
    headers: tuple = (("retry-after-ms", "1"),)


def completion(content, finish_reason="stop", read=0, **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 10}})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        answer = self.server.answer(request) if self.path == "/v1/chat/completions" else Http(404)
        if not isinstance(answer, Http):
            read = sum(len(message["content"]) for message in request["messages"]) // 30 * 10 + 10
            answer = completion(answer if isinstance(answer, str) else json.dumps(answer), read=read)
        if not answer.status:
            return
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for header in (("content-type", "application/json"), ("content-length", len(body)), *answer.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *details):
        pass


class MockChat(ThreadingHTTPServer):
    """`answer` takes a request's JSON, and returns the reply as an object or a text, or an `Http`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.answer = lambda request: {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer_in_turn(self, *answers):
        left = list(answers)
        self.answer = lambda request: left.pop(0) if len(left) > 1 else left[0]

    def handle_error(self, *details):
        """A client that was killed leaves a broken pipe."""

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


@pytest.fixture
def server(monkeypatch):
    for name in ("ASPECTRA_LLM_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with MockChat() as mock:
        yield mock
