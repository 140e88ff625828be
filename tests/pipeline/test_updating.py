from dataclasses import replace
from datetime import date
from functools import cache

import pytest

from aspectra import Annotation, AspectraError, AspectraWarning, Guidance, Review, Span
from aspectra.inputs import as_reviews
from aspectra.pipeline import editing as editing
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.fit import fit
from aspectra.pipeline.labels import continuing
from aspectra.pipeline.model import FittedModel
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.settings import Settings
from tests.fits import MODELS, annotations, reviews


@cache
def last_year(model):
    settings = Settings(model=model, n_topics=14, iterations=60)
    return FittedModel.from_bytes(fit(reviews()[:200], annotations(), settings=settings).to_bytes())


def update(previous, labels=None, guidance=None, new=slice(200, None), **changes):
    labels = annotations() if labels is None else labels
    settings = replace(previous.settings, **changes)
    return fit(reviews()[new], labels, guidance or Guidance(), settings, previous=previous)


@pytest.mark.parametrize("model", MODELS)
def test_old_reviews_live_on_as_counts_and_the_vocabulary_grows(model):
    old = last_year(model)
    new = update(old)
    assert set(old.aspects) <= set(new.aspects)
    assert new.describe()["corpus"]["reviews"] == len(reviews())
    assert old.vocabulary.term_of("jackfruit") is None
    for word in ("jackfruit", "fluorescent"):  # each is in one review, of either half
        assert new.model.topics.counts[new.vocabulary.term_of(word)].sum() > 0


@pytest.mark.parametrize("model", ["segment", "sslda"])
def test_edits_survive(model):
    old = last_year(model)
    discovered = next(aspect.name for aspect in old.aspects if aspect.discovered)
    old = editing.rename(editing.rename(old, discovered, "logistics"), "ambience", "room")
    old = editing.drop(editing.merge(old, "price", "food"), "service")
    names = {aspect.name for aspect in update(old).aspects}
    assert {"logistics", "room", "food"} <= names
    assert not names & {discovered, "ambience", "price", "service"}


def test_annotations_may_use_a_new_name():
    old = editing.rename(last_year("sslda"), "ambience", "room")
    relabelled = [
        replace(
            one, spans=[replace(span, aspect=span.aspect.replace("ambience", "Room")) for span in one.spans]
        )
        for one in annotations()
    ]
    assert update(old, relabelled).to_bytes() == update(old).to_bytes()


@pytest.mark.parametrize("model", ["segment", "sslda"])
def test_a_new_aspect_can_join(model):
    extra = Annotation("x", "Delivery was late.", [Span(0, 17, "delivery")])
    new = update(last_year(model), [*annotations(), extra])
    assert {Aspect("delivery", False), Aspect("food", False)} <= set(new.aspects)


def test_seeds_are_remembered():
    old = update(last_year("sslda"), guidance=Guidance({"parking": ["garage"]}), new=slice(200, 250))
    assert update(old, new=slice(250, None)).guidance.aspects == {"parking": ["garage"]}


def test_mistakes_are_named():
    old = last_year("sslda")
    with pytest.raises(AspectraError, match="can't change `model` or `n_topics`"):
        update(old, model="lda", n_topics=3)
    with pytest.raises(AspectraError, match="all the annotations"):
        update(old, labels=[])
    with pytest.warns(AspectraWarning, match="count twice"):
        update(replace(old, held=old.held[:0]), new=slice(200), iterations=2)


def once(some):
    return as_reviews(some, dedupe=True)


@cache
def unguided():
    return fit(once(reviews()[:80]), settings=Settings(iterations=4))


@pytest.mark.parametrize("new", [reviews()[:80], [Review("", "", rating=5), Review("", "...")]])
def test_an_update_needs_new_reviews_with_text(new):
    with pytest.raises(AspectraError, match="needs new reviews with text"):
        fit(once(new), (), Guidance({"noise": []}), unguided().settings, previous=unguided())


@pytest.mark.parametrize("asked", [0, 1])
def test_an_export_with_nothing_new_leaves_the_model_as_it_is(asked):
    text, listed = reviews()[0].text, Guidance({"food": [], "noise": []})
    answers = [Annotation("", text, [], [(0, len(text))], asked=["noise"])] * asked
    old = fit(once(reviews()[:80]), answers, listed, Settings(iterations=4))
    with pytest.warns(AspectraWarning, match="stays as it is"):
        assert fit(once(reviews()[:80]), answers, settings=old.settings, previous=old) is old


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_nothing_is_new_beside_an_update_that_said_nothing():
    said = [Review("", "N/A"), Review("", "Did not answer")]
    model = fit(said, settings=unguided().settings, previous=unguided())
    assert model.baseline.reviews == 0
    assert build_report(Subject(model), reviews()[80:], threads=1).to_json()["emerging"] == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_update_of_emoji_alone_keeps_the_aspects():
    model = fit([Review("", "👍"), Review("", "😡😡")], settings=unguided().settings, previous=unguided())
    assert set(model.aspects) == set(unguided().aspects)


