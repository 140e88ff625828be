"""What every pretrained encoder shares: it reads each sentence once, and pools its tokens over any words."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aspectra.engine.threads import thread_count
from aspectra.kernels.meaning import unit
from aspectra.text.batch import Batch
from aspectra.text.shard import SENTENCE, Segments, split_at

T = TypeVar("T")
R = TypeVar("R")

BATCH_TOKENS = 768
SENTENCES_AT_ONCE = 2_000


class Tokens(NamedTuple):
    """A text as the network's inputs. `ends` holds where each of the text's own tokens ends in it."""

    windows: list[list[int]]
    ends: np.ndarray


class Reading(NamedTuple):
    """A text's unit vector by the model's pooling, and float16 `states` of the tokens that end at `ends`."""

    vector: np.ndarray
    states: np.ndarray
    ends: np.ndarray


class Sentences(NamedTuple):
    """A batch's sentences, with their punctuation. Sentence s is the words edges[s] : edges[s + 1]."""

    texts: list[str]
    edges: np.ndarray
    word_starts: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> "Sentences":
        shard = batch.shard
        first, last = split_at(shard, SENTENCE)
        reviews = shard.review_of(first)
        starts = np.where(first == shard.review_start[reviews], 0, shard.starts[first])
        closes = (last == shard.review_start[reviews + 1]).tolist()
        ends = [None if close else end for close, end in zip(closes, np.roll(starts, -1), strict=True)]
        texts = [batch.texts[r][a:b].rstrip() for r, a, b in zip(reviews.tolist(), starts, ends, strict=True)]
        return cls(texts, np.append(first, shard.n_words), shard.starts - np.repeat(starts, last - first))

    def words(self, sentence: int | np.integer, token_ends: np.ndarray) -> np.ndarray:
        """The word that each token belongs to. Punctuation goes with the word before it."""
        first, last = self.edges[sentence : sentence + 2]
        return first + (np.searchsorted(self.word_starts[first:last], token_ends) - 1).clip(0)


