import io
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import settings

from aspectra import AspectraError, demo

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# `make quick` leaves out the tests whose ids start so, and those that are marked `slow` themselves.
SLOW = (
    "browser/",
    "experiments/",
    "released/test_released.py",
    "test_docs.py::test_examples_run",
    "test_extractor.py",
    "cli/test_main.py",
    "formats/annotations/test_properties.py",
    "formats/reviews/test_formats.py::test_memory",
    "kernels/test_cache.py",
    "kernels/test_gibbs.py",
    "models/constraints/test_fits.py",
    "models/constraints/test_sampling.py",
    "models/lda/test_chain.py",
    "models/lda/test_other_inference.py",
    "models/segment/test_extremes.py",
    "models/segment/test_fitting_choices.py",
    "models/segment/test_labels.py",
    "models/segment/test_learning.py",
    "models/sentiment/test_model.py::test_an_update",
    "models/themes/",
    "pipeline/test_fit.py::test_a_seed_gives",
    "pipeline/test_labels.py",
    "pipeline/test_lines.py",
    "pipeline/test_pretrained.py",
    "pipeline/test_scale.py",
    "pipeline/test_spans.py",
    "pipeline/test_updating.py",
    "report/test_command.py",
    "report/test_sections.py",
    "report/test_themes_and_trends.py",
    "teachers/test_batches.py",
    "teachers/test_chat.py",
    "teachers/test_distilling.py",
    "teachers/test_teach.py",
)
SLOW_FIXTURES = {"minilm", "data_dir"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW) or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")
    # Workers take whole files in this order. With the quick ones last, they finish together.
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="Allow no skips but for the public corpora.")


def _fail_if_skipped(report, config):
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and config.getoption("--fail-on-skip") and "ASPECTRA_DATA" not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


class Result(NamedTuple):
    code: int
    out: str
    err: str


def run_command(*arguments, stdin=b""):
    """Run `aspectra ARGUMENTS` in this process."""
    from aspectra.cli import main

    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    typed = io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8")
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", typed),
        pytest.raises(SystemExit) as ended,
    ):
        main([str(argument) for argument in arguments])
    return Result(ended.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@pytest.fixture(scope="session")
def run():
    return run_command


@pytest.fixture(scope="session")
def data_dir():
    """The public corpora, which are not part of this repository."""
    folder = Path(os.environ.get("ASPECTRA_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("needs the public corpora: set ASPECTRA_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def minilm():
    from aspectra.teachers.encoder import load_encoder

    try:
        return load_encoder("minilm")
    except AspectraError as error:
        pytest.skip(f"needs the MiniLM encoder: {error}")


@pytest.fixture(scope="session")
def demo_reviews():
    return demo.REVIEWS


@pytest.fixture(scope="session")
def demo_annotations():
    return demo.ANNOTATIONS


@pytest.fixture(scope="session")
def demo_aspects():
    return demo.ASPECTS


@pytest.fixture(scope="session")
def demo_model(tmp_path_factory, demo_reviews, demo_annotations):
    path = tmp_path_factory.mktemp("demo") / "demo.aspectra"
    result = run_command("fit", demo_reviews, "--annotations", demo_annotations, "-o", path)
    assert result.code == 0, result.err
    return path


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts the sample into several shards and blocks, and spreads even those over threads."""
    monkeypatch.setattr("aspectra.pipeline.corpus.SHARD_CHARS", 12_000)
    monkeypatch.setattr("aspectra.pipeline.model.BLOCK_CHARS", 5_000)
    monkeypatch.setattr("aspectra.engine.threads._LEAST_WORDS", 1)
