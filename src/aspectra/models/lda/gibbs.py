"""Inference by collapsed Gibbs sampling: a warm start, burn-in, and an average of the later samples.

`run` drives a `Chain` by a `Schedule`. The functions after those run on the engine's workers, where
`shared["counts"]` is the chain's `Counts`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Part, Shared, State
from aspectra.engine.threads import Engine
from aspectra.kernels.gibbs import padded, sweep_documents
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_state import (
    NO_CLASS,
    UNSET,
    Counts,
    Moves,
    Priors,
    Tokens,
    apply_moves,
    find_moves,
    tally_documents,
)
from aspectra.kernels.random import stream, uniforms
from aspectra.models.base import Training
from aspectra.models.constraints import FactorPass
from aspectra.models.lda.priors import Histogram, log_probability, merge, refit, sparse_tally, tally_columns
from aspectra.models.lda.problem import Posterior, Problem, hold, lay_out, snapshot, tokens_of
from aspectra.settings import Settings
from aspectra.text.shard import Shard

# The warm start.
_STRIDES = (128, 64, 32, 16, 8, 4, 2)
_TOKENS_A_TOPIC = 200
_STAGE_SWEEPS = 100
_STAGE_COST = 12
# A chain this long predicts unseen text as well from a cold start.
_LONG_CHAIN = 400

# The schedule, in sweeps.
_MEASURE_EVERY = 10
_WINDOW = 3
_TOLERANCE = 5e-4
_LEAST_BURN_IN = 100
_MOST_BURN_IN = 1000
_SAMPLING_SWEEPS = 40

# The chain.
BATCHES = 8
# Past this many words in a batch for each cell of the table, a table of changes is smaller than a list.
_DENSE = 4
# With less, a word sticks to the topics of its first few tokens: that flatters the joint probability
# and predicts unseen text worse.
_LEAST_WARM_ETA = 0.03
# Shards' streams are keyed by their first review, so the coordinator's own have negative numbers.
ANNOTATED, _HELD = -1, -2
_CACHE_LINE = 64
_WORDS_AT_ONCE = 4_000_000


def infer(training: Training, problem: Problem) -> Posterior:
    return run(training, Chain(training, problem), warm_start(training, len(problem.priors.alpha)))


def warm_start(training: Training, n_topics: int) -> list[tuple[int, int]]:
    """The (batches, stride) of each sweep before the first full one, over samples that double in size.

    Topics form in about as many sweeps on a small sample as on the whole corpus, and those sweeps cost
    far less. A stage costs at most `_STAGE_COST` full sweeps, and less where few were asked for.
    """
    if training.previous or training.factors:
        # An update has its topics already, and constraints need all of a word's tokens from the start.
        return []
    iterations = training.settings.iterations
    if iterations and iterations >= _LONG_CHAIN:
        return []
    cost = _STAGE_COST if iterations is None else min(_STAGE_COST, iterations // 8)
    n_tokens = training.vocabulary.term_counts.sum()
    return [
        (2 if stride > 8 else 4, stride)
        for stride in _STRIDES
        if n_tokens >= stride * n_topics * _TOKENS_A_TOPIC
        for _ in range(min(_STAGE_SWEEPS, cost * stride))
    ]


def run(training: Training, chain: "Chain", warm: list[tuple[int, int]]) -> Posterior:
    """Sweeps up to number 0 are the warm start."""
    schedule = Schedule(training.settings)
    words, classes = (
        np.zeros(t.shape, np.int64) for t in (chain.counts.word_topic, chain.counts.class_topic)
    )
    sweep, kept = -len(warm), 0
    if (saved := training.checkpoint.restore()) is not None:
        chain.restore(saved)
        sweep, kept = saved["done"].tolist()
        words[:], classes[:] = saved["word_sums"], saved["class_sums"]
        schedule.trace = [(int(number), fit) for number, fit in saved["trace"].tolist()]

    def state() -> State:
        progress = {"done": np.array([sweep, kept]), "trace": np.array(schedule.trace).reshape(-1, 2)}
        return chain.state() | progress | {"word_sums": words, "class_sums": classes}

    while sweep < 0:
        batches, stride = warm[sweep]
        sweep += 1
        chain.warm(sweep, batches, stride)
        training.checkpoint.offer(state)
        training.progress("Warming up", len(warm) + sweep, len(warm))
    while schedule.running(sweep):
        sweep += 1
        chain.sweep(sweep, schedule.least_burn_in)
        if schedule.measures(sweep):
            # After a cold start's first sweep the counts are noise, which says nothing about the priors.
            schedule.record(sweep, chain.measure(learn=sweep > 1 and schedule.burning(sweep)))
        if schedule.keeps(sweep):
            words += chain.counts.word_topic
            classes += chain.counts.class_topic
            kept += 1
        training.checkpoint.offer(state)
        training.progress("Sampling", sweep, schedule.total)

    word_topic = words[:, : chain.n_topics] / kept - chain.problem.word_prior
    class_topic = classes[:, : chain.n_topics] / kept
    return Posterior(word_topic.astype(np.float32), class_topic, chain.priors, schedule.trace)


class Schedule:
    """Sweeps count from 1. Everything follows from the settings and `trace`, which a checkpoint holds.

    With `iterations`, the burn-in is the first half unless it is given. Without, the chain runs until the
    moving average of its fit settles; a burn-in that was not given ends there, and sampling follows.
    """

    def __init__(self, settings: Settings) -> None:
        self.trace: list[tuple[int, float]] = []
        self._iterations = settings.iterations
        self._thin = settings.inference.thin or 1
        self._burn_in = settings.inference.burn_in
        if self._burn_in is None and self._iterations is not None:
            self._burn_in = self._iterations // 2

    @property
    def least_burn_in(self) -> int:
        """The sweeps that are sure to be discarded."""
        return _LEAST_BURN_IN if self._burn_in is None else self._burn_in

    @property
    def total(self) -> int | None:
        """The number of the last sweep, once it is known."""
        if self._iterations is not None:
            return self._iterations
        settled = self._settled()
        if settled is None:
            return None
        burn_in = settled if self._burn_in is None else self._burn_in
        return max(settled, burn_in + max(_SAMPLING_SWEEPS, self._thin))

    def running(self, done: int) -> bool:
        return self.total is None or done < self.total

    def measures(self, sweep: int) -> bool:
        return sweep == 1 or sweep % _MEASURE_EVERY == 0 or sweep == self.total

    def record(self, sweep: int, fit: float) -> None:
        self.trace.append((sweep, fit))

    def burning(self, sweep: int) -> bool:
        burn_in = self._settled() if self._burn_in is None else self._burn_in
        return burn_in is None or sweep <= burn_in

    def keeps(self, sweep: int) -> bool:
        """Every `thin`-th sweep is kept, starting with the first after the burn-in."""
        burn_in = self._settled() if self._burn_in is None else self._burn_in
        return burn_in is not None and sweep > burn_in and (sweep - burn_in - 1) % self._thin == 0

    def _settled(self) -> int | None:
        """The first measured sweep at which the moving average had stopped rising."""
        fits = [fit for _, fit in self.trace]
        for end in range(2 * _WINDOW, len(fits) + 1):
            sweep = self.trace[end - 1][0]
            earlier, later = fmean(fits[end - 2 * _WINDOW : end - _WINDOW]), fmean(fits[end - _WINDOW : end])
            flat = later - earlier <= _TOLERANCE * abs(later)
            if sweep >= self.least_burn_in and (flat or sweep >= _MOST_BURN_IN):
                return sweep
        return None


class _Step(NamedTuple):
    """One sweep. Unless it is `constrained`, held tokens are drawn like any other."""

    seed: int
    sweep: int
    priors: Priors
    constrained: bool

    def view(self, tokens: Tokens) -> Tokens:
        return tokens if self.constrained else tokens._replace(doc_held=tokens.doc_start[1:])


class Chain:
    """A sweep takes the engine's reviews in a fixed number of batches, with the counts frozen in each.

    Nothing then depends on who drew which review. The annotated reviews, which are few and alone move
    the class counts, and the tokens of constrained words are drawn exactly, in order, by the coordinator.
    """

    def __init__(self, training: Training, problem: Problem) -> None:
        settings = training.settings
        self.engine, self.problem, self.priors = training.engine, problem, problem.priors
        self.seed = settings.seed
        n_terms, self.n_topics = problem.word_prior.shape
        self.annotated = snapshot(problem.annotated)
        self._factors, held = None, None
        if training.factors:
            self._factors = FactorPass(training.factors, n_terms, self.n_topics, settings.inference.sigma)
            held = self._factors.held
            self.annotated = hold(self.annotated, held)
        sampled = settings.model == "sslda" and settings.inference.classes == "sampled"
        self.engine.prepare(_lay_out, settings.unit, held, sampled)

        padding = (0, 0), (0, padded(self.n_topics) - self.n_topics)
        word_topic = np.pad(problem.word_prior, padding)
        counts = Counts(
            word_topic,
            word_topic.sum(axis=0, dtype=np.int64),
            np.zeros((problem.n_classes, word_topic.shape[1]), np.int64),
        )
        unplaced = self.annotated._replace(topics=np.full_like(self.annotated.topics, UNSET))
        apply_moves(counts, find_moves(unplaced, self.annotated, *counts.class_topic.shape), 1)
        self.engine.update(_set_counts, counts)
        self._without_words = tally_columns(problem.word_prior, -1)

    @property
    def counts(self) -> Counts:
        return self.engine.shared["counts"]

    def warm(self, number: int, batches: int, stride: int) -> None:
        """A sweep without constraints over one review in every `stride`."""
        eta = self.priors.eta if stride == 1 else max(self.priors.eta, _LEAST_WARM_ETA)
        step = _Step(self.seed, number, self.priors._replace(eta=eta), constrained=False)
        self._draw_annotated(step)
        for batch in range(batches):
            self._draw_batch(step, (batch, batches * stride))

    def sweep(self, number: int, burn_in: int) -> None:
        """The first one gives every token a topic. Constraints reach their full strength by `burn_in`."""
        factors = self._factors
        if factors is None or number == 1:
            self.warm(number, BATCHES, 1)
            return
        step = _Step(self.seed, number, self.priors, constrained=True)

        def redraw(tokens: Tokens, group: int) -> None:
            chances = uniforms(stream(self.seed, number, _HELD - 1 - group), 0, len(tokens.terms))
            with self._exactly(tokens) as counts:
                factors.resample(tokens, counts, self.priors, chances, number, burn_in)

        self._draw_annotated(step)
        redraw(self.annotated, -1)
        for batch in range(BATCHES):
            self._draw_batch(step, (batch, BATCHES))
        _redraw_held(self.engine, redraw)

    def measure(self, learn: bool) -> float:
        """The log joint probability of words and topics, a token. `learn` then refits the free priors."""
        annotated = sparse_tally(tally_documents(self.annotated, self.n_topics))
        documents = merge([annotated, *self.engine.run(_tally, self.n_topics)])
        words = merge([tally_columns(self.counts.word_topic), self._without_words])
        alpha, eta, n_terms = self.priors.alpha, np.array([self.priors.eta]), len(self.counts.word_topic)
        fit = log_probability(documents, alpha) + log_probability(words, eta, n_terms)
        n_tokens = int((documents.counts * documents.times)[documents.groups == self.n_topics].sum())
        if learn and n_tokens and self.problem.learn_alpha:
            self.priors = self.priors._replace(alpha=refit(documents, alpha))
        if learn and n_tokens and self.problem.learn_eta:
            self.priors = self.priors._replace(eta=float(refit(words, eta, n_terms)[0]))
        return fit / max(n_tokens, 1)

    def state(self) -> State:
        """With the shards' state, this is all of the chain."""
        priors = {"alpha": self.priors.alpha, "eta": np.array([self.priors.eta])}
        return self.counts._asdict() | priors | {"annotated": self.annotated.topics}

    def restore(self, state: State) -> None:
        self.engine.update(_set_counts, Counts(*(state[name] for name in Counts._fields)))
        self.priors = Priors(np.array(state["alpha"]), float(state["eta"][0]), self.priors.phi)
        self.annotated.topics[:] = state["annotated"]

    def _draw_annotated(self, step: _Step) -> None:
        if size := len(self.annotated.terms):
            chances = uniforms(stream(self.seed, step.sweep, ANNOTATED), 0, size).reshape(1, size)
            with self._exactly(self.annotated) as counts:
                sweep_classes(step.view(self.annotated), counts, step.priors, chances, True)

    def _draw_batch(self, step: _Step, batch: tuple[int, int]) -> None:
        if self.engine.n_words < _DENSE * self.counts.word_topic.size * batch[1]:
            moves = self.engine.run(_sample, step, batch=batch)
            self.engine.update(add_moves, list(moves))
            return
        shapes = [table.shape for table in self.counts]
        words, *others = self.engine.total(_sample_into, shapes, step, batch=batch)
        cells = np.flatnonzero(words != 0).astype(np.uint32)
        self.engine.update(_add_changes, cells, Counts(words.ravel()[cells].astype(np.int32), *others))

    @contextmanager
    def _exactly(self, tokens: Tokens) -> Iterator[Counts]:
        """Lend the coordinator's counts to a pass that keeps them up to date, then tell every worker."""
        before = snapshot(tokens)
        yield self.counts
        moves = find_moves(before, tokens, *self.counts.class_topic.shape)
        # The update reaches the coordinator's copy as well, which must not get the moves twice.
        apply_moves(self.counts, moves, -1)
        self.engine.update(add_moves, [moves])


