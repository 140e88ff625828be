"""What English words mean before any corpus is seen: WordLlama's table of static vectors.

The table and its tokenizer are files in the wordllama wheel. The package itself is never imported, since it
sets up logging and looks for its files on the network.
"""

import importlib.util
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file
from scipy import sparse

if TYPE_CHECKING:
    from tokenizers import Tokenizer

LANGUAGE, DIMENSIONS = "en", 256


def word_vectors(words: Sequence[str]) -> np.ndarray:
    """float32[n, DIMENSIONS]: the sum of each word's tokens. A word that says little has a short vector."""
    if not any(words):
        return np.zeros((len(words), DIMENSIONS), np.float32)
    tokens = list(map(_tokens, words))
    distinct, places = np.unique(np.fromiter(chain.from_iterable(tokens), int), return_inverse=True)
    counts = np.ones(len(places), np.float32), places, np.cumsum([0, *map(len, tokens)])
    return sparse.csr_array(counts) @ _loaded()[1][distinct].astype(np.float32)


@lru_cache(1 << 15)
def _tokens(word: str) -> tuple[int, ...]:
    # Rust refuses the lone surrogates that JSON can hold.
    spaced = "".join(f"▁{part}" for part in word.encode(errors="replace").decode().split())
    return tuple(token.id for token in _loaded()[0].model.tokenize(spaced))


@cache
def _loaded() -> tuple["Tokenizer", np.ndarray]:
    from tokenizers import Tokenizer

    package = importlib.util.find_spec("wordllama")
    assert package and package.origin
    folder = Path(package.origin).parent
    tokenizer = Tokenizer.from_file(str(folder / "tokenizers" / "l2_supercat_tokenizer_config.json"))
    return tokenizer, load_file(folder / "weights" / "l2_supercat_256.safetensors")["embedding.weight"]
