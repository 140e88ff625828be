"""Seed words that a fitted model suggests for its named aspects."""

from itertools import chain

import numpy as np

from aspectra.pipeline.parts import Parts
from aspectra.text.shard import Segments

_SUGGESTED = 8
# A term is suggested for the aspect that has this share of its tokens, counting `_DOUBT` more that it lacks.
_LEAST_SHARE, _DOUBT = 0.5, 3.0
# Ranking by share to this power, times the tokens, puts a telling word before a merely frequent one.
_SHARE_POWER = 4
# A term is an opinion from these log-odds of praise or complaint, and is kept only with this share.
_OPINION, _OWN_SHARE = 1.0, 0.8


def suggest_seeds(fitted: Parts) -> dict[str, list[str]]:
    """For each named aspect, frequent terms that are mostly its own, best first.

    Left out are seeds, names and excluded words, terms that share a word with one of those or with a better
    suggestion, and opinions that other aspects share: "great" would draw all praise to one, unlike "tasty".
    """
    topics, vocabulary, guidance = fitted.model.topics, fitted.vocabulary, fitted.guidance
    owners, overall = fitted.naming.numbers(topics.classes), topics.counts.sum(axis=1, dtype=np.float64)
    named = {number: aspect.name for number, aspect in enumerate(fitted.aspects) if not aspect.discovered}
    given = chain(named.values(), *guidance.aspects.values(), *guidance.excluded.values())
    taken = {term for words in given for term in vocabulary.terms_of(words.replace("_", " "))}
    stems = {stem for term in taken for stem in vocabulary.terms[term].split()}
    suggested: dict[str, list[str]] = {}
    for number, name in named.items():
        own = topics.counts[:, owners == number].sum(axis=1, dtype=np.float64)
        share = own / (overall + _DOUBT)
        likely = np.flatnonzero(share >= _LEAST_SHARE)
        best = likely[np.argsort(-(own * share**_SHARE_POWER)[likely], kind="stable")][: 8 * _SUGGESTED]
        suggested[name], covered = [], set(stems)
        for term in best[(share[best] >= _OWN_SHARE) | ~_are_opinions(fitted, best)].tolist():
            if covered.isdisjoint(vocabulary.terms[term].split()):
                suggested[name].append(vocabulary.labels[term])
                covered.update(vocabulary.terms[term].split())
    return {name: words[:_SUGGESTED] for name, words in suggested.items()}


def _are_opinions(fitted: Parts, terms: np.ndarray) -> np.ndarray:
    if not len(terms):
        return np.zeros(0, bool)
    batch = fitted.vocabulary.batch([fitted.vocabulary.labels[term] for term in terms])
    edges = batch.shard.review_start
    return np.abs(fitted.sentiment.leaning(batch, Segments(edges[:-1], edges[1:]))) >= _OPINION
