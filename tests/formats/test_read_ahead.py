import subprocess
import sys
import warnings

import pytest

from aspectra import AspectraError, AspectraWarning
from aspectra.formats import read_ahead as module
from aspectra.formats.read_ahead import ReadAhead
from aspectra.formats.reviews import ReadOptions

pytestmark = pytest.mark.slow

LINE = (
    '{"id": "a%d", "text": "The soup was cold, and so was review %d.", "date": "2024-03-01", "shop": "x"}\n'
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_LEAST_BYTES", 0)
    (tmp_path / "a.jsonl").write_text("".join(LINE % (n % 9000, n) for n in range(10_000)))
    return tmp_path / "a.jsonl"


def test_another_process_gives_the_same_reviews_notes_warnings_and_counts(path, monkeypatch):
    def read(threads):
        notes, options = [], ReadOptions(dates=True, keep_columns=True)
        files = ReadAhead([path], options, notes.append, threads)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", AspectraWarning)
            warnings.simplefilter("ignore", ResourceWarning)  # of what earlier tests left to the collector
            return list(files), notes, [str(one.message) for one in warned], files.counts

    here = read(1)
    assert all(here)
    monkeypatch.setattr(module.ReviewFiles, "__iter__", lambda self: pytest.fail("it was read here"))
    monkeypatch.chdir(path.parent)
    (path.parent / "pickle.py").write_text("raise SystemExit")
    assert read(2) == here


def test_a_fault_in_the_file_is_raised_here(path):
    path.write_text(path.read_text() + '{"text": "Cold\n' + LINE % (1, 1))
    with pytest.raises(AspectraError, match="line 10001"):
        list(ReadAhead([path], ReadOptions(ids=False), None, 2))


def test_a_killed_reader_is_not_taken_for_the_end(path):
    files = ReadAhead([path], ReadOptions(), None, 2)
    files._reader.kill()
    with pytest.raises(AspectraError, match="ended early"):
        list(files)


def test_a_reader_that_is_not_needed_is_ended(path):
    reader = ReadAhead([path], ReadOptions(), None, 2)._reader
    reader.join(60)
    assert reader.exitcode is not None


SCRIPT = """
import os, signal, sys
from aspectra.formats import read_ahead
from aspectra.formats.reviews import ReadOptions

print("ran", flush=True)
read_ahead._LEAST_BYTES = 0
files = read_ahead.ReadAhead([sys.argv[1]], ReadOptions(ids=False), None, 2)
os.kill(files._reader.pid, signal.SIGINT)
print(len(list(files)), signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""


def test_a_script_needs_no_guard_and_the_reader_leaves_ctrl_c_to_it(path):
    script = path.with_name("script.py")
    script.write_text(f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){SCRIPT}")
    run = subprocess.run([sys.executable, "-Wignore", script, path], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("ran\n10000 True\n", "")
