"""Drafts from another tool, settled into one annotation for each review."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import validate
from aspectra.formats.annotations.drafts import Draft, Tally
from aspectra.formats.annotations.overlaps import separate, trim, union, vote
from aspectra.records import Annotation


def by_annotator(drafts: Sequence[Draft], annotator: str, name: str) -> list[Draft]:
    chosen = [draft for draft in drafts if draft.annotator == annotator]
    if not chosen:
        names = sorted({draft.annotator for draft in drafts} - {""})
        remedy = f"Choose one of: {', '.join(names)}." if names else "The file names none, so leave it out."
        raise AspectraError(f"{name}: nothing is by the annotator {annotator!r}. {remedy}")
    return chosen


def settle(drafts: Sequence[Draft], tally: Tally) -> list[Annotation]:
    """One annotation for each review, in the file's order."""
    reviews: dict[object, list[Draft]] = defaultdict(list)
    for number, draft in enumerate(drafts):
        reviews[number if draft.key is None else (draft.key, draft.text)].append(draft)
    annotations = []
    for group in reviews.values():
        annotators = defaultdict(list)
        for draft in [draft for draft in group if draft.final] or group:
            annotators[draft.annotator].append(draft)
        views = [_view(own, tally) for own in annotators.values()]
        if len(views) > 1:
            event = "with several annotators: the majority decides each word, and a tie is left unscored"
            tally.add("review", event, group[0].where)
        annotations.append(validate(vote(views) if len(views) > 1 else views[0], group[0].where))
    return annotations


def _view(drafts: Sequence[Draft], tally: Tally) -> Annotation:
    """All that one annotator said about one review, perhaps in several passes."""
    first = drafts[0]
    view = Annotation(
        first.id, first.text, first.marks, first.unscored, first.extra, first.labelled_by, first.review_labels
    )
    if len(drafts) == 1 and all(one.end <= other.start for one, other in pairwise(first.marks)):
        return view
    spans, disputed = separate(first.text, [mark for draft in drafts for mark in draft.marks])
    for _ in disputed:
        tally.add("overlap", "of different aspects left unscored", first.where)
    # One complete pass makes up for any number of partial ones.
    unscored = (
        [bounds for draft in drafts for bounds in draft.unscored] if all(d.unscored for d in drafts) else []
    )
    ranges = [bounds for bounds in union([*unscored, *disputed], touching=True) if trim(first.text, *bounds)]
    return replace(view, spans=spans, unscored=ranges)
