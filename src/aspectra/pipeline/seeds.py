"""Seed words that a fitted model suggests for its named aspects."""

from itertools import chain

import numpy as np

from aspectra.pipeline.parts import Parts

_SUGGESTED = 8
# A term is suggested for the aspect that has this share of its tokens, counting `_DOUBT` more that it lacks.
_LEAST_SHARE, _DOUBT = 0.5, 3.0
# Ranking by share to this power, times the tokens, puts a telling word before a merely frequent one.
_SHARE_POWER = 4


def suggest_seeds(fitted: Parts) -> dict[str, list[str]]:
    """For each named aspect, frequent terms that are mostly its own, best first.

    Left out are seeds, names and excluded words, terms that share a word with one of those or with a better
    suggestion, and words that name nothing: "great" would draw all praise to one aspect, unlike "tasty".
    """
    topics, vocabulary, guidance = fitted.model.topics, fitted.vocabulary, fitted.guidance
    owners, overall = fitted.naming.numbers(topics.classes), topics.counts.sum(axis=1, dtype=np.float64)
    named = {number: aspect.name for number, aspect in enumerate(fitted.aspects) if not aspect.discovered}
    given = chain(named.values(), *guidance.aspects.values(), *guidance.excluded.values())
    taken = {term for words in given for term in vocabulary.terms_of(words.replace("_", " "))}
    stems = {stem for term in taken for stem in vocabulary.terms[term].split()}
    specific = np.append(fitted.space.specific, True)[fitted.space.of_term]
    suggested: dict[str, list[str]] = {}
    for number, name in named.items():
        own = topics.counts[:, owners == number].sum(axis=1, dtype=np.float64)
        share = own / (overall + _DOUBT)
        likely = np.flatnonzero((share >= _LEAST_SHARE) & specific)
        best = likely[np.argsort(-(own * share**_SHARE_POWER)[likely], kind="stable")][: 8 * _SUGGESTED]
        suggested[name], covered = [], set(stems)
        for term in best.tolist():
            if covered.isdisjoint(vocabulary.terms[term].split()):
                suggested[name].append(vocabulary.labels[term])
                covered.update(vocabulary.terms[term].split())
    return {name: words[:_SUGGESTED] for name, words in suggested.items()}
