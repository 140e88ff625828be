"""A real `aspectra annotate` process, and small files for it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

import httpx
from fastapi.testclient import TestClient

from aspectra.annotate.web import create_app


class Client(TestClient):
    """Calls a page's actions as its script does."""

    def __init__(self, page):
        super().__init__(create_app(page, "secret"), base_url="http://127.0.0.1:8000")
        self.params = {"token": "secret"}

    def attempt(self, action, /, **arguments):
        return self.post(f"/api/{action}", json=arguments)

    def __call__(self, action, /, **arguments):
        response = self.attempt(action, **arguments)
        assert response.status_code == 200, response.text
        return response.json()


def fixed_worker(result=None):
    """It does no work, and keeps the `tasks`."""
    tasks = []
    return SimpleNamespace(result=result, problem=None, busy=False, tasks=tasks, submit=tasks.append)


class Server(NamedTuple):
    address: str
    process: subprocess.Popen

    def attempt(self, action, /, **arguments):
        address = self.address.replace("?", f"api/{action}?")
        return httpx.post(address, json=arguments, trust_env=False, timeout=60)

    def __call__(self, action, /, **arguments):
        return self.attempt(action, **arguments).raise_for_status().json()


@contextmanager
def serving(*arguments, command="annotate"):
    """Runs the command until the block ends, and then kills it without warning."""
    command = [sys.executable, "-m", "aspectra", command, "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield Server(address, process)
        finally:
            process.kill()


def write_reviews(path, texts):
    records = ({"id": f"r{number}", "text": text} for number, text in enumerate(texts, 1))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def marked(record):
    """Each span of a record as its words, aspect and sentiment."""
    return [(record["text"][s["start"] : s["end"]], s["aspect"], s.get("sentiment")) for s in record["spans"]]
