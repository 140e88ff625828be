"""Inference by collapsed Gibbs sampling: a warm start, burn-in, and an average of the later samples.

`run` drives a `Chain`. The functions after that run on the engine's workers, where `shared["counts"]` is the
chain's `Counts`.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Part, Shared, State
from aspectra.kernels.gibbs import padded, sweep_documents
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_state import (
    UNSET,
    Counts,
    Moves,
    Priors,
    Tokens,
    apply_moves,
    find_moves,
    snapshot,
)
from aspectra.kernels.random import stream, uniforms
from aspectra.models.base import Training
from aspectra.models.constraints import FactorPass
from aspectra.models.lda import priors
from aspectra.models.lda.problem import Posterior, Problem, lay_out, tokens_of
from aspectra.settings import Settings

# The warm start. A chain as long as `_LONG_CHAIN` predicts unseen text as well from a cold one.
_STRIDES = (128, 64, 32, 16, 8, 4, 2)
_TOKENS_A_TOPIC, _STAGE_SWEEPS, _STAGE_COST, _LONG_CHAIN = 200, 100, 12, 400
# With less, a word sticks to the topics of its first few tokens: that flatters the joint probability
# and predicts unseen text worse.
_LEAST_WARM_ETA = 0.03

_MEASURE_EVERY, _WINDOW, _TOLERANCE = 10, 3, 5e-4
_LEAST_BURN_IN, _MOST_BURN_IN, _SAMPLING_SWEEPS = 100, 1000, 40

BATCHES = 8
# Past this many words in a batch for each cell of the table, a table of changes is smaller than a list.
_DENSE = 4
# Shards' streams are keyed by their first review, so the coordinator's own have negative numbers.
ANNOTATED, _HELD = -1, -2
_CACHE_LINE, _WORDS_AT_ONCE = 64, 4_000_000


def infer(training: Training, problem: Problem) -> Posterior:
    return run(training, Chain(training, problem), warm_start(training, len(problem.priors.alpha)))


def warm_start(training: Training, n_topics: int) -> list[tuple[int, int]]:
    """The (batches, stride) of each sweep before the first full one, over samples that double in size.

    Topics form in about as many sweeps on a small sample as on the whole corpus, and those sweeps cost
    far less. A stage costs at most `_STAGE_COST` full sweeps, and less where few were asked for.
    An update has its topics already, and constraints need all of a word's tokens from the start.
    """
    iterations, n_tokens = training.settings.iterations, training.vocabulary.term_counts.sum()
    if training.previous or training.factors or (iterations or 0) >= _LONG_CHAIN:
        return []
    cost = _STAGE_COST if iterations is None else min(_STAGE_COST, iterations // 8)
    return [
        (2 if stride > 8 else 4, stride)
        for stride in _STRIDES
        if n_tokens >= stride * n_topics * _TOKENS_A_TOPIC
        for _ in range(min(_STAGE_SWEEPS, cost * stride))
    ]


def run(training: Training, chain: "Chain", warm: list[tuple[int, int]]) -> Posterior:
    """Sweeps count from 1, and those up to number 0 are the warm start."""
    settings, thin = training.settings, training.settings.inference.thin or 1
    words, _, classes = (np.zeros(table.shape, np.int64) for table in chain.counts)
    sweep, kept, trace = -len(warm), 0, []
    if saved := training.checkpoint.restore():
        chain.restore(saved)
        (sweep, kept), words[:], classes[:] = saved["done"].tolist(), saved["words"], saved["classes"]
        trace = [(int(number), fit) for number, fit in saved["trace"].tolist()]

    def state() -> State:
        progress = {"done": np.array([sweep, kept]), "trace": np.array(trace).reshape(-1, 2)}
        return chain.state() | progress | {"words": words, "classes": classes}

    while sweep < 0:
        chain.warm(sweep + 1, *warm[sweep])
        sweep += 1
        training.checkpoint.offer(state)
        training.progress("Warming up", len(warm) + sweep, len(warm))
    sure_burn_in, burn_in, total = _schedule(settings, trace)
    while sweep < total:
        sweep += 1
        chain.sweep(sweep, sure_burn_in)
        if sweep in (1, total) or sweep % _MEASURE_EVERY == 0:
            # After a cold start's first sweep the counts are noise, which says nothing about the priors.
            trace.append((sweep, chain.measure(learn=1 < sweep <= burn_in)))
            _, burn_in, total = _schedule(settings, trace)
        if sweep > burn_in and (sweep - burn_in - 1) % thin == 0:
            words += chain.counts.word_topic
            classes += chain.counts.class_topic
            kept += 1
        training.checkpoint.offer(state)
        training.progress("Sampling", sweep, int(total) if total < math.inf else None)
    word_topic = words[:, : chain.n_topics] / kept - chain.problem.word_prior
    return Posterior(word_topic.astype(np.float32), classes[:, : chain.n_topics] / kept, chain.priors, trace)


def _schedule(settings: Settings, trace: list[tuple[int, float]]) -> tuple[int, float, float]:
    """The sweeps that are sure to be discarded, that are discarded, and in all; infinite until known.

    With `iterations`, the burn-in is the first half unless it is given. Without, the chain runs until the
    moving average of its fit stops rising; a burn-in that was not given ends there, and sampling follows.
    """
    given, fits = settings.inference.burn_in, [fit for _, fit in trace]
    if settings.iterations is not None:
        half = settings.iterations // 2 if given is None else given
        return half, half, settings.iterations
    least, settled = _LEAST_BURN_IN if given is None else given, math.inf
    for end, (sweep, _) in enumerate(trace[2 * _WINDOW - 1 :], 2 * _WINDOW):
        earlier, later = fmean(fits[end - 2 * _WINDOW : end - _WINDOW]), fmean(fits[end - _WINDOW : end])
        if sweep >= least and (later - earlier <= _TOLERANCE * abs(later) or sweep >= _MOST_BURN_IN):
            settled = min(settled, sweep)
    burn_in = settled if given is None else given
    return least, burn_in, max(settled, burn_in + max(_SAMPLING_SWEEPS, settings.inference.thin or 1))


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
        settings, self.engine, self.problem = training.settings, training.engine, problem
        self.seed, self.priors, self.n_topics = settings.seed, problem.priors, len(problem.priors.alpha)
        self.annotated = snapshot(problem.annotated)
        self._factors = FactorPass(training.factors, settings.inference.sigma) if training.factors else None
        self.engine.prepare(lay_out, settings.unit, problem.held, settings.inference.classes == "sampled")
        words = np.pad(problem.word_prior, ((0, 0), (0, padded(self.n_topics) - self.n_topics)))
        classes = np.zeros((problem.n_classes, words.shape[1]), np.int64)
        self.engine.update(_set_counts, Counts(words, words.sum(axis=0, dtype=np.int64), classes))
        unplaced = self.annotated._replace(topics=np.full_like(self.annotated.topics, UNSET))
        self.engine.update(add_moves, [find_moves(unplaced, self.annotated, *classes.shape)])
        self._without_words = priors.tally_columns(problem.word_prior, -1)

    @property
    def counts(self) -> Counts:
        return self.engine.shared["counts"]

    def warm(self, number: int, batches: int, stride: int) -> None:
        """A sweep without constraints over one review in every `stride`."""
        eta = max(self.priors.eta, _LEAST_WARM_ETA)
        step = _Step(self.seed, number, self.priors._replace(eta=eta), constrained=False)
        self._draw_annotated(step)
        for batch in range(batches):
            self._draw_batch(step, (batch, batches * stride))

    def sweep(self, number: int, burn_in: int) -> None:
        """The first one gives every token a topic. Constraints reach their full strength by `burn_in`."""
        step = _Step(self.seed, number, self.priors, constrained=bool(self._factors) and number > 1)
        self._draw_annotated(step)
        self._draw_held(step, burn_in, self.annotated, _HELD)
        for batch in range(BATCHES):
            self._draw_batch(step, (batch, BATCHES))
        # The documents with constrained words come here in groups, and their topics go back.
        n_groups = math.ceil(self.engine.n_words / _WORDS_AT_ONCE) if step.constrained else 0
        for group in range(n_groups):
            if parts := self.engine.run(_gather, batch=(group, n_groups)):
                places, *columns = zip(*parts, strict=True)
                terms, topics, classes, lengths, free = map(np.concatenate, columns)
                starts = np.append(0, lengths.cumsum())
                tokens = Tokens(terms, topics, classes, starts, starts[:-1] + free)
                self._draw_held(step, burn_in, tokens, _HELD - 1 - group)
                drawn = np.split(topics, np.cumsum([len(some) for some in columns[0]])[:-1])
                self.engine.run(_store, dict(zip(places, drawn, strict=True)), batch=(group, n_groups))

    def measure(self, learn: bool) -> float:
        """The log joint probability of words and topics, a token. `learn` then refits the free priors."""
        annotated = priors.tally_tokens(self.annotated, self.n_topics)
        documents = priors.merge([annotated, *self.engine.run(_tally, self.n_topics)])
        words = priors.merge([priors.tally_columns(self.counts.word_topic), self._without_words])
        alpha, eta, n_terms = self.priors.alpha, np.array([self.priors.eta]), len(self.counts.word_topic)
        fit = priors.log_probability(documents, alpha) + priors.log_probability(words, eta, n_terms)
        n_tokens = int((documents.counts * documents.times)[documents.groups == self.n_topics].sum())
        if learn and n_tokens and self.problem.learn_alpha:
            self.priors = self.priors._replace(alpha=priors.refit(documents, alpha))
        if learn and n_tokens and self.problem.learn_eta:
            self.priors = self.priors._replace(eta=float(priors.refit(words, eta, n_terms)[0]))
        return fit / max(n_tokens, 1)

    def state(self) -> State:
        """With the shards' state, this is all of the chain."""
        learnt = {"alpha": self.priors.alpha, "eta": np.array([self.priors.eta])}
        return self.counts._asdict() | learnt | {"annotated": self.annotated.topics}

    def restore(self, state: State) -> None:
        self.engine.update(_set_counts, Counts(*(state[name] for name in Counts._fields)))
        self.priors = Priors(np.array(state["alpha"]), float(state["eta"][0]), self.priors.phi)
        self.annotated.topics[:] = state["annotated"]

    def _draw_annotated(self, step: _Step) -> None:
        if size := len(self.annotated.terms):
            chances = uniforms(stream(self.seed, step.sweep, ANNOTATED), 0, size).reshape(1, size)
            with self._exactly(self.annotated) as counts:
                sweep_classes(step.view(self.annotated), counts, step.priors, chances, True)

    def _draw_held(self, step: _Step, burn_in: int, tokens: Tokens, key: int) -> None:
        if (factors := self._factors) and step.constrained and len(tokens.terms):
            chances = uniforms(stream(self.seed, step.sweep, key), 0, len(tokens.terms))
            with self._exactly(tokens) as counts:
                factors.resample(tokens, counts, step.priors, chances, factors.sigma_at(step.sweep, burn_in))

    def _draw_batch(self, step: _Step, batch: tuple[int, int]) -> None:
        if self.engine.n_words < _DENSE * self.counts.word_topic.size * batch[1]:
            moves = self.engine.run(_sample, step, batch=batch)
        else:
            shapes = [table.shape for table in self.counts]
            words, *others = self.engine.total(_sample_into, shapes, step, batch=batch)
            cells = np.flatnonzero(words != 0).astype(np.uint32)
            moves = [Moves(cells, words.take(cells).astype(np.int32), *others)]
        self.engine.update(add_moves, moves)

    @contextmanager
    def _exactly(self, tokens: Tokens) -> Iterator[Counts]:
        """Lend the coordinator's counts to a pass that keeps them up to date, then tell every worker."""
        before = snapshot(tokens)
        yield self.counts
        moves = find_moves(before, tokens, *self.counts.class_topic.shape)
        # The update reaches the coordinator's copy as well, which must not get the moves twice.
        apply_moves(tuple(self.counts), tuple(moves), -1)
        self.engine.update(add_moves, [moves])


