"""Hu and Liu's format: `[t]title` starts a review, and each line is `feature[+2],other[-1][u]##sentence`."""

import re
from collections.abc import Iterator

from aspectra.formats.annotations.drafts import Draft, Notes, Sentence, join_sentences
from aspectra.formats.annotations.fields import numbered_lines
from aspectra.records import Sentiment, Span

_TITLE = re.compile(r"\**\[t\](.*)", re.IGNORECASE)
# The published files were typed by hand: a bracket may be a brace, and a comma or the rating may be missing.
_FEATURE = re.compile(r"([^,\[\]{}]++)((?:\s*+[\[{][^,\[\]{}]*+[\]}]?)*+)")
_SIGNS: dict[str, Sentiment] = {"+": "positive", "-": "negative"}


def read(text: str, name: str, notes: Notes) -> Iterator[Draft]:
    lines = [(line, where, _TITLE.match(line)) for line, where in numbered_lines(text, name)]
    # Some files of the collection have no [t] lines, and so nothing but sentences.
    titled = any(title for _, _, title in lines)
    reviews: list[tuple[str, str, list[Sentence]]] = []
    for line, where, title in lines:
        if title:
            reviews.append((title[1].strip(), where, []))
        elif "##" in line or not line.startswith("*"):
            if not titled or not reviews:
                reviews.append(("", where, []))
            reviews[-1][2].append(_sentence(line, where, notes))
    for number, (heading, where, sentences) in enumerate(reviews, 1):
        draft = join_sentences(str(number), sentences, where)
        draft.extra = {"title": heading} if heading else None
        yield draft


def _sentence(line: str, where: str, notes: Notes) -> Sentence:
    features, separator, text = line.partition("##" if "##" in line else "]#")
    if not separator:
        notes.add("line", "without ##, kept as unscored text", where)
        return Sentence(line.lstrip("# "), where, annotated=False)
    sentence = Sentence(text.strip(), where)
    for feature, tags in _FEATURE.findall(features):
        if not (words := feature.split()):
            continue
        sign = re.search(r"[+-]", tags)
        mark = Span(0, 0, " ".join(words), _SIGNS[sign[0]] if sign else None)
        # [u] and [p] say that the sentence doesn't name the feature. Features are written in the singular.
        pattern = r"(?<!\w)" + r"\s*".join(map(re.escape, words)) + r"\w{0,3}(?!\w)"
        found = None if re.search(r"[\[{][up]\b", tags) else re.search(pattern, sentence.text, re.IGNORECASE)
        if found:
            mark.start, mark.end = found.span()
        (sentence.targets if found else sentence.implicit).append(mark)
    return sentence
