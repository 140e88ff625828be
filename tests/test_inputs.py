import pytest

from aspectra import Annotation, AspectraError, Review
from aspectra.inputs import as_annotated, as_reviews


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_review_built_from_a_missing_cell_is_empty(missing):
    assert list(as_reviews([Review("a", missing, rating=4)])) == [Review("a", "", rating=4)]


def test_a_review_whose_text_is_a_number_is_named():
    with pytest.raises(AspectraError, match="Review 2 is of type int"):
        list(as_reviews(["Good", Review("b", 5)]))


def test_a_review_that_was_annotated_without_its_title_is_given_without_it():
    reviews = [Review(str(n), f"Bad\nCold soup {n}\nNo lift", body=(4, 15)) for n in range(3)]
    annotations = [Annotation("", text) for text in ("cold  soup 0", "Cold soup 1", reviews[1].text)]
    assert list(as_annotated(reviews, annotations)) == [Review("0", "Cold soup 0"), *reviews[1:]]
