"""From the paths that a user gave to tables: globs, folders, and telling a file's format by its content."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from aspectra.errors import AspectraError, warn
from aspectra.formats import decoding, files
from aspectra.formats.reviews import frames, json_records, takeout, workbook
from aspectra.formats.reviews.delimited import read_delimited
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, natural
from aspectra.formats.reviews.tagged import read_tagged

_JSON_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".json", *_JSON_LINES, ".parquet", *workbook.EXTENSIONS)
_JSON_START = re.compile(r"""\{\s*["}]|\[\s*(?:[{\["\]]|$)""")
_ONE_OBJECT_A_LINE = re.compile(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\S")
_FENCE = re.compile(r"^```\w*[ \t]*(?=[\r\n]|\Z)", re.MULTILINE)
_ATOM = re.compile(r"(?:<\?xml[^>]*>\s*)?<feed\b")
# Hidden files, Spark's _SUCCESS and Excel's ~$ lock files are nobody's reviews.
_NOBODYS = re.compile(r"(?:^|/)(?:\.|(?:_SUCCESS|~\$)[^/]*$)")
_BODY = re.compile(r"(?im)(?:^|[>\r])[ \t]*<body>")
_DOCUMENT = re.compile(r"<(?:\?xml|!doctype|html)|%PDF|\{\\rtf", re.IGNORECASE)


def expand(paths: files.StrPath | Iterable[files.StrPath]) -> list[Path]:
    """The sources that names, globs and folders stand for, in order and each once."""
    found: dict[str, Path] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name = os.path.expanduser(given)  # noqa: PTH111 (Path.expanduser fails on Excel's ~$ files)
        exists = name == "-" or os.path.exists(name)  # noqa: PTH110 (Path.exists fails on a long name)
        if not (matches := [name] if exists else glob.glob(name, recursive=True)):  # noqa: PTH207
            cause = "no file matches" if re.search(r"[*?]", name) else "there is no such file"
            raise AspectraError(f"{given}: {cause}. Check the path.")
        for match in _in_order(map(Path, matches)):
            for path in _expand_folder(match) if _is_folder(match) else [match]:
                found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def _is_folder(path: Path) -> bool:
    return str(path) != "-" and path.is_dir()


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: list(map(natural, path.parts)))


def _folder_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if not _NOBODYS.search(path.relative_to(folder).as_posix()))
    return _in_order(filter(Path.is_file, found))


def _expand_folder(folder: Path) -> list[Path]:
    """A folder of text files is one source; a folder of exports is each of them."""
    found = takeout.without_extras(_folder_files(folder))
    tables = [path for path in found if files.extension(path) in _TABLES]
    texts = sum(files.extension(path) == ".txt" for path in found)
    if not tables and not texts:
        raise AspectraError(f"{folder}: has no .txt files and no tables. Give the file of reviews.")
    if left := len(found) - max(texts, len(tables)):
        kind = ".txt files" if texts > len(tables) else "tables"
        warn(f"{folder}: only its {kind} are read, which leaves out {left:,} of its {len(found):,} files.")
    return [folder] if texts > len(tables) else tables


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """One source's rows. Content decides the format, since names mislead and standard input has none."""
    if frames.is_frame(path):
        yield (table := Table(frames.FRAME, frames.read_frame(path), "row"))
    elif _is_folder(path):
        yield (table := Table(str(path), _read_folder(path, options), "file", ["a review in each file"]))
    else:
        table = Table(files.display_name(path))
        with files.open_bytes(path) as file:
            rows = read_binary(table, file, options) or _read_text(table, file, options)
            table.rows = takeout.with_location(path, rows)
            yield table
    table.warn()


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Row]:
    paths = [path for path in _folder_files(folder) if files.extension(path) == ".txt"]
    for number, path in enumerate(paths, 1):
        name = re.sub(r"(?i)\.txt(\.gz)?$", "", path.relative_to(folder).as_posix())
        yield number, {"id": name, "text": decoding.read_text(path, options.encoding).rstrip("\r\n")}


def read_binary(table: Table, file: IO[bytes], options: ReadOptions) -> Iterator[Row] | None:
    """The rows of a Parquet file or a workbook, or None if the file is neither."""
    if (magic := files.first_bytes(file, 4)) not in (b"PAR1", *workbook.MAGIC):
        return None
    table.unit = "row"
    if magic == b"PAR1":
        return frames.read_parquet(table.name, file)
    return workbook.read_workbook(table, files.read_bytes(file, table.name), options)


def _read_text(table: Table, file: IO[bytes], options: ReadOptions) -> Iterator[Row]:
    name, suffix = table.name, files.extension(table.name)
    encoding = decoding.find_encoding(file, options.encoding)
    if options.encoding is None and encoding != "utf-8":
        table.remarks.append(f"encoding {encoding} (--encoding changes it)")
    head = files.first_bytes(file, 1 << 20).decode(encoding, errors="ignore").removeprefix("\ufeff")
    start, lines = head.lstrip(), decoding.read_lines(file, name, encoding)
    if fenced := _FENCE.match(start):  # As copied from a chat. Blank lines keep the others' numbers.
        head = start = _FENCE.sub("", start).lstrip()
        lines = ("\n" if _FENCE.match(line) else line for line in lines)
    if start and (suffix in (".json", *_JSON_LINES) or _JSON_START.match(start)):
        is_named_so = suffix in _JSON_LINES and not re.match(r"\[|\{\s*[\r\n]", start)
        if is_named_so or _ONE_OBJECT_A_LINE.match(start):
            return json_records.read_json_lines(table, lines)
        text = decoding.decode(file, name, encoding)
        document = decoding.parse_json(_FENCE.sub("", text) if fenced else text, name)
        return json_records.read_document(table, document, options)
    if _ATOM.match(start):
        return json_records.read_atom(table, decoding.decode(file, name, encoding), options)
    may_be_tagged = start.startswith("<") or suffix not in _TABLES
    if may_be_tagged and _BODY.search(start[:4000]) and "<html" not in start[:4000].lower():
        return read_tagged(table, decoding.decode(file, name, encoding))
    if _DOCUMENT.match(start):
        raise AspectraError(f"{name}: is a document or a web page. Export the reviews as CSV or XLSX.")
    return read_delimited(table, head, lines, options, plain=suffix == ".txt")
