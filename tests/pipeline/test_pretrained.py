import importlib.util
import shutil
import warnings
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from aspectra import AspectExtractor, Guidance, Review
from aspectra.errors import AspectraError, AspectraWarning
from aspectra.models.base import TEACHER
from aspectra.pipeline import learning, pretrained
from aspectra.pipeline.fit import fit, prepare
from aspectra.pipeline.model import FittedModel
from aspectra.settings import Settings, TextOptions
from aspectra.teachers import encoder
from aspectra.teachers.encoder import load_encoder
from tests.fits import annotations, quick_fit, reviews, texts
from tests.teachers import tiny


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.sentence_model(tmp_path_factory.mktemp("tiny"))[0]


@pytest.fixture
def few_are_enough(monkeypatch):
    monkeypatch.setattr(pretrained, "LEAST_TUNED", 10)


def trained(settings, source=None):
    with prepare(source or reviews()[:30], annotations(), Guidance(), settings) as training:
        return pretrained.with_pretrained(training)


def test_tuning_draws_an_aspect_s_spans_together_and_a_sentiment_s(folder, few_are_enough, monkeypatch):
    # This encoder starts from random weights, so it has further to go than a pretrained one.
    monkeypatch.setattr("aspectra.models.tuning.MOST_EPOCHS", 30)
    training = trained(Settings(encoder=folder))
    labels = training.annotated.where(training.annotated.sentiments.any(axis=1))

    def explained(model, classes):
        vectors = model.vectors(labels.batch, labels.segments)
        means = np.linalg.lstsq(classes, vectors)[0]
        return (classes @ means).var(axis=0).sum() / vectors.var(axis=0).sum()

    for classes in (labels.aspects, labels.sentiments):
        assert explained(training.encoder.model, classes) > 1.1 * explained(load_encoder(folder), classes)


def test_a_tuned_model_is_the_same_on_any_threads_and_from_its_file(folder, few_are_enough, monkeypatch):
    monkeypatch.setattr(pretrained, "KEPT_SHARE", 0.6)
    one, other = (quick_fit("segment", reviews()[:40], None, {"encoder": folder}, threads=n) for n in (1, 3))
    assert one.to_bytes() == other.to_bytes()
    assert one.model.estimate["reviews"] == int(0.6 * len(annotations()))

    loaded, unseen = FittedModel.from_bytes(one.to_bytes()), texts()[40:60]
    assert loaded.sentiment.encoded.pretrained.adapters
    assert [loaded.extract([text])[0] for text in unseen] == one.extract(unseen)


def test_with_few_labels_the_encoder_stays_frozen(folder):
    assert not trained(Settings(encoder=folder)).encoder.adapters


def test_an_encoder_counts_with_no_named_aspects(folder):
    fitted = fit(reviews()[:60], settings=Settings(encoder=folder, iterations=5))

    def confidences(model):
        return [span.sentiment_confidence for spans in model.extract(texts()[:5]) for span in spans]

    assert confidences(fitted) != confidences(
        replace(fitted, sentiment=replace(fitted.sentiment, encoded=None))
    )


def test_a_taught_model_needs_no_teacher(folder, tmp_path, monkeypatch):
    teachers = [
        shutil.copytree(folder, tmp_path / "a"),
        tiny.classifier(tmp_path / "b", ["neg", "pos"], [0, 1]),
    ]
    extractor = AspectExtractor(teacher=teachers, iterations=5).fit(texts()[:40], annotations=annotations())
    extractor.save(tmp_path / "model")
    for teacher in teachers:
        shutil.rmtree(teacher)
    monkeypatch.setattr(encoder, "_loaded", {})
    assert AspectExtractor.load(tmp_path / "model").extract(texts()[:9]) == extractor.extract(texts()[:9])


