"""Whether a command may write where it was told to. It asks before the work, and not after.

No look at a file can tell whether a person has changed it. So a command marks each output with its kind and
the hash of its bytes, and replaces a file only while that mark is true.
"""

import hashlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from platformdirs import user_state_path

from aspectra.errors import AspectraError, warn
from aspectra.formats import archive
from aspectra.formats.files import StrPath, check_replaceable, extension, is_stream

Kind = Literal["model", "edited model", "results", "annotations", "taught", "aspects", "report", "topics"]

_NAMES = {
    "model": "a fitted model",
    "edited model": "an edited model",
    "results": "extracted spans",
    "annotations": "annotations",
    "taught": "a language model's labels",
    "aspects": "aspects",
    "report": "a report",
    "topics": "tables of topics",
}
_NOT_OURS = "was edited, or is not known as aspectra's own output"
_ATTRIBUTE = "user.aspectra"


def check_output(output: StrPath | None, kind: Kind, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse a place that can't be written, an input, and any file but an untouched output of this kind.

    The caller follows its writing with `mark_output`, so that it can be run again.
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
    marked = (own := marked_kind(path)) or _kind_of_model(path)
    if marked == kind or (marked and not own and kind == "edited model"):
        return
    cause = f"holds {_NAMES[marked]}" if marked in _NAMES else _NOT_OURS
    raise AspectraError(
        f"{output}: {cause}, and would be replaced by {_NAMES[kind]}. "
        "Choose another name, or delete it first."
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


def marked_kind(path: Path) -> str | None:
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


def _kind_of_model(path: Path) -> Kind | None:
    """For a file without a mark, as Python and earlier versions save. Edits of a model leave traces in it."""
    try:
        document, _, number = archive.unpack(archive.read(path), str(path))
    except AspectraError:
        return None
    classes, shown = document["naming"]["classes"], document["naming"]["shown"]
    names = [aspect and aspect[0] for aspect in shown]
    themes = document.get("themes") or {"entries": [], "patterns": []}
    entries, patterns = themes["entries"], themes["patterns"]
    found = [each for each in patterns if each["theme"] >= 0 and entries[each["theme"]]["origin"] == "found"]
    traces = (
        names[: len(classes)] != classes,
        not all(aspect and aspect[1] and names.count(aspect[0]) == 1 for aspect in shown[len(classes) + 1 :]),
        any(entry["renamed"] for entry in entries),
        any(pattern["theme"] < 0 for pattern in patterns),
        any(pattern["home"] not in (-1, entries[pattern["theme"]]["owner"]) for pattern in found),
        number < 3 and len({pattern["theme"] for pattern in found}) < len(found),  # Later fits merge too.
    )
    return "edited model" if any(traces) else "model"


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
