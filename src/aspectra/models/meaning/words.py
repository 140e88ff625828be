"""The few words of each language that `words.toml` lists, and those of the subjects in `related.toml`."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from aspectra.kernels.meaning import products, unit
from aspectra.teachers import static
from aspectra.text.vocabulary import Vocabulary

# The cosine from which an English word is like a listed one.
NEAR = 0.6


@cache
def word_lists() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))


@cache
def common_subjects() -> dict[str, dict[str, str]]:
    return tomllib.loads(resources.files(__package__).joinpath("related.toml").read_text(encoding="utf-8"))


def listed(vocabulary: Vocabulary, name: str) -> np.ndarray:
    """bool[F]: the forms on that list in any of the corpus's languages, with their inflections."""
    words = set(examples(vocabulary, name))
    terms = [term for term in map(vocabulary.term_of, words) if term is not None]
    return np.isin(vocabulary.form_terms, terms) | np.array(
        [form in words for form in vocabulary.forms], bool
    )


def examples(vocabulary: Vocabulary, name: str) -> list[str]:
    """That list in each of the corpus's languages."""
    lists = (word_lists().get(code, {}).get(name, "") for code in vocabulary.languages)
    return [entry for some in lists for entry in (some.split() if isinstance(some, str) else some)]


def like(vocabulary: Vocabulary, name: str) -> np.ndarray:
    """bool[F]: the forms on that list and, in English, those that mean much the same as one."""
    forms = listed(vocabulary, name)
    if vocabulary.language == static.LANGUAGE:
        forms |= are_like(static.word_vectors(vocabulary.forms), name)
    return forms


def are_like(vectors: np.ndarray, name: str) -> np.ndarray:
    """Whether each static vector is near to that of a word on the English list."""
    return products(unit(vectors), _vectors(name)).max(axis=1) >= NEAR


@cache
def _vectors(name: str) -> np.ndarray:
    return unit(static.word_vectors(word_lists()[static.LANGUAGE][name].split()))
