"""Estimates and their ranges: they follow the probabilities, agree with each other, and add up."""

import numpy as np
import pytest

from aspectra import Annotation, Span
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE
from aspectra.report.rounding import about, between
from aspectra.report.statistics import Share
from tests.report.planted import PlantedModel

BAD, GOOD = ("food", "negative"), ("food", "positive")


def estimate(size=4000, annotated=(), validated=None):
    model = PlantedModel()
    model.origin.annotated, model.model.estimate = annotated, validated
    return model.report([model.review(BAD if i % 10 == 0 else GOOD) for i in range(size)]).to_json()[
        "problems"
    ][0]


@pytest.mark.parametrize("annotated", [(), ["a"] * 400])
def test_doubtful_spans_are_all_listed_but_partly_count_for_other_aspects(annotated):
    model = PlantedModel()
    model.origin.annotated, reviews = annotated, []
    for aspect, model.confidence in (("food", 0.4), ("service", 0.8)):
        reviews += [model.review((aspect, "negative")) for _ in range(50)]
    service, food = model.report(reviews).to_json()["problems"]
    assert (service["aspect"], service["complaints"], food["complaints"]) == ("service", 50, 50)
    assert food["complaint_share"] < 0.45
    assert food["complaint_share"] + service["complaint_share"] == pytest.approx(1)


def test_a_range_includes_the_models_error_however_many_reviews_there_are():
    few, many, taught = (
        row["complaint_high"] / row["complaint_low"]
        for row in (estimate(size=50), estimate(), estimate(annotated=["a"] * 400))
    )
    assert few > 6 > many > 3 > taught > 2
    assert estimate(size=50, annotated=["a"] * 3) == estimate(size=50)


def test_cross_validation_corrects_an_overcount_as_far_as_its_size_warrants():
    def validated(reviews, overcount, f1):
        scores = {"reviews": reviews, "aspects": {}, "overcount": overcount, "complaints": f1}
        return estimate(size=500, annotated=["a"], validated=scores)

    fair, few, many, good = (
        validated(20, 100, 50),
        validated(20, 160, 50),
        validated(2000, 160, 50),
        validated(2000, 100, 90),
    )
    assert fair["complaint_share"] == good["complaint_share"] == 0.1
    assert 0.1 > few["complaint_share"] > many["complaint_share"] == pytest.approx(0.1 / 1.6, rel=0.01)
    assert fair["complaint_low"] < good["complaint_low"] < good["complaint_high"] < fair["complaint_high"]


def test_doubtful_complaints_count_for_less_until_cross_validation_outweighs_them():
    def share(reviews):
        model = PlantedModel()
        model.model.estimate, model.negativity = {"reviews": reviews, "aspects": {}, "overcount": 100}, 0.64
        tables = model.report([model.review(BAD if i < 200 else GOOD) for i in range(400)]).to_json()
        return tables["problems"][0]["complaint_share"]

    assert (share(20), share(2000)) == pytest.approx((0.4, 0.5), abs=0.005)


def test_a_rare_aspect_stays_rare_beside_a_large_and_doubtful_one():
    model = PlantedModel()
    model.confidence = 0.6
    reviews = [model.review(BAD if i > 3 else ("service", "negative")) for i in range(1000)]
    _, rare = model.report(reviews).to_json()["problems"]
    assert 0.004 < rare["complaint_share"] < 0.01


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(12))
def test_corrected_shares_never_contradict_each_other_and_parts_add_up(seed):
    """The checker's labels have nothing to do with the model's, so that the corrections are wild."""
    random = np.random.default_rng(seed)
    model = PlantedModel(themes={"cold soup": "food"})
    model.confidence = random.uniform(0.3, 1)
    sides, odds = ("negative", "positive"), random.uniform(0, 0.9, 3)

    def opinions(rate):
        return [
            (
                name,
                sides[random.integers(2)],
                "cold soup" if name == "food" and random.random() < 0.7 else "it",
            )
            for name in model.names
            if random.random() < rate
        ]

    reviews = [model.review(*opinions(odds[i % 3])) for i in range(150)]
    rate = random.uniform(0.05, 0.9)
    checked = [
        Annotation(
            "", review.text, [Span(i, i + 1, name, side) for i, (name, side, _) in enumerate(opinions(rate))]
        )
        for review in reviews[:20]
    ]
    subject = model.report(reviews, checked=checked).subject
    items, estimates = subject.items, subject.estimates
    shares = estimates.shares
    assert (np.diff(shares[..., [1, 0, 2]]) >= 0).all()
    assert 0 <= shares.min() <= shares.max() <= 1
    assert (shares[:, [MENTION]] >= shares).all()
    assert (shares[items.everything] >= shares).all()
    assert (shares[0] >= shares[items.themes[0]]).all()

    _, counts, _ = subject.split(3, lambda _: np.arange(150) % 3, lambda _: np.ones((150, 1)))
    for item in range(len(items)):
        for measure in (COMPLAINT, PRAISE):
            parts = np.array(estimates.parts(item, measure, counts[:, item, measure], [50] * 3))
            assert parts[:, 0].mean() == pytest.approx(shares[item, measure, 0])
            assert 0 <= parts.min() <= parts.max() <= 1 + 1e-9
        for _, _, mention, _, _, _, complaint, _, _, _, praise, *_ in estimates.cells(
            item, counts[:, item], [50] * 3
        ):
            assert mention >= max(complaint, praise)


def test_parts_keep_their_proportions():
    model = PlantedModel()
    model.model.estimate = {"reviews": 20, "aspects": {}, "overcount": 150}
    estimates = model.report([model.review(BAD if i < 30 else GOOD) for i in range(300)]).subject.estimates
    none, some, more = estimates.parts(0, COMPLAINT, [0, 10, 20], [100] * 3)
    assert (none.value, none.low) == (0, 0)
    assert none.high > 0
    assert some.value < 0.09
    assert more.value == pytest.approx(2 * some.value) == pytest.approx(0.2 * estimates.factor(0, COMPLAINT))
    assert estimates.parts(0, COMPLAINT, [10], [100])[0] == pytest.approx(some)
    assert estimates.elsewhere(0, COMPLAINT, 10, 100) == pytest.approx(some)


@pytest.mark.parametrize(
    ("share", "words"),
    [
        ((0.1234, 0.0678, 0.2012), "12% (7 to 20%)"),
        ((0.0042, 0.0001, 0.0163), "0.4% (0 to 2%)"),
        ((0.0001, 0, 0.001), "0.01% (0 to 0.1%)"),
        ((0.999, 0.95, 1), "99% (95 to 100%)"),
    ],
)
def test_an_estimate_is_rounded_to_what_is_known(share, words):
    assert f"{about(Share(*share))} ({between(Share(*share))})" == words