def test_teachers_label_aspects_and_sentiments_softly(folder, tmp_path, monkeypatch):
    critic = tiny.classifier(tmp_path, ["negative", "neutral", "positive"], [2, 0, 0])
    spy = Mock(side_effect=learning.model_fitter("segment"))
    monkeypatch.setattr(learning, "model_fitter", lambda name: spy)
    fit(reviews()[:30], annotations(), settings=Settings(teacher=(folder, critic), iterations=2))
    sentiments, aspects = spy.call_args.args[0].taught
    assert (sentiments.sentiments.argmax(axis=1) == 0).all() and not sentiments.aspects.any()
    assert aspects.aspects.sum(axis=1) == pytest.approx(1, abs=1e-5)
    for labels in (sentiments, aspects):
        assert (labels.sources == TEACHER).all() and (labels.weights < 1).all()


def test_a_teacher_gives_aspects_to_words_that_no_review_has(minilm, monkeypatch):
    monkeypatch.setattr(minilm, "words", lambda: ["lamb", "spinach", "receptionist", "employees"])
    monkeypatch.setattr(encoder, "_loaded", {("minilm", each): minilm for each in (None, minilm.fingerprint)})
    source = [review for review in reviews()[:25] if not any(word in review.text for word in minilm.words())]
    seeds = Guidance({"food": ["pizza", "soup", "steak"], "service": ["waiter", "staff", "manager"]})
    fitted = fit(source, [], seeds, Settings(teacher="minilm", iterations=5))
    classifier = fitted.model.classifier
    forms = [fitted.vocabulary.forms.index(word) for word in minilm.words()]
    scores = classifier.weights.table[classifier.features.of_form[forms], :2]
    assert scores.argmax(axis=1).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("language", "enough", "chosen"),
    [("en", False, encoder.LARGE), ("en", True, encoder.SMALL), ("es", False, encoder.MULTILINGUAL)],
)
def test_auto_goes_by_language_and_labels_and_is_pinned(folder, monkeypatch, language, enough, chosen):
    monkeypatch.setattr(pretrained, "LEAST_TUNED", 10 if enough else 100)
    monkeypatch.setattr("aspectra.teachers.transformer.device", lambda: tiny.torch.device("cpu"))
    monkeypatch.setitem(encoder._loaded, (chosen, None), load_encoder(folder))
    source = [Review("1", "La sopa estaba fría y el camarero fue muy antipático.")] * (language == "es")
    training = trained(Settings(encoder="auto", text=TextOptions(language=language)), source)
    assert training.settings.encoder == training.encoder.name == chosen
    assert len(chosen.partition("@")[2]) == 40


def test_a_wrong_choice_of_model_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(AspectraError, match="Give it as `teacher`"):
        trained(Settings(encoder=tiny.classifier(tmp_path, ["neg", "pos"], [0, 0])))
    with pytest.raises(AspectraError, match="`teacher` is True"):
        fit(reviews(), settings=Settings(teacher=True))
    with pytest.raises(AspectraError, match="Leave out `model` or `teacher`"):
        fit(reviews(), settings=Settings(model="lda", teacher="auto"))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(AspectraError, match=r"`teacher='auto'` needs .* '\.\[teacher\]'"):
        fit(reviews(), settings=Settings(teacher="auto"))


def test_a_teacher_that_has_no_part_is_named(monkeypatch):
    def use(*teacher, guided=("food",), **more):
        settings = Settings(teacher=teacher, **more)
        pretrained.with_pretrained(Mock(settings=settings, guided=guided, vocabulary=Mock(languages=["en"])))

    costs = {"small": 1, "middling": 2, "large": 3}
    monkeypatch.setattr(encoder, "load_encoder", lambda name: Mock(cost=costs[name], classifies=False))
    monkeypatch.setattr(pretrained, "_with_encoder", Mock())
    monkeypatch.setattr(pretrained, "replace", Mock())
    with pytest.warns(AspectraWarning, match="teacher middling is not used"):
        use(*costs)
    for options in ({"encoder": "minilm"}, {"guided": ()}):
        with pytest.warns(AspectraWarning, match="teacher large is not used"):
            use("large", "small", **options)
    with warnings.catch_warnings(action="error"):
        use("large", "small")
    assert list(encoder.teachers_of(Settings(teacher=("large", "small")), ["en"])) == ["small", "large"]
