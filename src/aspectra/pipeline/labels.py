"""From the user's annotations and seed words to `Labels`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from aspectra import limits
from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.annotations import merge_annotations
from aspectra.formats.annotations.checks import aspects_of, renamed, spellings, validate
from aspectra.models.base import LANGUAGE_MODEL, PERSON, SEED, WHOLE_REVIEW, Labels, Training
from aspectra.models.meaning.words import common_subjects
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
_UNMARKED, _UNSCORED = -1, -2


def reconciled(annotations: Iterable[Annotation], guidance: Guidance) -> tuple[list[Annotation], Guidance]:
    """Both checked, with one spelling for each aspect, and in an order that owes nothing to their files."""
    valid = [_valid(annotation, number) for number, annotation in enumerate(annotations, 1)]
    valid = sorted(merge_annotations(valid), key=lambda annotation: text_hash(annotation.text))
    lists = {"seeds": guidance.aspects, "excluded words": guidance.excluded, "phrases": guidance.themes}
    for name in chain(guidance.descriptions, *lists.values()):
        if not isinstance(name, str) or not name.strip():
            raise AspectraError(f"An aspect's name is {name!r}. Name each aspect with a word or a phrase.")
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
    # A language model's labels, and the answers in `refine`, are under the fitted names.
    fitted = {aspect_key(name): name for name in naming.classes}
    kept = {name: fitted.get(aspect_key(name), new) for name, new in names.items()}
    annotated = [
        renamed(old, kept) if old.labelled_by or old.asked is not None else new
        for old, new in zip(annotations, annotated, strict=True)
    ]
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
    owners, marked = _owners(annotations, wholes, batch.shard)
    edges = np.flatnonzero(np.append((np.diff(owners, prepend=0) != 0) | (batch.shard.gaps == REVIEW), True))
    owners, reviews = owners[edges[:-1]].tolist(), batch.shard.review_of(edges[:-1]).tolist()

    class_of = defaultdict(lambda: len(aspects), {name: n for n, name in enumerate(aspects)})
    classes = np.zeros((len(owners), len(aspects) + 1), np.float32)
    labels = Labels.of(batch, Segments(edges[:-1], edges[1:]), classes, PERSON)
    for row, (owner, review) in enumerate(zip(owners, reviews, strict=True)):
        if annotations[review].labelled_by:
            labels.sources[row], labels.weights[row] = LANGUAGE_MODEL, MODEL_WEIGHT
        if owner == _UNMARKED:
            classes[row, -1] = 1
        elif owner != _UNSCORED:
            span = marked[owner]
            classes[row, class_of[span.aspect]] = labels.requests[row, int(span.request)] = 1
            labels.sentiments[row] = [span.sentiment == sentiment for sentiment in SENTIMENTS]
        elif wholes[review]:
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


def _owners(annotations: list[Annotation], wholes: list[bool], shard: Shard) -> tuple[np.ndarray, list[Span]]:
    """Each word's number among the spans that have words, or _UNMARKED or _UNSCORED; and those spans."""

    def words_in(review: int, start: int, end: int) -> tuple[int, int]:
        low, high = shard.review_start[review : review + 2]
        before = shard.ends[low:high].searchsorted(start, "right")
        return low + before, low + shard.starts[low:high].searchsorted(end)

    owners, taken, wordless = np.full(shard.n_words, _UNMARKED), 0, []
    marked: list[Span] = []
    for review, one in enumerate(annotations):
        for start, end in [(0, len(one.text))] if wholes[review] and not one.spans else one.unscored:
            owners[slice(*words_in(review, start, end))] = _UNSCORED
        for span in one.spans:
            first, last = words_in(review, span.start, span.end)
            if max(first, taken) < last:
                owners[max(first, taken) : last], taken = len(marked), last
                marked.append(span)
            else:
                wordless.append(f"{span.text!r} in review {one.id}")
    if wordless:
        warn(f"Skipped {len(wordless):,} annotated spans with no word of their own, such as {wordless[0]}.")
    return owners, marked


class _Seed(NamedTuple):
    """`term` is -1 if the corpus lacks it."""

    text: str
    term: int
    aspect: int
    weight: float


