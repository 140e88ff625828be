"""From the user's annotations and seed words to `Labels`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.annotations import merge_annotations
from aspectra.formats.annotations.checks import spellings, validate
from aspectra.models.base import PERSON, SEED, Labels, Training
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.storage import text_hash
from aspectra.records import SENTIMENTS, Annotation, Guidance, Span, aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

# A phrase that only holds a seed counts for less than the seed itself.
IMPLIED_WEIGHT = 0.2


def reconciled(annotations: Iterable[Annotation], guidance: Guidance) -> tuple[list[Annotation], Guidance]:
    """Both checked, with one spelling for each aspect, and in an order that owes nothing to their files."""
    valid = [_valid(annotation, number) for number, annotation in enumerate(annotations, 1)]
    valid = sorted(merge_annotations(valid), key=lambda annotation: text_hash(annotation.text))
    for name, seeds in guidance.aspects.items():
        if not isinstance(name, str) or not name.strip():
            raise AspectraError(
                f"An aspect's name is {name!r}. Give each aspect a word or a phrase as its name."
            )
        _check_words(seeds, f"The seeds of {name!r}")
    for group in (*guidance.must_link, *guidance.cannot_link):
        _check_words(group, "A constraint's words")
    names = [*(span.aspect for annotation in valid for span in annotation.spans), *guidance.aspects]
    return _renamed(valid, guidance, spellings(names))


def continuing(
    annotations: Sequence[Annotation], guidance: Guidance, previous: FittedModel
) -> tuple[list[Annotation], Guidance]:
    """Both under the names of the old model's classes, and with its guidance if there is no new one."""
    naming = previous.naming
    pairs = list(zip(naming.classes, naming.shown, strict=False))
    # A class answers to the name that it was fitted under, and to the one that it was given since.
    classes = {aspect_key(name): name for name in naming.classes}
    classes |= {aspect_key(aspect.name): name for name, aspect in pairs if aspect}
    classes |= {aspect_key(name): name for name, aspect in pairs if aspect and aspect.name == name}
    names = {name: classes.get(aspect_key(name), name) for name in aspect_names(annotations, guidance)}
    renamed, guidance = _renamed(annotations, guidance, names)
    return renamed, previous.guidance if guidance == Guidance({}, [], []) else guidance


def _renamed(
    annotations: Sequence[Annotation], guidance: Guidance, names: Mapping[str, str]
) -> tuple[list[Annotation], Guidance]:
    """Aspects and seeds come out sorted, so that their order in a file never matters."""
    seeds: dict[str, set[str]] = {}
    for name, words in guidance.aspects.items():
        seeds.setdefault(names[name], set()).update(words)
    return (
        [
            replace(one, spans=[replace(span, aspect=names[span.aspect]) for span in one.spans])
            for one in annotations
        ],
        Guidance(
            {name: sorted(seeds[name]) for name in sorted(seeds)},
            [list(group) for group in guidance.must_link],
            [list(group) for group in guidance.cannot_link],
        ),
    )


def aspect_names(annotations: Sequence[Annotation], guidance: Guidance) -> set[str]:
    return {span.aspect for annotation in annotations for span in annotation.spans} | set(guidance.aspects)


def _valid(annotation: Annotation, number: int) -> Annotation:
    if not isinstance(annotation, Annotation):
        raise AspectraError(
            f"Annotation {number} is a {type(annotation).__name__}. "
            "Give Annotation objects, such as read_annotations(path) returns."
        )
    return validate(annotation, f"Annotation {number}")


def _check_words(words: Sequence[str], what: str) -> None:
    if (
        isinstance(words, str)
        or not isinstance(words, Iterable)
        or not all(isinstance(w, str) for w in words)
    ):
        raise AspectraError(f"{what} are {words!r}. Give a list of strings.")


