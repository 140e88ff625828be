"""Which reviews a teacher labels, which annotations it is shown, and which it is tested on."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of, review_key
from aspectra.records import Annotation, Review, Span

# A sample is chosen from this many random reviews. An aspect in one review of a thousand still shows.
POOL = 10_000
# A third of a person's annotations test the teacher: fewer than the least say nothing, more cost money.
LEAST_TESTED, MOST_TESTED = 2, 50


def _chance(text: str, seed: int) -> bytes:
    """A review's place in a random order that doesn't depend on the order of its file."""
    return hashlib.blake2b(f"{seed} {review_key(text)}".encode(errors="replace"), digest_size=16).digest()


def draw(
    reviews: Iterable[Review], known: Sequence[Annotation], sample: int | str, seed: int
) -> list[Review]:
    """The reviews to choose from, in random order: distinct ones that have words, and no labels yet."""
    size = max(POOL, 2 * sample) if isinstance(sample, int) else None
    taken = {_chance(one.text, seed) for one in known}
    kept: dict[bytes, Review] = {}
    for review in reviews:
        if any(map(str.isalnum, review.text)) and (place := _chance(review.text, seed)) not in taken:
            kept.setdefault(place, review)
            if size and len(kept) > 2 * size:
                kept = {place: kept[place] for place in heapq.nsmallest(size, kept)}
    if not kept:
        raise AspectraError(
            f"{getattr(reviews, 'name', 'The reviews')}: each review is empty or annotated already, "
            "so there is nothing to label. Check the text column."
        )
    return [kept[place] for place in sorted(kept)[:size]]


def choose(pool: Sequence[Review], size: int, found: Sequence[Sequence[Span]]) -> list[tuple[Review, bool]]:
    """`size` reviews, each with whether it was chosen for the spans `found` in it.

    Every other review is the next in the pool's random order. The rest each go to the aspect, named or
    discovered, that the sample has least of so far, and take the review that is surest to have it.
    A larger sample holds the smaller one.
    """
    if not found or size >= len(pool):
        return [(review, False) for review in pool[:size]]
    surest: list[dict[str, float]] = [
        {span.aspect: span.confidence or 0 for span in sorted(spans, key=lambda span: span.confidence or 0)}
        for spans in found
    ]
    waiting = defaultdict(list)
    for number, aspects in enumerate(surest):
        for aspect, confidence in aspects.items():
            # Rounded, so that chance decides among the likely and not only textbook cases are taken.
            waiting[aspect].append((round(confidence * 4), number))
    # From the end of the pool, as the random half takes its start.
    queues = {name: (number for _, number in sorted(waiting[name], reverse=True)) for name in sorted(waiting)}
    named = {span.aspect for spans in found for span in spans if not span.discovered}
    chosen: dict[int, bool] = {}
    counts: Counter[str] = Counter()
    by_chance = iter(range(len(pool)))
    while len(chosen) < size:
        pick = None
        while len(chosen) % 2 and queues and pick is None:
            # The user didn't ask for a discovered aspect, so it gets a quarter of the attention.
            rarest = min(queues, key=lambda aspect: (counts[aspect] + 1) * (1 if aspect in named else 4))
            if (pick := next((number for number in queues[rarest] if number not in chosen), None)) is None:
                del queues[rarest]
        number = next(by_chance) if pick is None else pick
        if number not in chosen:
            counts.update(surest[number].keys())
        # One that chance comes to as well belongs to the random half.
        chosen[number] = pick is not None
    return [(pool[number], by_model) for number, by_model in chosen.items()]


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
