"""What is known of a language before any review is read: its cues, in `lexicons/CODE.toml`.

A cue is a word or a phrase of one of the `CLASSES`. `[words]` lists them between spaces, and `[phrases]`
between commas. With `inflects = true`, a single word of opinion also stands for its inflections. In a phrase:

    a|b   either word            a*     any word that starts so     #      a number
    a?    it may be left out     _      up to three other words     ^, $   a clause's start, its end
    @be   a word of `[sets]`     @good  a word of praise            @bad   a word of complaint
"""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np

from aspectra.kernels import sentiment as kernel
from aspectra.text import language as languages
from aspectra.text.words import normalise

# Each class's role, and its log-odds of praise when asserted and when negated.
CLASSES: dict[str, tuple[int, float, float]] = {
    "plain": (kernel.INERT, 0, 0),  # only looks like a cue: "not only", "happy hour"
    "superb": (kernel.OPINION, 3, -1.8),
    "praise": (kernel.OPINION, 2.2, -2.2),
    "fair": (kernel.OPINION, 1.1, -2),
    "wanted": (kernel.OPINION, 0.1, -2),  # taken for granted until it is denied: "load", "reply"
    "burden": (kernel.OPINION, -0.6, 1.2),  # no complaint by itself, but its absence is praise: "wait"
    "flaw": (kernel.OPINION, -1.4, 1.8),
    "fault": (kernel.OPINION, -2.4, 2),
    "awful": (kernel.OPINION, -3.2, 1),
    "omen": (kernel.INERT, -0.4, -0.4),
    "outdone": (kernel.INERT, -2.4, 0),  # something else is better
    "narration": (kernel.INERT, 0, 0),
    "side": (kernel.INERT, 0, 0),  # a heading even without a colon: "pros"
    "negator": (kernel.NEGATOR, -1.2, 0),
    "remedy": (kernel.NEGATOR, 0, 0),  # has no weight of its own: French "ne"
    "late_negator": (kernel.LATE_NEGATOR, -1.2, 0),
    "bridge": (kernel.BRIDGE, 0, 0),  # carries a negation on: "don't think that", "no hiss or"
    "copula": (kernel.COPULA, 0, 0),  # carries on one that has denied nothing yet
    "modal": (kernel.MODAL, 0, 0),  # likewise, and it is unreal beside a wish: "would"
    "own": (kernel.OWN, 0, 0),
    "contrast": (kernel.CONTRAST, 0, 0),
    "excess": (kernel.EXCESS, -2, 1.2),
    "hedge": (kernel.EXCESS, -1.6, 0.5),  # a polite complaint: "a bit"
    "wish": (kernel.WISH, -2.6, 0.5),
    "hope": (kernel.WISH, -1.2, 0),
    "request": (kernel.REQUEST, -1.5, 0),
    "rival": (kernel.RIVAL, 0, 0),
}
# These are matched apart from the cues, and only where a clause ends with them.
LAYOUT = ("pros", "cons", "heading", "no_fault", "empty")
PROS, CONS, HEADING, NO_FAULT, EMPTY = range(1, len(LAYOUT) + 1)
# What a survey's question asks for. In an answer on what to improve, "faster" is sought, and is no praise.
QUESTIONS, ANSWERS = ("pros", "cons", "improve"), ("sought", "declined", "compared")
IMPROVE, SOUGHT, DECLINED = 3, 1, 2

_OTHER, _NUMBER = range(2)
_GAP = 3
_SETS = {"@good": ("superb", "praise", "fair"), "@bad": ("flaw", "fault", "awful")}
# A phrase's meaning would turn round if one of these stood in its gap.
_NEVER_SKIPPED = ("negator", "late_negator", "contrast")