@pytest.mark.parametrize("cumulative", [False, True])
def test_later_reviews_are_compared_with_the_updates_and_not_with_old_labelled_ones(cumulative):
    january, march = date(2025, 1, 9), date(2025, 3, 9)
    old = [Review(one.id, one.text, date=january) for one in annotations()]
    new = [Review("", f"Our waiter was rude {n} times.", date=march) for n in range(2, 12)]
    first = fit(old, annotations(), settings=Settings(iterations=4))
    kept = fit(old * cumulative + new, annotations(), settings=first.settings, previous=first).baseline
    assert (kept.reviews, len(set(kept.complaints[:, 0])), kept.first, kept.last) == (10, 10, march, march)
    assert kept.length == pytest.approx(len(new[0].text), abs=1)


def dated(some, day):
    return [replace(review, date=day) for review in some]


def test_an_update_of_labels_alone_compares_later_reviews_with_the_whole_of_the_last_export():
    marked = {one.text for one in annotations()}
    others, march = [review for review in reviews() if review.text not in marked], date(2025, 3, 9)
    january = dated(others[:40], date(2025, 1, 9))
    export = january + dated(others[40:100] + [Review(one.id, one.text) for one in annotations()], march)
    model = fit(once(january), annotations()[:5], settings=Settings(iterations=4))
    for labels in (annotations()[:5], annotations()):
        model = fit(once(export), labels, settings=model.settings, previous=model)
        assert model.describe()["corpus"]["reviews"] == len(export)
    baseline = model.baseline
    assert (baseline.reviews, baseline.first, baseline.last) == (len(export) - 40, march, march)
    found = model.extract(export[40:])
    assert len(set(baseline.complaints[:, 0])) == sum("negative" in [s.sentiment for s in r] for r in found)


def test_an_old_review_that_is_annotated_later_is_not_among_the_updates_own():
    old = dated([Review(one.id, one.text) for one in annotations()], date(2025, 1, 9))
    new = [Review("", f"Our waiter was rude {n} times.", date=date(2025, 3, 9)) for n in range(2, 12)]
    first = fit(once(old), annotations()[:5], settings=Settings(iterations=4))
    for export in (new, old + new):
        kept = fit(once(export), annotations(), settings=first.settings, previous=first).baseline
        assert (kept.reviews, kept.first) == (10, date(2025, 3, 9))


def test_the_sample_of_the_last_export_is_as_large_as_it_may_be_and_from_all_over_it(monkeypatch):
    monkeypatch.setattr("aspectra.pipeline.corpus.SAMPLE_REVIEWS", 60)
    texts = [
        f"The {'soup was awful' if n % 400 >= 200 else 'soup was great'} on visit {n}." for n in range(800)
    ]
    export = [Review("", text, date=date(2025, 1 + n // 400, 9)) for n, text in enumerate(texts)]
    model = fit(once(export[:400]), annotations()[:5], settings=Settings(iterations=2))
    model = fit(once(export), annotations()[:5], settings=model.settings, previous=model)
    kept = fit(once(export), annotations(), settings=model.settings, previous=model).baseline
    assert (kept.reviews, kept.first) == (60, date(2025, 2, 9))

    monkeypatch.setattr("aspectra.pipeline.learning.SAMPLE_CHARS", 30 * len(texts[-1]))
    kept = fit(once(export), annotations(), settings=model.settings, previous=model).baseline
    assert kept.reviews == 30 and 8 <= len(set(kept.complaints[:, 0])) <= 22


def test_a_review_whose_label_is_withdrawn_is_not_new():
    export = dated([Review(one.id, one.text) for one in annotations()], date(2025, 1, 9))
    first = fit(once(export), annotations()[:5], settings=Settings(iterations=2))
    with pytest.warns(AspectraWarning, match="annotated reviews are missing"):
        kept = fit(once(export), annotations()[1:], settings=first.settings, previous=first).baseline
    assert kept.reviews == len(export) - 1


def test_a_person_counts_once_however_many_of_their_answers_are_annotated():
    answers = [Review("", one.text, respondent=str(n // 2)) for n, one in enumerate(annotations())]
    assert fit(answers, annotations()[:15], settings=Settings(iterations=2)).baseline.reviews == 10


def test_after_two_names_are_swapped_a_language_models_labels_keep_their_classes():
    labels = [replace(one, labelled_by="model") for one in annotations()]
    old = fit(reviews()[:100], labels, settings=Settings(iterations=4))
    for before, after in (("food", "spare"), ("service", "food"), ("spare", "service")):
        old = editing.rename(old, before, after)
    assert continuing(labels, Guidance(), old)[0] == labels
    # A person writes under the names that they see.
    (mine,), _ = continuing([Annotation("", "Rude.", [Span(0, 5, "food")])], Guidance(), old)
    assert mine.spans[0].aspect == "service"
