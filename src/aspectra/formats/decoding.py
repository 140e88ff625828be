"""Bytes to text, and JSON and XML to values, within the limits and with errors that name the line."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, display_name, first_bytes, open_bytes, read_bytes

_SAMPLE = 4 << 20
# What spreadsheets and editors save today. A longer list makes short files easier to mistake.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
)
# Not orjson: scrapers write NaN, raw tabs, half an emoji and 21-digit ids, which it refuses or rounds.
_JSON = json.JSONDecoder(strict=False)


def find_encoding(file: IO[bytes], encoding: str | None = None) -> str:
    """The codec to read an open file with: the one that was given, or else the one that its start shows."""
    if encoding is None:
        sample = first_bytes(file, _SAMPLE)
        # chardet takes a tenth of a second to load, and UTF-8 is proved by decoding. Zeros mean UTF-16.
        with suppress(UnicodeError):
            if "\0" not in codecs.utf_8_decode(sample, "strict", len(sample) < _SAMPLE)[0]:
                return "utf-8"
        import chardet

        found = chardet.detect(sample, max_bytes=_SAMPLE, include_encodings=_ENCODINGS, compat_names=False)
        encoding = found["encoding"] or "utf-8"  # Data that is binary fails to decode.
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise AspectraError(
            f"`encoding` {encoding}: there is no such encoding. Try utf-8 or cp1252."
        ) from None
    codec = codecs.lookup(encoding).name
    return "utf-8" if codec in ("ascii", "utf-8-sig") else codec


def _undecodable(name: str, line: int, encoding: str, error: UnicodeError) -> AspectraError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].count(b"\n")
    return AspectraError(
        f"{name}, line {line}: is not valid {encoding}. "
        "If it is a text file, name its encoding with `encoding` (cp1252 for Excel in western countries)."
    )


def decode(file: IO[bytes], name: str, encoding: str) -> str:
    """The whole text of an open file, with its line ends as they are."""
    try:
        return read_bytes(file, name).decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise _undecodable(name, 1, encoding, error) from None


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """The whole text of a file, without a byte-order mark and with its line ends as they are."""
    with open_bytes(path) as file:
        return decode(file, display_name(path), find_encoding(file, encoding))


def read_lines(file: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """The lines of an open file from its start, each with its LF, CRLF or CR."""
    text, number = io.TextIOWrapper(file, encoding, newline=""), 1
    try:
        while line := text.readline(limits.MAX_ROW_CHARS + 1):
            if len(line) > limits.MAX_ROW_CHARS:
                raise AspectraError(
                    f"{name}, line {number}: is longer than the limit of {limits.MAX_ROW_CHARS:,} "
                    "characters. Save the file with one review on each line."
                )
            # Files that were joined end to end have a byte-order mark at each seam.
            yield line.removeprefix("\ufeff")
            number += 1
    except UnicodeError as error:
        raise _undecodable(name, number, encoding, error) from None
    finally:
        if not file.closed:
            text.detach()


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max((_depth(each) for each in inner if isinstance(each, dict | list)), default=0)


def parse_json(text: str, name: str, line: int = 0) -> Any:
    """The value of a JSON text, which starts on `line` if it is only a part of the file `name`."""
    where = f"{name}, line {line}" if line else name
    try:
        value = _JSON.decode(text := text.rstrip())
        brackets = text.count("{") + text.count("[") if isinstance(value, dict | list) else 0
        if brackets <= limits.MAX_NESTING or _depth(value) <= limits.MAX_NESTING:
            return value
    except json.JSONDecodeError as error:
        where = f"{name}, line {max(line, 1) + error.lineno - 1}" if "\n" in text else where
        raise _invalid(f"{where}, column {error.colno}", "JSON", error.msg.removesuffix(" at")) from None
    except ValueError:
        raise AspectraError(f"{where}: a number has thousands of digits. Put it in quotes.") from None
    except RecursionError:
        pass
    raise _too_deep(where, "JSON")


def parse_xml(text: str, name: str) -> Any:
    """The root of an XML text. Entity definitions are refused, since they can unpack without bound."""
    from defusedxml import DefusedXmlException, ElementTree

    events, depth = ElementTree.iterparse(io.StringIO(text), events=("start", "end")), 0
    try:
        for event, _ in events:
            if (depth := depth + (1 if event == "start" else -1)) > limits.MAX_NESTING:
                raise _too_deep(name, "XML")
    except ElementTree.ParseError as error:
        raise _invalid(
            f"{name}, line {error.position[0]}", "XML", str(error).partition(": line")[0]
        ) from None
    except DefusedXmlException:
        raise AspectraError(f"{name}: the XML defines entities, which are refused. Remove them.") from None
    except UnicodeError:
        raise AspectraError(f"{name}: has characters that XML does not allow. Check `encoding`.") from None
    return events.root


def _invalid(where: str, kind: str, cause: str) -> AspectraError:
    return AspectraError(f"{where}: is not valid {kind} ({cause}). Correct it there, or export it again.")


def _too_deep(where: str, kind: str) -> AspectraError:
    return AspectraError(
        f"{where}: the {kind} is nested more than {limits.MAX_NESTING} levels deep, which is the limit. "
        "Export it in a flatter form."
    )