@dataclass(frozen=True)
class Lexicon:
    """`lists` holds the file of each of a corpus's languages, and `classes` is `CLASSES` as at the fit.

    Each word that a file names, in each language, has a key. A class's number is its place, from 1.
    """

    lists: Mapping[str, Mapping[str, Any]]
    classes: Mapping[str, Sequence[float]]

    @cached_property
    def table(self) -> tuple[np.ndarray, ...]:
        """By class: its role, and its weights when asserted and when negated."""
        roles, asserted, negated = np.array([(kernel.INERT, 0, 0), *self.classes.values()], np.float32).T
        return roles.astype(np.uint8), asserted.copy(), negated.copy()

    def number(self, name: str) -> int:
        return 1 + list(self.classes).index(name)

    def keys(self, forms: Sequence[str]) -> np.ndarray:
        """int32[languages, forms]."""
        return np.array([language.keys(forms) for language in self._languages], np.int32, ndmin=2)

    @cached_property
    def size(self) -> int:
        return self._languages[-1].end

    @cached_property
    def cues(self) -> kernel.Patterns:
        return self._compiled(list(self.classes), closing=False)

    @cached_property
    def layout(self) -> kernel.Patterns:
        return self._compiled(LAYOUT, closing=True)

    @cached_property
    def questions(self) -> kernel.Patterns:
        return self._compiled(QUESTIONS, closing=False)

    @cached_property
    def answers(self) -> kernel.Patterns:
        return self._compiled(ANSWERS, closing=False)

    @cached_property
    def negators(self) -> np.ndarray:
        """bool[size]."""
        return np.isin(self.table[0][self.cues.singles], (kernel.NEGATOR, kernel.LATE_NEGATOR))

    @cached_property
    def about_answering(self) -> np.ndarray:
        """bool[size]: "comment", "suggest"."""
        return self._members("@answering")

    @cached_property
    def about_failing(self) -> np.ndarray:
        """bool[size]: the function words that tell of a failing: "they never answer", "cannot add"."""
        return self._members("@failing")

    def _members(self, name: str) -> np.ndarray:
        keys = [key for each in self._languages if name in each.sets for key in each.accepted(name)]
        return np.isin(np.arange(self.size), keys)

    @cached_property
    def _languages(self) -> list["_Language"]:
        made: list[_Language] = []
        for code, lists in self.lists.items():
            made.append(_Language(code, lists, made[-1].end if made else _NUMBER + 1))
        return made

    def _compiled(self, names: Sequence[str], closing: bool) -> kernel.Patterns:
        singles = np.zeros(self.size, np.uint8)
        rows: dict[tuple[_Language, str], int] = {}
        slots, shapes = [], []
        for language in self._languages:
            for key, name in language.singles.items():
                singles[key] = names.index(name) + 1 if name in names else 0
            for number, name in enumerate(names, 1):
                for phrase in language.phrases(name):
                    for run, optional in _runs(phrase):
                        slots.append([rows.setdefault((language, slot), len(rows)) for slot in run])
                        shapes.append(
                            (len(run), optional, phrase[0] == "^", closing or phrase[-1] == "$", number)
                        )
        # Of two that cover the same words the later wins, so that is the one which requires more of them.
        order = sorted(range(len(slots)), key=lambda n: shapes[n][0] - shapes[n][1].bit_count())
        slots, shapes = [slots[n] for n in order], [shapes[n] for n in order]
        accepts = np.zeros((len(rows), self.size), bool)
        for (language, slot), row in rows.items():
            accepts[row, language.accepted(slot)] = True
        longest = max(map(len, slots), default=1)
        padded = np.array([run + [0] * (longest - len(run)) for run in slots], np.int32).reshape(-1, longest)
        keys, opened = np.nonzero(accepts[padded[:, 0]].T)
        openings = np.searchsorted(keys, np.arange(self.size + 1)).astype(np.int32)
        shaped = np.array(shapes, np.int64).reshape(-1, 5)
        # Nearly all patterns fail at their second word, which one look-up can tell for all of them.
        bits = np.packbits(accepts, axis=1, bitorder="little")
        pairs = np.zeros((self.size, bits.shape[1]), np.uint8)
        for row_of, (size, optional, *_) in zip(slots, shapes, strict=True):
            required = next((slot for slot in range(1, size) if not optional >> slot & 1), None)
            seconds = np.bitwise_or.reduce(bits[row_of[1 : required + 1]]) if required else 255
            pairs[accepts[row_of[0]]] |= seconds
        return kernel.Patterns(singles, openings, opened.astype(np.int32), padded, shaped, accepts, pairs)


def _runs(phrase: Sequence[str]) -> Iterator[tuple[list[str], int]]:
    """The slots, and a bit for each optional one. The first must match, so an optional one gives two runs."""
    slots = [
        part for slot in phrase if slot not in "^$" for part in (["_?"] * _GAP if slot == "_" else [slot])
    ]
    for start in range(len(slots)):
        if slots[start] != "_?":
            optional = sum(
                1 << place for place, slot in enumerate(slots[start:]) if place and slot[-1] == "?"
            )
            yield [slot.rstrip("?") for slot in slots[start:]], optional
        if slots[start][-1] != "?":
            return


