"""What the refining page is shown, and what it may ask for."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.refine import groups
from aspectra.annotate.refine.board import LEFT
from aspectra.annotate.refine.workshop import Workshop
from aspectra.annotate.web import Json, Name, Page, action
from aspectra.errors import AspectraError
from aspectra.pipeline.evidence import FEWEST_CHECKS
from aspectra.records import Guidance, Review
from aspectra.report.checks import narrowing
from aspectra.report.counts import COMPLAINT
from aspectra.report.estimates import CHECKED
from aspectra.report.quotes import readable
from aspectra.report.rounding import about, between
from aspectra.report.sections.overview import Overview
from aspectra.report.statistics import Share
from aspectra.wording import counted

if TYPE_CHECKING:
    from aspectra.pipeline.teaching import Teacher
    from aspectra.teachers.chat import Chat

Kind = Literal["rename", "merge", "add", "split", "move", "promote", "teach"]

# Reviews on a page of a list, and the characters that a list shows on each side of a complaint.
_PAGE, _AROUND = 20, 140
# A quote is the most typical complaint of this many characters.
_QUOTE = range(25, 120)
# More checking is worth it while this many reviews narrow the first ranges by a point, on average.
_MORE, _FIRST, _WORTH = 50, 5, 0.01
# The reviews that a language model rereads at one asking, and the complaints that it proposes a split from.
_REREAD, _TO_SPLIT = 100, 300


class RefinePage(Page):
    """`source` holds what the report says of the export, as fields of `Subject`."""

    template = "refine.html"

    def __init__(self, shop: Workshop, source: Json, teacher: "Teacher | None") -> None:
        self.shop, self._source, self._chat = shop, source, teacher.chat if teacher else None
        self.bookmark, self.report = Bookmark(shop.files.model), shop.files.report

    @action
    def state(self) -> Json:
        shop, latest = self.shop, self.shop.poll()
        return {
            "model": shop.files.model.name,
            "ready": shop.shown is not None,
            "busy": shop.learner.busy,
            "fresh": bool(latest and latest.lesson != shop.board.lesson),
            "problem": shop.learner.problem and self.wording(shop.learner.problem),
            "undo": shop.steps[-1].said if shop.steps else None,
            "llm": self._chat and {"name": self._chat.model, "reviews": _REREAD},
        }

    @action
    def catch_up(self) -> None:
        self.shop.shown = self.shop.poll() or self.shop.shown

    @action
    def overview(self) -> Json:
        shop, board = self.shop, self.shop.board
        subject, needs, lesson = shop.subject(), shop.checking.needs(board.problems), shop.lesson
        answers = Counter(name for each in lesson.annotations for name in each.asked or ())
        items, rows = {subject.items[item].name: item for item in subject.items.aspects}, list[Json]()
        for name in board.problems:
            cell, count = (items[name], COMPLAINT), board.size(board.rows(name))
            share = subject.share(*cell)
            rows.append(
                share._asdict()
                | {"name": name, "about": about(share), "between": between(share), "count": count}
                | {"checked": subject.estimates.basis[cell] == CHECKED, "needs": needs[name]}
                | {"details": [theme for theme in groups.details(board, name) if theme != name][:3]}
                | {"description": lesson.guidance.descriptions.get(name, ""), "answers": answers[name]}
            )
        rows.sort(key=lambda row: (-(row["value"] or 0), -row["count"]))
        complain = subject.share(subject.items.everything, COMPLAINT)
        lead = f"{counted(subject.reviews, subject.noun)}, and about {about(complain)} complain of something."
        return {
            "lead": " ".join(filter(None, [lead if complain.value else "", Overview(subject).warning])),
            "problems": rows,
            "left": {"name": LEFT, "count": board.size(board.rows(LEFT))},
            "checks": self._progress(rows[:_FIRST], subject.reviews),
        }

    def _progress(self, first: Sequence[Json], reviews: int) -> Json:
        """`gain` is the part of the first problems' ranges that more checking would take off."""
        done, total = len(self.shop.files.checks.entries()), len(self.shop.checking.rows)
        checks = {"done": done, "fewest": FEWEST_CHECKS, "more": min(_MORE, total - done)}
        if not (first and all(row["checked"] for row in first)):
            return checks | {"gain": None, "enough": False}
        width = np.mean([row["high"] - row["low"] for row in first])
        # Even a count of every review leaves chance in who wrote one.
        least = np.ptp(np.array([Share.of(row["value"] * reviews, reviews) for row in first]), axis=1).mean()
        gain = float(np.clip(narrowing(done, total, _MORE) or 0, 0, max(1 - least / width, 0)))
        return checks | {"gain": gain, "enough": bool(gain * width < _WORTH)}

    @action
    def detail(self, problem: str, theme: str | None = None, pages: int = 1) -> Json:
        board = self.shop.board
        themes = groups.details(board, problem)
        rows = themes.get(theme or "", board.rows(problem))
        # The likeliest place to merge or move it to comes first.
        nearest = np.argsort(-board.cosines[rows, :-1].sum(axis=0), kind="stable")
        return self._listed(board.typical(rows), pages) | {
            "themes": [self._group(*each) for each in themes.items()],
            "nearest": [board.problems[number] for number in nearest if board.problems[number] != problem],
        }

    @action
    def search(self, words: Name, pages: int = 1) -> Json:
        """The complaints that a problem so described would take, and the reviews that hold the very words."""
        board = self.shop.board
        centre = groups.centre(board, words)
        rows = board.typical(groups.grown(board, centre), centre)
        sources = [{"name": name, "count": n} for name, n in Counter(board.aspects[rows]).most_common(3)]
        finders = [re.compile(re.escape(word), re.IGNORECASE).search for word in words.split()]
        holding = [each for each in self.shop.reviews if finders and all(find(each.text) for find in finders)]
        places = ((each, finders[0](each.text)) for each in holding[: pages * _PAGE])
        shown = [_shown(each, *match.span(), _AROUND) for each, match in places if match]
        meant = self._listed(rows, pages) | {"sources": sources}
        return {"meaning": meant, "words": {"count": len(holding), "reviews": shown}}

    @action
    def parts(self, problem: str, count: Annotated[int, Field(ge=2, le=5)]) -> list[Json]:
        """A split to propose, whose parts have centres."""
        board = self.shop.board
        return [
            self._group(name, rows)
            | {"words": ", ".join(groups.keywords(board, rows))}
            | {"centre": groups.worded(board, board.centre(rows))}
            for name, rows in groups.divided(board, board.rows(problem), count, board.problems).items()
        ]

    @action
    def edit(self, kind: Kind, arguments: Json) -> None:
        self.shop.edit(kind, **arguments)

    @action
    def undo(self) -> str:
        return self.shop.undo()

    @action
    def question(self, problem: str, skipped: Sequence[int] = ()) -> Json | None:
        shown = map(self._complaint, self.shop.questions(problem))
        return next((each for each in shown if each["number"] not in skipped), None)

    @action
    def next_check(self) -> Json | None:
        self.shop.prepare_checks()
        if not (found := self.shop.checking.upcoming(self.shop.board.problems)):
            return None
        (key, review), asked = found
        text, again = readable(review.text)[0], key in self.shop.files.checks.saved()
        return {"key": key, "text": text, "question": review.question, "asked": asked, "again": again}

    @action
    def check(self, key: str, asked: list[str], ticked: list[str]) -> None:
        self.shop.prepare_checks()
        with self.shop.changing() as editor:
            self.shop.checking.save(editor.board.problems, key, asked, ticked)
            editor.said = "Checked a review"

    @action
    def write_report(self) -> str:
        self.shop.write_report(self._source)
        return str(self.report)

    # The language model is waited for on a thread, before anything is changed.

    @action
    async def llm_parts(self, problem: str) -> list[Json]:
        """A split to propose, whose parts have descriptions."""
        from aspectra.teachers.listing import split
        from aspectra.teachers.sampling import showing

        board, reviews, chat = self.shop.board, self.shop.reviews, self._hired()
        rows = np.random.default_rng(0).permutation(board.rows(board.known(problem)))
        show, owners, places = showing(reviews, True), board.complaints.reviews, board.complaints.places
        remarks = [show(reviews[owners[row]])[slice(*places[row])] for row in rows[:_TO_SPLIT]]
        meaning = self.shop.lesson.guidance.descriptions.get(problem, "")
        lines = await asyncio.to_thread(split, chat, problem, meaning, remarks)
        found = groups.shared_out(board, rows, list(lines), Guidance(descriptions=lines))
        parts = [self._group(name, own) | {"words": lines[name]} for name, own in found.items()]
        return sorted(parts, key=lambda part: -part["count"])

    @action
    async def llm_reread(self, problem: str) -> None:
        from aspectra.teachers.batches import Reader
        from aspectra.teachers.labelling import Labeller
        from aspectra.teachers.sampling import showing

        shop, board, guidance, chat = self.shop, self.shop.board, self.shop.lesson.guidance, self._hired()
        if not (numbers := board.complaints.reviews[[*islice(shop.questions(problem), _REREAD)]].tolist()):
            raise AspectraError(f"No review is left to ask about “{problem}”.")
        seeds = {p: guidance.aspects.get(p) or groups.keywords(board, board.rows(p)) for p in board.problems}
        language, show = board.model.vocabulary.language, showing(shop.reviews, True)
        reader = Reader(chat, Labeller(replace(guidance, aspects=seeds), language, show))
        read = await asyncio.to_thread(reader.read, [shop.reviews[number] for number in numbers])
        answers = {
            number: (problem, "negative") in ((span.aspect, span.sentiment) for span in labels.spans)
            for number, labels in zip(numbers, read, strict=True)
            if labels
        }
        if not answers:
            raise AspectraError(f"{chat.model} gave no usable answer.")
        shop.edit("teach", problem=problem, answers=answers, reader=chat.model)

    def _hired(self) -> "Chat":
        if not self._chat:
            raise AspectraError("There is no language model. Start again with `llm`.")
        return self._chat

    def _group(self, name: str, rows: np.ndarray) -> Json:
        texts = self.shop.board.complaints.texts[self.shop.board.typical(rows)]
        quote = next((text for text in texts if len(text) in _QUOTE), texts[0] if len(texts) else "")
        return {"name": name, "count": len(texts), "quote": readable(quote)[0][: _QUOTE.stop]}

    def _listed(self, rows: np.ndarray, pages: int) -> Json:
        return {"count": len(rows), "reviews": [self._complaint(n, _AROUND) for n in rows[: pages * _PAGE]]}

    def _complaint(self, row: int, around: int | None = None) -> Json:
        complaints = self.shop.board.complaints
        number, (start, end) = int(complaints.reviews[row]), complaints.places[row]
        return _shown(self.shop.reviews[number], start, end, around) | {"number": number}


def _shown(review: Review, start: int, end: int, around: int | None) -> Json:
    """`parts` are what comes before a stretch, the stretch, and what comes after."""
    before, after = review.text[:start], review.text[end:]
    if around and len(before) > around:
        before = "…" + before[-around:].split(" ", 1)[-1]
    if around and len(after) > around:
        after = after[:around].rsplit(" ", 1)[0] + "…"
    parts = [readable(part)[0] for part in (before, review.text[start:end], after)]
    return {"id": review.id, "question": review.question, "parts": parts}
