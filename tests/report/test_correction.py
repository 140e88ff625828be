"""Shares corrected by a checked sample, and the samples that can't serve."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from aspectra import Annotation, AspectraError, AspectraWarning, Span
from aspectra.report.checks import ThemeCheck, narrowing
from aspectra.report.correction import corrected_share
from aspectra.report.statistics import Share
from tests.report.planted import PlantedModel

BAD = "food", "negative"


def checked_range(share, size):
    return Share.of(share * size, size)


@pytest.mark.parametrize("size", [50, 100])
@pytest.mark.parametrize(("share", "recall", "false"), [(0.4, 0.8, 0.25), (0.1, 0.6, 0.02), (0.02, 0.1, 0.1)])
def test_intervals_hold_the_truth_whatever_the_model_gets_wrong(size, share, recall, false):
    random = np.random.default_rng(0)
    truth = random.random(3000) < share
    predictors = np.column_stack([random.random(3000) < np.where(truth, recall, false), random.random(3000)])
    moments = predictors.mean(axis=0), predictors.var(axis=0)
    samples = [random.choice(3000, size, replace=False) for _ in range(400)]
    value, low, high = np.array(
        [checked_range(*corrected_share(truth[s], predictors[s], *moments, 3000)) for s in samples]
    ).T
    assert np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= 0.93
    alone = np.mean([abs(truth[sample].mean() - truth.mean()) for sample in samples])
    assert np.abs(value - truth.mean()).mean() < alone * (0.92 if recall > false else 1.2)


def test_more_checks_narrow_the_intervals_as_promised():
    random = np.random.default_rng(0)
    truth = random.random(1000) < 0.4
    predictors = np.column_stack([truth ^ (random.random(1000) < 0.15), random.random(1000)])
    moments = predictors.mean(axis=0), predictors.var(axis=0)

    def width(size):
        samples = (random.choice(1000, size, replace=False) for _ in range(100))
        return np.mean(
            [
                np.ptp(checked_range(*corrected_share(truth[s], predictors[s], *moments, 1000)))
                for s in samples
            ]
        )

    assert 1 - width(200) / width(100) == pytest.approx(narrowing(100, 1000), abs=0.03)
    assert (narrowing(0), narrowing(950, 1000), narrowing(1000, 1000)) == (None, 1, None)


@pytest.fixture
def model():
    return PlantedModel(themes={"cold soup": "food"})


@pytest.fixture
def export(model):
    """The model finds a complaint of the food in half of the reviews. A tenth of them have one."""
    return [
        model.review(("food", "negative", "cold soup") if i % 2 == 0 else ("parking", "positive"))
        for i in range(1000)
    ]


@pytest.fixture
def sample(export):
    return [
        Annotation("", review.text, [Span(0, 3, "Food", "negative")] if i % 10 == 0 else [])
        for i, review in enumerate(export[:100])
    ]


def food(report):
    return next(row for row in report.to_json()["aspects"] if row["aspect"] == "food")


def test_checked_shares_stand_beside_the_models_own(model, export, sample, html):
    with warnings.catch_warnings(action="error"):
        report = model.report(export, checked=sample)
    rows = {row["aspect"]: row for row in report.to_json()["aspects"]}
    row = rows["food"]
    assert (row["model_complaint_share"], row["complaints"], row["checked"]) == (0.5, 500, True)
    assert row["complaint_low"] < 0.1 < row["complaint_high"] < 0.2
    assert row["mention_high"] < 0.2 < row["model_mention_low"]
    assert (row["basis"], rows["parking"]["basis"]) == ("checked", "model")
    # The checker was never asked about a discovered aspect, and found none of a rare named one.
    assert (rows["parking"]["checked"], rows["parking"]["praise_share"]) == (False, 0.5)
    assert (rows["service"]["checked"], rows["service"]["mention_share"]) == (True, 0)
    page = html(report)
    assert "Checked on 100 random reviews" in page
    assert "33% narrower" in page
    assert "language model" not in page


def test_with_no_sample_the_page_says_so_and_how_to_draw_one(model, export, html):
    report = model.report(export, arguments="r.csv", model_file="m.aspectra")
    assert "model_mention_share" not in food(report)
    assert (
        "aspectra annotate r.csv --model m.aspectra --annotations checked.jsonl --blind --sample 100"
        in html(report)
    )


def test_labels_of_whole_reviews_serve_as_spans_do(model, export, sample):
    ticked = [
        replace(each, spans=[], review_labels={"food": None}, extra={"mixed": ["food"]})
        if each.spans
        else each
        for each in sample
    ]
    row = food(model.report(export, checked=ticked))
    assert row["complaint_share"] == food(model.report(export, checked=sample))["complaint_share"]
    assert row["praise_share"] == pytest.approx(0.1, abs=0.01)


def test_a_language_models_sample_is_called_that(model, export, sample, html):
    report = model.report(export, checked=[replace(each, labelled_by="model") for each in sample])
    assert "a language model&#39;s reading of 100 reviews" in html(report)
    assert "No person has checked" in html(report)
    assert food(report)["basis"] == "language model"


def spoiled(sample, cause):
    change = {"extra": {"chosen_by": "model"}} if "chosen" in cause else {"text": "Not in the export"}
    return [replace(each, **change) for each in sample]


@pytest.mark.parametrize("cause", ["chosen by the model", "not among these reviews"])
def test_reviews_that_cannot_serve_are_left_out_or_refused(model, export, sample, cause):
    with pytest.warns(AspectraWarning, match=f"Only 80 of 100 .* 20 {cause}"):
        report = model.report(export, checked=spoiled(sample[:20], cause) + sample[20:])
    assert report.to_json()["summary"][0]["checked_reviews"] == 80
    with pytest.raises(AspectraError, match=f"0 of 100 .*100 {cause}"):
        model.report(export, checked=spoiled(sample, cause))


def test_labels_that_the_model_has_seen_cannot_vouch_for_it(model):
    """The model finds too many complaints, except in the reviews whose labels it has seen."""
    export = [
        model.review(BAD if i % (10 if i < 100 else 2) == 0 else ("food", "positive")) for i in range(1000)
    ]
    sample = [Annotation("", review.text, model.spans[review.text]) for review in export[:100]]
    model.fitted_on = {each.text for each in sample}
    report = model.report(export, checked=sample, annotations=sample)
    assert report.to_json()["summary"][0]["checked_reviews"] == 100
    assert food(report)["complaint_share"] == pytest.approx(0.1, abs=0.005)
    assert food(report)["complaint_high"] > 0.16


@pytest.mark.parametrize("given", ["checked", "annotations"])
def test_a_sample_that_chance_would_not_give_corrects_nothing(model, export, sample, given):
    angry = [replace(each, labelled_by="model") for each in sample[::2]]
    with pytest.warns(AspectraWarning, match="more than a random sample would"):
        row = food(model.report(export, **{given: angry}))
    assert (row["basis"], row["complaint_share"]) == ("model", pytest.approx(0.5, abs=0.05))


def whole(sample, **fields):
    """Labels of complaints alone, on whole reviews."""
    return [
        replace(each, spans=[], review_labels={"food": "negative"} if each.spans else {}, **fields)
        for each in sample
    ]


def test_a_language_models_random_labels_correct_the_complaints_and_nothing_else(model, export, sample):
    report = model.report(export, annotations=whole(sample, labelled_by="model"))
    row, checked = food(report), food(model.report(export, checked=sample))
    assert (row["basis"], row["complaints"], row["mention_share"]) == ("language model", 500, 0.5)
    assert row["complaint_share"] == pytest.approx(0.1, abs=0.005)
    assert row["complaint_high"] > checked["complaint_high"] - 0.005


@pytest.mark.parametrize("fields", [{}, {"labelled_by": "model", "extra": {"chosen_by": "model"}}])
def test_labels_that_are_no_random_sample_speak_only_for_their_own_reviews(model, export, sample, fields):
    row = food(model.report(export, annotations=whole(sample, **fields)))
    assert (row["basis"], row["complaint_share"]) == ("model", 0.46)


def test_a_rare_problem_that_a_sample_happens_to_miss_is_not_put_at_none(model):
    export = [model.review(BAD if i >= 980 else ("food", "positive")) for i in range(1000)]
    row = food(
        model.report(
            export, checked=whole([Annotation("", each.text) for each in export[:30]], asked=["food"])
        )
    )
    assert 0.01 < row["complaint_share"] < 0.03
    everyone = whole([Annotation("", each.text) for each in export], asked=["food"])
    assert food(model.report(export, checked=everyone))["complaint_share"] == 0


def test_a_sample_is_no_less_random_for_what_its_held_out_spans_lack(model, export, sample):
    named = PlantedModel(themes={"cold soup": "food"})
    named.spans = {text: [s for s in spans if s.aspect != "parking"] for text, spans in model.spans.items()}
    model.held_out = named.held_out
    assert food(model.report(export, checked=sample))["basis"] == "checked"


def test_a_check_survives_a_rename(model, export, sample):
    model.renamed = {"meals": "food"}
    old = [replace(each, spans=[replace(span, aspect="Meals") for span in each.spans]) for each in sample]
    assert food(model.report(export, checked=old)) == food(model.report(export, checked=sample))


def test_a_persons_check_outranks_a_language_models(model, export, sample):
    taught = [
        replace(each, review_labels={"food": "negative"}) for each in whole(sample, labelled_by="model")
    ]
    row = food(model.report(export, annotations=taught, checked=sample))
    assert (row["basis"], row["complaint_share"]) == ("checked", pytest.approx(0.1, abs=0.01))


def test_a_sample_corrects_only_the_aspects_that_all_of_it_was_asked_about(model, export, sample):
    asked = whole(sample, asked=["food", "parking", "service"])
    asked[0] = replace(asked[0], asked=["food", "parking"])
    rows = {row["aspect"]: row for row in model.report(export, checked=asked).to_json()["aspects"]}
    assert {name: row["basis"] for name, row in rows.items()} == {
        "food": "checked",
        "parking": "checked",
        "service": "model",
    }
    assert (rows["food"]["complaint_share"], rows["parking"]["praise_share"]) == pytest.approx(
        (0.1, 0.5), abs=0.005
    )


def test_a_sample_without_sentiments_corrects_only_the_mentions(model, export, sample):
    bare = [replace(each, spans=[Span(0, 3, "food") for _ in each.spans]) for each in sample]
    with pytest.warns(AspectraWarning, match="only the mentions"):
        row = food(model.report(export, checked=bare))
    assert (row["basis"], row["complaints"]) == ("model", 500)
    assert 0.05 < row["complaint_share"] == row["mention_share"] < 0.2


def test_a_sample_in_other_aspects_corrects_nothing(model, export, sample):
    def relabelled(*names):
        return [
            replace(each, spans=[Span(i, i + 1, n, "negative") for i, n in enumerate(names)])
            for each in sample
        ]

    with pytest.raises(AspectraError, match="none of the model's aspects"):
        model.report(export, checked=relabelled("meals"))
    with (
        pytest.warns(AspectraWarning, match="lacks: meals"),
        pytest.warns(AspectraWarning, match="with it: food"),
    ):
        assert not food(model.report(export, checked=relabelled("meals", "service")))["checked"]


def test_the_share_of_a_themes_spans_that_fitted_is_shown(model, export, html):
    checks = [ThemeCheck("Cold soup", str(i), str(i), i < 8) for i in range(10)]
    with pytest.warns(AspectraWarning, match="themes that the model lacks"):
        report = model.report(export, theme_checks=[*checks, ThemeCheck("gone", "", "", True)])
    assert "8 of 10 checked remarks fit (80%)" in html(report)
