from itertools import permutations

import pytest

from aspectra import Annotation, AspectraWarning, Span, read_annotations
from aspectra.formats.annotations import merge_annotations, write_annotations

TEXT = "Great soup, rude waiter"
SOUP, WAITER = Span(0, 10, "food", "positive"), Span(12, 23, "service", "negative")


def test_a_persons_labels_win_over_a_models_whatever_the_id_spacing_and_order():
    person = Annotation("1", TEXT, [SOUP])
    model = Annotation("77", f"{TEXT.upper()} \n", [SOUP, WAITER], labelled_by="model")
    other = Annotation("1", "Cheap", [Span(0, 5, "price")], labelled_by="model")
    assert merge_annotations([person], [model, other]) == [person, other]
    assert merge_annotations([model, other], [person]) == [person, other]


@pytest.mark.filterwarnings("error")
def test_a_repeated_review_counts_once():
    copies = [Annotation(str(number), TEXT, [SOUP, WAITER]) for number in range(20)]
    assert merge_annotations(copies, copies) == copies[:1]


def test_people_who_differ_vote_and_repeats_have_one_vote():
    one, two = Annotation("1", TEXT, [SOUP, WAITER]), Annotation("1", TEXT, [SOUP])
    for order in permutations([one, one, two]):
        with pytest.warns(AspectraWarning, match="1 review annotated more than once"):
            assert merge_annotations(order) == [Annotation("1", TEXT, [SOUP], [(12, 23)])]


def test_files_share_one_spelling_of_an_aspect():
    whole = Annotation("2", "Nice", [], [(0, 4)], review_labels={"Food": None, "price": "positive"})
    merged = merge_annotations([Annotation("1", TEXT, [SOUP])], [whole])
    assert merged[1].review_labels == {"food": None, "price": "positive"}


def test_who_labelled_and_whole_text_labels_come_back_from_a_file(tmp_path):
    labels = {"food": "positive", "service": None}
    written = [Annotation("1", TEXT, [], [(0, 23)], labelled_by="model", review_labels=labels)]
    write_annotations(written, tmp_path / "a.jsonl")
    assert read_annotations(tmp_path / "a.jsonl") == written


@pytest.mark.filterwarnings("error")
def test_spans_win_over_whole_text_labels():
    marked = Annotation("1", TEXT, [SOUP, WAITER])
    whole = Annotation("1", TEXT, [Span(0, 23, "food")], review_labels={"food": None})
    assert merge_annotations([whole], [marked]) == [marked]
