"""Texts as answers: what their question asks for, and whether they say anything at all.

A non-answer is a denial that names no subject. Its words are all *idle*: function words, and words about
answering itself. Which those are is found for each corpus, by meaning and from repeats.
"""

from collections import Counter
from collections.abc import Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aspectra.kernels import sentiment as kernel
from aspectra.kernels.meaning import unit
from aspectra.models.sentiment.lexicon import CONS, DECLINED, IMPROVE, PROS, SOUGHT, Lexicon
from aspectra.teachers import static
from aspectra.text.batch import Batch
from aspectra.text.shard import COMMA, REVIEW, SENTENCE, Shard, split_at
from aspectra.text.vocabulary import Vocabulary

# Besides PROS, CONS and IMPROVE: there was no question, or one that leads nowhere.
UNASKED, OPEN = 0, 4
LEADING = PROS, CONS, IMPROVE
# The cosines from which a word means about what another does, and from which it is related at all.
NEAR, RELATED = 0.6, 0.25
# A form's own placeholder is short, is repeated, and holds nearly all the uses of one of its words.
SHORT, REPEATS, OWN_SHARE = 3, 5, 0.9


class Matched(NamedTuple):
    """For N words: the key in the lexicon, whether it is idle, and the class and length of its cue."""

    keys: np.ndarray
    idle: np.ndarray
    classes: np.ndarray
    lengths: np.ndarray


def question_kinds(questions: Shard, words: Matched, lexicon: Lexicon) -> np.ndarray:
    """uint8[R]: what each question asks for."""
    found, kinds = kernel.match(words.keys, questions.gaps, lexicon.questions)[0].tolist(), []
    blames = lexicon.table[1][words.classes] < -1
    for first, last in pairwise(questions.review_start):
        if not (cues := found[first:last]):
            kinds.append(UNASKED)
        elif cues[0] == PROS:
            # "What did you like or dislike?" leads nowhere.
            kinds.append(OPEN if IMPROVE in cues or blames[first:last].any() else PROS)
        else:
            kinds.append(IMPROVE if IMPROVE in cues else CONS if cues[0] == CONS else OPEN)
    return np.array(kinds, np.uint8)


def may_complain(questions: np.ndarray) -> np.ndarray:
    """Which words answer a question that leaves room for a complaint."""
    return (questions != UNASKED) & (questions != PROS)


def denials(shard: Shard, words: Matched, lexicon: Lexicon) -> np.ndarray:
    """bool[N]: the stretches between punctuation that deny, with idle words alone and no verdict."""
    first, last = split_at(shard, COMMA)
    # "Answer" is a cue too, of something wanted. But "never again" is a verdict.
    verdicts = (lexicon.table[0] == kernel.OPINION).take(words.classes)
    verdicts &= (words.lengths > 1) | ~lexicon.about_answering.take(words.keys)
    empty = np.logical_and.reduceat(words.idle & ~verdicts, first)
    return np.repeat(empty & np.logical_or.reduceat(lexicon.negators.take(words.keys), first), last - first)


def as_answers(
    shard: Shard, words: Matched, skipped: np.ndarray, questions: np.ndarray, lexicon: Lexicon
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """bool[N] each: the words to skip, those that announce a request, and the answers that decline.

    An answer that opens with "Nothing" declines to complain, whatever it adds. In any other, "faster" is a
    request: anywhere if the question was what to improve, and otherwise where it opens a sentence.
    """
    kinds = kernel.match(words.keys, shard.gaps, lexicon.answers)[0] * may_complain(questions)
    alone = words.lengths <= 1
    for back in range(1, words.lengths.max()):
        alone[back:] &= words.lengths[:-back] <= back
    openings = (shard.gaps == REVIEW) & ((kinds == DECLINED) | skipped)
    declining = openings[shard.gaps == REVIEW][np.cumsum(shard.gaps == REVIEW) - 1]
    sought = (kinds == SOUGHT) & alone & ~declining & ((questions == IMPROVE) | (shard.gaps >= SENTENCE))
    return openings & alone, sought, declining


def always_idle(forms: list[str], keys: np.ndarray, stop_words: Set[str], lexicon: Lexicon) -> np.ndarray:
    """bool[F]: the forms, with their `keys`, that are idle in any corpus."""
    stopped = np.array([form in stop_words for form in forms], bool)
    listed = (lexicon.about_answering[keys] | lexicon.negators[keys]).any(axis=0)
    return (stopped | listed) & ~lexicon.about_failing[keys].any(axis=0)


def learn_idle(sample: Batch, keys: np.ndarray, vocabulary: Vocabulary, lexicon: Lexicon) -> np.ndarray:
    """bool[F]: also the words that mean what an idle one does, and those of the corpus's own placeholder."""
    forms, shard = vocabulary.forms, sample.shard
    texts = (tuple(shard.forms[a:b].tolist()) for a, b in pairwise(shard.review_start) if 0 < b - a <= SHORT)
    uses, idle = np.bincount(shard.forms + 1, minlength=len(forms) + 1)[1:], np.zeros(len(forms), bool)
    for text, count in Counter(texts).items():
        if count >= REPEATS and min(text) >= 0 and lexicon.negators[keys[:, text]].any():
            idle[list(text)] |= count >= OWN_SHARE * uses[list(text)]
    if vocabulary.language == static.LANGUAGE:
        anchors = lexicon.lists[static.LANGUAGE]["sets"]["answering"].replace("*", "").split()
        words, known = (unit(static.word_vectors(some)) for some in (forms, anchors))
        idle = (words @ known.T).max(axis=1) >= np.where(idle, RELATED, NEAR)
    cues = lexicon.cues.singles[keys].any(axis=0)
    return (idle & ~cues) | always_idle(forms, keys, vocabulary.analyser.stop_words, lexicon)
