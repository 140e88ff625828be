"""Annotations from several files, as one for each review."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from unicodedata import normalize

from aspectra.errors import warn
from aspectra.formats.annotations.checks import unify_aspects
from aspectra.formats.annotations.overlaps import vote
from aspectra.records import Annotation
from aspectra.wording import counted


def review_key(text: str) -> str:
    """What two copies of one review have in common. Ids can't tell: each export numbers its own rows."""
    return " ".join(normalize("NFC", text).casefold().split())


def merge_annotations(*files: Iterable[Annotation]) -> list[Annotation]:
    """One annotation for each review, where it first appears. They must have passed `validate`.

    A person's labels win over a model's. Where people differ, the majority decides each word and a tie is
    left unscored; a repeat of the same labels has one vote. No label depends on the order of the input.
    """
    copies = defaultdict(list)
    for annotation in unify_aspects(list(chain(*files))):
        copies[review_key(annotation.text)].append(annotation)
    views = [_distinct(same) for same in copies.values()]
    if disputed := [each[0].id for each in views if len(each) > 1 and not each[0].labelled_by]:
        warn(
            f"Found {counted(len(disputed), 'review')} annotated more than once, and differently, such as "
            f"review {disputed[0]}. The majority decides each word, and a tie is left unscored."
        )
    return [vote(each) if len(each) > 1 else each[0] for each in views]


def _distinct(copies: Sequence[Annotation]) -> list[Annotation]:
    """The different views of one review that have a say."""
    if len(copies) == 1:
        return list(copies)
    copies = [copy for copy in copies if not copy.labelled_by] or copies
    # Offsets hold for one spelling of the text alone. Take the one with the most marked.
    _, text = max((sum(span.end - span.start for span in copy.spans), copy.text) for copy in copies)
    views: dict[str, Annotation] = {}
    for copy in copies:
        if copy.text == text:
            marks = [(span.start, span.end, span.aspect, span.sentiment, span.request) for span in copy.spans]
            labels = sorted((copy.review_labels or {}).items())
            views.setdefault(repr((marks, list(copy.unscored), labels)), copy)
    return [views[key] for key in sorted(views)]
