"""Sentiments as people write them: alone, or as part of a label."""

import re

from aspectra.records import Sentiment
from aspectra.text.marks import normalize

_SENTIMENT_SPELLINGS: dict[str, Sentiment] = {
    **dict.fromkeys(("positive", "pos", "+", "+1", "positiv", "positif", "positivo", "positiva"), "positive"),
    **dict.fromkeys(("negative", "neg", "-", "-1", "negativ", "négatif", "negativo", "negativa"), "negative"),
    **dict.fromkeys(("neutral", "neu", "neutre", "neutro", "neutra"), "neutral"),
}
# Verdicts that other schemes have, and that are none of our three.
MIXED = frozenset({"conflict", "mixed", "unknown"})
_ABSENT = frozenset({"", "none", "n/a", "not mentioned", "not applicable", "absent", "no mention"})
_DEGREE = re.compile(r"^(?:very|strongly|slightly|sehr|très|muy|muito|molto)[ _-]")
_SEPARATORS = " _-:#/|,.("
_SIGNED = re.compile(r"(.*\w) ?([+-])")


def known_sentiment(word: str) -> Sentiment | None:
    plain = normalize("NFKC", word).casefold().strip().removesuffix(".")
    return _SENTIMENT_SPELLINGS.get(_DEGREE.sub("", plain))


def says_nothing(verdict: str) -> bool:
    """Whether it is a verdict, but no sentiment."""
    return verdict.strip().casefold() in MIXED or says_absent(verdict)


def says_absent(verdict: str) -> bool:
    return verdict.strip().casefold().replace("_", " ") in _ABSENT


def joint_label(aspect: str, sentiment: str | None) -> str:
    return f"{aspect}:{sentiment}" if sentiment else aspect


def split_label(label: str) -> tuple[str, Sentiment | None]:
    """The two parts of `food:positive`, `FOOD_NEG`, `food (neutral)`, `positive-food` or `food+`."""
    label = label.strip()
    if signed := _SIGNED.fullmatch(label):
        return signed[1], known_sentiment(signed[2])
    words = re.split(f"[{re.escape(_SEPARATORS)}]", label)
    if len(words) > 1:
        last = known_sentiment(words[-1].removesuffix(")")), label[: len(label) - len(words[-1])]
        # "POS terminal" and "negative space" are aspects, so a space never ends a leading sentiment.
        first = known_sentiment(words[0]) if label[len(words[0])] != " " else None, label[len(words[0]) :]
        for sentiment, rest in (last, first):
            if sentiment and rest.strip(_SEPARATORS):
                return rest.strip(_SEPARATORS), sentiment
    return label, None
