"""Research data that marks target words: SemEval's XML of 2014 to 2016, and Hu and Liu's lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from aspectra.formats.annotations.drafts import Draft, Sentence, join_sentences
from aspectra.formats.annotations.fields import Place, as_id, as_offset, as_sentiment
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import known_sentiment
from aspectra.formats.decoding import parse_xml
from aspectra.records import Span, aspect_key

_TITLE = re.compile(r"\**\[t\](.*)", re.IGNORECASE)
# The published files were typed by hand: a bracket may be a brace, and a comma or the rating may be missing.
_FEATURE = re.compile(r"([^,\[\]{}]++)((?:\s*+[\[{][^,\[\]{}]*+[\]}]?)*+)")


def read_semeval(text: str, file: Place) -> Iterator[Draft]:
    if (root := parse_xml(text, file.name)).find(".//sentence") is None:
        raise file.error("has no <sentence>. Of XML formats, SemEval's 2014 and 2016 can be read.")
    # The laptop data of 2014 has no categories, so there each term is an aspect.
    categorised = root.find(".//aspectCategory") is not None
    for number, review in enumerate(list(root.iter("Review")) or root.iter("sentence"), 1):
        id = as_id(review.get("rid", review.get("id")), number)
        where = file.at(f"{review.tag.lower()} {id}")
        sentences = [_sentence(each, file, id, categorised) for each in review.iter("sentence")]
        overall = review.findall("Opinions/Opinion") if review.tag == "Review" else []
        if overall and not any(sentence.targets or sentence.implicit for sentence in sentences):
            whole = " ".join(sentence.text for sentence in sentences)
            sentences = [Sentence(whole, where, implicit=[_category(each, where) for each in overall])]
        yield join_sentences(id, sentences, where)


def _sentence(element: Any, file: Place, review: str, categorised: bool) -> Sentence:
    where = file.at(f"sentence {element.get('id', review)}")
    if (text := element.findtext("text")) is None:
        raise where.error("has no <text>. Add it, or remove the sentence.")
    sentence = Sentence(text, where, annotated=element.get("OutOfScope", "").upper() != "TRUE")
    categories = [_category(each, where) for each in element.iter("aspectCategory")]
    marked = [(each, each.get("target", "NULL"), _category(each, where)) for each in element.iter("Opinion")]
    for each in element.iter("aspectTerm"):
        word, sentiment = each.get("term", ""), as_sentiment(each.get("polarity"), f"{where}: a polarity")
        term = Span(0, 0, word.lower(), sentiment)
        if mark := _category_of(term, categories) if categorised else term:
            marked.append((each, word, mark))
    for each, target, mark in marked:
        start, end = (as_offset(each.get(key) or 0, f'{where}: "{key}"') for key in ("from", "to"))
        if bounds := target != "NULL" and Offsets(text).find(start, end, target):
            mark.start, mark.end = bounds
        elif target not in ("NULL", ""):
            where.note("target", "not in the text, so given to the sentence as a whole")
        (sentence.targets if bounds else sentence.implicit).append(mark)
    placed = {mark.aspect for _, _, mark in marked}
    sentence.implicit += [category for category in categories if category.aspect not in placed]
    return sentence


def _category(element: Any, where: Place) -> Span:
    """In `FOOD#QUALITY`, the entity is the aspect and the attribute a fine label."""
    aspect, _, attribute = element.get("category", "").lower().partition("#")
    if not aspect.strip():
        raise where.error(f"an <{element.tag}> has no category. Add one, or remove it.")
    sentiment = as_sentiment(element.get("polarity"), f"{where}: a polarity")
    return Span(0, 0, aspect, sentiment, fine_labels=(attribute,) if attribute else ())


def _category_of(term: Span, categories: Sequence[Span]) -> Span | None:
    """2014 doesn't link terms to categories. Take the only one, or the only one of that name or polarity."""
    named = [category for category in categories if aspect_key(category.aspect) == aspect_key(term.aspect)]
    alike = [category for category in categories if term.sentiment and category.sentiment == term.sentiment]
    only = (some[0] for some in (categories, named, alike) if len(some) == 1)
    return next((replace(category, sentiment=term.sentiment) for category in only), None)


def read_hu_liu(text: str, file: Place) -> Iterator[Draft]:
    """`[t]title` starts a review, and each line is `feature[+2],other[-1][u]##sentence`."""
    # Some files of the collection have no [t] lines, and so nothing but sentences.
    titled = any(_TITLE.match(line) for line, _ in file.lines(text))
    reviews: list[tuple[str, Place, list[Sentence]]] = []
    for line, where in file.lines(text):
        if title := _TITLE.match(line):
            reviews.append((title[1].strip(), where, []))
        elif "##" in line or not line.startswith("*"):
            if not titled or not reviews:
                reviews.append(("", where, []))
            reviews[-1][2].append(_line(line, where))
    for number, (heading, where, sentences) in enumerate(reviews, 1):
        extra = {"title": heading} if heading else None
        yield replace(join_sentences(str(number), sentences, where), extra=extra)


def _line(line: str, where: Place) -> Sentence:
    features, separator, text = line.partition("##" if "##" in line else "]#")
    if not separator:
        where.note("line", "without ##, kept as unscored text")
        return Sentence(line.lstrip("# "), where, annotated=False)
    sentence = Sentence(text.strip(), where)
    for feature, tags in _FEATURE.findall(features):
        if words := feature.split():
            # [u] and [p] say that the sentence doesn't name the feature. Features are in the singular.
            pattern = r"(?i)(?<!\w)" + r"\s*".join(map(re.escape, words)) + r"\w{0,3}(?!\w)"
            found = None if re.search(r"[\[{][up]\b", tags) else re.search(pattern, sentence.text)
            sentiment = known_sentiment(re.sub("[^+-]", "", tags)[:1])
            mark = Span(*(found.span() if found else (0, 0)), " ".join(words), sentiment)
            (sentence.targets if found else sentence.implicit).append(mark)
    return sentence
