import pytest

from aspectra.models.lda.gibbs import Schedule
from aspectra.settings import InferenceOptions, Settings


def kept(fit, iterations=None, **options):
    """The sweeps that are averaged, and the number of sweeps."""
    schedule = Schedule(Settings(iterations=iterations, inference=InferenceOptions(**options)))
    sweep, sweeps = 0, []
    while schedule.running(sweep):
        sweep += 1
        if schedule.measures(sweep):
            schedule.record(sweep, fit(sweep))
        if schedule.keeps(sweep):
            sweeps.append(sweep)
    return sweeps, sweep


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
