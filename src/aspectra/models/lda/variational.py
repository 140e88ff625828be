"""Mean-field variational inference. Every step maximises the same bound, so the bound never falls.

q(β_k) and q(γ_k) are Dirichlets whose parameters are the priors plus the expected counts.
"""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import digamma, gammaln

from aspectra.engine.base import Part, Shared, State, put
from aspectra.kernels.gibbs_state import UNSET, Priors
from aspectra.kernels.variational import COUNT_UNIT, LOG_UNIT, Expectations, Sums, expect
from aspectra.models.base import Training
from aspectra.models.lda.problem import Posterior, Problem, lay_out, tokens_of
from aspectra.text.shard import Shard

_MAX_SWEEPS = 200
_ROUND = 5  # documents restart on each sweep of the first two rounds, and then once a round
_SETTLED = 1e-3  # the bound's relative gain over a round
_LOG_PRIOR_RANGE = (np.log(1e-3), np.log(1e2))


def infer(training: Training, problem: Problem) -> Posterior:
    settings, engine, annotated = training.settings, training.engine, problem.annotated
    n_topics, phi = len(problem.priors.alpha), problem.priors.phi
    engine.prepare(_lay_out, settings.unit, problem.held, n_topics)
    n_tokens, n_docs = np.sum([(len(annotated.terms), len(annotated.doc_held)), *engine.run(_size)], axis=0)
    state = training.checkpoint.restore() or _start(problem, settings.seed)
    state["mixtures"] = state["mixtures"].copy()

    shapes = [problem.word_prior.shape, (problem.n_classes, n_topics), (n_topics,), (1,)]
    while not _finished(state["bounds"], settings.iterations):
        sweep = len(state["bounds"]) + 1
        restart = sweep <= 2 * _ROUND or sweep % _ROUND == 0
        words, word_cost = _dirichlets(state["eta"] + problem.word_prior, state["word_topic"])
        classes, class_cost = _dirichlets(np.full(shapes[1], phi), state["class_topic"])
        model = Expectations(words, classes, state["alpha"])
        engine.update(put, {"expectations": model})
        sums = Sums(*engine.total(_expect, shapes, restart))
        expect(annotated, state["mixtures"], model, sums, restart)
        bound = (sums.bound * LOG_UNIT - word_cost - class_cost) / n_tokens
        state |= {"word_topic": sums.word_topic * COUNT_UNIT, "class_topic": sums.class_topic * COUNT_UNIT}
        state["bounds"] = np.append(state["bounds"], bound)
        # Priors fitted to the shapeless first topics would keep them shapeless.
        if problem.learn_alpha and sweep >= 2 * _ROUND:
            state["alpha"] = _best_alpha(state["alpha"], sums.log_theta * LOG_UNIT / n_docs)
        if problem.learn_eta and sweep >= 2 * _ROUND and restart:
            state["eta"] = np.array([_best_eta(state["eta"].item(), problem.word_prior, state["word_topic"])])
        training.progress("Fitting", sweep, settings.iterations)
        training.checkpoint.offer(state.copy)

    priors, trace = Priors(state["alpha"], state["eta"].item(), phi), enumerate(state["bounds"].tolist(), 1)
    return Posterior(state["word_topic"].astype(np.float32), state["class_topic"], priors, list(trace))


def _start(problem: Problem, seed: int) -> State:
    """All that changes from sweep to sweep, as a checkpoint holds it. `mixtures` are the annotated reviews'.

    The counts are nearly even, to break the symmetry, plus the annotated tokens that start in a topic.
    """
    (terms, topics, classes, _, docs), (alpha, eta, _) = problem.annotated, problem.priors
    word_topic = np.random.default_rng(seed).gamma(100, 0.01, problem.word_prior.shape)
    class_topic, placed = np.zeros((problem.n_classes, len(alpha))), np.flatnonzero(topics != UNSET)
    np.add.at(word_topic, (terms[placed], topics[placed]), 1)
    np.add.at(class_topic, (classes[placed], topics[placed]), 1)
    state = {"word_topic": word_topic, "class_topic": class_topic, "alpha": alpha, "eta": np.array([eta])}
    return state | {"mixtures": np.zeros((len(docs), len(alpha)), np.float32), "bounds": np.empty(0)}


def _finished(bounds: np.ndarray, iterations: int | None) -> bool:
    if iterations is not None or len(bounds) <= 3 * _ROUND:
        return len(bounds) == iterations
    return len(bounds) == _MAX_SWEEPS or bounds[-1] - bounds[-1 - _ROUND] <= _SETTLED * abs(bounds[-1])


def _log_beta(parameters: np.ndarray) -> float:
    """The log normalisers of Dirichlets, one to a column, summed."""
    return float(gammaln(parameters).sum() - gammaln(parameters.sum(axis=0)).sum())


def _dirichlets(prior: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, float]:
    """exp E[log p] under q = Dir(prior + counts), one to a column, and the sum of KL(q ‖ prior)."""
    posterior = prior + counts
    expected = digamma(posterior) - digamma(posterior.sum(axis=0))
    return np.exp(expected), _log_beta(prior) - _log_beta(posterior) + float((counts * expected).sum())


def _best_alpha(alpha: np.ndarray, mean_log_theta: np.ndarray) -> np.ndarray:
    """The α that maximises E[log p(θ | α)], which is concave."""

    def loss(log_alpha: np.ndarray) -> tuple[float, np.ndarray]:
        values = np.exp(log_alpha)
        slope = digamma(values) - digamma(values.sum()) - mean_log_theta
        return _log_beta(values) - (values * mean_log_theta).sum(), values * slope

    found = minimize(loss, np.log(alpha), jac=True, bounds=[_LOG_PRIOR_RANGE] * len(alpha))
    return np.exp(found.x) if found.fun < loss(np.log(alpha))[0] else alpha


def _best_eta(eta: float, word_prior: np.ndarray, counts: np.ndarray) -> float:
    """The η that maximises the bound when q(β) follows it."""

    def loss(log_eta: float) -> float:
        prior = np.exp(log_eta) + word_prior
        return _log_beta(prior) - _log_beta(prior + counts)

    found = minimize_scalar(loss, bounds=_LOG_PRIOR_RANGE, options={"xatol": 0.05})
    return float(np.exp(found.x)) if found.fun < loss(np.log(eta)) else eta


def _lay_out(shard: Shard, shared: Shared, unit: str, held: np.ndarray, n_topics: int) -> State:
    state = lay_out(shard, shared, unit, held, False)
    return state | {"mixtures": np.zeros((len(state["doc_held"]), n_topics), np.float32)}


def _size(part: Part, shared: Shared) -> tuple[int, int]:
    tokens = tokens_of(part)
    return len(tokens.terms), len(tokens.doc_held)


def _expect(part: Part, shared: Shared, sums: list[np.ndarray], restart: bool) -> None:
    low, high = part.state["review_docs"][[part.low, part.high]]
    expect(tokens_of(part), part.state["mixtures"][low:high], shared["expectations"], Sums(*sums), restart)
