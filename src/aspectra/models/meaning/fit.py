"""Learns the `Space`, from the corpus's own word vectors and any pretrained ones."""

from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import linalg

from aspectra.kernels.meaning import unit
from aspectra.models.base import Remarks, Training
from aspectra.models.meaning.space import Encoding, Space, SpaceConfig, are_specific, static_vectors, words_in
from aspectra.models.meaning.usage import Usage, unweighted
from aspectra.models.meaning.words import examples, like, listed, word_lists
from aspectra.records import SENTIMENTS
from aspectra.teachers import static
from aspectra.teachers.encoder import Pretrained, vector_teacher
from aspectra.text.batch import Batch
from aspectra.text.shard import JOINED, SENTENCE
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import code_points

DIMENSIONS = 64
# The length of the corpus's own vector of a word, and of a teacher's, beside its static one.
OWN, TAUGHT = 0.65, 1.0
# The corpus's own vectors count half with this many clauses, and a side's own counts with this many words.
FEW_CLAUSES, FEW_WORDS = 2_000, 1_000
# A word with this `_commonness` has half its weight, and none has less than 1 / (1 + MOST_COMMON) of it.
COMMON, MOST_COMMON = 0.007, 3
# The weights of a word that only judges, and of a proper name.
GENERIC, NAME = 0.5, 0.2
# A word names the whole if it is in this share of the sentences, as a brand may be, or if it stands beside
# "this" or "here" in this share of its uses, and has this share of all such places.
EVERYWHERE, BESIDE, AMONG = 0.4, 0.1, 0.05
# The least such uses of a noun and of a verb. A verb needs more, as "can't park here" is about parking.
LEAST_BESIDE = (3, 20)
# Each axis is divided by this power of its variance, so that fine differences count beside coarse ones.
WHITENING = 0.15
# The share of the mean remark that is taken off every point.
CENTRING = 0.8
# The spread of an encoder's vectors in the classifier: frozen, frozen outside English, and tuned.
SCALE, FOREIGN_SCALE, TUNED_SCALE = 3.2, 1.2, 2.0
# The multiplications that a teacher may spend on single words, and the dimensions that are kept of them.
TEACHER_WORK, TEACHER_DIMENSIONS = 4e11, 160
MOST_REMARKS = 20_000
# Where words tell the aspects, a short review must not outweigh a piece of it: "Nice food but a rude waiter".
GUIDED_CONTEXT = 0.8


