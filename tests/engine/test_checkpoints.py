import shutil

import pytest

from aspectra import AspectraWarning
from aspectra.engine.checkpoints import CheckpointFile
from tests.fits import after_checkpoints, press_ctrl_c, quick_fit

pytestmark = [pytest.mark.usefixtures("small_blocks"), pytest.mark.slow]


@pytest.fixture
def fit(run, demo_reviews, demo_annotations, tmp_path):
    def fit(*flags, reviews=demo_reviews, output="model"):
        guided = ["--annotations", demo_annotations, "--iterations", 16]
        return run("fit", reviews, *guided, "-o", tmp_path / output, *flags)

    return fit


@pytest.fixture
def stopped(fit, monkeypatch, tmp_path, tmp_path_factory):
    """The checkpoint of a fit that was stopped, which is made once."""
    made, path = tmp_path_factory.getbasetemp() / "stopped.checkpoint", tmp_path / "model.checkpoint"
    if not made.exists():
        after_checkpoints(monkeypatch, 3, press_ctrl_c)
        assert fit("--model", "sslda").code == 130
        path.rename(made)
    return shutil.copyfile(made, path)


@pytest.mark.parametrize("sweeps", [2, 13])
@pytest.mark.parametrize(
    "flags",
    [
        "--model segment",
        "--model sslda",
        "--model lda --inference variational",
        "--model lda --inference uncollapsed",
    ],
)
def test_a_resumed_fit_ends_as_an_unbroken_one(flags, sweeps, fit, monkeypatch, tmp_path):
    offers = after_checkpoints(monkeypatch, sweeps, press_ctrl_c)
    result = fit(*flags.split(), "--threads", 2)
    assert (result.code, "--resume" in result.err) == (130, True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.checkpoint"]

    assert fit(*flags.split(), "--resume", "--threads", 1).code == 0
    in_two_runs = len(offers)
    assert fit(*flags.split(), output="unbroken").code == 0
    assert (tmp_path / "model").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert len(offers) == 2 * in_two_runs, "sweeps were repeated"
    assert not list(tmp_path.glob("*.checkpoint"))


def test_other_settings_are_refused(fit, stopped):
    before = stopped.read_bytes()
    result = fit("--model", "sslda", "--seed", 1, "--resume")
    assert (result.code, "other settings" in result.err) == (2, True)
    assert stopped.read_bytes() == before


def test_other_reviews_are_refused(fit, stopped, demo_reviews, tmp_path):
    other = tmp_path / "other.csv"
    other.write_bytes(demo_reviews.read_bytes().replace(b"Solid brunch", b"Brunch solid"))
    result = fit("--model", "sslda", "--resume", reviews=other)
    assert (result.code, "other reviews" in result.err) == (2, True)


@pytest.mark.parametrize("kept", [0, 20, 3000, -12])
def test_a_cut_off_checkpoint_is_refused(kept, fit, stopped):
    stopped.write_bytes(stopped.read_bytes()[:kept])
    result = fit("--model", "sslda", "--resume")
    assert (result.code, "damaged" in result.err) == (2, True)


def test_resuming_before_the_first_checkpoint_starts_again(fit):
    result = fit("--model", "lda", "--resume")
    assert (result.code, "no checkpoint" in result.err) == (0, True)


def test_a_fit_goes_on_if_checkpoints_cannot_be_written(monkeypatch, tmp_path):
    expected = quick_fit().to_bytes()
    after_checkpoints(monkeypatch, 0, press_ctrl_c)
    with pytest.warns(AspectraWarning, match="without checkpoints"):
        assert quick_fit(checkpoint=CheckpointFile(tmp_path / "absent" / "file")).to_bytes() == expected
