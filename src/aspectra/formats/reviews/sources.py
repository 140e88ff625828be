"""From the paths that a user gave to tables: globs, folders, and telling a file's format by its content."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from aspectra.errors import AspectraError, warn
from aspectra.formats import decoding, files
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.delimited import read_delimited
from aspectra.formats.reviews.frames import FRAME, is_frame, read_frame
from aspectra.formats.reviews.json_records import read_atom, read_document, read_json_lines
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.parquet import read_parquet
from aspectra.formats.reviews.table import Table
from aspectra.formats.reviews.tagged import read_tagged
from aspectra.formats.reviews.takeout import with_location, without_extras
from aspectra.formats.reviews.workbook import read_workbook

_JSON_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".json", *_JSON_LINES, ".parquet", ".xlsx", ".xls", ".ods")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r"""\{\s*["}]|\[\s*(?:[{\["\]]|$)""")
_ONE_OBJECT_A_LINE = re.compile(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\S")
_FENCE = re.compile(r"^```\w*[ \t]*(?=[\r\n]|\Z)", re.MULTILINE)
_ATOM = re.compile(r"(?:<\?xml[^>]*>\s*)?<feed\b")
# Hidden files, Spark's _SUCCESS and Excel's ~$ lock files are nobody's reviews.
_NOBODYS = re.compile(r"(?:^|/)(?:\.|(?:_SUCCESS|~\$)[^/]*$)")
_BODY = re.compile(r"(?im)(?:^|[>\r])[ \t]*<body>")
_MARKUP = re.compile(r"<(?:\?xml|!doctype|html)", re.IGNORECASE)


def _natural(path: Path) -> tuple[list[str], str]:
    """A sort key that puts part-2 before part-10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts], str(path)


def _folder_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if not _NOBODYS.search(path.relative_to(folder).as_posix()))
    return sorted(filter(Path.is_file, found), key=_natural)


def _expand_folder(folder: Path) -> list[Path]:
    """A folder of text files is one source; a folder of exports is each of them."""
    found = without_extras(_folder_files(folder))
    tables = [path for path in found if files.extension(path) in _TABLES]
    texts = sum(files.extension(path) == ".txt" for path in found)
    if not tables and not texts:
        raise AspectraError(
            f"{folder}: has no .txt files and no tables. Give the file that holds the reviews."
        )
    if left := len(found) - max(texts, len(tables)):
        kind = ".txt files" if texts > len(tables) else "tables"
        warn(f"{folder}: only its {kind} are read, which leaves out {left:,} of its {len(found):,} files.")
    return [folder] if texts > len(tables) else tables


def expand(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """The sources that names, globs and folders stand for, in order and each once."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser fails on Excel's ~$ files)
        matches = [path]
        if str(path) != "-" and not os.path.exists(path):  # noqa: PTH110 (Path.exists fails on a long name)
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_natural)  # noqa: PTH207
            if not matches:
                cause = "no file matches" if re.search(r"[*?]", str(path)) else "there is no such file"
                raise AspectraError(f"{given}: {cause}. Check the path.")
        for match in matches:
            found += _expand_folder(match) if str(match) != "-" and match.is_dir() else [match]
    unique: dict[str, Path] = {}
    for path in found:
        unique.setdefault(os.path.realpath(path), path)
    return list(unique.values())


def joint_name(sources: Sequence[Path]) -> str:
    """What messages call several sources together."""
    if is_frame(sources[0]):
        return FRAME
    more = len(sources) - 1
    return files.display_name(sources[0]) + (f" and {more:,} more" if more else "")


def _read_folder(folder: Path, encoding: str | None) -> Table:
    paths = [path for path in _folder_files(folder) if files.extension(path) == ".txt"]
    records = (
        {
            "id": re.sub(r"(?i)\.txt(\.gz)?$", "", path.relative_to(folder).as_posix()),
            "text": decoding.read_text(path, encoding).rstrip("\r\n"),
        }
        for path in paths
    )
    return Table(str(folder), enumerate(records, 1), "file", ["a review in each file"])


def _read_text_format(file: IO[bytes], name: str, suffix: str, encoding: str, options: ReadOptions) -> Table:
    file.seek(0)
    head = file.read(1 << 20).decode(encoding, errors="ignore").removeprefix("\ufeff")
    start = head.lstrip()
    lines = decoding.read_lines(file, name, encoding)
    if fenced := _FENCE.match(start):  # As copied from a chat. Blank lines keep the others' numbers.
        head = start = _FENCE.sub("", start).lstrip()
        lines = ("\n" if _FENCE.match(line) else line for line in lines)
    if start and (suffix in (".json", *_JSON_LINES) or _JSON_START.match(start)):
        one_a_line = suffix in _JSON_LINES and not re.match(r"\[|\{\s*[\r\n]", start)
        if one_a_line or _ONE_OBJECT_A_LINE.match(start):
            return read_json_lines(name, lines)
        text = decoding.decode(file, name, encoding)
        document = decoding.parse_json(_FENCE.sub("", text) if fenced else text, name)
        return read_document(name, document, options)
    if _ATOM.match(start):
        return read_atom(name, decoding.decode(file, name, encoding), options)
    is_tagged = start.startswith("<") or suffix not in _TABLES
    if is_tagged and _BODY.search(start[:4000]) and "<html" not in start[:4000].lower():
        return read_tagged(name, decoding.decode(file, name, encoding))
    if _MARKUP.match(start) or start.startswith(("%PDF", "{\\rtf")):
        raise AspectraError(
            f"{name}: is a document or a web page, not a table. Export the reviews as CSV or XLSX."
        )
    return read_delimited(
        name, head, lines, options.text_columns, plain=suffix == ".txt", header=options.header
    )


def read_binary_table(name: str, file: IO[bytes], options: ReadOptions) -> Table | None:
    """The rows of a Parquet file or a workbook, or None if the file is neither."""
    magic = file.read(4)
    file.seek(0)
    if magic == b"PAR1":
        return read_parquet(name, file)
    return read_workbook(name, files.read_bytes(file, name), options) if magic in _WORKBOOK_MAGIC else None


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """One source's rows. Content decides the format, since names mislead and standard input has none."""
    if is_frame(path):
        yield read_frame(path)
        return
    name = files.display_name(path)
    if str(path) != "-" and path.is_dir():
        yield _read_folder(path, options.encoding)
        return
    with files.open_bytes(path) as file:
        table = read_binary_table(name, file, options)
        if table is None:
            encoding = decoding.find_encoding(file, name, options.encoding)
            table = _read_text_format(file, name, files.extension(path), encoding, options)
            if options.encoding is None and encoding != "utf-8":
                table.remarks.append(f"encoding {encoding} (--encoding changes it)")
        table.rows = with_location(path, table.rows)
        yield table
