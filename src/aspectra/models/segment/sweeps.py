"""Runs the sampler over the whole corpus, through the engine, until it has settled."""

from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Part, Shared, State, put
from aspectra.kernels.segments import FIXED_POINT, Pieces
from aspectra.models.base import Training
from aspectra.models.segment.guide import Teacher
from aspectra.models.segment.sampler import Counts, Prior, Reviews, Tables, sum_shapes
from aspectra.models.segment.start import Start
from aspectra.text.batch import Batch
from aspectra.text.shard import Shard

TOLERANCE = 2e-3
# The moving average spans this many tokens, within these bounds on sweeps: a small corpus's fit is noisy.
WINDOW_TOKENS = 1_000_000
WINDOW_SWEEPS = (4, 30)
MOST_WINDOWS = 8


class Run(NamedTuple):
    """`counts` is the mean of the kept sweeps, with the prior's base and constraints."""

    counts: Counts
    trace: list[tuple[int, float]]


def _prepare(shard: Shard, shared: Shared) -> State:
    teacher: Teacher = shared["teacher"]
    view = teacher.features.view(Batch((), shard))
    reviews = Reviews.fresh(shard.terms, view.pieces, teacher.evidence(teacher.beliefs(view)))
    return view.pieces._asdict() | {
        "evidence": reviews.evidence,
        "topics": reviews.topics,
        "begins": reviews.begins,
    }


def _set_tables(shared: Shared, drawn: Counts) -> None:
    prior: Prior = shared["prior"]
    shared["tables"] = Tables.of(prior, prior.total(drawn))


def _draw(part: Part, shared: Shared, sums: list[np.ndarray], seed: int, sweep: int) -> None:
    shard, state = part.shard, part.state
    pieces = Pieces(*(state[name] for name in Pieces._fields))
    reviews = Reviews(shard.terms, pieces, state["evidence"], state["topics"], state["begins"], shard.first)
    reviews.draw(shared["tables"], seed, sweep, sums, range(part.low, part.high))


def run_sweeps(training: Training, teacher: Teacher, start: Start) -> Run:
    engine, settings, prior = training.engine, training.settings, start.prior
    annotated = start.groups[0]
    engine.update(put, {"teacher": teacher, "prior": prior})
    engine.prepare(_prepare)

    # Everything that changes from sweep to sweep, as a checkpoint holds it. `plan` is (burn-in, sweeps).
    state = training.checkpoint.restore() or {
        "terms": np.ascontiguousarray(start.counts.terms),
        "segments": start.counts.segments,
        "summed_terms": np.zeros(start.counts.terms.shape, np.int64),
        "summed_segments": np.zeros(len(prior.owner), np.int64),
        "topics": annotated.topics,
        "begins": annotated.begins,
        "fits": np.empty(0),
        "plan": np.array(
            [settings.iterations // 2, settings.iterations] if settings.iterations else [-1, -1]
        ),
    }
    annotated.topics[:], annotated.begins[:] = state["topics"], state["begins"]
    state |= {"topics": annotated.topics, "begins": annotated.begins}

    window = int(np.clip(WINDOW_TOKENS // training.vocabulary.term_counts.sum(), *WINDOW_SWEEPS))
    while (sweep := len(state["fits"])) != state["plan"][1]:
        expected = int(state["plan"][1]) if state["plan"][1] >= 0 else max(sweep, 3 * window) + window
        training.progress("Sampling segments", sweep, expected)
        engine.update(_set_tables, Counts(state["terms"], state["segments"]))
        terms, used, weight = sums = engine.total(_draw, sum_shapes(prior), settings.seed, sweep)
        annotated.draw(engine.shared["tables"], settings.seed, sweep, sums)
        tokens = max(int(terms.sum()), 1)
        fit = (weight[0] / FIXED_POINT + terms.sum(axis=1) @ np.log(prior.background)) / tokens
        state |= {"terms": terms.astype(np.float32), "segments": used.astype(np.float64)}
        state["fits"] = np.append(state["fits"], fit)
        if 0 <= state["plan"][0] <= sweep:
            state["summed_terms"] = state["summed_terms"] + terms
            state["summed_segments"] = state["summed_segments"] + used
        elif state["plan"][0] < 0 and _settled(state["fits"], window):
            state["plan"] = sweep + 1 + np.array([0, window])
        training.checkpoint.offer(state.copy)
    training.progress("Sampling segments", sweep, sweep)

    kept = state["plan"][1] - state["plan"][0]
    mean = Counts((state["summed_terms"] / kept).astype(np.float32), state["summed_segments"] / kept)
    return Run(prior.total(mean), list(enumerate(state["fits"].tolist(), 1)))


def _settled(fits: np.ndarray, window: int) -> bool:
    """Whether the fit's moving average has stopped rising. The first sweep is no fair measure."""
    if len(fits) <= 2 * window:
        return False
    rise = fits[-window:].mean() - fits[-2 * window : -window].mean()
    return rise < TOLERANCE or len(fits) >= MOST_WINDOWS * window
