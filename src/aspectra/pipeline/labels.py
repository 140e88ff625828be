"""From the user's annotations and seed words to `Labels`."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import resources
from itertools import chain

import numpy as np

from aspectra import limits
from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.annotations import merge_annotations
from aspectra.formats.annotations.checks import aspects_of, renamed, spellings, validate
from aspectra.models.base import LANGUAGE_MODEL, PERSON, SEED, WHOLE_REVIEW, Labels, Training
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import text_hash
from aspectra.records import SENTIMENTS, Annotation, Guidance, Span, aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

# A phrase that only holds a seed counts for less than the seed itself.
IMPLIED_WEIGHT = 0.2
RELATED_WEIGHT = 0.5
# The words of a centre that serve as seeds.
CENTRE_SEEDS = 2
_NAME_BREAKS = re.compile(r"[\s_#/&,-]+")
# A language model's label, beside a person's: it errs more, and has its own idea of the scheme.
MODEL_WEIGHT = 0.5


def reconciled(annotations: Iterable[Annotation], guidance: Guidance) -> tuple[list[Annotation], Guidance]:
    """Both checked, with one spelling for each aspect, and in an order that owes nothing to their files."""
    valid = [_valid(annotation, number) for number, annotation in enumerate(annotations, 1)]
    valid = sorted(merge_annotations(valid), key=lambda annotation: text_hash(annotation.text))
    lists = {"seeds": guidance.aspects, "excluded words": guidance.excluded, "phrases": guidance.themes}
    for name in chain(guidance.descriptions, *lists.values()):
        if not isinstance(name, str) or not name.strip():
            raise AspectraError(
                f"An aspect's name is {name!r}. Give each aspect a word or a phrase as its name."
            )
    for kind, table in lists.items():
        for name, words in table.items():
            _check_words(words, f"The {kind} of {name!r}")
    for group in (*guidance.must_link, *guidance.cannot_link):
        _check_words(group, "A constraint's words")
    names = [*chain.from_iterable(map(aspects_of, valid)), *guidance.aspects, *guidance.descriptions]
    spelled = spellings(names)
    limits.check_aspects(len(set(spelled.values())))
    return _renamed(valid, guidance, spelled)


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
    given = any(vars(guidance).values())
    annotated, guidance = _renamed(annotations, guidance, classes | names)
    return annotated, guidance if given else previous.guidance


def _renamed(
    annotations: Sequence[Annotation], guidance: Guidance, names: Mapping[str, str]
) -> tuple[list[Annotation], Guidance]:
    """Names and words come out sorted, so that their order in a file never matters."""
    by_key = {aspect_key(old): new for old, new in names.items()}

    def pooled(table: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        words: dict[str, set[str]] = {}
        for name, some in table.items():
            if aspect_key(name) not in by_key:
                raise AspectraError(
                    f"Words are excluded from {name!r}, which is no aspect.{near_matches(name, names)} "
                    "Name it among the aspects, or take it out of [not]."
                )
            words.setdefault(by_key[aspect_key(name)], set()).update(some)
        return {name: sorted(words[name]) for name in sorted(words)}

    return [renamed(annotation, names) for annotation in annotations], Guidance(
        pooled(dict.fromkeys(guidance.descriptions, ()) | dict(guidance.aspects)),
        [list(group) for group in guidance.must_link],
        [list(group) for group in guidance.cannot_link],
        dict(sorted((names[name], str(line)) for name, line in guidance.descriptions.items())),
        pooled(guidance.excluded),
        {name: sorted(set(guidance.themes[name])) for name in sorted(guidance.themes)},
        {theme: by_key.get(aspect_key(home), home) for theme, home in sorted(guidance.homes.items())},
        {
            by_key.get(aspect_key(name), name): dict(sorted(words.items()))
            for name, words in sorted(guidance.centres.items())
        },
    )


def aspect_names(annotations: Sequence[Annotation], guidance: Guidance) -> set[str]:
    return {*chain.from_iterable(map(aspects_of, annotations)), *guidance.aspects}


def _valid(annotation: Annotation, number: int) -> Annotation:
    if not isinstance(annotation, Annotation):
        raise AspectraError(
            f"Annotation {number} is a {type(annotation).__name__}. "
            "Give Annotation objects, such as read_annotations(path) returns."
        )
    return validate(annotation, f"Annotation {number}")


def _check_words(words: Sequence[str], what: str) -> None:
    is_list = isinstance(words, Iterable) and not isinstance(words, str)
    if not (is_list and all(isinstance(word, str) for word in words)):
        raise AspectraError(f"{what} are {words!r}. Give a list of strings.")


def from_annotations(
    annotations: Sequence[Annotation], aspects: Sequence[str], vocabulary: Vocabulary
) -> Labels:
    """A label for each span, and one of "no aspect" for each stretch of words that was left unmarked.

    A word that a span covers only in part belongs to the span. A review with no span has one label in all,
    if it or others from its labeller are classified as a whole. Answers of yes or no give none.
    """
    annotations = [one for one in annotations if one.asked is None]
    classifiers = {one.labelled_by for one in annotations if one.review_labels and not one.spans}
    classifiers -= {one.labelled_by for one in annotations if one.spans}
    wholes = [bool(one.review_labels) or one.labelled_by in classifiers for one in annotations]
    batch = vocabulary.batch([annotation.text for annotation in annotations])
    shard = batch.shard
    class_of = defaultdict(lambda: len(aspects), {name: n for n, name in enumerate(aspects)})

    def words_in(review: int, start: int, end: int) -> tuple[int, int]:
        low, high = shard.review_start[review : review + 2]
        before = shard.ends[low:high].searchsorted(start, "right")
        return low + before, low + shard.starts[low:high].searchsorted(end)

    # Each word's span, by its number in `marked`.
    unmarked, unscored = -1, -2
    owners, taken, wordless = np.full(shard.n_words, unmarked), 0, []
    marked: list[Span] = []
    for review, annotation in enumerate(annotations):
        for start, end in (
            [(0, len(annotation.text))] if wholes[review] and not annotation.spans else annotation.unscored
        ):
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
    owners, reviews = owners[edges[:-1]], shard.review_of(edges[:-1])
    classes = np.zeros((len(owners), len(aspects) + 1), np.float32)
    labels = Labels.of(batch, Segments(edges[:-1], edges[1:]), classes, PERSON)
    classes[owners == unmarked, -1] = 1
    for row, span in zip(np.flatnonzero(owners >= 0).tolist(), marked, strict=True):
        classes[row, class_of[span.aspect]] = 1
        labels.sentiments[row] = [span.sentiment == sentiment for sentiment in SENTIMENTS]
        labels.requests[row, int(span.request)] = 1

    for row, review in enumerate(reviews.tolist()):
        if annotations[review].labelled_by:
            labels.sources[row], labels.weights[row] = LANGUAGE_MODEL, MODEL_WEIGHT
        if wholes[review] and owners[row] == unscored:
            # Any of the review's aspects may be meant here, or none.
            whole = annotations[review].review_labels or {}
            present = sorted({*map(class_of.__getitem__, whole), len(aspects)})
            classes[row, present], labels.sources[row] = 1 / len(present), WHOLE_REVIEW
            # The label says whether any clause complains.
            given = whole.values() if whole else ["neutral"]
            felt = [each for each in ("negative", "positive", "neutral") if each in given]
            labels.sentiments[row] = [[sentiment] == felt[:1] for sentiment in SENTIMENTS]
    # A source that never marks a request was not asked to, so its silence says nothing.
    labels.requests[~np.isin(labels.sources, labels.sources[labels.requests[:, 1] > 0])] = 0
    return labels.where(classes.sum(axis=1) > 0)


def from_seeds(
    guidance: Guidance, aspects: Sequence[str], guided: Collection[str], vocabulary: Vocabulary
) -> Labels:
    """A label for each term of a `guided` aspect's seeds and name, and for each that the corpus lacks."""
    rows: list[tuple[str, int, int, float]] = []
    seeded = any(name not in guidance.centres or guidance.aspects.get(name) for name in guided)
    for aspect, name in enumerate(aspects):
        if name not in guided:
            continue
        seeds = guidance.aspects.get(name, ())
        # Beside aspects that have seeds, one with none would lose all its text.
        centred = [name, *(theme for theme, home in guidance.homes.items() if home == name)] * seeded
        seeds = [*seeds, *(word for each in centred for word in _weightiest(guidance.centres.get(each, {})))]
        name = "" if name in guidance.centres else name  # It is then only a label.
        given = [*filter(None, [name.replace("_", " ")]), *seeds]
        exact, found = [vocabulary.term_of(words) for words in given], _seed_terms(name, seeds, vocabulary)
        for term in found:
            implied = term not in exact and " " in vocabulary.terms[term]
            rows.append((vocabulary.labels[term], term, aspect, IMPLIED_WEIGHT if implied else 1.0))
        rows += [
            (words, -1, aspect, 1.0) for words, term in zip(given, exact, strict=True) if term not in found
        ]

    rows += _related_seeds(
        [name * (name in guided and name not in guidance.centres) for name in aspects],
        vocabulary,
        taken={row[1] for row in rows},
    )
    excluded = {
        (term, aspects.index(name))
        for name, words in guidance.excluded.items()
        for word in words
        for term in vocabulary.terms_of(word)
    }
    rows = [row for row in rows if row[1:3] not in excluded]

    texts, terms, owners, weights = ([row[column] for row in rows] for column in range(4))
    edges, none = np.arange(len(rows) + 1), np.zeros(len(rows), np.int32)
    gaps, ends = np.full(len(rows), REVIEW, np.uint8), np.array([len(str(text)) for text in texts], np.int32)
    batch = Batch(list(map(str, texts)), Shard(edges, none - 1, np.array(terms, np.int32), gaps, none, ends))
    classes = np.eye(len(aspects) + 1, dtype=np.float32)[np.array(owners, int)]
    labels = Labels.of(batch, Segments(edges[:-1], edges[1:]), classes, SEED)
    return labels._replace(weights=np.array(weights, np.float32))


