import unicodedata
from dataclasses import replace

import pytest

from aspectra import AspectraError, Guidance, TextOptions
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings
from tests.fits import LINKED, MODELS, annotations, quick_fit, reviews


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("model", MODELS)
def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(model):
    files = {quick_fit(model, guidance=LINKED, threads=threads).to_bytes() for threads in (1, 2, 7)}
    assert len(files) == 1


def test_another_seed_gives_other_topics():
    assert (quick_fit().model.topics.counts != quick_fit(options={"seed": 1}).model.topics.counts).any()


@pytest.mark.usefixtures("small_blocks")
def test_an_annotated_review_counts_once_however_it_is_spaced():
    annotated = {annotation.text for annotation in annotations()}
    without = [review for review in reviews() if review.text not in annotated]
    copies = [replace(without[0], text=unicodedata.normalize("NFD", f" {text}\r\n")) for text in annotated]
    model = quick_fit(source=copies + without)
    assert model.to_bytes() == quick_fit(source=without).to_bytes()
    assert model.describe()["corpus"]["reviews"] == len(reviews())


def test_the_order_and_spelling_of_aspects_do_not_matter():
    one = Guidance({"parking": ["parking", "garage"], "Food ": ["pizza"]})
    other = Guidance({"food": ["pizza"], "parking": ["garage", "parking"]})
    assert quick_fit(guidance=one).to_bytes() == quick_fit(guidance=other).to_bytes()


@pytest.mark.parametrize("model", MODELS)
def test_annotations_alone_are_enough(model):
    assert "food" in [aspect.name for aspect in quick_fit(model, source=[]).aspects]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (Settings(model="bert"), "`model"),
        (Settings(n_topics=0), "`n_topics"),
        (Settings(n_topics=2.5), "`n_topics"),
        (Settings(n_topics=10**9), "`n_topics"),
        (Settings(iterations=0), "`iterations"),
        (Settings(alpha=0), "`alpha"),
        (Settings(eta=float("nan")), "`eta"),
        (Settings(phi=float("inf")), "`phi"),
        (Settings(seed=-1), "`random_state"),
        (Settings(model="lda", unit="page"), "`unit"),
        (Settings(text=TextOptions(min_df=0)), "`min_df"),
        (Settings(text=TextOptions(stop_words="english")), "stop_words"),
    ],
)
def test_bad_settings_are_refused_before_a_review_is_read(settings, named):
    unread = map(pytest.fail, ["a review was read"])
    with pytest.raises(AspectraError, match=named):
        fit(unread, settings=settings)


def test_too_large_a_table_is_refused(monkeypatch):
    monkeypatch.setattr("aspectra.limits.MAX_TOPIC_TERMS", 5000)
    with pytest.raises(AspectraError, match=r"10 topics × [\d,]+ terms"):
        quick_fit()
