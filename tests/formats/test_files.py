import errno
import gzip
import tracemalloc

import pytest

from aspectra import AspectraError, limits
from aspectra.formats import decoding, files


def test_cut_off_gzip(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"good food\n" * 1000)[:-12])
    with pytest.raises(AspectraError, match="damaged or cut off"):
        decoding.read_text(tmp_path / "a.gz")


def test_a_file_that_is_read_whole_may_be_as_large_as_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 4)
    (tmp_path / "a").write_text("good")
    assert decoding.read_text(tmp_path / "a") == "good"
    (tmp_path / "a").write_text("good!")
    with pytest.raises(AspectraError, match="the limit"):
        decoding.read_text(tmp_path / "a")


def test_a_gzip_bomb_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20 << 20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * (1 << 20)) * 21)
    tracemalloc.start()
    with pytest.raises(AspectraError, match="more than 20 MB"), files.open_bytes(tmp_path / "a.gz"):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), AspectraError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault, raised):
    (tmp_path / "out").write_text("old")
    with pytest.raises(raised), files.atomic_write(tmp_path / "out") as file:
        file.write(b"half")
        raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    with files.atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(AspectraError, match="its folder does not exist"),
        files.atomic_write(tmp_path / "no/out"),
    ):
        pass


def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "out").touch(mode=0o444)
    with pytest.raises(AspectraError, match="is read-only"), files.atomic_write(tmp_path / "out"):
        pass


@pytest.mark.parametrize("linked", [False, True])
def test_an_open_descriptor_is_appended_to(tmp_path, linked):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        (tmp_path / "link").symlink_to(name := f"/dev/fd/{log.fileno()}")
        with files.atomic_write(tmp_path / "link" if linked else name) as file:
            file.write(b"later\n")
    assert (tmp_path / "log").read_text() == "earlier\nlater\n"