def _weightiest(words: Mapping[str, float]) -> list[str]:
    return sorted(words, key=words.__getitem__, reverse=True)[:CENTRE_SEEDS]


def _related_seeds(
    aspects: Sequence[str], vocabulary: Vocabulary, taken: set[int]
) -> list[tuple[str, int, int, float]]:
    """Weak seeds for the aspects that related.toml knows by name, but for the terms that are `taken`."""
    subjects = tomllib.loads(
        resources.files(__package__).joinpath("related.toml").read_text(encoding="utf-8")
    )
    claims: dict[int, set[int]] = {}
    for aspect, name in enumerate(aspects):
        parts = _NAME_BREAKS.split(aspect_key(name))
        whole = [each for each in subjects.values() if "_".join(parts) in each["names"].split()]
        for subject in whole or [each for each in subjects.values() if {*parts} & {*each["names"].split()}]:
            for word in " ".join(subject.get(code, "") for code in vocabulary.languages).split():
                term = vocabulary.term_of(word.replace("_", " "))
                if term is not None and term not in taken and vocabulary.term_counts[term]:
                    claims.setdefault(term, set()).add(aspect)
    return [
        (vocabulary.labels[term], term, aspect, RELATED_WEIGHT)
        for term, (aspect, *others) in sorted(claims.items())
        if not others
    ]


