"""From the user's words, or lists of them, to factors over a vocabulary's terms."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, compress
from math import comb

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.limits import MAX_FACTORS
from aspectra.models.base import Factor
from aspectra.records import Guidance, aspect_key
from aspectra.text.vocabulary import Vocabulary

MUST_LINK, CANNOT_LINK = "must_link", "cannot_link"
_SHOWN = 10  # warnings or contradictions spelt out; a lexicon can bring thousands

Node = int | str
"""A word's term or, if the corpus lacks the word, its spelling: a chain through it still contradicts."""


def resolve(guidance: Guidance, vocabulary: Vocabulary) -> list[Factor]:
    """One factor for each must-link group and each cannot-link pair, without repeats.

    Words that the corpus lacks are left out, with a warning. Contradictions raise `AspectraError`.
    """
    _check_groups(guidance)
    words = dict.fromkeys(chain(*guidance.must_link, *guidance.cannot_link))
    nodes = {word: _node(word, vocabulary) for word in words}
    pairs = [pair for group in guidance.cannot_link for pair in combinations(group, 2)]
    _refuse_contradictions(guidance.must_link, pairs, nodes)
    _warn_of_unknown([word for word in words if isinstance(nodes[word], str)], vocabulary)

    factors: dict[tuple[str, frozenset[int]], Factor] = {}
    for kind, groups in ((MUST_LINK, guidance.must_link), (CANNOT_LINK, pairs)):
        for group in groups:
            known: dict[int, str] = {}
            for word in group:
                if isinstance(term := nodes[word], int):
                    known.setdefault(term, word)
            if len(known) > 1:
                factor = Factor(kind, tuple(known.values()), tuple(known))
                factors.setdefault((kind, frozenset(known)), factor)
    return list(factors.values())


def _check_groups(guidance: Guidance) -> None:
    for kind, groups in ((MUST_LINK, guidance.must_link), (CANNOT_LINK, guidance.cannot_link)):
        for group in groups:
            if isinstance(group, str) or len(group) < 2:
                raise AspectraError(
                    f"{kind} holds {group!r}, which is not a list of two or more words. "
                    f'Write it as {kind} = [["one", "another"]].'
                )
    size = len(guidance.must_link) + sum(comb(len(group), 2) for group in guidance.cannot_link)
    if size > MAX_FACTORS:
        raise AspectraError(
            f"The constraints make {size:,} factors, and the limit is {MAX_FACTORS:,}. "
            "A cannot_link list counts once for each pair of its words: shorten the longest ones."
        )


def _node(word: str, vocabulary: Vocabulary) -> Node:
    term = vocabulary.term_of(word)
    return int(term) if term is not None and vocabulary.term_counts[term] else aspect_key(word)


def _warn_of_unknown(words: Sequence[str], vocabulary: Vocabulary) -> None:
    for word in words[:_SHOWN]:
        near = near_matches(aspect_key(word), compress(vocabulary.labels, vocabulary.term_counts))
        warn(f"The constraint word {word!r} is not in the reviews, so it is left out.{near}")
    if rest := words[_SHOWN:]:
        warn(f"{len(rest):,} more constraint words are not in the reviews, starting with {rest[0]!r}.")


def _refuse_contradictions(
    must_link: Sequence[Sequence[str]], pairs: Sequence[tuple[str, str]], nodes: dict[str, Node]
) -> None:
    """Words are joined by groups: the must-links, and after those the spellings of each node."""
    spellings, groups_of = defaultdict(list), defaultdict(list)
    for word, node in nodes.items():
        spellings[node].append(word)
    groups = [*must_link, *spellings.values()]
    for number, group in enumerate(groups):
        for word in group:
            groups_of[word].append(number)

    def reach(end: str) -> dict[str, tuple[str, int]]:
        """Every word joined to `end`, with the next word and their group on a shortest chain to it."""
        following, queue, seen = {end: (end, len(groups))}, [end], set()
        for word in queue:
            for number in (number for number in groups_of[word] if number not in seen):
                seen.add(number)
                queue += (new := [other for other in groups[number] if other not in following])
                following |= dict.fromkeys(new, (word, number))
        return following

    def reasons(word: str, end: str) -> Iterator[str]:
        following, other = reach(end), None
        while other != end:
            other, number = following[word]
            if number < len(must_link):
                yield f"must_link joins {word!r} and {other!r}"
            elif aspect_key(word) == aspect_key(other):
                yield f"{word!r} and {other!r} are the same word"
            else:
                yield f"{word!r} and {other!r} share a stem (`stem=False` keeps them apart)"
            word = other

    root: dict[str, str] = {}
    for word in nodes:
        if word not in root:
            root |= dict.fromkeys(reach(word), word)
    if not (clashes := [(one, other) for one, other in dict.fromkeys(pairs) if root[one] == root[other]]):
        return
    named = [
        f"cannot_link separates {one!r} and {other!r}, but {', and '.join(reasons(one, other))}."
        for one, other in clashes[:_SHOWN]
    ]
    if len(clashes) > _SHOWN:
        named.append(f"{len(clashes) - _SHOWN:,} more pairs clash.")
    raise AspectraError(
        f"The constraints contradict each other: {' '.join(named)} Remove one link of each contradiction."
    )


def link_word_lists(
    lists: Iterable[Iterable[str]], *, group_size: int = 5, pairs: int | None = None, seed: int = 0
) -> Guidance:
    """Must-link groups within each list, and cannot-link pairs across lists.

    Each list is shuffled and cut into groups of `group_size`; a shorter last group is kept if it has two
    words. Every two lists get `pairs` distinct cannot-links (default: the shorter list's length), spread
    evenly over their words. A word in several lists is left out, with a warning.
    """
    if group_size < 2:
        raise AspectraError(f"group_size is {group_size}, but a must-link group needs at least 2 words.")
    if pairs is not None and pairs < 0:
        raise AspectraError(f"pairs is {pairs}, but it must be 0 or more.")
    words = _distinct(lists)
    rng = random.Random(seed)

    must_link = []
    for members in words:
        shuffled = rng.sample(members, len(members))
        must_link += [shuffled[i : i + group_size] for i in range(0, len(shuffled) - 1, group_size)]

    cannot_link = []
    for one, other in combinations(words, 2):
        short, long = sorted((rng.sample(one, len(one)), rng.sample(other, len(other))), key=len)
        wanted = len(short) if pairs is None else pairs
        if wanted > len(short) * len(long):
            raise AspectraError(
                f"pairs is {wanted:,}, but lists of {len(short):,} and {len(long):,} words "
                f"make only {len(short) * len(long):,}. Ask for fewer."
            )
        # Each pass over the longer list shifts the shorter one by a place, so that no pair repeats.
        for number in range(wanted):
            shift, place = divmod(number, len(long))
            cannot_link.append([short[(place + shift) % len(short)], long[place]])
    return Guidance(must_link=must_link, cannot_link=cannot_link)


def _distinct(lists: Iterable[Iterable[str]]) -> list[list[str]]:
    sets = []
    for members in lists:
        if isinstance(members, str):
            raise AspectraError(
                f"{members!r} is not a list of words. Pass lists: [['good', 'great'], ['bad']]."
            )
        sets.append({aspect_key(word) for word in members} - {""})
    shared = {word for word, n in Counter(word for members in sets for word in members).items() if n > 1}
    if shared:
        warn(f"These words are in more than one list, so they are left out: {', '.join(sorted(shared))}.")
    return [sorted(members - shared) for members in sets]