def _lay_out(shard: Shard, shared: Shared, unit: str, held: np.ndarray | None, classed: bool) -> State:
    return lay_out(shard, unit, held, np.full(shard.n_words, NO_CLASS) if classed else None)


def _sample(part: Part, shared: Shared, step: _Step) -> Moves:
    """Redraw a part's tokens. A token's random number is keyed by seed, sweep, shard and position."""
    counts, state = shared["counts"], part.state
    key = step.seed, step.sweep, part.shard.first
    if not len(state["classes"]):
        held = state["doc_held"] if step.constrained else state["doc_start"][1:]
        whole = state["terms"], state["topics"], state["classes"], state["doc_start"], held
        low, high = state["review_docs"].item(part.low), state["review_docs"].item(part.high)
        return sweep_documents(whole, low, high, tuple(counts), tuple(step.priors), key)
    tokens, start = tokens_of(part)
    before, size = snapshot(tokens), len(tokens.terms)
    pairs = uniforms(stream(*key), 2 * start, 2 * (start + size)).reshape(size, 2)
    sweep_classes(step.view(tokens), counts, step.priors, np.ascontiguousarray(pairs.T), False)
    return find_moves(before, tokens, *counts.class_topic.shape)


def join_moves(moves: list[Moves]) -> Moves:
    left, entered, topic, class_topic = zip(*moves, strict=True)
    return Moves(np.concatenate(left), np.concatenate(entered), np.sum(topic, 0), np.sum(class_topic, 0))


