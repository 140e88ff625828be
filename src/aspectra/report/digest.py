"""The first screen as a short text in Markdown, to paste or mail."""

import re

from aspectra.report.counts import COMPLAINT
from aspectra.report.estimates import CHECKED, LANGUAGE_MODEL
from aspectra.report.periods import date_range
from aspectra.report.rounding import about, between
from aspectra.report.sections.overview import ON_SCREEN, Overview
from aspectra.report.timeline import doubt
from aspectra.wording import counted

NEWS_SHOWN, _QUOTE_CHARS = 4, 110
_BASES = {CHECKED: " ✓", LANGUAGE_MODEL: ", corrected"}
# Control characters, and those that turn the direction of the rest of a line.
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# Where a mail or chat program would make a link, or call someone.
_LINKS = re.compile(r"@(?=\w)|:(?=//)|(?<=\w)\.(?=[^\W\d]{2})")


def inert(text: str) -> str:
    """Users' text on one line, as nothing but text. An invisible joiner breaks addresses and mentions."""
    text = _LINKS.sub("\\g<0>\u2060", _UNSEEN.sub(" ", text).strip())
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", re.sub(r"&(?=#?\w+;)", "&amp;", text))
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _quoted(quote: str | None) -> str:
    if quote and len(quote) > _QUOTE_CHARS:
        quote = f"{quote[:_QUOTE_CHARS].rsplit(maxsplit=1)[0]}…"
    return f" “{inert(quote)}”" if quote else ""


def render_digest(overview: Overview) -> str:
    subject, movement = overview.subject, overview.movement
    facts = [counted(subject.reviews, subject.noun), date_range(subject.calendar.days)]
    facts += [inert(subject.source), inert(subject.selection and f"only {subject.selection}")]
    paragraphs = [f"# What customers say: {', '.join(filter(None, facts))}", overview.opening]

    news = []
    for move in movement.news[:NEWS_SHOWN]:
        said = f"{move}. {doubt(move.doubts)}".strip()
        news.append(f"- **{inert(movement.label(move.item))}.** {said}{_quoted(subject.quote(move.item))}")
    if rest := movement.news[NEWS_SHOWN:]:
        news.append(f"- Also: {'; '.join(inert(movement.label(move.item)) for move in rest)}.")
    if news and (command := _UNSEEN.sub(" ", movement.command).replace("`", "")):
        news.append(f"- To add what is new to the model: `{command}`")
    paragraphs.append("\n".join([f"## {movement.news_heading}", *news]) if news else inert(movement.calm))

    rows = []
    for rank, item in enumerate(subject.problems[:ON_SCREEN], 1):
        details, share = inert("; ".join(overview.details(item))), subject.share(item, COMPLAINT)
        name = f"**{inert(subject.items[item].name)}**{details and f' ({details})'}"
        change = movement.move(item) if movement.heading else None
        moved = f" {change}." if change and change.state != "steady" else ""
        mark = f"{rank}." if subject.ranked else "-"
        basis = _BASES.get(subject.estimates.basis[item, COMPLAINT], "")
        size = f"about {about(share)} ({between(share)}){basis}"
        rows.append(f"{mark} {name}: {size}.{moved}{_quoted(subject.quote(item))}")
    if rows and subject.knows_sentiment:
        heading = "Top things to fix" if subject.ranked else "What people complain of"
        heading += f" (then: {inert(subject.earlier.label)})" if subject.earlier else ""
        paragraphs += ["\n".join([f"## {heading}", *rows]), overview.trust]
    paragraphs += [f"**{heading}:** {inert(named)}." for heading, named in overview.lists.items()]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
