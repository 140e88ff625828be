"""Whether a command may write where it was told to. It asks before the work, and not after."""

import hashlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Literal

from platformdirs import user_state_path

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import StrPath, check_replaceable, extension, is_stream, open_bytes

Kind = Literal["model", "edited model", "results", "annotations", "taught", "aspects", "report", "topics"]

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
# What each kind is called, and the endings of its names.
_KINDS = {
    "model": ("a model", (".aspectra",)),
    "results": ("extracted spans", (".jsonl", ".ndjson", *_TABLES)),
    "annotations": ("annotations", (".jsonl", ".ndjson", ".json", ".txt")),
    "aspects": ("aspects", (".toml",)),
    "report": ("a report", (".html", ".htm", ".xlsx")),
    "topics": ("tables of topics", (".xlsx",)),
}
_OTHER = "other"
_ATTRIBUTE = "user.aspectra"
# The first columns of a row for each span, for each review, and for each topic mixture.
_RESULTS = re.compile(r"id,(start,end,aspect|text,(.*_mentioned|complaint_themes)|topic_0)\b")
_LINES_SEEN = 200


def check_output(output: StrPath | None, kind: Kind, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse a place that can't be written, one of the inputs, and a file that holds something else.

    A shell turns `-o *.jsonl` into the name of a file of reviews, which must not be lost to a slip.
    """
    if output is None or str(output) == "-":
        return
    path = Path(output)
    if path.is_file() and any(source is not None and _is_source(path, source) for source in inputs):
        raise AspectraError(f"{output}: is also an input, and would be overwritten. Choose another name.")
    if is_stream(path):
        return
    check_replaceable(path)
    if not path.parent.is_dir():
        raise AspectraError(f"{output}: its folder does not exist. Create it, or write to another place.")
    if not os.access(Path(os.path.realpath(path)).parent, os.W_OK):
        raise AspectraError(f"{output}: its folder is read-only. Write to another place.")
    if not path.exists() or not path.stat().st_size:
        return
    if _marked_kind(path) == kind:
        return
    kind = "model" if kind == "edited model" else "annotations" if kind == "taught" else kind
    held, (name, endings) = _held(path), _KINDS[kind]
    # What is nothing recognisable under a name of this kind is taken for a damaged output.
    if held == kind or (held is None and extension(path) in ("", *endings)):
        return
    if kind == "annotations" and held in ("results", _OTHER) and _reads_as_annotations(path):
        return
    holds = _KINDS[held][0] if held in _KINDS else "reviews or other data"
    raise AspectraError(
        f"{output}: holds {holds}, and would be replaced by {name}. Choose another name, or delete it first."
    )


def mark_output(output: StrPath | None, kind: Kind) -> None:
    """Let a later run replace the file that was just written, unless it has changed by then."""
    if output is None or str(output) == "-" or is_stream(path := Path(output)) or not path.is_file():
        return
    digest = _digest(path)
    # An extended attribute stays with the file, for any user or container. Python has them only on Linux.
    with suppress(OSError, AttributeError):
        os.setxattr(path, _ATTRIBUTE, f"{digest} {kind}".encode())
        return
    try:
        _note(digest).parent.mkdir(parents=True, exist_ok=True)
        _note(digest).write_text(kind)
    except OSError as error:
        warn(f"{error.filename}: cannot be written, so a later run will ask you to delete {output} first.")


def _marked_kind(path: Path) -> str | None:
    """What the file was written as, if it is unchanged since."""
    with suppress(OSError):
        digest = _digest(path)
        with suppress(OSError, AttributeError):
            marked, _, kind = os.getxattr(path, _ATTRIBUTE).decode(errors="replace").partition(" ")
            if marked == digest:
                return kind
        return _note(digest).read_text()
    return None


def _note(digest: str) -> Path:
    return user_state_path("aspectra", appauthor=False) / "outputs" / digest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_source(output: Path, source: StrPath) -> bool:
    """Under any name or link."""
    if str(source) == "-":
        try:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), output.stat())
        except (OSError, ValueError):
            return False
    if Path(source).is_dir():
        return extension(output) == ".txt" and Path(source).resolve() in output.resolve().parents
    return Path(source).exists() and Path(source).samefile(output)


def _held(path: Path) -> str | None:
    """The kind of thing in a file, `_OTHER` for data that aspectra did not write, or None."""
    try:
        with open_bytes(path) as file:
            start = file.read(4096)
            file.seek(0)
            if start[8:9] == b"{" and b'"aspectra"' in start:
                return "model"
            if start.startswith((b"PAR1", b"PK\3\4")):
                return _held_in_table(file, start)
            if start.lstrip().lower().startswith(b"<!doctype html"):
                return "report" if b"Content-Security-Policy" in start else _OTHER
            if extension(path) == ".toml":
                return "aspects" if re.search(rb"(?m)^\[?(aspects|constraints)\b", start) else _OTHER
            return _held_in_lines(file)
    except AspectraError:
        return _OTHER


def _held_in_table(file: IO[bytes], start: bytes) -> str:
    try:
        if start.startswith(b"PAR1"):
            import polars as pl

            return _held_under(pl.read_parquet_schema(file))
        import fastexcel

        book = fastexcel.read_excel(file.read(limits.MAX_FILE_BYTES))
        sheets = [name.lower() for name in book.sheet_names]
        if sheets[0] == "results":
            return _held_under(column.name for column in book.load_sheet(0, n_rows=0).available_columns())
    except Exception:  # Each library has errors of its own for a file that it can't read.
        return _OTHER
    return "topics" if "beta" in sheets else "report" if "aspects" in sheets else _OTHER


def _held_in_lines(file: IO[bytes]) -> str | None:
    lines = filter(bytes.strip, islice(iter(lambda: file.readline(limits.MAX_ROW_CHARS), b""), _LINES_SEEN))
    first = next(lines, b"").decode("utf-8-sig", "replace")
    try:
        record = json.loads(first)
    except (ValueError, RecursionError):
        held = _held_under(first.split("\t"))
        return None if held == _OTHER and not any(lines) and "\r" not in first.strip() else held
    if not isinstance(record, dict) or "spans" not in record:
        return _held_under(record) if isinstance(record, dict) else _OTHER
    # The two share a format, and only a model's spans have a confidence.
    marked = next((line for line in (first.encode(), *lines) if b'"start"' in line), None)
    return "results" if marked is None or b'"confidence"' in marked else "annotations"


def _held_under(header: Iterable[str]) -> str:
    return "results" if _RESULTS.match(",".join(header)) else _OTHER


def _reads_as_annotations(path: Path) -> bool:
    from aspectra.formats.annotations import read_annotations

    with warnings.catch_warnings(action="ignore"):
        try:
            read_annotations(path)
        except AspectraError:
            return False
    return True