def _sample(part: Part, shared: Shared, step: _Step) -> Moves:
    """Redraw a part's tokens. A token's random number is keyed by seed, sweep, shard and position."""
    counts, state, key = shared["counts"], part.state, (step.seed, step.sweep, part.shard.first)
    low, high = state["review_docs"].item(part.low), state["review_docs"].item(part.high)
    if not len(state["classes"]):
        held = state["doc_held"] if step.constrained else state["doc_start"][1:]
        whole = state["terms"], state["topics"], state["classes"], state["doc_start"], held
        return sweep_documents(whole, low, high, tuple(counts), tuple(step.priors), key)
    tokens, (start, stop) = tokens_of(part), state["doc_start"][[low, high]].tolist()
    before, pairs = snapshot(tokens), uniforms(stream(*key), 2 * start, 2 * stop).reshape(-1, 2)
    sweep_classes(step.view(tokens), counts, step.priors, np.ascontiguousarray(pairs.T), False)
    return find_moves(before, tokens, *counts.class_topic.shape)


def _sample_into(part: Part, shared: Shared, sums: list[np.ndarray], step: _Step) -> None:
    apply_moves(tuple(sums), tuple(_sample(part, shared, step)), 1)


def _tally(part: Part, shared: Shared, n_topics: int) -> priors.Histogram:
    return priors.tally_tokens(tokens_of(part), n_topics)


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
        apply_moves(tuple(shared["counts"]), tuple(some), 1)


def _gather(part: Part, shared: Shared) -> tuple:
    """The part's first review; and of its documents with held tokens, the tokens, lengths and free tokens."""
    terms, topics, classes, doc_start, doc_held = tokens_of(part)
    lengths, docs = np.diff(doc_start), doc_held < doc_start[1:]
    chosen, free = np.repeat(docs, lengths), doc_held - doc_start[:-1]
    columns = terms[chosen], topics[chosen], classes[chosen] if len(classes) else classes
    return part.shard.first + part.low, *columns, lengths[docs], free[docs]


def _store(part: Part, shared: Shared, drawn: dict[int, np.ndarray]) -> None:
    _, topics, _, doc_start, doc_held = tokens_of(part)
    topics[np.repeat(doc_held < doc_start[1:], np.diff(doc_start))] = drawn[part.shard.first + part.low]
