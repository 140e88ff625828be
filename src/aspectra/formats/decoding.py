"""Bytes to text, and JSON and XML to values, within the limits and with errors that name the line."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, display_name, open_bytes, read_bytes

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_ENCODING_SAMPLE = 4 << 20
# What spreadsheets and editors save today. A longer list makes short files easier to mistake.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
)
# Not orjson: scrapers write NaN, raw tabs, half an emoji and 21-digit ids, which it refuses or rounds.
_JSON = json.JSONDecoder(strict=False)


def find_encoding(file: IO[bytes], name: str, encoding: str | None = None) -> str:
    """The codec to read an open file with: the one that was given, or else the one that its start shows."""
    if encoding is None:
        import chardet

        file.seek(0)
        sample = file.read(_ENCODING_SAMPLE)
        found = chardet.detect(
            sample, max_bytes=_ENCODING_SAMPLE, include_encodings=_ENCODINGS, compat_names=False
        )
        # A control character in a short file looks binary. Data that really is binary fails to decode.
        encoding = found["encoding"] or "utf-8"
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise AspectraError(
            f"`encoding` {encoding}: there is no such encoding. Try utf-8, utf-16 or cp1252."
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
    name = display_name(path)
    with open_bytes(path) as file:
        return decode(file, name, find_encoding(file, name, encoding))


def read_lines(file: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """The lines of an open file from its start, each with its LF, CRLF or CR."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    number = 1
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


def _too_deep(where: str, kind: str) -> AspectraError:
    return AspectraError(
        f"{where}: the {kind} is nested more than {limits.MAX_NESTING} levels deep, which is the limit. "
        "Export it in a flatter form."
    )


def _check_nesting(value: Any, where: str) -> None:
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep(where, "JSON")


def parse_json(text: str, where: str) -> Any:
    """The value of a JSON text. `where` names the file, and the line too if `text` is only one line."""
    try:
        value = _JSON.decode(text)
    except RecursionError:
        raise _too_deep(where, "JSON") from None
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text.rstrip() else ""
        column = error.colno if line else error.pos + 1
        raise AspectraError(
            f"{where}{line}, column {column}: is not valid JSON ({error.msg.removesuffix(' at')}). "
            "Correct it there, or export the file again."
        ) from None
    except ValueError:
        raise AspectraError(f"{where}: a number has thousands of digits. Put it in quotes.") from None
    if text.count("{") + text.count("[") > limits.MAX_NESTING:
        _check_nesting(value, where)
    return value


def parse_xml(text: str, where: str) -> "Element":
    """The root of an XML text. Entity definitions are refused, since they can unpack without bound."""
    from defusedxml import DefusedXmlException, ElementTree

    events = ElementTree.iterparse(io.StringIO(text), events=("start", "end"))
    depth = 0
    try:
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > limits.MAX_NESTING:
                raise _too_deep(where, "XML")
    except ElementTree.ParseError as error:
        cause = str(error).partition(": line")[0]
        raise AspectraError(
            f"{where}, line {error.position[0]}: is not valid XML ({cause}). "
            "Correct it there, or export the file again."
        ) from None
    except DefusedXmlException:
        raise AspectraError(
            f"{where}: the XML defines entities, which are refused. Remove its DOCTYPE."
        ) from None
    except UnicodeError:
        raise AspectraError(f"{where}: has characters that XML does not allow. Check `encoding`.") from None
    return events.root
