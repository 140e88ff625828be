"""Files as bytes: opening them within the limits, and replacing them safely."""

import glob
import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from aspectra import limits
from aspectra.errors import AspectraError

StrPath = str | os.PathLike[str]

_BLOCK = 1 << 20
_DESCRIPTOR = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/self)/fd/(\d+)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def display_name(path: StrPath) -> str:
    return "standard input" if str(path) == "-" else str(path)


def extension(path: StrPath) -> str:
    """The lower-case suffix that names a file's format: `.csv` for `Reviews.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """A file's unpacked bytes, seekable. `-` is standard input, and gzip is known by its content."""
    name = display_name(path)
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise unreadable(name, error, "Check the path.") from None
        if str(path) == "-" or not file.seekable():
            # A pipe can be read only once, and a format is told by looking at the start first.
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file, _BLOCK)
        try:
            if (start := first_bytes(file, 4096)).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
                unpacked = (stream := zlib.decompressobj(wbits=31)).decompress(start)
                if len(unpacked) > limits.MAX_GZIP_RATIO * (len(start) - len(stream.unused_data)):
                    _check_unpacked_size(file, name)
            yield file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise AspectraError(
                f"{name}: the gzip data is damaged or cut off ({error}). Download or pack the file again."
            ) from None


def unreadable(name: StrPath, error: OSError, remedy: str) -> AspectraError:
    is_missing = isinstance(error, FileNotFoundError)
    cause = "there is no such file" if is_missing else f"cannot be read: {error.strerror}"
    return AspectraError(f"{name}: {cause}. {remedy}")


def first_bytes(file: IO[bytes], count: int) -> bytes:
    """It leaves the file at its start."""
    file.seek(0)
    start = file.read(count)
    file.seek(0)
    return start


def check_size(size: int, name: str) -> None:
    """Refuse a file whose unpacked size is over the limit."""
    if size > limits.MAX_FILE_BYTES:
        raise AspectraError(
            f"{name}: unpacks to more than {limits.MAX_FILE_BYTES >> 20:,} MB, which is the limit. "
            "Split it, or save reviews as plain CSV or JSON Lines, which can be of any size."
        )


def _check_unpacked_size(file: IO[bytes], name: str) -> None:
    """Count the bytes without keeping them, so that a gzip bomb is never held in memory."""
    file.seek(0)
    while file.read(_BLOCK):
        check_size(file.tell(), name)
    file.seek(0)


def read_bytes(file: IO[bytes], name: str) -> bytes:
    """All of an open file, if it is within the limit."""
    _check_unpacked_size(file, name)
    return file.read()


def encodable(text: str) -> str:
    """Half an emoji, which JSON can hold and UTF-8 cannot, becomes one U+FFFD, so offsets stay right."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor, which is written to and never replaced."""
    return _descriptor(path) is not None or (path.exists() and not (path.is_file() or path.is_dir()))


def _descriptor(path: Path, most_links: int = 8) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    if named := _DESCRIPTOR.fullmatch(str(path)):
        return int(named[1] or 1 + (named[0] == "/dev/stderr"))
    is_link = most_links and path.is_symlink()
    return _descriptor(path.parent / path.readlink(), most_links - 1) if is_link else None


def check_replaceable(path: Path) -> None:
    if path.is_dir():
        raise AspectraError(f"{path}: is a folder. Give the name of a file to write.")
    # A rename needs no leave of the file itself, and root needs none at all.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise AspectraError(f"{path}: is read-only. Write to another place, or make it writable.")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only once the block has ended well and the data is on disk."""
    target = Path(path)
    if is_stream(target):
        # Opening a descriptor again by its name would empty the log that a shell's >> had opened.
        descriptor = _descriptor(target)
        with target.open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
            yield stream
        return
    check_replaceable(target)
    target = Path(os.path.realpath(target))
    prefix, locks = f".{target.name[:40]}", ExitStack()
    partial = target.with_name(f"{prefix}.{os.urandom(4).hex()}.part")
    try:
        # Delete the partial files that killed runs left. A running writer holds a lock on its own.
        for other in target.parent.glob(f"{glob.escape(prefix)}.{'[0-9a-f]' * 8}.part"):
            with suppress(OSError), ExitStack() as held:
                _lock(other, held)
                other.unlink()
        with partial.open("xb", buffering=_BLOCK) as file:
            with suppress(OSError):  # Some network drives have no locks, and there nothing is cleared.
                _lock(partial, locks)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
        # So that the rename survives a power cut. Windows and some network drives cannot do that.
        with suppress(OSError):
            locks.callback(os.close, folder := os.open(target.parent, os.O_RDONLY))
            os.fsync(folder)
    except OSError as error:
        if isinstance(error, ConnectionError) or error.filename not in (None, str(partial)):
            raise
        cause = (error.strerror or str(error)) if target.parent.is_dir() else "its folder does not exist"
        raise AspectraError(
            f"{path}: cannot be written: {cause}. Nothing was changed. Correct that, or write elsewhere."
        ) from None
    finally:
        if os.path.lexists(partial):
            partial.unlink()
        locks.close()


def _lock(path: Path, until: ExitStack) -> None:
    """Raises OSError if another has the lock. Windows needs none, as it deletes no file that is open."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(until.enter_context(path.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
