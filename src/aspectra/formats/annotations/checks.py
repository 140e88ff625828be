"""What every annotation must satisfy, whichever format it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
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


def unify_aspects(annotations: Sequence[Annotation]) -> list[Annotation]:
    """The annotations with one spelling for each aspect."""
    spelling = spellings(span.aspect for annotation in annotations for span in annotation.spans)
    if all(name == chosen for name, chosen in spelling.items()):
        return list(annotations)
    return [
        replace(annotation, spans=[replace(span, aspect=spelling[span.aspect]) for span in annotation.spans])
        for annotation in annotations
    ]
