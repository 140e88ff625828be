"""What people checked: yes or no on a theme's spans, and what more checking would gain."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath

_SUFFIX = ".themes.jsonl"


class ThemeCheck(NamedTuple):
    """Whether the span `text` of review `id` is about `theme`."""

    theme: str
    text: str
    id: str
    fits: bool


def theme_checks_path(checked: StrPath) -> Path:
    """Where the answers are kept that go with a file of checked reviews."""
    path = Path(checked)
    return path if path.name.endswith(_SUFFIX) else path.with_name(path.stem + _SUFFIX)


def append_theme_check(path: StrPath, check: ThemeCheck) -> None:
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(json.dumps(check._asdict()) + "\n")


def read_theme_checks(path: StrPath) -> list[ThemeCheck]:
    """The last answer for each span, or none if there is no such file."""
    if not Path(path).is_file():
        return []
    checks = {}
    for number, line in enumerate(Path(path).read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            check = ThemeCheck(record["theme"], record["text"], str(record.get("id", "")), record["fits"])
        except (ValueError, KeyError, TypeError):
            check = None
        if check is None or [type(value) for value in check] != [str, str, str, bool]:
            raise AspectraError(
                f"{path}, line {number}: this is not a check of a theme. Mend or delete the line, which "
                'should read like {"theme": "lost bags", "text": "my bag never came", "fits": true}.'
            )
        checks[check[:3]] = check
    return list(checks.values())


def narrowing(checked: int, reviews: int | None = None, more: int = 100) -> float | None:
    """The fraction by which checking `more` reviews narrows the intervals, whose variance is ∝ 1/n − 1/N."""
    total = reviews or math.inf
    if not 0 < checked < total:
        return None
    return 1 - math.sqrt((1 / min(checked + more, total) - 1 / total) / (1 / checked - 1 / total))