class _Language:
    """One file's words, numbered from `start` to `end`."""

    def __init__(self, code: str, lists: Mapping[str, Any], start: int) -> None:
        self._code, self._lists = code, lists
        self.sets = {f"@{name}": words.split() for name, words in lists.get("sets", {}).items()}
        listed = {word: name for name, words in lists.get("words", {}).items() for word in words.split()}
        slots = {
            slot for name in lists.get("phrases", {}) for phrase in self.phrases(name) for slot in phrase
        }.union(self.sets)
        named = {word for slot in slots for word in self._words(slot.rstrip("?"))} - {*"^$_#", *_SETS}
        self._keys = {word: key for key, word in enumerate(sorted(named.union(listed)), start)}
        self.end = start + len(self._keys)
        self._openings: dict[str, list[str]] = {}
        for word in sorted((word for word in self._keys if word.endswith("*")), key=len, reverse=True):
            self._openings.setdefault(word[:2], []).append(word)
        self._prefixes = {two: tuple(word[:-1] for word in words) for two, words in self._openings.items()}

        self._stems: dict[str, list[str]] = {}
        if lists.get("inflects"):
            opinions = [word for word, name in listed.items() if name in sum(_SETS.values(), ())]
            for word, key in zip(opinions, stem(opinions, code), strict=True):
                self._stems.setdefault(key, []).append(word)
        # A word that only a phrase names still has the class of the listed word that covers it.
        self.singles: dict[int, str] = {}
        for word, root in zip(self._keys, self._roots(list(self._keys)), strict=True):
            if covers := [other for other in self._covering(word, root) if other in listed]:
                self.singles[self._keys[word]] = listed[covers[0]]

    def phrases(self, name: str) -> list[list[str]]:
        listed = self._lists.get("phrases", {}).get(name, "")
        return [slots for phrase in listed.split(",") if (slots := phrase.split())]

    def keys(self, forms: Sequence[str]) -> list[int]:
        found = []
        for form, root in zip(forms, self._roots(forms), strict=True):
            words = self._covering(form, root)
            found.append(self._keys[words[0]] if words else _NUMBER if form[:1].isdigit() else _OTHER)
        return found

    def accepted(self, slot: str) -> list[int]:
        if slot == "_":
            return [key for key in range(self.end) if self.singles.get(key) not in _NEVER_SKIPPED]
        keys = []
        for word in self._words(slot):
            if word in _SETS:
                keys += [key for key, name in self.singles.items() if name in _SETS[word]]
            elif word == "#":
                keys += [_NUMBER, *(key for other, key in self._keys.items() if other.isdigit())]
            elif word.endswith("*"):
                keys += [key for other, key in self._keys.items() if other.startswith(word[:-1])]
            else:
                keys.append(self._keys[word])
        return keys

    def _words(self, slot: str) -> list[str]:
        return [word for choice in slot.split("|") for word in self.sets.get(choice, [choice])]

    def _roots(self, forms: Sequence[str]) -> Sequence[str]:
        return stem(forms, self._code) if self._stems else forms

    def _covering(self, form: str, root: str) -> list[str]:
        """The named words that stand for a form, closest first."""
        words = [form] if form in self._keys else []
        if form.startswith(self._prefixes.get(form[:2], ())):
            words += [word for word in self._openings[form[:2]] if form.startswith(word[:-1])]
        for word in self._stems.get(root, ()):
            # Only the ending may differ: a stem alone would let "wonderful" speak for "wonder".
            if form.rpartition("'")[2].startswith(word[: max(3, len(word) - 2)]):
                words.append(word)
        return words


def stem(forms: Sequence[str], language: str) -> list[str]:
    return languages.stems(languages.bare(forms, language), language)


@cache
def _file(name: str) -> dict[str, Any]:
    path = resources.files(__package__) / "lexicons" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def load_lexicon(codes: Sequence[str]) -> Lexicon:
    """Each language also gets what `all.toml` holds, such as emoji."""
    lists = {}
    for code in codes:
        own, shared = _file(code), _file("all")
        lists[code] = dict(own)
        for table, separator in (("words", " "), ("phrases", ", ")):
            parts = [shared.get(table, {}), own.get(table, {})]
            lists[code][table] = {
                name: " ".join(map(normalise, separator.join(p.get(name, "") for p in parts).split()))
                for name in dict.fromkeys((*CLASSES, *LAYOUT, *QUESTIONS, *ANSWERS))
                if any(name in part for part in parts)
            }
    return Lexicon(lists, CLASSES)