class Encoder:
    """Turns text into unit vectors, each of which depends on its own text, or its own sentence, alone.

    `fingerprint` identifies the model's files.
    `cost` is the number of weights that a token is multiplied by, from which a fit sizes its samples.
    """

    fingerprint: str
    cost: int
    threads: int | None = None
    batch_tokens = BATCH_TOKENS
    classifies = tunable = False

    def __init__(self, tokenizer: Any, longest: int, prompt: str = "") -> None:
        self._tokenizer, self.prompt = tokenizer, prompt.rstrip()
        self._space = prompt[len(self.prompt) :]
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a typed "[SEP]" is text, not a command
        bare, wrapped = (tokenizer.encode("a", add_special_tokens=special).ids for special in (False, True))
        at = wrapped.index(bare[0])
        self.opening = wrapped[:at] + tokenizer.encode(self.prompt, add_special_tokens=False).ids
        self.closing = wrapped[at + len(bare) :]
        self._window = max(1, longest - len(self.opening) - len(self.closing))

    def run(self, windows: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray | None]:
        """For windows of one length: a vector for each, to be summed over a text, and its tokens' states."""
        raise NotImplementedError

    def adapted(self, adapters: Mapping[str, np.ndarray]) -> "Encoder":
        raise ValueError("it cannot be tuned")

    @property
    def dimensions(self) -> int:
        return len(self._example.vector)

    @functools.cached_property
    def _example(self) -> Reading:
        return self._read(["a"], {})[0]

    def affordable(self, multiplications: float) -> int:
        """How many words this much work reads. It goes by no clock, so a fit is the same on any machine."""
        return int(multiplications / (1.4 * self.cost))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32[n, dimensions]: each text alone, by the model's own pooling."""
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for low in range(0, len(texts), SENTENCES_AT_ONCE):
            readings = self._read(texts[low : low + SENTENCES_AT_ONCE], {})
            vectors[low : low + len(readings)] = [reading.vector for reading in readings]
        return vectors

    def vectors(self, batch: Batch, segments: Segments, sentence_share: float = 0.0) -> np.ndarray:
        """float32[S, dimensions]: the mean state of a segment's tokens, and this share of its sentence.

        The batch keeps what was read, for the next step. A model with no states reads each segment alone.
        """
        if not self._example.states.size:
            return self.encode(batch.strings(segments))
        own, whole = np.zeros((2, len(segments.first), self.dimensions), np.float32)
        if not len(own):
            return own
        sentences = Sentences.of(batch)
        opening = np.searchsorted(sentences.edges, segments.first, "right") - 1
        touched = list(map(range, opening, np.searchsorted(sentences.edges, segments.last)))
        needed = sorted(set(chain(*touched)))
        kept = _read_in(batch).setdefault(self, {})
        readings = dict(zip(needed, self._read([sentences.texts[n] for n in needed], kept), strict=True))
        words = {number: sentences.words(number, reading.ends) for number, reading in readings.items()}
        for row, edges in enumerate(zip(segments.first, segments.last, strict=True)):
            for number in touched[row]:
                low, high = words[number].searchsorted(edges)
                own[row] += readings[number].states[low:high].sum(axis=0, dtype=np.float32)
                whole[row] += readings[number].vector
        own = unit(own)
        return unit(own + np.float32(sentence_share) * (unit(whole) - own))

    def tokens(self, texts: Sequence[str]) -> list[Tokens]:
        """A long text is split into even windows, so that none of it is lost."""
        # Rust refuses the lone surrogates that JSON can hold.
        clean = [self._space + text.encode(errors="replace").decode() for text in texts]
        found = []
        for encoding in self._tokenizer.encode_batch(clean, add_special_tokens=False):
            windows = [self.opening + ids + self.closing for ids in even_pieces(encoding.ids, self._window)]
            ends = np.array([end for _, end in encoding.offsets], np.int32) - len(self._space)
            found.append(Tokens(windows, ends))
        return found

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Threads share out the items and never split a sum, so that their number changes no result."""
        # Leaving `map` early cancels what is queued, so Ctrl-C waits for one batch at most.
        return list(_pool(thread_count(self.threads)).map(work, items))

    def words(self) -> list[str]:
        """The whole words of a WordPiece vocabulary, which lists the commonest first."""
        numbers = self._tokenizer.get_vocab() if type(self._tokenizer.model).__name__ == "WordPiece" else {}
        words = [word for word in numbers if word.isalpha() and word.islower()]
        return sorted(words, key=numbers.__getitem__)

    def _read(self, texts: Sequence[str], kept: dict[str, Reading]) -> list[Reading]:
        new = [text for text in dict.fromkeys(texts) if text not in kept]
        for low in range(0, len(new), SENTENCES_AT_ONCE):
            some = new[low : low + SENTENCES_AT_ONCE]
            kept.update(zip(some, self._compute(some), strict=True))
        return [kept[text] for text in texts]

    def _compute(self, texts: Sequence[str]) -> list[Reading]:
        tokens = self.tokens(texts)
        windows = [window for one in tokens for window in one.windows]

        def run(rows: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
            sums, states = self.run([windows[row] for row in rows])
            if states is None:
                states = np.empty((len(rows), 0, 0))
            own = states[:, len(self.opening) : states.shape[1] - len(self.closing)]
            return list(zip(sums, own.astype(np.float16), strict=True))

        batches = equal_lengths(windows, self.batch_tokens)
        results = dict(zip(chain(*batches), chain(*self.map(run, batches)), strict=True))
        readings, done = [], 0
        for one in tokens:
            sums, states = zip(*(results.pop(done + n) for n in range(len(one.windows))), strict=True)
            readings.append(Reading(unit(np.sum(sums, axis=0)[None])[0], np.vstack(states), one.ends))
            done += len(one.windows)
        return readings


def sharing(batch: Batch, other: Batch) -> Batch:
    """The batch, keeping what encoders read of it with the `other`'s, whose sentences it may share."""
    return batch._replace(readings={Encoder: _read_in(other)})


def _read_in(batch: Batch) -> dict[Encoder, dict[str, Reading]]:
    return {} if batch.readings is None else batch.readings.setdefault(Encoder, {})


def use_threads(threads: int | None) -> None:
    """How many threads all encoders share. None means every core."""
    Encoder.threads = threads


def even_pieces(tokens: list[int], longest: int) -> list[list[int]]:
    count = max(1, -(-len(tokens) // longest))
    return [tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count] for i in range(count)]


def equal_lengths(windows: Sequence[list[int]], tokens: int) -> list[list[int]]:
    """Batches of window numbers that need no padding, which would cost time and change the rounding."""
    lengths, batches = np.array([len(window) for window in windows]), []
    for length in np.unique(lengths)[::-1]:
        numbers, size = np.flatnonzero(lengths == length).tolist(), max(1, tokens // max(length, 1))
        batches += [numbers[i : i + size] for i in range(0, len(numbers), size)]
    return batches


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """One for the process: T threads of an engine with a pool each would start T² more."""
    return ThreadPoolExecutor(threads, thread_name_prefix="aspectra-encoder")
