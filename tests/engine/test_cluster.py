"""Real worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from aspectra import AspectExtractor, AspectraWarning
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings
from tests.fits import LINKED, MODELS, after_checkpoints, annotations, quick_fit, reviews, texts

distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
pytestmark = [pytest.mark.usefixtures("small_blocks"), pytest.mark.slow]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture
def files(tmp_path, demo_reviews):
    """The sample in three files of uneven size."""
    header, *rows = demo_reviews.read_text(encoding="utf-8").splitlines(keepends=True)
    for number, part in enumerate([rows[:30], rows[30:250], rows[250:]]):
        (tmp_path / f"part-{number}.csv").write_text(header + "".join(part), encoding="utf-8")
    return ReviewFiles([tmp_path / "part-*.csv"], ReadOptions())


def kill_a_worker(client):
    os.kill(max(client.run(os.getpid).items())[1], signal.SIGKILL)


@pytest.mark.parametrize("model", MODELS)
def test_workers_read_the_files_and_fit_the_same_model(model, client, files, monkeypatch):
    expected = quick_fit(model, guidance=LINKED).to_bytes()
    monkeypatch.setattr(ReviewFiles, "__iter__", lambda self: pytest.fail("the coordinator read a file"))
    assert quick_fit(model, files, LINKED, client=client).to_bytes() == expected


def test_an_export_that_is_all_annotated_keeps_its_dates_on_workers(client, tmp_path):
    rows = [{"text": one.text, "date": f"2024-01-{day:02}"} for day, one in enumerate(annotations()[:20], 1)]
    (tmp_path / "dated.json").write_text(json.dumps(rows))
    dated = ReviewFiles([tmp_path / "dated.json"], ReadOptions(dates=True))
    there = quick_fit("lda", dated, client=client)
    assert (there.baseline.first.day, there.baseline.last.day) == (1, 20)
    assert there.to_bytes() == quick_fit("lda", dated).to_bytes()


def test_workers_leave_out_the_same_repeats_as_threads(client, files, tmp_path):
    (tmp_path / "part-1b.csv").write_bytes((tmp_path / "part-0.csv").read_bytes())
    overlapping = ReviewFiles([tmp_path / "part-*.csv"], ReadOptions(dedupe=True))
    assert len(overlapping.paths) == 4
    assert quick_fit("lda", overlapping, client=client).to_bytes() == quick_fit("lda", files).to_bytes()


def test_themes_and_the_aspects_made_of_them_are_the_same_on_threads_and_workers(client):
    settings = Settings(n_topics=10, iterations=12)
    here, *others = (
        fit(reviews(), settings=settings, **on) for on in ({"threads": 1}, {"threads": 3}, {"client": client})
    )
    assert here.theme_names and all(aspect.discovered for aspect in here.aspects)
    assert {model.to_bytes() for model in others} == {here.to_bytes()}


def test_tables_of_changes_give_the_same_model(client, monkeypatch):
    monkeypatch.setattr("aspectra.models.lda.gibbs._DENSE", 0)
    assert quick_fit(client=client).to_bytes() == quick_fit().to_bytes()


def test_a_client_takes_texts_from_python(client):
    options = {"model": "sslda", "iterations": 5}
    here = AspectExtractor(**options).fit(texts(), annotations=annotations())
    there = AspectExtractor(**options).fit(iter(texts()), annotations=annotations(), client=client)
    assert there.describe() == here.describe()
    assert there.extract(iter(texts()), client=client) == here.extract(texts())


def test_a_worker_may_get_no_shard(client):
    few = reviews()[:10]
    assert quick_fit(source=few, client=client).to_bytes() == quick_fit(source=few).to_bytes()


def test_commands_take_a_scheduler(cluster, run, files, demo_annotations, tmp_path):
    (tmp_path / "empty.csv").touch()
    inputs = [tmp_path / "empty.csv", *files.paths]
    results = []
    for name, flags in [("here", []), ("there", ["--scheduler", cluster.scheduler_address])]:
        model = tmp_path / name
        fitted = run(
            "fit", *inputs, "--annotations", demo_annotations, "--iterations", 5, "-o", model, *flags
        )
        assert "empty.csv: holds no reviews" in fitted.err
        spans = run("extract", model, *inputs, "--explain", "--keep-columns", *flags).out
        results.append(
            (model.read_bytes(), spans, run("extract", model, *inputs, "--topic-mixture", *flags).out)
        )
    assert results[0] == results[1]
    assert results[0][1].count("\n") == len(reviews())


def test_a_fault_in_a_file_reaches_the_user(cluster, run, tmp_path):
    path = tmp_path / "reviews.jsonl"
    path.write_text('{"text": "Fine soup."}\n{"text": "Cold\n{"text": "Tea."}\n')
    result = run("fit", path, "-o", tmp_path / "model", "--scheduler", cluster.scheduler_address)
    assert result.code == 2
    assert "reviews.jsonl, line 2" in result.err


def test_an_absent_scheduler_is_named(run, demo_reviews, tmp_path, monkeypatch):
    monkeypatch.setattr("aspectra.engine._CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        result = run("fit", demo_reviews, "-o", tmp_path / "model", "--scheduler", address)
    assert result.code == 2
    assert f"{address}: no Dask scheduler answers" in result.err


def test_a_killed_scheduler_is_named(run, demo_reviews, tmp_path, monkeypatch):
    local = ["--scheduler-file", tmp_path / "scheduler.json", "--host", "127.0.0.1", "--no-dashboard"]
    dask, local = [sys.executable, "-m", "dask"], [*local, "--dashboard-address", "127.0.0.1:0"]
    scheduler, worker = (
        subprocess.Popen([*dask, *command, *local], stderr=subprocess.DEVNULL)
        for command in (["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"])
    )
    try:
        with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json")) as client:
            address = client.scheduler.address
        after_checkpoints(monkeypatch, 2, scheduler.kill)
        result = run("fit", demo_reviews, "--iterations", 10**6, "-o", tmp_path / "m", "--scheduler", address)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    assert (result.code, result.err.count("\n")) == (2, 2)
    assert "error: The Dask scheduler has stopped" in result.err


@pytest.mark.parametrize("model", ["segment", "sslda"])
def test_a_killed_worker_changes_nothing(model, client, files, monkeypatch):
    expected = quick_fit(model).to_bytes()
    after_checkpoints(monkeypatch, 5, lambda: kill_a_worker(client))
    with pytest.warns(AspectraWarning, match="was lost"):
        assert quick_fit(model, files, client=client).to_bytes() == expected


def test_extraction_outlives_a_worker(client, files, monkeypatch):
    # No result is given out until the first texts are known to suit the model.
    monkeypatch.setattr("aspectra.pipeline.mismatch._MOST_TEXTS", 20)
    model = quick_fit()
    results = model.stream(files, client=client)
    first = next(results)
    kill_a_worker(client)
    with pytest.warns(AspectraWarning, match="was lost"):
        assert [first, *results] == list(model.stream(files))
