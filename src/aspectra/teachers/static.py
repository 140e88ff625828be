"""What English words mean before any corpus is seen: WordLlama's table of static vectors.

The table and its tokenizer are files in the wordllama wheel. The package itself is never imported, since it
sets up logging and looks for its files on the network.
"""

import importlib.util
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

if TYPE_CHECKING:
    from tokenizers import Tokenizer

LANGUAGE, DIMENSIONS = "en", 256


def word_vectors(words: Sequence[str]) -> np.ndarray:
    """float32[n, DIMENSIONS]: the sum of each word's tokens. A word that says little has a short vector."""
    if not words:
        return np.zeros((0, DIMENSIONS), np.float32)
    tokenizer, table = _loaded()
    # Rust refuses the lone surrogates that JSON can hold, and an empty word would have no token.
    clean = [word.encode(errors="replace").decode() or " " for word in words]
    tokens = [each.ids for each in tokenizer.encode_batch_fast(clean, add_special_tokens=False)]
    starts = np.cumsum([0, *map(len, tokens[:-1])])
    return np.add.reduceat(table[list(chain.from_iterable(tokens))].astype(np.float32), starts)


@cache
def _loaded() -> tuple["Tokenizer", np.ndarray]:
    from tokenizers import Tokenizer

    package = importlib.util.find_spec("wordllama")
    assert package and package.origin
    folder = Path(package.origin).parent
    tokenizer = Tokenizer.from_file(str(folder / "tokenizers" / "l2_supercat_tokenizer_config.json"))
    return tokenizer, load_file(folder / "weights" / "l2_supercat_256.safetensors")["embedding.weight"]
