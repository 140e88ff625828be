"""Learns the `Space`: each word's role and vector, and how an encoder's vectors are taken."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import regex
from scipy import linalg, sparse

from aspectra.kernels.scan import CONJUNCTION, JOINED, SENTENCE
from aspectra.kernels.themes import FUNCTION, JUDGEMENT, NEGATOR, SPECIFIC, VAGUE, VERDICT, WHOLE
from aspectra.models.base import Topics, Training
from aspectra.models.segment.features import Usage, unweighted
from aspectra.models.themes.space import Encoding, Space, ThemeConfig, sums, unit, words_in
from aspectra.teachers.reading import Encoder
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import code_points, forms_of

WORD_DIMENSIONS, ENCODED_DIMENSIONS = 64, 128
# A word's weight is idf ** RARITY · topicality ** TOPICALITY, and a function word's is cut by STOP.
RARITY, TOPICALITY, STOP = 0.5, 0.4, 0.3
# A name for the whole stands beside "this" in this share of its uses, and has this share of all such places.
WHOLE_BESIDE, WHOLE_AMONG = 0.12, 0.05
# An encoder places a short answer well enough for it to take its nearest theme with no cue.
ENCODED_SLACK = 0.6
# A teacher's share of a word's squared length.
TEACHER_SHARE = 0.6
# A word with a capital in this share of its uses inside a sentence is a proper name.
CAPITALISED = 0.6
# The most handles whose trace is taken out of an encoder's vectors, and the least uses of each.
MOST_HANDLES, LEAST_HANDLE_USES = 12, 20
# Each axis is divided by this power of its spread, so that fine differences count beside coarse ones.
WHITENING = 0.75
_FACE = regex.compile(r"\p{Extended_Pictographic}|[:;=]-?[()DP]$")


@cache
def word_lists() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("languages.toml").read_text(encoding="utf-8"))


def words_of(vocabulary: Vocabulary, name: str) -> list[str]:
    """One list, in each of the corpus's languages."""
    return [
        word for code in vocabulary.languages for word in word_lists().get(code, {}).get(name, "").split()
    ]


def listed(vocabulary: Vocabulary, name: str) -> np.ndarray:
    """bool[F]: the forms on that list, with their inflections."""
    words = set(words_of(vocabulary, name))
    terms = [term for term in map(vocabulary.term_of, words) if term is not None]
    return np.isin(vocabulary.form_terms, terms) | np.array(
        [form in words for form in vocabulary.forms], bool
    )


def learn_space(training: Training, batch: Batch, usage: Usage, topics: Topics) -> tuple[Space, np.ndarray]:
    """The space of words alone, and which words are handles, such as the @name that a tweet opens with."""
    vocabulary, n_terms = training.vocabulary, len(training.vocabulary.terms)
    of_form = unweighted(vocabulary).of_form + np.int32(1)
    of_term = np.where([" " in term for term in vocabulary.terms], 0, np.arange(n_terms) + 1).astype(np.int32)
    seen = usage.occurrences
    leaders = _leaders(vocabulary, np.append(0, seen))
    of_form, of_term = leaders[of_form], leaders[of_term]
    roles, handles = _roles(training, batch, of_form, of_term, len(leaders))

    weights = np.log((usage.n_clauses + 2) / (seen + 1)) ** RARITY * seen / (seen + 2)
    weights[:n_terms] *= topicality(topics.counts) ** TOPICALITY
    weights[n_terms:] *= STOP
    vectors = usage.trusted()[:, :WORD_DIMENSIONS]
    vectors = np.pad(vectors, ((0, 0), (0, WORD_DIMENSIONS - vectors.shape[1])))
    spread = np.sqrt(np.sqrt(seen) @ vectors**2).clip(1e-9)
    vectors = unit(vectors / spread**WHITENING) * np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = np.pad(vectors * weights[:, None], ((1, 0), (0, 0)))
    uses = np.append(0, seen) / np.bincount(leaders, np.append(0, seen)).clip(1)[leaders]
    vectors = sums(leaders, len(leaders), uses) @ vectors * ~handles[:, None]
    return Space(ThemeConfig(), of_form, of_term, roles, *_quantised(vectors)), handles


def _leaders(vocabulary: Vocabulary, uses: np.ndarray) -> np.ndarray:
    """int32[W]: the commonest word of each one's group, such as "lost" for "lose". Most are their own."""
    leaders = np.arange(len(uses), dtype=np.int32)
    for code in vocabulary.languages:
        for group in regex.split("[,\n]", word_lists().get(code, {}).get("same", "")):
            terms = [vocabulary.term_of(word) for word in group.split()]
            rows = [term + 1 for term in terms if term is not None and " " not in vocabulary.terms[term]]
            if rows:
                leaders[np.isin(leaders, leaders[rows])] = max(leaders[rows], key=uses.__getitem__)
    return leaders


