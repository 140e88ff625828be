"""Records that only answer whether a review complains of some aspects."""

from dataclasses import replace
from itertools import permutations

import pytest

from aspectra import Annotation, AspectraError, AspectraWarning, Span
from aspectra.formats.annotations import merge_annotations, read_annotations, write_annotations
from aspectra.formats.annotations.checks import validate

TEXT = "It came late."
FULL = Annotation("2", TEXT, [Span(0, 12, "delivery", "negative")])


def answer(asked, *complaints, text=TEXT):
    labels = dict.fromkeys(complaints, "negative") or None
    return Annotation("1", text, [], [(0, len(text))], review_labels=labels, asked=asked)


@pytest.mark.parametrize("one", [answer(["delivery", "price"], "delivery"), answer(["price"]), answer([])])
def test_an_answer_is_read_as_it_was_written(tmp_path, one):
    write_annotations([one], tmp_path / "a.jsonl")
    assert read_annotations(tmp_path / "a.jsonl") == [one]


def test_answers_on_one_review_are_pooled_in_any_order():
    answers = [answer(["delivery", "size"], "delivery", "size"), answer(["price"]), answer(["Size"])]
    for order in permutations(answers):
        assert merge_annotations(order) == [answer(["delivery", "price"], "delivery")]


def test_a_full_record_wins_if_a_person_made_it():
    assert merge_annotations([answer(["price"]), FULL]) == [FULL]
    assert merge_annotations([answer(["price"]), replace(FULL, labelled_by="model")]) == [answer(["price"])]


def test_a_no_never_becomes_a_review_about_nothing(tmp_path):
    with pytest.warns(AspectraWarning, match="answers of yes or no"):
        write_annotations([answer(["price"], text="Rude driver."), FULL], tmp_path / "a.txt")
    assert [one.text for one in read_annotations(tmp_path / "a.txt")] == [TEXT]


def test_asked_must_be_a_list_of_names():
    with pytest.raises(AspectraError, match="`asked` is 'price'"):
        validate(answer("price"), "Annotation 1")
