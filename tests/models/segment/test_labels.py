"""What the segment model makes of labels other than a person's spans."""

from dataclasses import replace

import pytest

from aspectra import Annotation, Guidance, Review, Span
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.settings import Settings
from aspectra.text.words import sentences
from tests.fits import annotations, reviews
from tests.models.lda import planted
from tests.models.lda.planted import NAMED, WORDS

SETTINGS = Settings(text=planted.TEXT, iterations=6, n_topics=8, grain=0)
SENTENCES = ["The " + " ".join(WORDS[name][3:7]) + "." for name in NAMED]


def fitted(labels=(), guidance=None):
    return fit(planted.reviews(), labels, guidance or Guidance(), SETTINGS, threads=1)


def aspects(model, texts):
    return ["+".join(span.aspect for span in spans) for spans in model.extract(texts)]


def by_model(labels):
    return [replace(one, labelled_by="model") for one in labels]


def test_a_models_labels_teach_but_give_no_estimate():
    model = fitted(by_model(planted.annotations(300)))
    assert aspects(model, SENTENCES) == NAMED and model.model.estimate is None
    assert len(model.model.classifier.weights.wider) == 2
    assert aspects(FittedModel.from_bytes(model.to_bytes()), SENTENCES) == NAMED


def test_only_people_enter_the_estimate():
    labels = planted.annotations(40)
    assert fitted(labels[:12] + by_model(labels[12:])).model.estimate["reviews"] == 12


def test_a_person_outweighs_a_model_on_the_same_words():
    def saying(aspect, start):
        return [
            Annotation("", f"coat hanger {n}", [Span(0, 12 + len(str(n)), aspect)])
            for n in range(start, start + 6)
        ]

    for person, model in (("price", "service"), ("service", "price")):
        labels = planted.annotations(9) + saying(person, 0) + by_model(saying(model, 6))
        assert aspects(fitted(labels), ["coat hanger"]) == [person]


def test_labels_on_whole_reviews_find_their_places():
    labels = [
        Annotation(one.id, one.text, [], [(0, len(one.text))], review_labels=dict.fromkeys(named))
        for one in planted.annotations(120)
        if (named := [span.aspect for span in one.spans])
    ]
    # Under other names, so that no seed can help.
    names = dict(zip(NAMED, ["a1", "b2", "c3"], strict=True))
    labels = [replace(one, review_labels=dict.fromkeys(map(names.get, one.review_labels))) for one in labels]
    model = fitted(labels)
    assert aspects(model, SENTENCES) == list(names.values()) and model.model.estimate is None


def test_an_excluded_word_leaves_its_aspect():
    assert aspects(fitted(planted.annotations(20)), ["soup"]) == ["food"]
    model = fitted(planted.annotations(20), Guidance(excluded={"Food": ["soup"]}))
    soup, pizza = aspects(model, ["soup", "pizza"])
    assert soup != "food" == pizza


def test_a_common_aspect_works_by_its_name_alone():
    corpus = [Review(one.id, one.text) for one in reviews() if "cost" not in one.text.lower()]
    model = fit(corpus, (), Guidance({"cost": [], "personnel": []}), Settings(iterations=6, grain=0))
    assert aspects(model, ["Far too expensive.", "Our waiter was rude."]) == ["cost", "personnel"]


@pytest.fixture(scope="module")
def whole_sentences():
    """Fitted by someone who never cuts a sentence."""
    whole = [replace(one, spans=list(_sentence_spans(one))) for one in annotations()]
    return fit(reviews(), whole, Guidance({"food": ["pizza"], "service": ["waiter"]}), Settings(grain=0))


def _sentence_spans(annotation):
    for start, end in sentences(annotation.text):
        if inside := [span for span in annotation.spans if start <= span.start < end]:
            yield Span(start, end, inside[0].aspect)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("The food was awful, the waiter was rude", ["The food was awful,", "the waiter was rude"]),
        ("delicious food, terrible service", ["delicious food,", "terrible service"]),
        ("delicious food terrible service", ["delicious food", "terrible service"]),
        (
            "the pizza was delicious but the waiter was rude",
            ["the pizza was delicious", "but the waiter was rude"],
        ),
    ],
)
def test_two_verdicts_are_two_spans(whole_sentences, text, parts):
    [spans] = whole_sentences.extract([text])
    assert [(span.text, span.aspect) for span in spans] == list(zip(parts, ["food", "service"], strict=True))


@pytest.mark.parametrize("text", ["The rude waiter brought the pizza", "expensive pizza", "pizza"])
def test_one_verdict_is_one_span(whole_sentences, text):
    assert len(whole_sentences.extract([text])[0]) == 1


def test_the_estimate_counts_complaints(demo_model):
    estimate = FittedModel.load(demo_model).model.estimate
    assert estimate["complaints"] > 50 and 60 < estimate["overcount"] < 160
