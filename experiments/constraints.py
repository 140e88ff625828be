"""Rerun the experiments of Sristy et al., "Paired Feature Constraints for Latent Dirichlet Topic Models"."""

import random
from contextlib import contextmanager
from dataclasses import replace
from math import log
from statistics import fmean

from aspectra import Guidance, TextOptions, link_word_lists, read_reviews
from aspectra.evaluation.perplexity import perplexity
from aspectra.models.constraints import divergences, resolve
from aspectra.models.lda.fit import fit as fit_words
from aspectra.pipeline.fit import prepare
from aspectra.settings import Settings
from experiments.output import arguments, averaged, write_plot, write_table

# The paper's table II: must-link groups of positive words and of negative words, and cannot-link pairs.
FACTORS = {
    "books": (177, 238, 874),
    "dvd": (175, 279, 885),
    "electronics": (97, 111, 488),
    "kitchen": (95, 106, 438),
}
GROUP_SIZE = 5
HELD_OUT = 200
TOPICS = (5, 10, 15, 20, 25)
# The paper ran MALLET on raw text, which neither stems words nor drops rare ones.
TEXT = TextOptions(language="en", stem=False, min_df=1, phrases=False)
MEASURES = ("positive", "negative", "cannot-link", "log-likelihood")


def paper_settings(n_topics, sweeps, seed=0):
    return Settings(
        "lda", n_topics, alpha=0.1, eta=0.01, unit="review", iterations=sweeps, seed=seed, text=TEXT
    )


@contextmanager
def load(data, domain):
    """A domain's training reviews, tokenised, and the shard of its held-out ones."""
    reviews = read_reviews(data / "corpora" / f"amazon-{domain}.jsonl.gz")
    random.Random(0).shuffle(reviews)
    with prepare(reviews[HELD_OUT:], [], Guidance(), paper_settings(None, None), threads=1) as training:
        yield training, training.vocabulary.batch([review.text for review in reviews[:HELD_OUT]]).shard


def opinion_words(data, vocabulary):
    """The positive and the negative words of the lexicon that the corpus has, most frequent first."""
    positive, negative = (
        set((data / "lexicon" / f"{name}.txt").read_text(encoding="utf-8").split())
        for name in ("positive", "negative")
    )
    by_frequency = [vocabulary.labels[term] for term in (-vocabulary.term_counts).argsort(kind="stable")]
    return [
        [word for word in by_frequency if word in words]
        for words in (positive - negative, negative - positive)
    ]


def paper_factors(data, domain, vocabulary, seed=0):
    """The positive, negative and cannot-link factors, in the numbers of table II."""
    n_positive, n_negative, n_pairs = FACTORS[domain]
    positive, negative = opinion_words(data, vocabulary)
    lists = positive[: GROUP_SIZE * n_positive], negative[: GROUP_SIZE * n_negative]
    factors = resolve(link_word_lists(lists, group_size=GROUP_SIZE, pairs=n_pairs, seed=seed), vocabulary)
    must_links = [factor for factor in factors if factor.kind == "must_link"]
    is_positive = set(positive).issuperset
    return {
        "positive": [factor for factor in must_links if is_positive(factor.words)],
        "negative": [factor for factor in must_links if not is_positive(factor.words)],
        "cannot-link": [factor for factor in factors if factor.kind == "cannot_link"],
    }


def measure(training, held_out, kinds):
    topics = fit_words(training).topics
    means = {kind: fmean(divergences(topics.counts, factors)) for kind, factors in kinds.items()}
    return means | {"log-likelihood": -log(perplexity(topics, held_out, unit="review"))}


def run_domain(data, domain, runs, sweeps):
    """The row that counts its factors, and a row for each model and K."""
    rows = []
    with load(data, domain) as (training, held_out):
        kinds = paper_factors(data, domain, training.vocabulary)
        every = [factor for factors in kinds.values() for factor in factors]
        for n_topics in TOPICS:
            for model, factors in (("LDA", []), ("constrained", every)):
                settings = [paper_settings(n_topics, sweeps, seed) for seed in range(runs)]
                results = [
                    measure(replace(training, settings=s, factors=factors), held_out, kinds) for s in settings
                ]
                rows.append({"corpus": domain, "K": n_topics, "model": model} | averaged(results))
    return {"corpus": domain} | {kind: len(factors) for kind, factors in kinds.items()}, rows


def main(argv=None):
    parser = arguments(__doc__, runs=1, sweeps=300)
    parser.add_argument("--domains", nargs="+", choices=FACTORS, default=list(FACTORS))
    args = parser.parse_args(argv)
    sizes, tables = zip(
        *(run_domain(args.data, name, args.runs, args.sweeps) for name in args.domains), strict=True
    )
    rows = [row for table in tables for row in table]
    write_table(args.output, "constraints-factors", sizes)
    write_table(args.output, "constraints", rows)
    write_plot(args.output, "constraints", rows, "K", MEASURES)


if __name__ == "__main__":
    main()
