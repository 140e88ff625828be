import signal
import subprocess
import sys
import threading
import tracemalloc
from collections import deque
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from aspectra import TextOptions
from aspectra.kernels import segments
from aspectra.pipeline.model import FittedModel
from tests.fits import quick_fit, reviews


def repeated(times):
    return (review for _ in range(times) for review in reviews())


def peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("model", ["segment", "sslda"])
def test_ten_times_the_reviews_take_little_more_memory(model, monkeypatch):
    monkeypatch.setattr("aspectra.pipeline.corpus.SHARD_CHARS", 100_000)
    monkeypatch.setattr("aspectra.pipeline.corpus.SAMPLE_REVIEWS", 100)
    monkeypatch.setattr("aspectra.pipeline.model.BLOCK_CHARS", 100_000)
    fitted = quick_fit(model)
    options = {"iterations": 2, "text": TextOptions(language="en")}

    def fit(times):
        return peak(lambda: quick_fit(model, repeated(times), options=options, threads=1))

    def extract(times):
        return peak(lambda: deque(fitted.stream_found(repeated(times), threads=1), 0))

    extract(1)  # loads the kernels
    assert fit(40) < 1.5 * fit(4)
    assert extract(40) < 1.5 * extract(4)


def test_a_killed_fit_resumes_to_the_same_model(run, demo_reviews, demo_annotations, tmp_path):
    arguments = ["fit", demo_reviews, "--annotations", demo_annotations, "--iterations", 16, "-o"]
    # The process kills itself after a checkpoint, which gives it no chance to tidy up.
    script = (
        "import os, signal, sys, pytest; from aspectra.cli import main; from tests import fits;"
        "fits.after_checkpoints(pytest.MonkeyPatch(), 5, lambda: os.kill(os.getpid(), signal.SIGKILL));"
        "main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, *map(str, arguments), tmp_path / "model"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == -signal.SIGKILL
    assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]
    assert run(*arguments, tmp_path / "model", "--resume").code == 0
    assert run(*arguments, tmp_path / "unbroken").code == 0
    assert (tmp_path / "model").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert FittedModel.load(tmp_path / "model").theme_names


@pytest.mark.usefixtures("small_blocks")
def test_threads_start_no_pools_of_their_own(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    blas, sweep = set(), segments.sweep

    def noted(*args):
        blas.update(pool["num_threads"] for pool in ([] if blas else threadpool_info()))
        sweep(*args)

    monkeypatch.setattr(segments, "sweep", noted)
    with threadpool_limits(4):
        fitted = quick_fit("segment", threads=8)
    # The engine's two pools, and a few threads that work meanwhile.
    assert (2 < len(started) < 3 * 8, blas) == (True, {1})
    started.clear()
    deque(fitted.stream(reviews(), threads=8), 0)
    assert 1 <= len(started) <= 8
