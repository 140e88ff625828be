"""Reviews written from known topics."""

import numpy as np

from aspectra.models.lda.fit import fit as fit_words
from aspectra.pipeline.checks import checked
from aspectra.pipeline.fit import prepare
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import InferenceOptions, Settings, TextOptions

WORDS = {
    "food": ["pizza", "pasta", "salad", "sauce", "cheese", "bread", "soup", "steak"],
    "service": ["waiter", "staff", "manager", "rude", "polite", "slow", "host", "smile"],
    "price": ["cheap", "bill", "dollar", "cost", "bargain", "pricey", "tax", "coupon"],
    "parking": ["car", "garage", "valet", "street", "meter", "ticket", "curb", "traffic"],
}
NAMED = ["food", "price", "service"]
SEEDS = Guidance({name: WORDS[name][:2] for name in NAMED})
TEXT = TextOptions(language="en", stem=False, min_df=1, phrases=False)


def annotations(count, seed=0, named=NAMED):
    """Three sentences a review, each on one subject. Parking is never marked."""
    rng, made = np.random.default_rng(seed), []
    for number in range(count):
        text, spans = "", []
        for subject in rng.choice(list(WORDS), 3).tolist():
            sentence = "The " + " ".join(rng.choice(WORDS[subject], rng.integers(3, 8))) + "."
            if subject in named:
                spans.append(Span(len(text), len(text) + len(sentence), subject))
            text += sentence + " "
        made.append(Annotation(str(number), text, spans))
    return made


def reviews(count=200, seed=1):
    return [Review(one.id, one.text) for one in annotations(count, seed)]


def settings(model="sslda", inference=None, **others):
    defaults = {"n_topics": 4, "iterations": 40, "text": TEXT}
    return Settings(model=model, inference=InferenceOptions(**inference or {}), **defaults | others)


def fitted(chosen, labelled=10, guidance=None, threads=1, corpus=None):
    """The model, and what it was trained on."""
    corpus = reviews() if corpus is None else corpus
    with prepare(corpus, annotations(labelled), guidance or Guidance(), checked(chosen), threads) as training:
        return fit_words(training), training


def classes_of(model, training, subjects=WORDS):
    """The class that a sentence on each subject gets."""
    batch = training.vocabulary.batch([" ".join(WORDS[subject][2:6]) for subject in subjects])
    return model.label(batch).classes.tolist()


def assert_same(first, second):
    np.testing.assert_equal(vars(first.topics), vars(second.topics))