def share_after(name: str, space: Space, batch: Batch, vocabulary: Vocabulary) -> np.ndarray:
    """float64[W]: the share of each word's uses that follow one on this list."""
    rows, size = space.rows(batch.shard), len(space.roles)
    before = np.append(listed(vocabulary, name), False)[batch.shard.forms[:-1]] & (
        batch.shard.gaps[1:] < CONJUNCTION
    )
    return np.bincount(rows[1:][before], minlength=size) / np.bincount(rows, minlength=size).clip(1)


def topicality(counts: np.ndarray) -> np.ndarray:
    """KL(p(topic | term) ‖ p(topic)), with a mean of 1. "Thing" is in every topic, and "crust" in one."""
    totals = counts.sum(axis=1, dtype=np.float64)
    overall = (counts.sum(axis=0, dtype=np.float64) + 1e-6) / (totals.sum() + 1e-6 * counts.shape[1])
    given = (counts + 5 * overall) / (totals[:, None] + 5)
    divergence = (given * np.log(given / overall)).sum(axis=1).clip(0) + 0.01
    return divergence / np.average(divergence, weights=totals + 1e-9)


def _roles(
    training: Training, batch: Batch, of_form: np.ndarray, of_term: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """uint8[W], each word's role, and bool[W], the handles."""
    vocabulary, shard = training.vocabulary, batch.shard
    roles = np.full(size, FUNCTION, np.uint8)
    roles[: len(vocabulary.terms) + 1] = SPECIFIC
    rows = np.append(of_form, 0)[shard.forms]

    def uses(where: np.ndarray) -> np.ndarray:
        return np.bincount(rows[where], minlength=size)

    points, text_start = code_points(batch.texts)
    starts = shard.starts + np.repeat(text_start[:-1], np.diff(shard.review_start))
    padded, total = np.append(points, 0), uses(rows > 0)
    handles = (uses(padded[starts - 1] == ord("@")) > total / 2) & (total > 0)

    upper = np.zeros(int(padded.max()) + 1, bool)
    letters = np.flatnonzero(np.bincount(padded[np.append(starts, starts + 1)]))
    upper[letters] = [chr(letter).isupper() for letter in letters.tolist()]
    inside = shard.gaps < SENTENCE
    proper = (
        uses(inside & upper[padded[starts]] & ~upper[padded[starts + 1]]) > CAPITALISED * uses(inside)
    ) & ~handles
    # German writes every noun with a capital.
    if total[proper & (roles == SPECIFIC)].sum() < 0.2 * total[roles == SPECIFIC].sum():
        roles[proper & (roles == SPECIFIC)] = VAGUE

    # What follows a digit is a unit or an ending, as in "5th" and "64gb".
    digit = (padded[starts - 1] >= ord("0")) & (padded[starts - 1] <= ord("9"))
    roles[(uses(digit) > total / 2) & (roles == SPECIFIC)] = VAGUE
    roles[of_form[listed(vocabulary, "vague") & (vocabulary.form_terms >= 0)]] = VAGUE

    roles[of_form[listed(vocabulary, "fillers")]] = FUNCTION

    this, joined = np.append(listed(vocabulary, "this"), False)[shard.forms], shard.gaps[1:] <= JOINED
    sides = uses(np.append(False, this[:-1] & joined)), uses(np.append(this[1:] & joined, False))
    before = not word_lists().get(vocabulary.language, {}).get("this_follows")
    beside = sides[0 if before else 1] * (roles == SPECIFIC)
    whole = (beside >= WHOLE_BESIDE * total) & (beside >= max(WHOLE_AMONG * beside.sum(), 3))

    roles[whole] = roles[of_form[listed(vocabulary, "wholes")]] = WHOLE
    faces = np.array([bool(_FACE.match(form)) for form in vocabulary.forms], bool)
    roles[of_form[listed(vocabulary, "judgements") | faces]] = JUDGEMENT
    roles[of_form[listed(vocabulary, "verdicts")]] = VERDICT
    roles[of_form[listed(vocabulary, "negators")]] = NEGATOR
    roles[handles], roles[0] = FUNCTION, SPECIFIC
    for aspect, terms in zip(training.aspects, training.seed_terms, strict=True):
        if not is_catch_all(aspect, vocabulary, of_form, roles):
            seeds = of_term[np.array(terms, int)]
            # "Good app" stays a general opinion, even beside an aspect such as "app crashes".
            roles[seeds[~np.isin(roles[seeds], (FUNCTION, WHOLE))]] = SPECIFIC
    return roles, handles


def is_catch_all(aspect: str, vocabulary: Vocabulary, of_form: np.ndarray, roles: np.ndarray) -> bool:
    """Whether a name such as "overall", "misc" or "hotel#general" names nothing specific."""
    wholes = {vocabulary.forms[form] for form in np.flatnonzero(np.isin(roles[of_form], (WHOLE, VERDICT)))}
    forms = set(forms_of(aspect.replace("_", " ")))
    return bool(forms) and forms <= wholes.union(word_lists()["catch_alls"].split())


def _quantised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = (np.abs(vectors).max(axis=1) / 127).astype(np.float32)
    return np.round(vectors / scales[:, None].clip(1e-12)).astype(np.int8), scales


def _bags(space: Space, rows: np.ndarray, segments: Segments) -> sparse.csr_array:
    """float32[S, W]: how often each segment holds each word."""
    owners, places = words_in(segments)
    return sparse.csr_array(
        (np.ones(len(places), np.float32), (owners, rows[places])), (len(segments.first), len(space.roles))
    )


def with_encoder(
    space: Space, name: str, encoder: Encoder, batch: Batch, segments: Segments, handles: np.ndarray
) -> Space:
    vectors = encoder.vectors(batch, segments)
    centre, basis = _axes(vectors, _addressed(space, batch, segments, handles), ENCODED_DIMENSIONS)
    encoding = Encoding(name, encoder.fingerprint, centre, basis)
    return replace(space, config=replace(space.config, slack=ENCODED_SLACK), encoding=encoding)


def _addressed(space: Space, batch: Batch, segments: Segments, handles: np.ndarray) -> np.ndarray:
    """float32[S, H]: whether each segment, and its review, holds each of the commonest handles."""
    rows, edges = space.rows(batch.shard), batch.shard.review_start
    counts = np.bincount(rows, minlength=len(handles)) * handles
    common = np.argsort(-counts, kind="stable")[
        : min(MOST_HANDLES, np.count_nonzero(counts >= LEAST_HANDLE_USES))
    ]
    own, around = (
        _bags(space, rows, runs)[:, common].toarray() > 0
        for runs in (segments, Segments(edges[:-1], edges[1:]))
    )
    return np.hstack([own, around[batch.shard.review_of(segments.first)] & ~own], dtype=np.float32)


def _axes(vectors: np.ndarray, nuisance: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the principal axes of what does not follow from the nuisance."""
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    covariance = (centred.T @ centred).astype(np.float64)
    if nuisance.size:
        removed = linalg.orth((centred.T @ nuisance).astype(np.float64))
        keep = np.eye(len(centre)) - removed @ removed.T
        covariance = keep @ covariance @ keep
    values, axes = (part[..., ::-1][..., :size] for part in linalg.eigh(covariance))
    return centre, np.ascontiguousarray(axes * (values > 1e-9), np.float32)


def taught(space: Space, teacher: Encoder, vocabulary: Vocabulary, handles: np.ndarray, most: int) -> Space:
    """Each word's vector gains a half that is the teacher's for that word, at the same length."""
    counts = vocabulary.term_counts * (space.of_term > 0) * ~handles[space.of_term]
    terms = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    known = teacher.encode([vocabulary.labels[term] for term in terms.tolist()])
    centre, basis = _axes(known, np.empty(0), WORD_DIMENSIONS)
    added = np.zeros((len(space.roles), basis.shape[1]), np.float32)
    added[space.of_term[terms[::-1]]] = unit((known - centre) @ basis)[::-1]
    added *= np.linalg.norm(space.vectors, axis=1, keepdims=True)
    codes, scales = _quantised(
        np.hstack([space.vectors * (1 - TEACHER_SHARE) ** 0.5, added * TEACHER_SHARE**0.5])
    )
    return replace(space, codes=codes, scales=scales)


def extended(old: Space, new: Space) -> Space:
    """The old space, in which old words stay as they are, with the words that only the new one knows.

    Their vectors come through the linear map that best takes the shared words' new vectors to their old.
    """
    forms, terms = len(old.of_form), len(old.of_term)
    places = np.full(len(new.roles), -1)
    places[new.of_form[:forms]], places[new.of_term[:terms]], places[0] = old.of_form, old.of_term, 0
    fresh = np.intersect1d(np.flatnonzero(places < 0), np.append(new.of_form, new.of_term))
    places[fresh] = len(old.roles) + np.arange(len(fresh))
    used = places >= 0
    vectors = np.vstack([old.vectors, np.zeros((len(fresh), old.codes.shape[1]), np.float32)])
    shared, missing = (
        used & (new.scales > 0) & vectors[places].any(axis=1),
        used & ~vectors[places].any(axis=1),
    )
    source, target = new.vectors[shared].astype(np.float64), vectors[places[shared]]
    gram = source.T @ source
    turn = linalg.solve(
        gram + (1e-3 * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram)), source.T @ target
    )
    lengths = np.linalg.norm(new.vectors[missing], axis=1, keepdims=True)
    vectors[places[missing]] = unit(new.vectors[missing] @ turn) * lengths
    of_form, of_term = (
        np.append(kept, places[rows[len(kept) :]]).astype(np.int32)
        for kept, rows in ((old.of_form, new.of_form), (old.of_term, new.of_term))
    )
    codes, scales = _quantised(vectors)
    return replace(
        old,
        of_form=of_form,
        of_term=of_term,
        roles=np.append(old.roles, new.roles[fresh]),
        codes=codes,
        scales=scales,
    )
