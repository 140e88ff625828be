"""Files that another tab, another process or the user's editor may change at any time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout

from aspectra.errors import AspectraError
from aspectra.pipeline.beside import hidden

T = TypeVar("T")


class ConflictError(AspectraError):
    """A change was based on something that is no longer on disk."""


@contextmanager
def locked(path: Path, suffix: str = "lock", seconds: float = 10) -> Iterator[None]:
    """Hold this from reading a file until it is replaced. The system frees it if the process is killed."""
    try:
        with FileLock(hidden(path, suffix), timeout=seconds):
            yield
    except Timeout:
        raise AspectraError(f"{path}: another aspectra process holds it. Use that one, or stop it.") from None


def check_apart(path: Path, reviews: Iterable[Path], option: str) -> None:
    if path.exists() and any(source.exists() and source.samefile(path) for source in reviews):
        raise AspectraError(f"{path}: holds the reviews, and would be overwritten. Change {option}.")


class Watched(Generic[T]):
    """What a file holds now, parsed again only after its bytes have changed."""

    def __init__(self, path: Path, parse: Callable[[Path], T], empty: T) -> None:
        self.path, self._parse, self._empty = path, parse, empty
        self._content, self._value = b"", empty

    def read(self) -> T:
        # Bytes, because two writes can fall within one tick of a file's timestamp.
        content = self.path.read_bytes() if self.path.exists() else b""
        if content != self._content:
            self._value = self._parse(self.path) if content.strip() else self._empty
            self._content = content
        return self._value
