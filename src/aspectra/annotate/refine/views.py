"""What the page is sent."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aspectra.annotate.refine import groups
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.workshop import FEWEST_CHECKS, Workshop
from aspectra.records import Guidance
from aspectra.report.checks import narrowing
from aspectra.report.counts import COMPLAINT
from aspectra.report.estimates import CHECKED
from aspectra.report.quotes import readable
from aspectra.report.rounding import about, between
from aspectra.report.sections.overview import Overview
from aspectra.report.statistics import Share
from aspectra.wording import counted

Json = dict[str, Any]

# Reviews on a page of a list, and the characters that a list shows on each side of a complaint.
_PAGE, _AROUND = 20, 140
# A quote is the most typical complaint of this many characters.
_QUOTE = range(25, 120)
# More checking is worth it while this many reviews narrow the first ranges by a point, on average.
_MORE, _FIRST, _WORTH = 50, 5, 0.01


def overview(shop: Workshop) -> Json:
    board, guidance = shop.board, shop.lesson.guidance
    subject, needs = shop.subject(), shop.checking.needs(board.problems)
    answers = Counter(name for each in shop.files.labels.annotations() for name in each.asked or ())
    items, rows = {subject.items[item].name: item for item in subject.items.aspects}, list[Json]()
    for name in board.problems:
        share, own = subject.share(items[name], COMPLAINT), board.rows(name)
        rows.append(
            share._asdict()
            | {"name": name, "about": about(share), "between": between(share), "count": board.size(own)}
            | {"checked": subject.estimates.basis[items[name], COMPLAINT] == CHECKED, "needs": needs[name]}
            | {"details": [group.name for group in groups.details(board, name) if group.name != name][:3]}
            | {"description": guidance.descriptions.get(name, ""), "answers": answers[name]}
        )
    rows.sort(key=lambda row: (-(row["value"] or 0), -row["count"]))
    sentences, complain = Overview(subject), subject.share(subject.items.everything, COMPLAINT)
    lead = f"{counted(subject.reviews, subject.noun)}, and about {about(complain)} complain of something."
    return {
        "lead": " ".join(filter(None, [lead if complain.value else "", sentences.warning])),
        "problems": rows,
        "left": {"name": LEFT, "count": board.size(board.rows(LEFT))},
        "checks": _checks(shop, rows[:_FIRST], subject.reviews),
    }


def _checks(shop: Workshop, first: Sequence[Json], reviews: int) -> Json:
    """`gain` is the part of the first problems' ranges that more checking would take off."""
    done, total = len(shop.checking.store.entries()), len(shop.checking.rows)
    checks = {"done": done, "fewest": FEWEST_CHECKS, "more": min(_MORE, total - done)}
    if not (first and all(row["checked"] for row in first)):
        return checks | {"gain": None, "enough": False}
    width = np.mean([row["high"] - row["low"] for row in first])
    # Even a count of every review leaves chance in who wrote one.
    least = np.ptp(np.array([Share.of(row["value"] * reviews, reviews) for row in first]), axis=1).mean()
    gain = float(np.clip(narrowing(done, total, _MORE) or 0, 0, max(1 - least / width, 0)))
    return checks | {"gain": gain, "enough": bool(gain * width < _WORTH)}


def detail(shop: Workshop, problem: str, theme: str | None, pages: int) -> Json:
    board = shop.board
    found = groups.details(board, problem)
    rows = dict(found).get(theme or "", board.rows(problem))
    themes = [{"name": name, "count": board.size(own), "quote": quote(shop, own)} for name, own in found]
    # The likeliest place to merge or move it to comes first.
    nearest = [board.problems[n] for n in np.argsort(-board.cosines[rows, :-1].sum(axis=0), kind="stable")]
    return {"themes": themes, "nearest": [name for name in nearest if name != problem]} | listed(
        shop, board.typical(rows), pages
    )


def search(shop: Workshop, words: str, pages: int) -> Json:
    """The complaints that a problem so described would take, and the reviews that hold the very words."""
    board = shop.board
    centre = groups.centre(board, words, Guidance())
    rows = groups.grown(board, centre)
    names, counts = np.unique(board.aspects[board.typical(rows)], return_counts=True)
    sources = [{"name": names[n], "count": int(counts[n])} for n in np.argsort(-counts)[:3]]
    patterns = [re.compile(re.escape(word), re.IGNORECASE) for word in words.split()] or [re.compile("$^")]
    holding = [each for each in shop.reviews if all(pattern.search(each.text) for pattern in patterns)]
    places = ((each, patterns[0].search(each.text)) for each in holding[: pages * _PAGE])
    shown = [{"id": each.id, "parts": parts(each.text, *at.span(), _AROUND)} for each, at in places if at]
    meant = listed(shop, board.typical(rows, centre), pages) | {"sources": sources}
    return {"meaning": meant, "words": {"count": len(holding), "reviews": shown}}


def listed(shop: Workshop, rows: np.ndarray, pages: int) -> Json:
    return {"count": len(rows), "reviews": [marked(shop, row, _AROUND) for row in rows[: pages * _PAGE]]}


def marked(shop: Workshop, row: int, around: int | None = None) -> Json:
    number, span = int(shop.board.complaints.reviews[row]), shop.board.span(row)
    review = shop.reviews[number]
    shown = parts(review.text, span.start, span.end, around)
    return {"number": number, "id": review.id, "question": review.question, "parts": shown}


def parts(text: str, start: int, end: int, around: int | None = None) -> list[str]:
    """What comes before a stretch, the stretch, and what comes after."""
    before, after = text[:start], text[end:]
    if around and len(before) > around:
        before = "…" + before[-around:].split(" ", 1)[-1]
    if around and len(after) > around:
        after = after[:around].rsplit(" ", 1)[0] + "…"
    return [readable(part)[0] for part in (before, text[start:end], after)]


def quote(shop: Workshop, rows: np.ndarray) -> str:
    board: Board = shop.board
    rows = board.typical(rows)
    lengths = board.complaints.ends[rows] - board.complaints.starts[rows]
    best = rows[np.isin(lengths, _QUOTE).argmax() :][:1] if len(rows) else rows
    return "".join(readable(text)[0][: _QUOTE.stop] for text in groups.texts_of(board, shop.reviews, best))


def proposal(shop: Workshop, found: Sequence[groups.Group], lines: Mapping[str, str]) -> list[Json]:
    """Parts of a problem, the largest first. One without a description has a centre."""
    board = shop.board
    return [
        {
            "name": name,
            "count": board.size(rows),
            "quote": quote(shop, rows),
            "description": lines.get(name, ""),
        }
        | {"words": lines.get(name) or ", ".join(groups.keywords(board, rows))}
        | {"centre": {} if name in lines else groups.worded(board, board.centre(rows))}
        for name, rows in sorted(found, key=lambda group: -board.size(group.rows))
    ]
