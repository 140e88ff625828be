"""JSON and XML text to values, within the limit on nesting and with errors that name the line."""

import io
import json
from typing import TYPE_CHECKING, Any

from aspectra import limits
from aspectra.errors import AspectraError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Not orjson: scrapers write NaN, raw tabs, half an emoji and 21-digit ids, which it refuses or rounds.
_JSON = json.JSONDecoder(strict=False)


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
