"""Test the SS-LDA thesis's claims on text that is drawn from its own model, where the truth is known."""

import argparse
from collections import defaultdict
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from aspectra import Annotation, Review, Span
from aspectra.models.lda.fit import distances
from experiments.output import averaged, write_table
from experiments.sslda import PAPER, class_words, fit
from experiments.tasks import ANNOTATED, tokenised

# The thesis's vocabulary, aspects and amounts of text. It gives no review's length.
TERMS, CLASSES, UNANNOTATED = 1520, 6, (100, 500, 1300)
LENGTH, TESTED = 35, 100
MODELS = ("LDA", "SS-LDA", "SS-LDA, classes summed out")
WORDS = ["q" + "".join(letters) for letters in islice(product("bcdfghjklmnp", repeat=3), TERMS)]


class Corpus(NamedTuple):
    """Reviews in which every word is a span, and the true p(w | c) as float64[V, C]."""

    reviews: list[Annotation]
    class_terms: np.ndarray


def draw(seed, n_topics, size):
    """The generative process of the thesis's figure 3-1, under the priors that the fits assume."""
    rng = np.random.default_rng(seed)
    beta = rng.dirichlet(np.full(TERMS, PAPER.eta), n_topics)
    gamma = rng.dirichlet(np.full(CLASSES, PAPER.phi), n_topics)
    reviews = []
    for number in range(size):
        theta = rng.dirichlet(np.full(n_topics, PAPER.alpha))
        topics = rng.choice(n_topics, max(rng.poisson(LENGTH), 1), p=theta)
        terms, classes = (rng.multinomial(1, table[topics]).argmax(axis=1) for table in (beta, gamma))
        spans = [Span(5 * place, 5 * place + 4, str(c)) for place, c in enumerate(classes)]
        reviews.append(Annotation(str(number), " ".join(WORDS[term] for term in terms), spans))
    return Corpus(reviews, beta.T @ gamma)


def discriminative(training, shard):
    """Logistic regression on each word, beside the TF-IDF of its review."""
    labelled, size = training.annotated.batch.shard, len(training.vocabulary.terms)

    def features(shard):
        words = np.flatnonzero(shard.terms >= 0)
        terms, reviews, ones = shard.terms[words], shard.review_of(words), np.ones(len(words))
        own = sparse.csr_array((ones, (np.arange(len(words)), terms)), (len(words), size))
        counts = sparse.csr_array((ones, (reviews, terms)), (shard.n_reviews, size))
        return sparse.hstack([own, TfidfTransformer().fit_transform(counts)[reviews]])

    classes = training.annotated.word_classes()[labelled.terms >= 0]
    return LogisticRegression(C=10, max_iter=500).fit(features(labelled), classes).predict(features(shard))


def compare(corpus, n_unannotated, n_topics, sweeps, seed):
    """Each model's figures. As in the thesis, every word gets the class of its own topic."""
    annotated, test = corpus.reviews[:ANNOTATED], corpus.reviews[ANNOTATED : ANNOTATED + TESTED]
    reviews = [Review(one.id, one.text) for one in corpus.reviews[ANNOTATED + TESTED :][:n_unannotated]]
    with tokenised(reviews, annotated, PAPER) as training:
        batch, labelled = training.vocabulary.batch([one.text for one in test]), training.annotated
        known = batch.shard.terms >= 0
        gold = np.array([int(span.aspect) for one in test for span in one.spans])[known]
        aspects = np.array([*map(int, training.aspects), -1])
        true = corpus.class_terms[list(map(WORDS.index, training.vocabulary.terms))][:, aspects[:-1]]
        marked = class_words(labelled.batch.shard.terms, labelled.word_classes(), len(true), len(aspects))

        predicted, figures = {}, defaultdict(dict)
        for name in MODELS:
            model = fit(training, name, sweeps, seed, n_topics)
            predicted[name] = aspects[model.topics.gamma.argmax(axis=1)[model.word_topics(batch)[known]]]
            for target, words in (("true", true), ("annotated", marked[:, :-1])):
                for distance in ("js", "l2"):
                    nearest = distances(distance, words, model.topics.beta).min(axis=0)
                    figures[name][f"{distance.upper()} to {target}"] = nearest[np.isfinite(nearest)].mean()
        predicted["logistic regression"] = aspects[discriminative(training, batch.shard)]

    review = batch.shard.review_of(np.flatnonzero(known))
    for name, classes in predicted.items():
        f1 = {kind: 100 * f1_score(gold, classes, average=kind) for kind in ("micro", "macro")}
        lead = np.bincount(review, (classes == gold).astype(int) - (predicted["LDA"] == gold))
        better, worse = int((lead > 0).sum()), int((lead < 0).sum())
        beats = better > worse and stats.binomtest(better, better + worse).pvalue < 0.01
        blank = dict.fromkeys(figures["LDA"], np.nan)
        yield name, f1 | {"beats LDA at p < 0.01": float(beats)} | (figures[name] or blank)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("results"), help="default: results")
    parser.add_argument("--runs", type=int, default=5, help="corpora behind each figure; default: 5")
    parser.add_argument("--sweeps", type=int, default=500, help="default: 500")
    args = parser.parse_args(argv)
    cells = defaultdict(list)
    for seed in range(args.runs):
        corpus = draw(seed, PAPER.n_topics, ANNOTATED + TESTED + max(UNANNOTATED))
        for n_topics, size in [*((PAPER.n_topics, size) for size in UNANNOTATED), (10, max(UNANNOTATED))]:
            for name, figures in compare(corpus, size, n_topics, args.sweeps, seed):
                cells[n_topics, size, name].append(figures)
    rows = [{"K": k, "reviews": n, "model": name} | averaged(each) for (k, n, name), each in cells.items()]
    write_table(args.output, "sslda-planted", rows)


if __name__ == "__main__":
    main()
