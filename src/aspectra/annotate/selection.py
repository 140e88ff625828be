"""Active learning: which reviews teach the model most for the words that they cost to read.

A few annotations teach mainly by showing what the corpus's telling words are about. So a review's gain
is the worth of its terms, each halved for every time that annotated reviews have shown it already.
The gain is submodular, so choosing greedily gives a varied run of reviews from a single refit.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from aspectra.models.base import Topics
from aspectra.pipeline.model import FittedModel
from aspectra.text.shard import Shard

# A review costs its words, plus this many average reviews for opening, judging and confirming it.
_OVERHEAD = 1.0
# A review with more words than this, and than twice the average, is tiring to mark and so comes last.
_LONG = 200
# Pseudo-tokens that keep a rare term from looking as if it had one topic.
_SMOOTHING = 2.0
# Added to each class's share, so that a tiny one doesn't take every choice.
_SHARE_FLOOR = 0.03


def rank(model: FittedModel, texts: Sequence[str], annotated: Sequence[str], count: int) -> list[int]:
    """The places in `texts` of the `count` best reviews to annotate next, best first."""
    if not texts:
        return []
    shard = model.vocabulary.batch([*texts, *annotated]).shard
    worth = term_worth(model.model.topics)
    counts = _term_counts(shard, len(worth))
    worth *= 0.5 ** counts[len(texts) :].sum(axis=0)
    words = np.diff(shard.review_start)[: len(texts)]
    costs = np.where(words > max(_LONG, 2 * words.mean()), np.inf, words + _OVERHEAD * max(words.mean(), 1))
    return cover(counts[: len(texts)], worth, costs, count)


def term_worth(topics: Topics) -> np.ndarray:
    """float64[V]: a term's frequency × what it says about its topic × the rarity of its aspect.

    What it says is KL(p(topic | term) ‖ p(topic)). Rarity counts because macro F1 weighs all aspects alike.
    """
    counts = topics.counts.astype(np.float64) + 1e-9
    frequency, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    given_term = (counts + _SMOOTHING * shares) / (frequency + _SMOOTHING)[:, None]
    information = np.maximum((given_term * np.log(given_term / shares)).sum(axis=1), 0)
    # Discovered aspects count as one class: the user hasn't asked for any of them.
    classes = np.minimum(topics.classes, topics.gamma.shape[1] - 1)
    rarity = 1 / (np.bincount(classes, shares)[classes] + _SHARE_FLOOR)
    return frequency * information * (given_term @ rarity)


def cover(counts: csr_array, worth: np.ndarray, costs: np.ndarray, count: int) -> list[int]:
    """Greedily, the rows of reviews × terms `counts` with the most worth left for their cost."""
    taught = counts.astype(np.float64)
    taught.data = 1 - 0.5**taught.data
    chosen: list[int] = []
    for _ in range(min(count, len(costs))):
        gains = taught @ worth / costs
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        worth = worth * (1 - taught[[chosen[-1]]].toarray()[0])
    return chosen


def _term_counts(shard: Shard, n_terms: int) -> csr_array:
    places = np.flatnonzero(shard.terms >= 0)
    cells = (shard.review_of(places), shard.terms[places])
    return csr_array((np.ones(len(places)), cells), shape=(shard.n_reviews, n_terms))
