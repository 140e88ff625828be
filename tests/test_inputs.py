import pytest

from aspectra import AspectraError, Review
from aspectra.inputs import as_reviews


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_review_built_from_a_missing_cell_is_empty(missing):
    assert list(as_reviews([Review("a", missing, rating=4)])) == [Review("a", "", rating=4)]


def test_a_review_whose_text_is_a_number_is_named():
    with pytest.raises(AspectraError, match="Review 2 is of type int"):
        list(as_reviews(["Good", Review("b", 5)]))