def _sample_into(part: Part, shared: Shared, sums: list[np.ndarray], step: _Step) -> None:
    apply_moves(Counts(*sums), _sample(part, shared, step), 1)


def _tally(part: Part, shared: Shared, n_topics: int) -> Histogram:
    return sparse_tally(tally_documents(tokens_of(part)[0], n_topics))


def _set_counts(shared: Shared, counts: Counts) -> None:
    """Keep a copy whose table starts on a cache line, so that a row touches as few lines as it can."""
    table = counts.word_topic
    room = np.empty(table.size + _CACHE_LINE, np.int32)
    skip = -room.ctypes.data % _CACHE_LINE // room.itemsize
    aligned = room[skip : skip + table.size].reshape(table.shape)
    aligned[:] = table
    shared["counts"] = Counts(aligned, counts.topic.copy(), counts.class_topic.copy())


def add_moves(shared: Shared, moves: list[Moves]) -> None:
    for some in moves:
        apply_moves(shared["counts"], some, 1)


def _add_changes(shared: Shared, cells: np.ndarray, changes: Counts) -> None:
    """Here `changes.word_topic` holds only the entries for `cells`."""
    counts = shared["counts"]
    counts.word_topic.reshape(-1)[cells] += changes.word_topic
    counts.topic[:] += changes.topic
    counts.class_topic[:] += changes.class_topic