def with_teacher(usage: Usage, training: Training) -> Usage:
    """With a teacher's vector for each of the commonest features, if there is a teacher."""
    vocabulary, of_form = training.vocabulary, unweighted(training.vocabulary).of_form
    teacher = vector_teacher(training.settings, vocabulary.languages)
    if not teacher:
        return usage
    others = np.flatnonzero(of_form >= len(vocabulary.terms))
    words = [*vocabulary.labels, *(vocabulary.forms[form] for form in others)]
    chosen = np.argsort(-usage.occurrences, kind="stable")[: teacher.affordable(TEACHER_WORK) // 2]
    known = teacher.encode([words[feature] for feature in chosen])
    known -= known.mean(axis=0)
    axes = _axes(known, np.ones(len(known)), TEACHER_DIMENSIONS, whitening=0)
    vectors = np.zeros((len(words), len(axes)), np.float32)
    vectors[chosen] = unit(known @ axes.T)
    return usage._replace(taught=vectors)


def learn_space(training: Training, remarks: Remarks, usage: Usage, old: Space | None, alone: bool) -> Space:
    """An update keeps the `old` space, so that aspects and themes stay where they are, and adds its words.

    `alone` says that meaning alone will place the aspects, with no seeds or marked spans to go by.
    """
    vocabulary = training.vocabulary
    config = SpaceConfig() if alone else SpaceConfig(most_context=GUIDED_CONTEXT)
    words, pretrained, specific = _word_vectors(training, remarks, usage, config)
    remarks = remarks.where(np.arange(0, len(remarks.weights), 1 + len(remarks.weights) // MOST_REMARKS))

    def space_of(vectors: np.ndarray, axes: np.ndarray) -> Space:
        scales = (np.abs(vectors).max(axis=1, initial=0) / 127).astype(np.float32)
        codes, none = np.round(vectors / scales[:, None].clip(1e-12)).astype(np.int8), vectors[:0]
        centre = np.zeros(vectors.shape[1], np.float32)
        return Space(config, codes, scales, specific, _forms_of_terms(vocabulary), axes, centre, none)

    if old and len(old.centre):
        known = len(old.codes)
        added = words[known:] @ _regression(words[:known], old.vectors).T
        vectors = np.vstack([old.vectors, added])
        space = space_of(vectors, _regression(pretrained, vectors))
        specific[:known] = old.specific
        space = replace(space, config=old.config, centre=old.centre, verdicts=old.verdicts)
    else:
        points = space_of(words, words.T[:, :0]).points(remarks.batch, remarks.spans.segments)
        axes = _axes(
            points - CENTRING * _mean(points, remarks.weights),
            remarks.weights,
            DIMENSIONS,
            WHITENING * _trust(usage),
        )
        # An unknown word's static part goes by these axes, and its other parts are guessed from that.
        vectors, own = words @ axes.T, axes[:, : pretrained.shape[1]]
        space = space_of(vectors, own + _regression(pretrained, vectors - pretrained @ own.T))
        points = space.points(remarks.batch, remarks.spans.segments)
        verdicts = space.of_texts(examples(vocabulary, "verdicts"), vocabulary)
        space = replace(space, centre=CENTRING * _mean(points, remarks.weights), verdicts=verdicts)
    if old and old.encoding and training.encoder:
        return replace(space, encoding=old.encoding._replace(pretrained=training.encoder))
    return with_encoder(space, training.encoder, remarks, vocabulary) if training.encoder else space


def with_encoder(space: Space, pretrained: Pretrained, remarks: Remarks, vocabulary: Vocabulary) -> Space:
    vectors = pretrained.model.vectors(remarks.batch, remarks.spans.segments, space.config.sentence_share)
    centre = _mean(vectors, remarks.weights)
    scale = TUNED_SCALE if pretrained.adapters else SCALE if vocabulary.language == "en" else FOREIGN_SCALE
    # Some models keep all their vectors within a narrow cone.
    spread = max(float(np.sqrt(vectors.var(axis=0).sum())), 0.1) if len(vectors) > 10 else 1.0
    axes = _axes(vectors - centre, remarks.weights, DIMENSIONS, WHITENING)
    return replace(space, encoding=Encoding(pretrained, scale / spread, centre, axes))


def _word_vectors(
    training: Training, remarks: Remarks, usage: Usage, config: SpaceConfig
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each form's vectors side by side at its weight, its static vector alone, and whether it is specific."""
    vocabulary, batch = training.vocabulary, remarks.batch
    of_form, forms = unweighted(vocabulary).of_form, vocabulary.forms
    generic, content = like(vocabulary, "generic"), np.array(vocabulary.analyser.content(forms), bool)
    if vocabulary.language == static.LANGUAGE:
        pretrained = static_vectors(forms, config)
        # An inflection leans toward the corpus's usual one: where people write "parking", so does "park".
        usual = np.append(_forms_of_terms(vocabulary), -1)[vocabulary.form_terms]
        weights = np.linalg.norm(pretrained, axis=1)
        meant = unit(unit(pretrained) + unit(pretrained)[usual] * (usual >= 0)[:, None])
        content &= are_specific(pretrained)
    else:
        meant = pretrained = np.zeros((len(forms), 0), np.float32)
        weights = np.sqrt(np.log((usage.n_clauses + 2) / (usage.occurrences[of_form] + 1))) * (
            0.3 + 0.7 * content
        )
    names, whole = _names_and_wholes(batch, vocabulary)
    # A word that the user gives to one aspect alone does set that apart.
    owners = np.bincount([*chain(*map(set, training.seed_terms))], minlength=len(vocabulary.terms) + 1)
    common = _commonness(remarks, vocabulary) * (owners[vocabulary.form_terms] != 1)
    weights = weights * np.select([names, generic], [NAME, GENERIC], 1)
    weights = (weights / (1 + _trust(usage) * np.minimum((common / COMMON) ** 2, MOST_COMMON))).astype(
        np.float32
    )
    own = OWN * _trust(usage) if pretrained.size else 1
    parts = [meant, own * usage.trusted()[of_form], TAUGHT * usage.taught[of_form]]
    # A seed is specific, unless it names the whole: "Good app" is general even beside "app crashes".
    seeds = np.isin(vocabulary.form_terms, [term for terms in training.seed_terms for term in terms])
    labels = training.annotated
    marked = np.isin(np.arange(len(forms)), labels.batch.shard.forms[labels.word_classes() >= 0])
    specific = (seeds | (content & (marked | ~names))) & ~(generic | whole)
    return np.hstack(parts) * weights[:, None], pretrained, specific


def _commonness(remarks: Remarks, vocabulary: Vocabulary) -> np.ndarray:
    """float64[F]: each form's term's share of the words of complaints, or of praise if that is less.

    A word that is common on both sides, as "flight" is for an airline, sets no problem apart from another.
    """
    owners, words = words_in(remarks.spans.segments)
    terms = np.append(vocabulary.form_terms, -1)[remarks.batch.shard.forms[words]] + 1
    sides = remarks.complaints, remarks.spans.sentiments == SENTIMENTS.index("positive")
    counts = np.array([np.bincount(terms, side[owners], len(vocabulary.terms) + 1) for side in sides])
    shares = (counts / (counts.sum(axis=1, keepdims=True) + FEW_WORDS)).min(axis=0)
    return shares[vocabulary.form_terms + 1] * (vocabulary.form_terms >= 0)


def _names_and_wholes(batch: Batch, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """bool[F] twice: the forms that are proper names, handles or codes, and those that name the whole."""
    forms = vocabulary.forms
    shard, (codes, text_start) = batch.shard, code_points(batch.texts)
    starts, codes = (
        shard.starts + np.repeat(text_start[:-1], np.diff(shard.review_start)),
        np.append(codes, 0),
    )

    def uses(where: np.ndarray) -> np.ndarray:
        return np.bincount(shard.forms[where] + 1, minlength=len(forms) + 1)[1:]

    upper = np.zeros(int(codes.max()) + 1, bool)
    letters = np.unique(codes[np.append(starts, starts + 1)])
    upper[letters] = [chr(letter).isupper() for letter in letters.tolist()]
    inside, total = shard.gaps < SENTENCE, uses(shard.forms >= 0)
    proper = uses(inside & upper[codes[starts]] & ~upper[codes[starts + 1]]) > 0.6 * uses(inside)
    # German gives every noun a capital, and title case every word.
    content = vocabulary.form_terms >= 0
    proper &= vocabulary.language != "de" and total[proper & content].sum() < 0.5 * total[content].sum()
    handles = uses(codes[starts - 1] == ord("@")) > total / 2
    coded = np.array([any(map(str.isdigit, form)) for form in forms], bool)
    this, here = (np.append(listed(vocabulary, name), False)[shard.forms] for name in ("this", "here"))
    near, follows = shard.gaps <= JOINED, word_lists().get(vocabulary.language, {}).get("this_follows")
    whole, terms = total > max(EVERYWHERE * np.count_nonzero(~inside), 20), vocabulary.form_terms + 1
    nouns = np.roll(this & near, -1) if follows else np.roll(this, 1) & near
    for places, least in zip((nouns, np.roll(here & near, -1)), LEAST_BESIDE, strict=True):
        beside, anywhere = (np.bincount(terms, counts * content) for counts in (uses(places), total))
        whole |= ((beside >= BESIDE * anywhere) & (beside >= max(AMONG * beside.sum(), least)))[terms]
    return proper | handles | coded, whole


def _forms_of_terms(vocabulary: Vocabulary) -> np.ndarray:
    numbers = {form: number for number, form in enumerate(vocabulary.forms)}
    return np.array([numbers.get(label, -1) for label in vocabulary.labels], np.int32)


def _trust(usage: Usage) -> float:
    return usage.n_clauses / (usage.n_clauses + FEW_CLAUSES)


def _mean(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # A few remarks have little in common but chance, so they are joined by some of nothing.
    return (weights @ points / (weights.sum() + 5)).astype(np.float32)


def _axes(points: np.ndarray, weights: np.ndarray, size: int, whitening: float) -> np.ndarray:
    """float32[size, d]: the principal axes. Those that few points show nothing of keep a usual length."""
    variances, axes = linalg.eigh((points.T * weights.astype(np.float32) @ points).astype(np.float64))
    variances = variances.clip(0) + 1 / len(variances)
    return (axes * (variances / variances.mean()) ** -whitening).T[::-1][:size].astype(np.float32)


def _regression(given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """float32[wanted's width, given's]: the linear map that best takes each row of one to the other's."""
    gram = (given.T @ given).astype(np.float64)
    ridge = (0.1 * np.trace(gram) / max(len(gram), 1) + 1e-9) * np.eye(len(gram))
    return np.ascontiguousarray(np.linalg.solve(gram + ridge, given.T @ wanted).T, np.float32)
