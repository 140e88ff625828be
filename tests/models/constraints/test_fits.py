"""Constraints in whole fits, as a user gives them."""

import json

import pytest

from aspectra.pipeline.fit import fit
from aspectra.records import Guidance
from tests.models.lda import planted

# Both go against the planted topics.
GUIDANCE = Guidance(must_link=[["pizza", "waiter"]], cannot_link=[["cheap", "bill"]])


@pytest.mark.parametrize("model", ["lda", "sslda", "segment"])
def test_constraints_overrule_the_data_on_any_number_of_threads(model):
    settings = planted.settings(model)
    one, two = (
        fit(planted.reviews(), planted.annotations(10), GUIDANCE, settings, threads=n) for n in (1, 2)
    )
    must_link, cannot_link = one.describe()["constraints"]
    assert must_link["divergence"] < 0.2 and cannot_link["divergence"] > 0.9
    planted.assert_same(one.model, two.model)


def test_a_large_sigma_lets_the_data_win():
    settings = planted.settings("lda", {"sigma": 100.0})
    must_link, cannot_link = fit(planted.reviews(), (), GUIDANCE, settings).describe()["constraints"]
    assert must_link["divergence"] > 0.8 and cannot_link["divergence"] < 0.2


def test_the_command_reports_divergences_and_stops_at_a_contradiction(run, demo_reviews, tmp_path):
    aspects, model = tmp_path / "aspects.toml", tmp_path / "m.aspectra"
    command = "fit", demo_reviews, "--aspects", aspects, "--model", "lda", "--iterations", "20", "-o", model
    aspects.write_text(
        '[constraints]\nmust_link = [["waiter", "staff"]]\ncannot_link = [["staff", "waiters"]]'
    )
    refused = run(*command)
    assert refused.code == 2 and "contradict" in refused.err and not model.exists()

    aspects.write_text('[constraints]\nmust_link = [["waiter", "staff", "waitres"]]')
    assert "Near matches" in run(*command).err
    (factor,) = json.loads(run("topics", model, "--json").out)["constraints"]
    assert (factor["kind"], factor["words"]) == ("must_link", ["waiter", "staff"])
    assert factor["divergence"] < 0.1
