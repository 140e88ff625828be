"""A collapsed Gibbs chain over an engine's reviews and the annotated ones."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from aspectra.engine.base import State
from aspectra.kernels.gibbs import padded
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_state import (
    UNSET,
    Counts,
    Priors,
    Tokens,
    apply_moves,
    find_moves,
    tally_documents,
)
from aspectra.kernels.random import stream, uniforms
from aspectra.models.base import Training
from aspectra.models.constraints import FactorPass
from aspectra.models.lda import tasks
from aspectra.models.lda.held import redraw_held
from aspectra.models.lda.inference import Problem
from aspectra.models.lda.priors import log_probability, merge, refit, sparse_tally, tally_columns
from aspectra.models.lda.tasks import Step
from aspectra.models.lda.tokens import hold, snapshot

BATCHES = 8

# Past this many words in a batch for each cell of the table, a table of changes is smaller than a list.
_DENSE = 4
# With less, a word sticks to the topics of its first few tokens: that flatters the joint probability
# and predicts unseen text worse.
_LEAST_WARM_ETA = 0.03
# Shards' streams are keyed by their first review, so the coordinator's own have negative numbers.
_ANNOTATED, _HELD = -1, -2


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
        self.engine.prepare(tasks.prepare, settings.unit, held, sampled)

        padding = (0, 0), (0, padded(self.n_topics) - self.n_topics)
        word_topic = np.pad(problem.word_prior, padding)
        counts = Counts(
            word_topic, word_topic.sum(axis=0, dtype=np.int64), np.pad(problem.class_prior, padding)
        )
        unplaced = self.annotated._replace(topics=np.full_like(self.annotated.topics, UNSET))
        apply_moves(counts, find_moves(unplaced, self.annotated, *counts.class_topic.shape), 1)
        self.engine.update(tasks.set_counts, counts)
        self._without_words = tally_columns(problem.word_prior, -1)

    @property
    def counts(self) -> Counts:
        return self.engine.shared["counts"]

    def warm(self, number: int, batches: int, stride: int) -> None:
        """A sweep without constraints over one review in every `stride`."""
        eta = self.priors.eta if stride == 1 else max(self.priors.eta, _LEAST_WARM_ETA)
        step = Step(self.seed, number, self.priors._replace(eta=eta), constrained=False)
        self._draw_annotated(step)
        for batch in range(batches):
            self._draw_batch(step, (batch, batches * stride))

    def sweep(self, number: int, burn_in: int) -> None:
        """The first one gives every token a topic. Constraints reach their full strength by `burn_in`."""
        factors = self._factors
        if factors is None or number == 1:
            self.warm(number, BATCHES, 1)
            return
        step = Step(self.seed, number, self.priors, constrained=True)

        def redraw(tokens: Tokens, group: int) -> None:
            chances = uniforms(stream(self.seed, number, _HELD - 1 - group), 0, len(tokens.terms))
            with self._exactly(tokens) as counts:
                factors.resample(tokens, counts, self.priors, chances, number, burn_in)

        self._draw_annotated(step)
        redraw(self.annotated, -1)
        for batch in range(BATCHES):
            self._draw_batch(step, (batch, BATCHES))
        redraw_held(self.engine, redraw)

    def measure(self, learn: bool) -> float:
        """The log joint probability of words and topics, a token. `learn` then refits the free priors."""
        annotated = sparse_tally(tally_documents(self.annotated, self.n_topics))
        documents = merge([annotated, *self.engine.run(tasks.tally, self.n_topics, join=merge)])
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
        self.engine.update(tasks.set_counts, Counts(*(state[name] for name in Counts._fields)))
        self.priors = Priors(np.array(state["alpha"]), float(state["eta"][0]), self.priors.phi)
        self.annotated.topics[:] = state["annotated"]

    def _draw_annotated(self, step: Step) -> None:
        if size := len(self.annotated.terms):
            chances = uniforms(stream(self.seed, step.sweep, _ANNOTATED), 0, size).reshape(1, size)
            with self._exactly(self.annotated) as counts:
                sweep_classes(step.view(self.annotated), counts, step.priors, chances, True)

    def _draw_batch(self, step: Step, batch: tuple[int, int]) -> None:
        if self.engine.n_words < _DENSE * self.counts.word_topic.size * batch[1]:
            moves = self.engine.run(tasks.sample, step, batch=batch, join=tasks.join)
            self.engine.update(tasks.add_moves, list(moves))
            return
        shapes = [table.shape for table in self.counts]
        words, *others = self.engine.total(tasks.sample_into, shapes, step, batch=batch)
        cells = np.flatnonzero(words != 0).astype(np.uint32)
        self.engine.update(tasks.add_changes, cells, Counts(words.ravel()[cells].astype(np.int32), *others))

    @contextmanager
    def _exactly(self, tokens: Tokens) -> Iterator[Counts]:
        """Lend the coordinator's counts to a pass that keeps them up to date, then tell every worker."""
        before = snapshot(tokens)
        yield self.counts
        moves = find_moves(before, tokens, *self.counts.class_topic.shape)
        # The update reaches the coordinator's copy as well, which must not get the moves twice.
        apply_moves(self.counts, moves, -1)
        self.engine.update(tasks.add_moves, [moves])