def from_seeds(
    guidance: Guidance, aspects: Sequence[str], guided: Collection[str], vocabulary: Vocabulary
) -> Labels:
    """A label for each term of a `guided` aspect's seeds and name, and for each that the corpus lacks."""
    # The name of an aspect that has a centre is only a label.
    names = [name if name in guided and name not in guidance.centres else "" for name in aspects]
    seeded = any(name not in guidance.centres or guidance.aspects.get(name) for name in guided)
    seeds: list[_Seed] = []
    for aspect, name in enumerate(aspects):
        if name in guided:
            words = list(guidance.aspects.get(name, ()))
            # Beside aspects that have seeds, one with none would lose all its text.
            for each in [name, *(theme for theme, home in guidance.homes.items() if home == name)] * seeded:
                centre = guidance.centres.get(each, {})
                words += sorted(centre, key=centre.__getitem__, reverse=True)[:CENTRE_SEEDS]
            seeds += _given_seeds(names[aspect], words, aspect, vocabulary)
    seeds += _related_seeds(names, vocabulary, taken={seed.term for seed in seeds})
    excluded = {
        (term, aspects.index(name))
        for name, words in guidance.excluded.items()
        for word in words
        for term in vocabulary.terms_of(word)
    }
    seeds = [seed for seed in seeds if (seed.term, seed.aspect) not in excluded]

    texts, edges, none = [seed.text for seed in seeds], np.arange(len(seeds) + 1), np.zeros(len(seeds), "i4")
    terms, ends = np.array([seed.term for seed in seeds], "i4"), np.array(list(map(len, texts)), "i4")
    batch = Batch(texts, Shard(edges, none - 1, terms, np.full(len(seeds), REVIEW, np.uint8), none, ends))
    classes = np.eye(len(aspects) + 1, dtype=np.float32)[[seed.aspect for seed in seeds]]
    labels = Labels.of(batch, Segments(edges[:-1], edges[1:]), classes, SEED)
    return labels._replace(weights=np.array([seed.weight for seed in seeds], np.float32))


def _given_seeds(name: str, words: Sequence[str], aspect: int, vocabulary: Vocabulary) -> list[_Seed]:
    """The terms of an aspect's name and seed words, with the phrases that hold them; then what has none."""

    def terms_of(phrase: str) -> set[int]:
        own = vocabulary.terms_of(phrase)
        return {t for t in chain(own, *map(vocabulary.phrases_with, own)) if vocabulary.term_counts[t]}

    terms = terms_of(name) or {term for word in _NAME_BREAKS.split(name) for term in terms_of(word)}
    for word in words:
        if not (found := terms_of(word)):
            known = compress(vocabulary.labels, vocabulary.term_counts)
            warn(f"The seed {word!r} of {name!r} is not in the reviews.{near_matches(word.lower(), known)}")
        terms |= found
    given = [*filter(None, [name.replace("_", " ")]), *words]
    exact, seeds = list(map(vocabulary.term_of, given)), []
    for term in sorted(terms):
        implied = term not in exact and " " in vocabulary.terms[term]
        seeds.append(_Seed(vocabulary.labels[term], term, aspect, IMPLIED_WEIGHT if implied else 1.0))
    return seeds + [_Seed(text, -1, aspect, 1.0) for text in given if vocabulary.term_of(text) not in terms]


def _related_seeds(aspects: Sequence[str], vocabulary: Vocabulary, taken: set[int]) -> list[_Seed]:
    """Weak seeds for the aspects that related.toml knows by name, but for the terms that are `taken`."""
    subjects = common_subjects().values()
    claims: dict[int, set[int]] = {}
    for aspect, name in enumerate(aspects):
        parts = _NAME_BREAKS.split(aspect_key(name))
        whole = [each for each in subjects if "_".join(parts) in each["names"].split()]
        for subject in whole or [each for each in subjects if {*parts} & {*each["names"].split()}]:
            for word in " ".join(subject.get(code, "") for code in vocabulary.languages).split():
                term = vocabulary.term_of(word.replace("_", " "))
                if term is not None and term not in taken and vocabulary.term_counts[term]:
                    claims.setdefault(term, set()).add(aspect)
    return [
        _Seed(vocabulary.labels[term], term, aspect, RELATED_WEIGHT)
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
