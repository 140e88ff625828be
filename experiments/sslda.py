"""Rerun the experiments in chapter 3 of Sharifi (2009), "Semi-supervised Extraction of Entity Aspects"."""

import random
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from aspectra import InferenceOptions, TextOptions
from aspectra.evaluation.perplexity import perplexity
from aspectra.evaluation.significance import sign_test
from aspectra.models.lda.fit import distances, labelled_words
from aspectra.models.lda.fit import fit as fit_words
from aspectra.settings import Settings
from aspectra.text.shard import SENTENCE, split_at
from experiments.output import arguments, averaged, write_plot, write_table
from experiments.tasks import Task, tokenised

TEXT = TextOptions(language="en", stem=False, min_df=5, phrases=False)
# The paper's set-up: a mixture for each review, and each topic labelled by its most frequent class.
# It states no priors.
PAPER = Settings("lda", 60, alpha=0.1, eta=0.01, phi=0.01, unit="review", text=TEXT)
PAIR = ("LDA", "SS-LDA")
MODELS = {
    "LDA": ("lda", "gibbs", "summed", "review"),
    "SS-LDA": ("sslda", "gibbs", "sampled", "review"),
    "SS-LDA, classes summed out": ("sslda", "gibbs", "summed", "review"),
    "SS-LDA, variational": ("sslda", "variational", "summed", "review"),
    "SS-LDA, uncollapsed": ("sslda", "uncollapsed", "summed", "review"),
    "LDA, by sentence": ("lda", "gibbs", "summed", "sentence"),
    "SS-LDA, summed out, by sentence": ("sslda", "gibbs", "summed", "sentence"),
}
METHODS = ("SS-LDA, classes summed out", "SS-LDA, variational", "SS-LDA, uncollapsed")
TOPICS = (10, 30, 60, 100)
SHARES = (0.1, 0.4)
CONVERGENCE_TOPICS = 10
PERPLEXITY_ANNOTATED = 50


def fit(training, name, sweeps, seed, n_topics=PAPER.n_topics):
    model, method, classes, unit = MODELS[name]
    sampling = method != "variational"  # which stops when its bound has settled
    inference = InferenceOptions(method, classes, sweeps // 5 if sampling else None, labelling="counts")
    chosen = {"model": model, "n_topics": n_topics, "unit": unit, "seed": seed, "inference": inference}
    settings = replace(PAPER, iterations=sweeps if sampling else None, **chosen)
    return fit_words(replace(training, settings=settings))


def perplexities(model, shard):
    methods = ("left-to-right", "harmonic")
    return {method: perplexity(model.topics, shard, unit=model.unit, method=method) for method in methods}


def split(task, run):
    """A random two thirds of the unannotated reviews, and the texts of the rest."""
    shuffled = random.Random(run).sample(task.reviews, len(task.reviews))
    cut = 2 * len(shuffled) // 3
    return shuffled[:cut], [review.text for review in shuffled[cut:]]


def convergence(task, sweeps, run):
    """Figure 3-3: the held-out perplexity of chains that stop after more and more sweeps."""
    reviews, held_out = split(task, run)
    with tokenised(reviews, task.draw(0, PERPLEXITY_ANNOTATED), PAPER) as training:
        shard = training.vocabulary.batch(held_out).shard
        for name in PAIR:
            for length in (max(1, int(sweeps * part)) for part in (0.02, 0.1, 0.2, 0.5, 1, 2)):
                model = fit(training, name, length, run, CONVERGENCE_TOPICS)
                yield "convergence", {"model": name, "sweeps": length}, perplexities(model, shard)


def perplexity_by_topics(task, sweeps, run):
    """Figure 3-4, for one split."""
    reviews, held_out = split(task, run)
    with tokenised(reviews, task.draw(0, PERPLEXITY_ANNOTATED), PAPER) as training:
        shard = training.vocabulary.batch(held_out).shard
        for n_topics in TOPICS:
            for name in PAIR:
                model = fit(training, name, sweeps, run, n_topics)
                yield "perplexity", {"K": n_topics, "model": name}, perplexities(model, shard)


def class_words(terms, classes, n_terms, n_classes):
    """float64[V, C]: how often each term has each class. Negative entries are skipped."""
    known, words = (terms >= 0) & (classes >= 0), np.zeros((n_terms, n_classes))
    np.add.at(words, (terms[known], classes[known]), 1)
    return words


def word_distances(model, training, task):
    """From each aspect's words, in the test reviews and the annotated ones, to the nearest topic."""
    texts = defaultdict(list)
    for review in task.test:
        for span in review.spans:
            texts[span.aspect].append(review.text[span.start : span.end])
    shard = training.vocabulary.batch([". ".join(spans) for spans in texts.values()]).shard
    classes = shard.review_of(np.arange(shard.n_words))
    words = class_words(shard.terms, classes, len(model.topics.counts), len(texts))
    learnt = labelled_words(training.annotated, len(words))[:, :-1]
    return {
        f"{name.upper()}{suffix}": distances(name, table, model.topics.beta).min(axis=0).mean()
        for suffix, table in (("", words), (" to annotated", learnt[:, learnt.any(axis=0)]))
        for name in ("js", "l2")
    }


def discriminative(training, batch):
    """TF-IDF and logistic regression on sentences, each taking the class of most of its words."""
    annotated, texts, labels = training.annotated, [], []
    sentences, of_words = split_at(annotated.batch.shard, SENTENCE), annotated.word_classes()
    for text, first, last in zip(annotated.batch.strings(sentences), *sentences, strict=True):
        classes = of_words[first:last]
        if (classes >= 0).any():
            texts.append(text)
            labels.append(np.bincount(classes[classes >= 0]).argmax())
    classifier = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, class_weight="balanced")
    )
    segments = split_at(batch.shard, SENTENCE)
    return segments, classifier.fit(texts, labels).predict(batch.strings(segments))


