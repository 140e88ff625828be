"""Review text as its writer saw it: exports often hold `&amp;` and `<br />` in place of & and a new line."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable

# Any other tag stays as it is written, since it may be what the review is about.
_MARKUP = re.compile(r"(?:</?(?:br|p) ?/?>)+|&(?:amp;)*(#?\w{1,12});", re.IGNORECASE)


def readable(text: str) -> tuple[str, Callable[[int], int]]:
    """The plain text, and a function that takes an offset in `text` to one in it."""
    parts, starts, ends, position, length = [], [], [], 0, 0
    for match in _MARKUP.finditer(text) if "&" in text or "<" in text else ():
        plain = html.unescape(f"&{match[1]};") if match[1] else "\n"
        # `unescape` also reads the start of a longer name, as in "this&notthat;".
        if len(plain) <= 2:
            parts += [text[position : match.start()], plain]
            length += match.start() - position + len(plain)
            position = match.end()
            starts.append(match.start())
            ends.append((position, length))

    def moved(offset: int) -> int:
        if not (before := bisect_left(starts, offset)):
            return offset
        old, new = ends[before - 1]
        return new + max(offset - old, 0)

    return "".join(parts) + text[position:], moved