def warn_of_unguided(training: Training) -> None:
    assert training.meaning
    known = training.previous.aspects if training.previous else ()
    annotated, centres = training.annotated.aspects.sum(axis=0), training.meaning.centres
    for number, (name, terms) in enumerate(zip(training.aspects, training.seed_terms, strict=True)):
        by_meaning = training.settings.model == "segment" and number in centres.classes
        if not (terms or annotated[number] or by_meaning or name in known):
            warn(f"Nothing guides {name!r}: its name and seeds are not in the reviews. Add seeds that are.")


def _seed_terms(name: str, seeds: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    """The terms of an aspect's seeds and of its name, with the phrases that hold them."""

    def terms_of(phrase: str) -> list[int]:
        found = [
            each for term in vocabulary.terms_of(phrase) for each in (term, *vocabulary.phrases_with(term))
        ]
        return [term for term in found if vocabulary.term_counts[term]]

    terms = set(terms_of(name) or (term for word in _NAME_BREAKS.split(name) for term in terms_of(word)))
    for seed in seeds:
        if not (found := terms_of(seed)):
            known = (
                label for label, count in zip(vocabulary.labels, vocabulary.term_counts, strict=True) if count
            )
            warn(f"The seed {seed!r} of {name!r} is not in the reviews.{near_matches(seed.lower(), known)}")
        terms.update(found)
    return sorted(terms)
