"""Finds a lexicon's phrases, and works out how far negations, wishes and the like reach."""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.scan import COMMA, CONJUNCTION, SENTENCE

# What a cue does to the words around it. OPINION does nothing but have a weight; 0 is no cue at all.
INERT, OPINION, NEGATOR, LATE_NEGATOR, BRIDGE, OWN, CONTRAST = range(7)
EXCESS, WISH, REQUEST, RIVAL, COPULA, MODAL = range(7, 13)
# How a word is meant.
ASSERTED, NEGATED, UNREAL = MODES = range(3)
# In words: a negator's reach, a late negator's, and how far into its clause a rival is still its subject.
AHEAD, BACK, SUBJECT = 4, 2, 2
OF_RIVAL = -0.5  # the factor on an opinion of a rival


class Patterns(NamedTuple):
    """P patterns over K keys. A pattern is a run of slots, and a slot accepts a set of keys.

    singles   uint8[K]        the class of a key that stands alone
    openings  int32[K + 1]    the patterns that key k may open are opened[openings[k] : openings[k + 1]]
    slots     int32[P, ...]   each slot's row in `accepts`
    shapes    int64[P, 5]     the number of slots; a bit for each optional one; whether it must open
                              a clause; whether it must close one; its class
    accepts   bool[..., K]
    pairs     uint8[K, K / 8] a bit for each key that may follow key k at the start of a pattern
    """

    singles: np.ndarray
    openings: np.ndarray
    opened: np.ndarray
    slots: np.ndarray
    shapes: np.ndarray
    accepts: np.ndarray
    pairs: np.ndarray