def f1(scores):
    return {"micro": scores.micro, "macro": scores.macro}


def accuracy(task, sweeps, draw):
    """Figures 3-5 to 3-9 for one set of annotated reviews."""
    texts = [review.text for review in task.test]

    def scored(training, name, n_topics=PAPER.n_topics):
        model, batch = fit(training, name, sweeps, draw, n_topics), training.vocabulary.batch(texts)
        return model, task.score(batch, *model.label(batch)[:2], training.aspects)

    for share in SHARES:
        reviews = random.Random(draw).sample(task.reviews, round(share * len(task.reviews)))
        with tokenised(reviews, task.draw(draw), PAPER) as training:
            for name in PAIR:
                yield "unannotated", {"reviews": len(reviews), "model": name}, f1(scored(training, name)[1])

    with tokenised(task.reviews, task.draw(draw), PAPER) as training:
        batch, scores = training.vocabulary.batch(texts), {}
        for name in MODELS:
            started = time.process_time()
            model, scores[name] = scored(training, name)
            if name in METHODS:
                seconds = time.process_time() - started
                figures = {
                    "perplexity": perplexity(model.topics, batch.shard, unit=model.unit),
                    "seconds": seconds,
                }
                yield "inference", {"model": name}, f1(scores[name]) | figures
            if name in PAIR:
                yield "unannotated", {"reviews": len(task.reviews), "model": name}, f1(scores[name])
                for n_topics in TOPICS:
                    fitted, found = (
                        (model, scores[name])
                        if n_topics == PAPER.n_topics
                        else scored(training, name, n_topics)
                    )
                    yield (
                        "topics",
                        {"K": n_topics, "model": name},
                        f1(found) | word_distances(fitted, training, task),
                    )
        scores["TF-IDF, logistic regression"] = task.score(
            batch, *discriminative(training, batch), training.aspects
        )
    for name, found in scores.items():
        yield "f1", {"model": name}, f1(found)
    test = sign_test(scores["SS-LDA"], scores["LDA"])
    yield (
        "sign-test",
        {"draw": draw},
        {"SS-LDA better": test.better, "LDA better": test.worse, "p": test.p_value},
    )


PLOTS = {
    "convergence": ("sweeps", ["left-to-right", "harmonic"]),
    "perplexity": ("K", ["left-to-right", "harmonic"]),
    "unannotated": ("reviews", ["micro", "macro"]),
    "topics": ("K", ["micro", "macro", "JS", "L2"]),
}


def report(folder, experiment, tasks, sweeps, repeats):
    """An experiment yields (table, key, figures). Figures that share a key are averaged."""
    tables = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for repeat in range(repeats):
            for table, key, figures in experiment(task, sweeps, repeat):
                tables[table][("corpus", task.name), *key.items()].append(figures)
    for table, cells in tables.items():
        rows = [dict(key) | averaged(figures) for key, figures in cells.items()]
        write_table(folder, f"sslda-{table}", rows)
        if table in PLOTS:
            write_plot(folder, f"sslda-{table}", rows, *PLOTS[table])


def main(argv=None):
    parser = arguments(__doc__, runs=3, sweeps=200)
    parser.add_argument(
        "--draws", type=int, default=3, help="sets of annotated reviews behind each F1; default: 3"
    )
    parser.add_argument("--tasks", nargs="+", default=["restaurants", "hotels"])
    args = parser.parse_args(argv)
    tasks = [Task.read(args.data, name) for name in args.tasks]
    for experiment, repeats in ((accuracy, args.draws), (convergence, 1), (perplexity_by_topics, args.runs)):
        report(args.output, experiment, tasks, args.sweeps, repeats)


if __name__ == "__main__":
    main()
