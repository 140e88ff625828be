"""What every annotation must satisfy, whichever format it came from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations, pairwise

import regex

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.formats.annotations.fields import as_offset
from aspectra.records import SENTIMENTS, Annotation, Span, aspect_key
from aspectra.text.marks import normalize
from aspectra.wording import counted

Range = tuple[int, int]

# Between two letters or digits, in a script that has spaces to show where its words end.
_SPACED = r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Line_Break=SA}]]"
_INSIDE_WORD = regex.compile(rf"(?V1)(?<={_SPACED}){_SPACED}")
# Comparing every two names would be slow for more, and no person keeps to a scheme of that size.
_MOST_NAMES_COMPARED = 100


def validate(annotation: Annotation, where: object) -> Annotation:
    """The annotation with its spans in order and their `text` filled in, or an error that names the fault."""
    text, spans = annotation.text, []
    if len(text) > limits.MAX_REVIEW_CHARS:
        raise limits.review_too_long(text, str(where))
    for span in annotation.spans:
        start, end = check_range(span.start, span.end, text, what := f"{where}: the span")
        spans.append(replace(span, start=start, end=end, text=text[start:end]))
        _check_label(span.aspect, span.sentiment, f"{what} {start}–{end}")
    for aspect, sentiment in (annotation.review_labels or {}).items():
        _check_label(aspect, sentiment, f"{where}: `review_labels`, at {aspect!r}")
    if annotation.asked is not None and not are_names(annotation.asked):
        raise AspectraError(f"{where}: `asked` is {annotation.asked!r}. Give a list of aspects' names.")
    unscored = [check_range(a, b, text, f"{where}: the unscored range") for a, b in annotation.unscored]
    spans.sort(key=lambda span: span.start)
    for one, other in pairwise(spans):
        if other.start < one.end:
            both = " and ".join(f"{span.start}–{span.end} ({span.aspect!r})" for span in (one, other))
            raise AspectraError(f"{where}: the spans {both} overlap. A word has one aspect, so shorten one.")
    return replace(annotation, spans=spans, unscored=sorted(unscored))


def _check_label(aspect: object, sentiment: object, what: str) -> None:
    if not are_names([aspect]):
        raise AspectraError(f"{what} has no aspect. Name one, or remove it.")
    if sentiment not in (None, *SENTIMENTS):
        raise AspectraError(f"{what}: {sentiment!r} is not a sentiment. Use {', '.join(SENTIMENTS)} or none.")


def are_names(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(name, str) and name.strip() for name in value)


def check_range(start: int, end: int, text: str, what: str) -> Range:
    """The range as plain integers, if it lies in the text."""
    start, end = as_offset(start, f"{what}'s start"), as_offset(end, f"{what}'s end")
    if start >= end:
        raise AspectraError(f"{what} {start}–{end} holds no text. Its end must come after its start.")
    if start < 0 or end > len(text):
        raise AspectraError(
            f"{what} {start}–{end} lies outside the text, which has {len(text)} characters. "
            "Count Unicode code points from 0, with the end exclusive."
        )
    return start, end


def warn_of_slips(annotations: Sequence[Annotation], name: str) -> None:
    """What is allowed, but seldom meant: spans that cut a word, and names that differ by a slip."""
    if cut := [(one, span) for one in annotations for span in one.spans if _cuts_a_word(one.text, span)]:
        warn(
            f"{name}: {counted(len(cut), 'span')} starting or ending inside a word, such as "
            f"{cut[0][1].text[:60]!r} in review {cut[0][0].id}. A word belongs to the span that it begins "
            "in. Check that offsets count code points from 0, with the end exclusive."
        )
    names = sorted({aspect_key(aspect) for annotation in annotations for aspect in aspects_of(annotation)})
    pairs = combinations(names, 2) if len(names) <= _MOST_NAMES_COMPARED else ()
    if alike := [pair for pair in pairs if _alike(*pair)]:
        listed = "; ".join(f"{one!r} and {other!r}" for one, other in alike[:5])
        warn(f"{name}: these count as different aspects: {listed}. If they are one, spell them alike.")


def _cuts_a_word(text: str, span: Span) -> bool:
    return bool(_INSIDE_WORD.match(text, span.start) or _INSIDE_WORD.match(text, span.end))


def _alike(one: str, other: str) -> bool:
    """Whether they differ only in accents, separators, or a letter or two in several."""
    a, b = (regex.sub(r"[\s_\-\u0300-\u036f]", "", normalize("NFD", name[:60])) for name in (one, other))
    # "room 1" and "room 2", or "plan a" and "plan b", are meant to differ.
    serial = any(regex.search(r"\d|[\s_-]\w$", name) for name in (one, other))
    return a == b or (not serial and abs(len(a) - len(b)) < 2 and SequenceMatcher(None, a, b).ratio() >= 0.85)


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Maps each name to its aspect's commonest plain spelling. Lower case wins a tie, whatever the order."""
    counts, tidied = Counter(names), Counter[tuple[str, str]]()
    for name, count in counts.items():
        tidied[aspect_key(name), " ".join(normalize("NFC", name).split())] += count
    # The best of each key comes last, and so stays.
    chosen = dict(sorted(tidied, key=lambda pair: (pair[1].casefold() == pair[0], tidied[pair], pair[1])))
    return {name: chosen[aspect_key(name)] for name in counts}


def aspects_of(annotation: Annotation) -> list[str]:
    """The aspect of each span, those of the review as a whole, and those that were asked about."""
    marked = [span.aspect for span in annotation.spans]
    return [*marked, *(annotation.review_labels or ()), *(annotation.asked or ())]


def renamed(annotation: Annotation, names: Mapping[str, str]) -> Annotation:
    """The annotation with each aspect under the name that `names` gives it."""
    spans = [replace(span, aspect=names[span.aspect]) for span in annotation.spans]
    labels = {names[aspect]: sentiment for aspect, sentiment in (annotation.review_labels or {}).items()}
    asked = annotation.asked and list(dict.fromkeys(names[aspect] for aspect in annotation.asked))
    return replace(annotation, spans=spans, review_labels=labels or None, asked=asked)


def unify_aspects(annotations: Sequence[Annotation]) -> list[Annotation]:
    """The annotations with one spelling for each aspect."""
    spelling = spellings(aspect for annotation in annotations for aspect in aspects_of(annotation))
    is_plain = all(name == chosen for name, chosen in spelling.items())
    return list(annotations) if is_plain else [renamed(annotation, spelling) for annotation in annotations]
