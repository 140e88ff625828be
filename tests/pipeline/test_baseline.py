import datetime
from dataclasses import replace

import numpy as np
import pytest

from aspectra import Annotation, AspectExtractor, Review, Span
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.baseline import Baseline, Sentences, checksums
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import found_of
from aspectra.text.vocabulary import Analyser
from tests.fits import texts

ENGLISH = Analyser("en", stem=True, stop_words=frozenset({"the", "was", "were"}))


def baseline_of(reviews, complaining=()):
    spans = [[Span(0, 1, "food", "negative")] * 2 * (row in complaining) for row in range(len(reviews))]
    found = found_of(spans, [Aspect("food", False)], [])
    found = found._replace(classes=found.aspects, patterns=found.themes)
    return Baseline.of(reviews, found, ENGLISH, [review.date for review in reviews])


def test_a_word_is_its_stem_and_counts_once_in_a_review():
    sentences = Sentences.of(["The soups were cold. Cold soups!", "", "The soup, 12"], ENGLISH)
    assert dict(zip(sentences.spellings, sentences.counts(), strict=True)) == {"soups": 2, "cold": 1}
    assert (sentences.reviews.tolist(), sentences.starts.tolist()) == ([0, 0, 2], [0, 21, 0])


def test_nothing_is_kept_of_a_word_that_one_review_has():
    baseline = baseline_of([Review("1", "cold soup, Zbigniew, Zbigniew"), Review("2", "cold tea")])
    assert baseline.words.tolist() == checksums(["cold"]).tolist()
    assert baseline.counts_of(checksums(["zbigniew", "cold", "unseen"])).tolist() == [0.5, 2, 0.5]


def test_a_person_with_two_answers_counts_once():
    baseline = baseline_of([Review("", "cold", respondent=who) for who in "aab"], complaining={0, 1})
    assert (baseline.reviews, baseline.complaints.tolist()) == (2, [[0, 0, -1]])


@pytest.mark.parametrize("texts", [[], [""], ["12"], ["cold soup", "cold tea"]])
def test_a_baseline_is_restored_as_it_was(texts):
    baseline = baseline_of([Review("", text, date=datetime.date(2024, 1, 2)) for text in texts], {1})
    assert all(map(np.array_equal, Baseline.restore(*baseline.state()), baseline))


def export(path, dates):
    rows = (f"{dates[row % len(dates)]}\t{' '.join(text.split())}\n" for row, text in enumerate(texts()[:60]))
    path.write_text("date\ttext\n" + "".join(rows), encoding="utf-8")
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["2025-03-02", "2025-03-20", "2025-03-09", "2025-03-09", "soon"], [2, 20]),
        (["02/03/2025", "20/03/2025"], [2, 20]),
        (["02/03/2025", "04/03/2025"], []),
        (["soon"], []),
    ],
)
def test_a_fit_keeps_the_dates_that_are_clear_and_is_otherwise_the_same(run, tmp_path, dates, days):
    def fitted(name, dates):
        quick = ["--model", "lda", "--iterations", 2, "--threads", 1, "--no-dedupe"]
        result = run("fit", export(tmp_path / f"{name}.tsv", dates), *quick, "-o", tmp_path / name)
        assert result.code == 0 and "warning" not in result.err.lower(), result.err
        return FittedModel.load(tmp_path / name)

    model = fitted("dated", dates)
    assert list(filter(None, model.baseline[1:3])) == [datetime.date(2025, 3, day) for day in days]
    undated = replace(model, baseline=model.baseline._replace(first=None, last=None))
    assert undated.to_bytes() == fitted("plain", [""]).to_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [0, 60])
def test_python_keeps_the_dates_too_even_if_every_review_is_labelled(tmp_path, labelled):
    labels = [Annotation("", text, [Span(0, len(text), "food")]) for text in texts()[:labelled]]
    model = AspectExtractor(model="sslda", iterations=2, n_jobs=1)
    model.fit(export(tmp_path / "march.tsv", ["2025-03-02", "2025-03-20"]), annotations=labels)
    assert model._fitted().baseline[1:3] == (datetime.date(2025, 3, 2), datetime.date(2025, 3, 20))
