"""Finds words, what separates them, and phrases."""

import numpy as np

from aspectra.kernels import inner, kernel, whole

# Kinds of character. Up to MARK they make up words; a PIECE or a SYMBOL always begins a new one.
LOWER, UPPER, CASELESS, DIGIT, UNSPACED, PIECE, MARK, SYMBOL = range(8)
APOSTROPHE, PERIOD, STOP, COMMA_SIGN, PAUSE_SIGN, HYPHEN, BLANK, NEWLINE, OTHER = range(8, 17)

# Kinds of gap before a word. From SENTENCE upward, a new sentence begins.
SPACE, JOINED, CONJUNCTION, COMMA, PAUSE, SENTENCE, LINE, REVIEW = range(8)

# What belongs to a span though it is no word: a quote before it, and the punctuation after it.
_OPENING, _CLOSING = 1, 2
_CLINGING = np.zeros(1 << 16, np.uint8)
_CLINGING[[*map(ord, "\"'“‘„«([¿¡「『（#")]] |= _OPENING
_CLINGING[[*map(ord, ".,!?…\"'”’»)]。，、！？」』）؟،।")]] |= _CLOSING
_MOST_PUNCTUATION = 8
_LINE_FEED = ord("\n")
_loops = kernel(allocates=False)


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table.take(codes, mode="clip")` for bytes, without NumPy's 64-bit copy of the codes."""
    found = np.empty(len(codes), table.dtype)
    _look_up(table.view(np.uint8), codes, found.view(np.uint8))
    return found


@_loops
def _look_up(table: np.ndarray, codes: np.ndarray, found: np.ndarray) -> None:
    last = np.uint32(len(table) - 1)
    for at in range(len(codes)):
        found[at] = table[codes[at] if codes[at] < last else last]


@inner
def _word_end(kinds: np.ndarray, start: int, limit: int) -> tuple[int, int]:
    """Where the word at `start` ends, and how many letters it has."""
    first = last = kinds[start]
    at, letters = start + 1, 1
    if first <= DIGIT:
        # Nearly every word is plain letters up to a blank.
        while at < limit and kinds[np.uint64(at)] <= DIGIT:
            at += 1
        last, letters = kinds[np.uint64(at - 1)], at - start
        if at == limit or kinds[np.uint64(at)] == BLANK:
            return at, letters
    while at < limit:
        kind = kinds[at]
        if kind == MARK:
            at += 1
            continue
        if first == SYMBOL or kind == PIECE:
            break
        if first == PIECE:
            if kind != UNSPACED:
                break
        elif kind > DIGIT:
            after = at + 1
            while after < limit and kinds[after] == MARK:
                after += 1
            following = kinds[after] if after < limit else OTHER
            in_word = kind == APOSTROPHE and following <= CASELESS
            in_number = kind in (PERIOD, COMMA_SIGN) and last == DIGIT and following == DIGIT
            if not (in_word or in_number):
                break
        last = kind
        letters += 1
        at += 1
    return at, letters


@inner
def _gap(seen: int, periods: int, before: int, letters: int, after: int) -> int:
    """Classify the text between two words.

    `seen` has a bit for each kind of character in it. `before` and `after` are the kinds of the two
    words' first characters, and `letters` is the length of the first word.
    """
    if seen == 1 << BLANK and before != PIECE:
        return SPACE
    spaced = seen & (1 << BLANK | 1 << NEWLINE)
    if seen & 1 << NEWLINE:
        wrapped = after == LOWER and not seen & (1 << STOP | 1 << PERIOD)
        return PAUSE if wrapped else LINE
    if seen & 1 << STOP:
        return SENTENCE
    if periods:
        abbreviated = before <= UPPER and (letters == 1 or (letters == 2 and before == UPPER))
        if periods == 1 and abbreviated:
            return PAUSE if spaced else JOINED
        return SENTENCE if after != LOWER or (periods == 1 and spaced) else PAUSE
    if seen & 1 << PAUSE_SIGN or (seen & 1 << HYPHEN and spaced):
        return PAUSE
    # In a script without spaces between words, a space ends a clause.
    if seen & 1 << COMMA_SIGN or (spaced and before == PIECE and after == PIECE):
        return COMMA
    return JOINED if seen & 1 << HYPHEN else SPACE


def find_words(kinds: np.ndarray, text_start: np.ndarray) -> tuple[np.ndarray, ...]:
    """Split texts, laid end to end as character kinds, into words.

    Returns each text's first word, and each word's start, end (both within its text) and gap.
    """
    review_start = np.zeros(len(text_start), np.int64)
    starts, ends = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int32)
    gaps = np.empty(len(kinds), np.uint8)
    _find_words(kinds, text_start, review_start, starts, ends, gaps)
    return review_start, *(found[: review_start[-1]].copy() for found in (starts, ends, gaps))


@_loops
def _find_words(
    kinds: np.ndarray,
    text_start: np.ndarray,
    review_start: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    gaps: np.ndarray,
) -> None:
    n = 0
    for review in range(len(text_start) - 1):
        at, limit = text_start[review], text_start[review + 1]
        seen = periods = letters = whole(0)
        before = whole(-1)
        while at < limit:
            kind = whole(kinds[np.uint64(at)])
            if kind == MARK or kind > SYMBOL:
                seen |= 1 << kind
                periods += kind == PERIOD
                at += 1
                continue
            gaps[n] = REVIEW if before < 0 else _gap(seen, periods, before, letters, kind)
            starts[n] = at - text_start[review]
            at, letters = _word_end(kinds, at, limit)
            ends[n] = at - text_start[review]
            before, seen, periods = kind, 0, 0
            n += 1
        review_start[review + 1] = n


def number_spellings(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give equal runs of code points one number.

    Returns the numbers, and each number's code points with a line feed after them.
    """
    slots, numbers = np.full(2 << len(starts).bit_length(), -1, np.int32), np.empty(len(starts), np.int32)
    listed, places = np.empty(len(codes) + len(starts), np.uint32), np.empty(len(starts) + 1, np.int64)
    return numbers, listed[: _number_spellings(codes, starts, ends, (slots, numbers, listed, places))]


@_loops
def _number_spellings(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, room: tuple[np.ndarray, ...]
) -> int:
    slots, numbers, listed, places = room
    size = len(slots)
    distinct = places[0] = 0
    for word in range(len(starts)):
        # An unsigned index spares Numba's check for a negative one.
        start, length = starts[word], ends[word] - starts[word]
        digest = np.uint64(length)
        for at in range(start, start + length):
            digest = (digest ^ np.uint64(codes[np.uint64(at)])) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest >> np.uint64(32)) & (size - 1)
        while slots[slot] >= 0:
            other = places[slots[slot]]
            if places[slots[slot] + 1] - other == length + 1:
                same = 0
                while same < length and codes[np.uint64(start + same)] == listed[np.uint64(other + same)]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            for at in range(length):
                listed[places[distinct] + at] = codes[start + at]
            listed[places[distinct] + length] = _LINE_FEED
            slots[slot], places[distinct + 1] = distinct, places[distinct] + length + 1
            distinct += 1
        numbers[word] = slots[slot]
    return places[distinct]


def widen(
    codes: np.ndarray, text_start: np.ndarray, edges: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> None:
    """Move `starts` and `ends` out over the punctuation that clings to each run of words.

    Text r has the runs edges[r] : edges[r + 1]. What lies between two runs goes to the first that takes it.
    """
    _widen(codes, text_start, edges, starts, ends, _CLINGING)


@_loops
def _widen(
    codes: np.ndarray,
    text_start: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    clinging: np.ndarray,
) -> None:
    for review in range(len(edges) - 1):
        text, taken = codes[text_start[review] : text_start[review + 1]], 0
        for run in range(edges[review], edges[review + 1]):
            for _ in range(_MOST_PUNCTUATION):
                code = text[starts[run] - 1] if starts[run] > taken else 0
                if code >= len(clinging) or not clinging[code] & _OPENING:
                    break
                starts[run] -= 1
            for _ in range(_MOST_PUNCTUATION):
                code = text[ends[run]] if ends[run] < len(text) else 0
                if code >= len(clinging) or not clinging[code] & _CLOSING:
                    break
                ends[run] += 1
            taken = ends[run]


def count_reviews(review_start: np.ndarray, numbers: np.ndarray, distinct: int) -> np.ndarray:
    """How many reviews hold each number. Negative numbers are passed over."""
    counts = np.zeros(distinct, np.int64)
    _count_reviews(review_start, numbers, counts, np.full(distinct, -1, np.int64))
    return counts


@_loops
def _count_reviews(
    review_start: np.ndarray, numbers: np.ndarray, counts: np.ndarray, last_seen: np.ndarray
) -> None:
    for review in range(len(review_start) - 1):
        for word in range(review_start[review], review_start[review + 1]):
            number = numbers[word]
            if number >= 0 and last_seen[number] != review:
                last_seen[number] = review
                counts[number] += 1


@_loops
def join_phrases(keys: np.ndarray, terms: np.ndarray, gaps: np.ndarray, trie: tuple[np.ndarray, ...]) -> None:
    """Replace, in `terms` and `gaps`, the longest phrase that starts at each word, from left to right.

    The trie has `roots` (a key's node, or -1), sorted `edges` (node << 32 | key) with their `targets`,
    and `phrases` (the term that ends at a node, or -1).
    """
    roots, edges, targets, phrases = trie
    at = 0
    while at < len(keys):
        node = roots[keys[at]] if keys[at] >= 0 else -1
        end = ahead = at + 1
        while node >= 0 and ahead < len(keys) and keys[ahead] >= 0 and gaps[ahead] <= CONJUNCTION:
            edge = np.int64(node) << 32 | keys[ahead]
            place, size = 0, len(edges)
            while size > 1:  # A binary search with no branch to mispredict.
                half = size >> 1
                place, size = place + half * (edges[np.uint64(place + half)] <= edge), size - half
            node = targets[place] if size and edges[place] == edge else -1
            ahead += 1
            if node >= 0 and phrases[node] >= 0:
                terms[at], end = phrases[node], ahead
        for inside in range(at + 1, end):
            terms[inside], gaps[inside] = -1, JOINED
        at = end
