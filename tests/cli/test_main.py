"""The command as a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from aspectra import __version__

COMMAND = [sys.executable, "-m", "aspectra"]


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aspectra", *arguments], capture_output=True
    )
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_version(run):
    assert run("--version").out == f"aspectra {__version__}\n"


def test_help_imports_nothing_heavy():
    modules = imported("fit", "--help")
    assert "typer" in modules
    assert not modules & {"numpy", "numba", "polars", "sklearn", "fastapi"}


def test_extract_imports_only_what_it_needs(demo_model, demo_reviews):
    others = {"sklearn", "distributed", "py3langid", "rich", "aspectra.cli.teach", "aspectra.cli.annotate"}
    assert not imported("extract", demo_model, demo_reviews) & others


def test_shell_completion():
    typed = {"_ASPECTRA_COMPLETE": "complete_bash", "COMP_WORDS": "aspectra fit --resu", "COMP_CWORD": "2"}
    assert subprocess.run(COMMAND, env=os.environ | typed, capture_output=True).stdout.split() == [
        b"--resume"
    ]


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", ["topics MODEL", "fit --help", "--version", "extract MODEL REVIEWS 2>&1"])
def test_a_closed_pipe_ends_quietly(demo_model, demo_reviews, command, unbuffered):
    words = command.removesuffix("2>&1").split()
    arguments = [{"MODEL": demo_model, "REVIEWS": demo_reviews}.get(word, word) for word in words]
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, *arguments],
        stdout=writing,
        stderr=writing if "2>&1" in command else subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(writing)
    assert (done.returncode, done.stderr or b"") == (141, b"")


INTERRUPTING = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Hook:
    def find_spec(self, name, *_):
        if name == "typer":
            try:
                {}
            except KeyboardInterrupt:
                raise ImportError("as an extension module does") from None

sys.meta_path.insert(0, Hook())
from aspectra.cli import main
main(["--version"])
"""


@pytest.mark.parametrize(
    "how", ["signal.raise_signal(signal.SIGINT)", "Finaliser(); [time.sleep(0.01) for _ in range(500)]"]
)
def test_ctrl_c_during_the_first_imports(how):
    done = subprocess.run([sys.executable, "-c", INTERRUPTING.format(how)], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"Interrupted.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_a_limit_on_memory_is_named(demo_model, demo_reviews):
    limited = ["sh", "-c", 'ulimit -v 250000; exec "$@"', "sh", *COMMAND]
    done = subprocess.run([*limited, "extract", demo_model, demo_reviews], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("error: Out of memory: `ulimit -v` allows this process 244 MB")


def test_printed_json_cannot_steer_a_terminal(run, demo_model, tmp_path):
    (tmp_path / "new.txt").write_text("Cold \x9b31m pizza.", encoding="utf-8")
    renamed = run("topics", demo_model, "--rename", "food=\x9b2J", "-o", tmp_path / "model", "--json")
    for printed in (renamed.out, run("extract", demo_model, tmp_path / "new.txt").out):
        assert ("\x9b" in printed, "\\u009b" in printed) == (False, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_gets_one_message(demo_model):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "topics", demo_model], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"error: No space left on device.\n")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_model_and_no_traceback(sent, code, demo_reviews, tmp_path):
    endless = ["fit", demo_reviews, "--model", "lda", "--iterations", "1000000000", "-o", tmp_path / "model"]
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    with subprocess.Popen(
        [*COMMAND, *endless], stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL)
    ) as process:
        assert b"text from" in process.stderr.readline()
        process.send_signal(sent)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (code, [])


def test_the_demo(run, tmp_path):
    (tmp_path / "reviews.csv").write_text("mine")
    result = run("demo", tmp_path)
    assert result.code == 0
    assert "waiter was rude" in result.out
    assert "Copper Ladle" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "reviews.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--topics", 0], "--topics is 0"),
        (["--seed", -1], "--seed is -1"),
        (["--model", "lda", "--classes", "sampled"], "--classes sampled needs tokens with classes"),
        (["--model", "lda", "--inference", "em"], "--inference 'em'"),
    ],
)
def test_messages_name_flags_where_python_names_arguments(run, demo_reviews, tmp_path, flags, message):
    assert message in run("fit", demo_reviews, "-o", tmp_path / "model", *flags).err
