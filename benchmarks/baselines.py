"""What a user could do without aspectra: logistic regression on clauses, or counting seed words."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from aspectra.records import Span
from aspectra.teachers.encoder import load_encoder
from aspectra.text.words import clauses, forms_of, sentences


def _examples(annotations):
    """Each clause with the aspect that covers most of it, or "" for none."""
    for annotation in annotations:
        for start, end in clauses(annotation.text):
            cover = {"": (end - start) / 2}
            for span in annotation.spans:
                cover[span.aspect] = cover.get(span.aspect, 0) + max(
                    0, min(end, span.end) - max(start, span.start)
                )
            yield annotation.text[start:end], max(cover, key=cover.get)


def _classify(vectorise, annotations, texts):
    examples, aspects = zip(*_examples(annotations), strict=True)
    classifier = LogisticRegression(C=10, class_weight="balanced", max_iter=500).fit(
        vectorise(examples), aspects
    )
    places = [clauses(text) for text in texts]
    pieces = [text[start:end] for text, ranges in zip(texts, places, strict=True) for start, end in ranges]
    found = iter(classifier.predict(vectorise(pieces)))
    return [[Span(*place, aspect) for place in ranges if (aspect := str(next(found)))] for ranges in places]


def tf_idf(case, texts):
    corpus = [review.text for review in (*case.reviews, *case.annotations)]
    return _classify(TfidfVectorizer(sublinear_tf=True).fit(corpus).transform, case.annotations, texts)


def minilm(case, texts):
    return _classify(load_encoder("minilm").encode, case.annotations, texts)


def seed_counts(case, texts):
    """A sentence goes to the aspect that has most seed words in it."""
    seeds = {
        name: [f" {' '.join(forms_of(seed))} " for seed in words]
        for name, words in case.seeds.aspects.items()
    }

    def spans(text):
        for start, end in sentences(text):
            words = f" {' '.join(forms_of(text[start:end]))} "
            counts = [sum(map(words.count, phrases)) for phrases in seeds.values()]
            if any(counts):
                yield Span(start, end, list(seeds)[np.argmax(counts)])

    return [list(spans(text)) for text in texts]