def match(keys: np.ndarray, gaps: np.ndarray, patterns: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """The longest cue that starts at each word, from left to right. None runs past punctuation.

    Returns uint8[N] twice: a cue's class and its number of words, at its first word and 0 elsewhere.
    """
    classes, lengths = np.empty((2, len(keys)), np.uint8)
    _match(keys, gaps, patterns, classes, lengths, np.empty(len(keys), np.int64))
    return classes, lengths


@kernel(allocates=False)
def _match(
    keys: np.ndarray,
    gaps: np.ndarray,
    patterns: Patterns,
    classes: np.ndarray,
    lengths: np.ndarray,
    hopeful: np.ndarray,
) -> None:
    singles, openings, opened, slots, shapes, accepts, pairs = patterns
    # First the single words, and the few places where a phrase may begin, with no branch to mispredict.
    count = end = 0
    for at in range(len(keys)):
        key, second = np.uint32(keys[at]), np.uint32(keys[np.uint64(at + 1)] if at + 1 < len(keys) else 0)
        classes[at], lengths[at], hopeful[np.uint64(count)] = singles[key], singles[key] > 0, at
        count += pairs[key, second >> np.uint32(3)] >> (second & np.uint32(7)) & 1
    for at in hopeful[:count]:
        if at < end:
            continue
        key, end = np.uint32(keys[np.uint64(at)]), at + 1
        found, second = singles[key], np.uint32(keys[np.uint64(end)] if end < len(keys) else 0)
        for place in range(openings[key], openings[key + np.uint32(1)]):
            pattern = np.uint32(opened[np.uint32(place)])
            size, optional = shapes[pattern, 0], shapes[pattern, 1]
            if size > 1 and not optional & 2 and not accepts[np.uint32(slots[pattern, 1]), second]:
                continue
            if shapes[pattern, 2] and gaps[at] < CONJUNCTION:
                continue
            # Bit j is set while the words so far can be followed by slot j.
            states, word = 2, at + 1
            while states:
                while (states & optional) << 1 & ~states:
                    states |= (states & optional) << 1
                closed = word == len(keys) or gaps[word] >= COMMA
                if states >> size and (closed or not shapes[pattern, 3]) and word >= end:
                    found, end = shapes[pattern, 4], word
                if closed:
                    break
                following, slot = 0, 1
                while slot < size and states >> slot:
                    if states >> slot & 1 and accepts[slots[pattern, slot], keys[word]]:
                        following |= 2 << slot
                    slot += 1
                states, word = following, word + 1
        for word in range(at, end if found else at):
            classes[word], lengths[word] = (found, end - at) if word == at else (0, 0)


class Scopes(NamedTuple):
    """Each word's log-odds of praise (float32), its mode (uint8), and whether it is in a request (bool)."""

    weights: np.ndarray
    modes: np.ndarray
    asked: np.ndarray


def scopes(
    classes: np.ndarray, lengths: np.ndarray, gaps: np.ndarray, table: tuple[np.ndarray, ...]
) -> Scopes:
    """`table` has each class's role, and its weights when asserted and when negated."""
    found = Scopes(*(np.zeros(len(classes), kind) for kind in (np.float32, np.uint8, np.bool_)))
    _scopes(classes, lengths, gaps, table, found)
    return found


@kernel(allocates=False)
def _scopes(
    classes: np.ndarray,
    lengths: np.ndarray,
    gaps: np.ndarray,
    table: tuple[np.ndarray, ...],
    found: Scopes,
) -> None:
    (roles, asserted, negated), (weights, modes, asked), size = table, found, len(classes)
    # Where this clause and the one before it began, and where its last negator and "would" stand.
    at = clause = earlier = negator = modal = 0
    # Where a negation and an excess end.
    until = excess = 0
    # `pending`: the negator has denied nothing yet. `unreal`: the sentence has had a wish.
    wished = asking = rival = faults = pending = unreal = False
    while at < size:
        kind, end = classes[at], at + max(1, lengths[at])
        role = roles[kind]
        if gaps[at] >= CONJUNCTION or role in (CONTRAST, OWN):
            rival = False
        if gaps[at] >= CONJUNCTION or role == CONTRAST:
            until = excess = 0
        if gaps[at] >= COMMA or role == CONTRAST:
            earlier, clause, modal, wished = clause, at, size, False
        if gaps[at] >= SENTENCE or role == CONTRAST:
            earlier, asking, unreal = at, False, False
        weight, denied = asserted[kind], at < until

        if role == NEGATOR:
            negator, until, faults, pending, denied = at, end + AHEAD, True, True, False
        elif role == LATE_NEGATOR:
            for word in range(max(clause, at - BACK), at):
                modes[word] = NEGATED
                if roles[classes[word]] == OPINION:
                    weights[word], weight = negated[classes[word]], 0
        elif denied and role == BRIDGE:
            until = end + AHEAD
        elif role in (COPULA, MODAL):
            if denied and pending:  # "none of the dishes were"
                until, faults = end + AHEAD, True
            if role == MODAL:
                modal, wished = min(modal, at), wished or unreal
        elif role == EXCESS and denied and end < size and roles[classes[end]] == OPINION:
            weight = 0  # "not too good" is "not good"
        elif role in (OPINION, EXCESS):
            if denied and (weight > 0 or faults):
                # In "didn't fix problems" only the fixing is denied; in "no hiss or hum" both faults are.
                faults, until, pending = weight < 0, min(until, end + 2), False
                weight, weights[negator] = negated[kind], 0
                if faults:
                    modes[negator] = NEGATED
            else:
                denied = False
                if weight > 0 and at < excess:
                    weight = 0
                if role == EXCESS:
                    excess = end + 1
        elif denied:
            weight = negated[kind]
        elif role == WISH:
            wished = unreal = True
            for word in range(modal, at):  # "would be perfect if it had"
                weights[word], modes[word] = min(weights[word], 0), UNREAL
        elif role == REQUEST:
            asking = True
            alone = at == clause and (end == size or gaps[end] >= SENTENCE)  # "More sauce, please."
            for word in range(earlier if alone else clause, at):
                asked[word] = True
        elif role == RIVAL:
            rival = at - clause <= SUBJECT

        if rival and role != INERT:
            weight *= OF_RIVAL
        if (wished or asking) and weight > 0:
            weight = 0
        weights[at] = weight
        for word in range(at, end):
            modes[word] = UNREAL if wished or asking or rival else NEGATED if denied else ASSERTED
            asked[word] = asking
        at = end