class _Gathered(NamedTuple):
    """The documents of a part that have held tokens, and where in its shard each of their tokens lies."""

    shard: int
    positions: np.ndarray
    terms: np.ndarray
    topics: np.ndarray
    classes: np.ndarray
    lengths: np.ndarray
    free: np.ndarray


def _redraw_held(engine: Engine, redraw: Callable[[Tokens, int], None]) -> None:
    """Bring the documents with constrained words here in groups, for `redraw(tokens, group)`, and back."""
    n_groups = -(-engine.n_words // _WORDS_AT_ONCE)
    for group in range(n_groups):
        parts = list(engine.run(_gather, batch=(group, n_groups)))
        if not parts:
            continue
        positions, terms, topics, classes, lengths, free = map(
            np.concatenate, list(zip(*parts, strict=True))[1:]
        )
        doc_start = np.append(0, np.cumsum(lengths))
        before = topics.copy()
        redraw(Tokens(terms, topics, classes, doc_start, doc_start[:-1] + free), group)

        moved, start = defaultdict(list), 0
        for part in parts:
            inside = slice(start, start + len(part.terms))
            changed = start + np.flatnonzero(topics[inside] != before[inside])
            moved[part.shard].append((positions[changed], topics[changed]))
            start = inside.stop
        list(engine.run(_store, dict(moved), batch=(group, n_groups)))


def _gather(part: Part, shared: Shared) -> _Gathered:
    tokens, start = tokens_of(part)
    lengths, free = np.diff(tokens.doc_start), tokens.doc_held - tokens.doc_start[:-1]
    docs = free < lengths
    chosen = np.flatnonzero(np.repeat(docs, lengths))
    classes = tokens.classes[chosen] if len(tokens.classes) else tokens.classes
    arrays = tokens.terms[chosen], tokens.topics[chosen], classes, lengths[docs], free[docs]
    return _Gathered(part.shard.first, start + chosen, *arrays)


def _store(part: Part, shared: Shared, moved: dict[int, list[tuple[np.ndarray, np.ndarray]]]) -> None:
    tokens, start = tokens_of(part)
    for positions, topics in moved.get(part.shard.first, ()):
        low, high = np.searchsorted(positions, [start, start + len(tokens.terms)])
        tokens.topics[positions[low:high] - start] = topics[low:high]
