"""The few words of each language that `words.toml` lists."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from aspectra.text.vocabulary import Vocabulary


@cache
def word_lists() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))


def listed(vocabulary: Vocabulary, name: str) -> np.ndarray:
    """bool[F]: the forms on that list in any of the corpus's languages, with their inflections."""
    lists = (word_lists().get(code, {}).get(name, "") for code in vocabulary.languages)
    words = set(" ".join(lists).split())
    terms = [term for term in map(vocabulary.term_of, words) if term is not None]
    return np.isin(vocabulary.form_terms, terms) | np.array(
        [form in words for form in vocabulary.forms], bool
    )
