from types import SimpleNamespace

import numpy as np
import pytest

from aspectra.engine.base import Checkpoint
from aspectra.kernels.gibbs_state import Counts
from aspectra.models.lda import gibbs
from aspectra.progress import silent
from aspectra.settings import InferenceOptions, Settings


class MarkingChain:
    """Sweep n leaves one token of term n, so the average shows which sweeps were kept."""

    n_topics, priors, problem = 1, None, SimpleNamespace(word_prior=0)

    def __init__(self, fit):
        self.fit, self.counts = fit, Counts(*(np.zeros(shape, int) for shape in ((2000, 1), 1, (1, 1))))

    def sweep(self, number, burn_in):
        self.last, self.counts.word_topic[:, 0] = number, np.arange(2000) == number

    def measure(self, learn):
        return self.fit(self.last)


def kept(fit, iterations=None, **options):
    """The sweeps that are averaged, and the number of sweeps."""
    settings, chain = (
        Settings(iterations=iterations, inference=InferenceOptions(**options)),
        MarkingChain(fit),
    )
    training = SimpleNamespace(settings=settings, checkpoint=Checkpoint(), progress=silent)
    return np.flatnonzero(gibbs.run(training, chain, []).word_topic).tolist(), chain.last


def rises_until_200(sweep):
    return -10 + min(sweep, 200) / 100


@pytest.mark.parametrize(
    ("options", "sweeps", "total"),
    [
        ({"iterations": 1}, [1], 1),
        ({"iterations": 10}, range(6, 11), 10),
        ({"iterations": 10, "burn_in": 0, "thin": 4}, [1, 5, 9], 10),
        ({"iterations": 10, "thin": 50}, [6], 10),
        ({}, range(251, 291), 290),
        ({"burn_in": 20}, range(21, 251), 250),
        ({"burn_in": 400, "thin": 20}, [401, 421], 440),
    ],
)
def test_burn_in_thinning_and_stopping(options, sweeps, total):
    assert kept(rises_until_200, **options) == (list(sweeps), total)


def test_a_fit_that_never_settles_still_ends():
    assert kept(lambda sweep: -100 + sweep / 20)[1] == 1040
