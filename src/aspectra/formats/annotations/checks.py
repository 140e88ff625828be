"""What every annotation must satisfy, whichever format it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from unicodedata import normalize

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.records import SENTIMENTS, Annotation, Span, aspect_key


def validate(annotation: Annotation, where: str) -> Annotation:
    """The annotation with its spans in order and their `text` filled in, or an error that names the fault."""
    text = annotation.text
    if len(text) > limits.MAX_REVIEW_CHARS:
        raise limits.review_too_long(text, where)
    for span in annotation.spans:
        check_range(span.start, span.end, text, f"{where}: the span")
        if not span.aspect.strip():
            raise AspectraError(
                f"{where}: the span {span.start}–{span.end} has no aspect. Name one, or remove it."
            )
        if span.sentiment is not None and span.sentiment not in SENTIMENTS:
            raise AspectraError(
                f"{where}: {span.sentiment!r} is not a sentiment. Use positive, negative, neutral or none."
            )
    for aspect, sentiment in (annotation.review_labels or {}).items():
        if not (isinstance(aspect, str) and aspect.strip()) or sentiment not in (None, *SENTIMENTS):
            raise AspectraError(
                f"{where}: `review_labels` has {aspect!r}: {sentiment!r}. "
                "Give each aspect's name positive, negative, neutral or None."
            )
    for start, end in annotation.unscored:
        check_range(start, end, text, f"{where}: the unscored range")
    spans = sorted(annotation.spans, key=lambda span: span.start)
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise AspectraError(
                f"{where}: the spans {_describe(one)} and {_describe(other)} overlap. "
                "A word has one aspect at most, so shorten or remove one of them."
            )
    spans = [replace(span, text=text[span.start : span.end]) for span in spans]
    return replace(annotation, spans=spans, unscored=sorted(annotation.unscored))


def check_range(start: int, end: int, text: str, what: str) -> None:
    if start >= end:
        raise AspectraError(f"{what} {start}–{end} holds no text. Its end must come after its start.")
    if start < 0 or end > len(text):
        raise AspectraError(
            f"{what} {start}–{end} lies outside the text, which has {len(text)} characters. "
            "Count Unicode code points from 0, with the end exclusive."
        )


def _describe(span: Span) -> str:
    return f"{span.start}–{span.end} ({span.aspect!r})"


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Maps each name to its aspect's commonest spelling. Lower case wins a tie, so order never matters."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    counts = Counter(names)
    for name, count in counts.items():
        groups[aspect_key(name)][" ".join(normalize("NFC", name).split())] += count
    chosen = {key: max((n, name) for name, n in group.items())[1] for key, group in groups.items()}
    return {name: chosen[aspect_key(name)] for name in counts}


def aspects_of(annotation: Annotation) -> list[str]:
    """The aspect of each span, and those of the review as a whole."""
    return [*(span.aspect for span in annotation.spans), *(annotation.review_labels or ())]


def renamed(annotation: Annotation, names: Mapping[str, str]) -> Annotation:
    """The annotation with each aspect under the name that `names` gives it."""
    spans = [replace(span, aspect=names[span.aspect]) for span in annotation.spans]
    labels = {names[aspect]: sentiment for aspect, sentiment in (annotation.review_labels or {}).items()}
    return replace(annotation, spans=spans, review_labels=labels or None)


def unify_aspects(annotations: Sequence[Annotation]) -> list[Annotation]:
    """The annotations with one spelling for each aspect."""
    spelling = spellings(aspect for annotation in annotations for aspect in aspects_of(annotation))
    if all(name == chosen for name, chosen in spelling.items()):
        return list(annotations)
    return [renamed(annotation, spelling) for annotation in annotations]
