"""What a language model is shown: which reviews, which of their remarks, and which annotations."""

import hashlib
import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of, review_key
from aspectra.records import Annotation, Review, Span
from aspectra.teachers.chat import REQUEST_TOKENS, as_line, count_tokens
from aspectra.text import markup
from aspectra.text.private import full_names, masked
from aspectra.text.words import sentences

# The list is proposed from this many random reviews. An aspect in one review of a thousand still shows.
POOL = 10_000
# A third of a person's annotations test the teacher: fewer than the least say nothing, more cost money.
LEAST_TESTED, MOST_TESTED = 2, 50
_LONGEST_REMARK = 260
# The list is of problems, so a complaint is this many times as likely to be shown as any other remark.
_COMPLAINT_WEIGHT = 8


def _chance(text: str, seed: int) -> bytes:
    """A review's place in a random order that doesn't depend on the order of its file."""
    return hashlib.blake2b(f"{seed} {review_key(text)}".encode(errors="replace"), digest_size=16).digest()


def draw(
    reviews: Iterable[Review], known: Sequence[Annotation], sample: int | str, seed: int
) -> tuple[list[Review], dict[str, Review]]:
    """Distinct reviews that have words and no labels, in random order; and the `known` ones, by `review_key`.

    A larger sample, or a later export, holds the reviews of the earlier one wherever it can.
    """
    size = max(POOL, sample) if isinstance(sample, int) else None
    annotated = {review_key(one.text): Review(one.id, one.text) for one in known}
    kept: dict[tuple[bytes, str], Review] = {}
    for review in reviews:
        if review_key(review.text) in annotated:
            annotated[review_key(review.text)] = review
        elif any(map(str.isalnum, review.text)):
            kept.setdefault((_chance(review.text, seed), review.question or ""), review)
            if size and len(kept) > 2 * size:
                kept = {place: kept[place] for place in heapq.nsmallest(size, kept)}
    if not kept and not known:
        raise AspectraError("Each review is empty, so there is nothing to label. Check the text column.")
    return [kept[place] for place in sorted(kept)[:size]], annotated


def showing(reviews: Iterable[Review] = (), mask: bool = True) -> Callable[[Review], str]:
    """Gives a text for a prompt, with its offsets: no markup, contact details or names of these authors."""
    others = full_names(review.author for review in reviews)

    def show(review: Review) -> str:
        text = markup.mask(review.text).replace(markup.FILLER, " ")
        return masked(text, review.author, others) if mask else text

    return show


def remark(review: Review, span: Span, show: Callable[[Review], str], widely: bool = False) -> str:
    """The span's sentence, since a clause often says too little; `widely`, as much of its review as fits."""
    around = [(start, end) for start, end in sentences(review.text) if start < span.end and span.start < end]
    start, end = (around[0][0], around[-1][1]) if around else (span.start, span.end)
    if widely:
        start, end = (0 if span.end <= _LONGEST_REMARK else start), len(review.text)
    text = show(review)[start if span.start - start <= _LONGEST_REMARK // 2 else span.start : end]
    part = text[:_LONGEST_REMARK]
    return text if part == text else f"{part.rpartition(' ')[0] or part}…"


def complaints_of(annotation: Annotation) -> dict[str, Span]:
    """For each aspect that is complained of, one span from the first such complaint to the last."""
    found: dict[str, Span] = {}
    for span in annotation.spans:
        if span.sentiment == "negative":
            found[span.aspect] = Span(found.get(span.aspect, span).start, span.end, span.aspect)
    return found


def typical_and_odd(reviews: Sequence[Review], found: Sequence[Sequence[Span]]) -> list[tuple[Review, Span]]:
    """A span of each review: first each cluster's surest and least sure, then others in proportion."""
    clusters = defaultdict(list)
    for review, spans in zip(reviews, found, strict=True):
        keyed = {(span.sentiment == "negative" or span.request, span.aspect): span for span in spans}
        for key, span in (keyed or {(False, ""): Span(0, len(review.text), "")}).items():
            clusters[key].append((review, span))
    turns = []
    for (complaint, _), members in clusters.items():
        ranked = sorted(members, key=lambda member: member[1].confidence or 0)
        weight = len(members) * (_COMPLAINT_WEIGHT if complaint else 1)
        first = [ranked[-1], ranked[0]] if complaint else []
        turns += [(0.0, member) for member in first]
        turns += [(number / weight, member) for number, member in enumerate(members, 1)]
    once: dict[int, tuple[Review, Span]] = {}
    for _, (review, span) in sorted(turns, key=lambda turn: turn[0]):
        once.setdefault(id(review), (review, span))
    return list(once.values())


def in_rounds(remarks: Iterable[str], most: int) -> list[list[str]]:
    """The first remarks, dealt out evenly into as few requests as hold them, and `most` at most."""
    taken: dict[str, int] = {}
    for line in map(as_line, remarks):
        taken[line] = count_tokens(line) + 2
        if sum(taken.values()) >= most * REQUEST_TOKENS:
            break
    count = min(most, math.ceil(sum(taken.values()) / REQUEST_TOKENS))
    return [list(taken)[first::count] for first in range(count)]


def divide(
    people: Sequence[Annotation], examples: int, seed: int
) -> tuple[list[Annotation], list[Annotation]]:
    """The examples for the prompt, which start by covering every aspect, and the annotations to test with."""
    left = sorted(people, key=lambda one: _chance(one.text, seed))
    covering: list[Annotation] = []
    unseen = {span.aspect for one in left for span in one.spans}
    while unseen and len(covering) < examples:
        # The most new aspects for the room that they take.
        best = max(left, key=lambda one: len(unseen.intersection(aspects_of(one))) / (len(one.text) + 200))
        unseen.difference_update(aspects_of(best))
        covering.append(left.pop(left.index(best)))
    tested = left[: min(len(people) // 3, MOST_TESTED)]
    if len(tested) < LEAST_TESTED or not any(map(aspects_of, tested)):
        tested = []
    return [*covering, *left[len(tested) :]][:examples], tested
