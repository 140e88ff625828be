"""Gibbs sampling with θ, β and γ drawn in every sweep instead of integrated out.

Given β and γ the documents are independent, so the parallel chain is exact. It mixes more slowly than
the collapsed one, and a sweep costs K × V gamma draws more.
"""

import numpy as np

from aspectra.engine.base import Part, Shared, put
from aspectra.kernels.gibbs_state import Counts, Moves, Tokens, find_moves, snapshot
from aspectra.kernels.random import stream
from aspectra.kernels.uncollapsed import Parameters, redraw
from aspectra.models.base import Training
from aspectra.models.lda import gibbs
from aspectra.models.lda.problem import Posterior, Problem, tokens_of

_FIRST_EXTRA, _EASED_PART = 0.5, 0.75


def infer(training: Training, problem: Problem) -> Posterior:
    return gibbs.run(training, UncollapsedChain(training, problem), [])


class UncollapsedChain(gibbs.Chain):
    def sweep(self, number: int, burn_in: int) -> None:
        # Sparse draws of θ and β tie tokens to their first topics, so the burn-in starts with flatter priors.
        extra = _FIRST_EXTRA * max(0.0, 1 - (number - 1) / max(_EASED_PART * burn_in, 1))
        counts, (alpha, eta, phi) = self.counts, self.priors
        rng = np.random.default_rng([self.seed, number])
        beta = _dirichlets(rng, counts.word_topic[:, : self.n_topics] + (eta + extra))
        drawn = Parameters(
            beta, _dirichlets(rng, counts.class_topic[:, : self.n_topics] + phi), alpha + extra
        )
        self.engine.update(put, {"drawn": drawn})
        moves = self.engine.run(_sample, self.seed, number)
        moves.append(_moves(self.annotated, drawn, counts, stream(self.seed, number, gibbs.ANNOTATED), 0))
        self.engine.update(gibbs.add_moves, moves)


def _dirichlets(rng: np.random.Generator, parameters: np.ndarray) -> np.ndarray:
    """A draw for each column. In an empty topic with a tiny prior, every gamma draw may underflow."""
    draws = np.maximum(rng.standard_gamma(parameters), np.finfo(float).tiny)
    return draws / draws.sum(axis=0)


def _sample(part: Part, shared: Shared, seed: int, number: int) -> Moves:
    key, first_doc = stream(seed, number, part.shard.first), int(part.state["review_docs"][part.low])
    return _moves(tokens_of(part), shared["drawn"], shared["counts"], key, first_doc)


def _moves(tokens: Tokens, drawn: Parameters, counts: Counts, key: int, first_doc: int) -> Moves:
    before = snapshot(tokens)
    redraw(tokens, drawn, key, first_doc)
    return find_moves(before, tokens, *counts.class_topic.shape)
