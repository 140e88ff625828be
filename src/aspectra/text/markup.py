"""Hides HTML and links from the word finder, without moving any offset."""

import html
import re

FILLER = "\u2060"
"""The word joiner: it neither begins nor ends a word."""

_BLOCK = "br|p|div|li|ul|ol|h[1-6]|tr|td|table|hr|blockquote"
_INLINE = "a|b|i|u|em|strong|span|font|img|small|sup|sub|input|video|script|style"
_VALUES = "(?:(?!&lt;)[^<>]){0,1000}?"
# Chinese, Japanese and Thai carry on after a link without a space.
_AFTER_LINK = r"\s<>\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef"
_MARKUP = re.compile(
    # The lookahead turns most positions away before any alternative is tried.
    r"(?=[<&hw])(?:"
    rf"(?:<|&lt;)/?(?:(?P<block>{_BLOCK})|{_INLINE})(?:\s+[\w-]+={_VALUES})?\s{{0,8}}/?(?:>|&gt;)"
    r"|&(?:amp;){0,3}(?P<entity>#\d{1,7}|#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,31});"
    rf"|(?:https?://|(?<![a-z])www\.)[^{_AFTER_LINK}]*[^{_AFTER_LINK}.,;:!?)])",
    re.IGNORECASE,
)


def _plain(match: re.Match[str]) -> str:
    found = match.group()
    if match["entity"]:
        entity = f"&{match['entity']};"
        character = html.unescape(entity)
        # "R&D;" is no entity, and neither is "&notice;", though it starts like one.
        return found if len(character) > 2 else character.ljust(len(found), FILLER)
    return ("\n" if match["block"] else " ").ljust(len(found))


def mask(text: str) -> str:
    """A text of the same length, with entities spelled out, block tags as line ends, and the rest blank."""
    # Most texts have none, and these tests are far quicker than the pattern.
    tagged = "<" in text or ("&" in text and ";" in text)
    linked = ("/" in text and "://" in text) or "ww." in text or ("W" in text and "WW." in text)
    return _MARKUP.sub(_plain, text) if tagged or linked else text
