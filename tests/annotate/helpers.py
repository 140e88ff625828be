"""A real `aspectra annotate` process, and small files for it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple


class Server(NamedTuple):
    address: str
    process: subprocess.Popen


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
