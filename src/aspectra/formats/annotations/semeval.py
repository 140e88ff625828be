"""The XML of SemEval's aspect tasks: 2014's sentences, and the reviews of 2015 and 2016."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes, Sentence, join_sentences
from aspectra.formats.annotations.fields import as_id, as_offset, as_sentiment
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.decoding import parse_xml
from aspectra.records import Span, aspect_key


def read(text: str, name: str, notes: Notes) -> Iterator[Draft]:
    root = parse_xml(text, name)
    if root.find(".//sentence") is None:
        raise AspectraError(
            f"{name}: has no <sentence>. Of XML formats, SemEval's 2014 and 2016 can be read."
        )
    # The laptop data of 2014 has no categories, so there each term is an aspect.
    categorised = root.find(".//aspectCategory") is not None
    for number, review in enumerate(list(root.iter("Review")) or root.iter("sentence"), 1):
        id = as_id(review.get("rid", review.get("id")), number)
        where = f"{name}, {review.tag.lower()} {id}"
        sentences = [
            _sentence(element, f"{name}, sentence {element.get('id', id)}", categorised, notes)
            for element in review.iter("sentence")
        ]
        overall = review.findall("Opinions/Opinion") if review.tag == "Review" else []
        if overall and not any(sentence.targets or sentence.implicit for sentence in sentences):
            whole = " ".join(sentence.text for sentence in sentences)
            sentences = [Sentence(whole, where, implicit=[_category(each, where) for each in overall])]
        yield join_sentences(id, sentences, where)


def _sentence(element: Element, where: str, categorised: bool, notes: Notes) -> Sentence:
    text = element.findtext("text")
    if text is None:
        raise AspectraError(f"{where}: has no <text>. Add it, or remove the sentence.")
    sentence = Sentence(text, where, annotated=element.get("OutOfScope", "").upper() != "TRUE")
    offsets = Offsets(text)
    categories = [_category(each, where) for each in element.iter("aspectCategory")]
    marked = [(each, each.get("target", "NULL"), _category(each, where)) for each in element.iter("Opinion")]
    for each in element.iter("aspectTerm"):
        term = Span(0, 0, each.get("term", ""), as_sentiment(each.get("polarity"), f"{where}: a polarity"))
        mark = _category_of(term, categories) if categorised else replace(term, aspect=term.aspect.lower())
        if mark:
            marked.append((each, term.aspect, mark))
    for each, target, mark in marked:
        start, end = (as_offset(each.get(key) or 0, f'{where}: "{key}"') for key in ("from", "to"))
        if bounds := target != "NULL" and offsets.find(start, end, target):
            sentence.targets.append(replace(mark, start=bounds[0], end=bounds[1]))
        else:
            if target not in ("NULL", ""):
                notes.add("target", "not in the text, so given to the sentence as a whole", where)
            sentence.implicit.append(mark)
    placed = {mark.aspect for _, _, mark in marked}
    sentence.implicit += [category for category in categories if category.aspect not in placed]
    return sentence


def _category(element: Element, where: str) -> Span:
    """In `FOOD#QUALITY`, the entity is the aspect and the attribute a fine label."""
    aspect, _, attribute = element.get("category", "").lower().partition("#")
    if not aspect.strip():
        raise AspectraError(f"{where}: an <{element.tag}> has no category. Add one, or remove it.")
    sentiment = as_sentiment(element.get("polarity"), f"{where}: a polarity")
    return Span(0, 0, aspect, sentiment, fine_labels=(attribute,) if attribute else ())


def _category_of(term: Span, categories: Sequence[Span]) -> Span | None:
    """2014 doesn't link terms to categories. Take the only one, or the only one of that name or polarity."""
    named = [category for category in categories if aspect_key(category.aspect) == aspect_key(term.aspect)]
    alike = [category for category in categories if term.sentiment and category.sentiment == term.sentiment]
    for candidates in (categories, named, alike):
        if len(candidates) == 1:
            return replace(candidates[0], sentiment=term.sentiment)
    return None