def from_annotations(
    annotations: Sequence[Annotation], aspects: Sequence[str], vocabulary: Vocabulary
) -> Labels:
    """A label for each span, and one of "no aspect" for each stretch of words that was left unmarked.

    A word that a span covers only in part belongs to the span.
    """
    batch = vocabulary.batch([annotation.text for annotation in annotations])
    shard, class_of = batch.shard, {name: number for number, name in enumerate(aspects)}

    def words_in(review: int, start: int, end: int) -> tuple[int, int]:
        low, high = shard.review_start[review : review + 2]
        before, through = (
            shard.ends[low:high].searchsorted(start, "right"),
            shard.starts[low:high].searchsorted(end),
        )
        return low + before, low + through

    # Each word's span, by its number in `marked`.
    unmarked, unscored = -1, -2
    owners, taken, wordless = np.full(shard.n_words, unmarked), 0, []
    marked: list[Span] = []
    for review, annotation in enumerate(annotations):
        for start, end in annotation.unscored:
            owners[slice(*words_in(review, start, end))] = unscored
        for span in annotation.spans:
            first, last = words_in(review, span.start, span.end)
            if (first := max(first, taken)) >= last:
                wordless.append(f"{span.text!r} in review {annotation.id}")
                continue
            owners[first:last], taken = len(marked), last
            marked.append(span)
    if wordless:
        warn(f"Skipped {len(wordless):,} annotated spans with no word of their own, such as {wordless[0]}.")

    edges = np.flatnonzero(np.append((np.diff(owners, prepend=0) != 0) | (shard.gaps == REVIEW), True))
    scored = np.flatnonzero(owners[edges[:-1]] != unscored)
    segments = Segments(edges[scored], edges[scored + 1])
    labels = Labels.of(batch, segments, np.zeros((len(scored), len(aspects) + 1), np.float32), PERSON)
    labels.aspects[owners[segments.first] == unmarked, -1] = 1
    for row, span in zip(np.flatnonzero(owners[segments.first] >= 0), marked, strict=True):
        labels.aspects[row, class_of[span.aspect]] = 1
        if span.sentiment:
            labels.sentiments[row, SENTIMENTS.index(span.sentiment)] = 1
    return labels


def from_seeds(guidance: Guidance, aspects: Sequence[str], vocabulary: Vocabulary) -> Labels:
    """A label for each term of an aspect's seeds and name, and for each of those that the corpus lacks."""
    rows: list[tuple[str, int, int, float]] = []
    for aspect, name in enumerate(aspects):
        seeds = guidance.aspects.get(name, ())
        given = [name.replace("_", " "), *seeds]
        exact, found = [vocabulary.term_of(words) for words in given], _seed_terms(name, seeds, vocabulary)
        for term in found:
            implied = term not in exact and " " in vocabulary.terms[term]
            rows.append((vocabulary.labels[term], term, aspect, IMPLIED_WEIGHT if implied else 1.0))
        rows += [
            (words, -1, aspect, 1.0) for words, term in zip(given, exact, strict=True) if term not in found
        ]

    texts, terms, owners, weights = ([row[column] for row in rows] for column in range(4))
    edges, none = np.arange(len(rows) + 1), np.zeros(len(rows), np.int32)
    gaps, ends = np.full(len(rows), REVIEW, np.uint8), np.array([len(str(text)) for text in texts], np.int32)
    batch = Batch(list(map(str, texts)), Shard(edges, none - 1, np.array(terms, np.int32), gaps, none, ends))
    classes = np.eye(len(aspects) + 1, dtype=np.float32)[np.array(owners, int)]
    labels = Labels.of(batch, Segments(edges[:-1], edges[1:]), classes, SEED)
    return labels._replace(weights=np.array(weights, np.float32))


def warn_of_unguided(training: Training) -> None:
    known = training.previous.aspects if training.previous else ()
    annotated = training.annotated.aspects.sum(axis=0)
    for name, terms, marked in zip(training.aspects, training.seed_terms, annotated, strict=False):
        if not (terms or marked or name in known):
            warn(f"Nothing guides {name!r}: its name and seeds are not in the reviews. Add seeds that are.")


def _seed_terms(name: str, seeds: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    """The terms of an aspect's seeds and of its name, with the phrases that hold them."""

    def terms_of(phrase: str) -> list[int]:
        term = vocabulary.term_of(phrase)
        found = [] if term is None else [term, *vocabulary.phrases_with(term)]
        return [term for term in found if vocabulary.term_counts[term]]

    terms = set(terms_of(name) or (term for word in re.split(r"[\s_#/&,]+", name) for term in terms_of(word)))
    for seed in seeds:
        if not (found := terms_of(seed)):
            known = (
                label for label, count in zip(vocabulary.labels, vocabulary.term_counts, strict=True) if count
            )
            warn(f"The seed {seed!r} of {name!r} is not in the reviews.{near_matches(seed.lower(), known)}")
        terms.update(found)
    return sorted(terms)
