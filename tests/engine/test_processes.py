import multiprocessing
import os
import signal
from contextlib import closing

import pytest

from aspectra import AspectraError
from aspectra.engine.base import Source
from aspectra.engine.processes import ProcessEngine
from tests.fits import reviews

pytestmark = [pytest.mark.usefixtures("small_blocks"), pytest.mark.slow]


def places(task):
    with closing(ProcessEngine(2)) as engine:
        return [pid for _, pid in engine.stream(Source(reviews(), 5000), task, lambda _, result: result)]


@pytest.mark.parametrize(
    ("method", "flags"),
    [
        ("fork", "--explain"),
        ("fork", "--per-review --keep-columns"),
        ("spawn", "--per-review --keep-columns"),
    ],
)
def test_processes_write_what_one_thread_does(run, demo_model, demo_reviews, monkeypatch, method, flags):
    monkeypatch.setattr("aspectra.engine.processes._METHOD", method)
    one, two = (run("extract", demo_model, demo_reviews, *flags.split(), "--threads", n) for n in (1, 2))
    assert (two.code, two.out.count("\n"), two) == (0, len(reviews()), one)


def test_workers_label_every_block_and_none_is_left():
    before = set(multiprocessing.active_children())
    workers = set(places(lambda _: os.getpid()))
    assert (os.getpid() in workers, 1 <= len(workers) <= 2) == (False, True)
    assert set(multiprocessing.active_children()) <= before


def test_a_killed_worker_is_an_error():
    here = os.getpid()
    with pytest.raises(AspectraError, match="worker process was killed"):
        places(lambda _: os.getpid() == here or os.kill(os.getpid(), signal.SIGKILL))
