from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest

from aspectra import AspectraError, Review, read_reviews
from aspectra.inputs import as_reviews

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

COLUMNS = {
    "review_id": [7, 8, 9],
    "created": [datetime(2024, 3, 14, 9), None, datetime(2024, 4, 2)],
    "stars": [2, 5, None],
    "shop": ["North", None, "South"],
    "comment": ["Cold soup", None, "Fine wine"],
}


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).set_index("review_id"),
        lambda columns: pd.DataFrame(columns, index=[5, 5, 1]).astype({"shop": "category"}),
        pl.DataFrame,
        pl.LazyFrame,
    ],
)
def test_a_frames_columns_are_found_as_a_files_are(make):
    assert read_reviews(make(COLUMNS), dates=True) == [
        Review("7", "Cold soup", 2, date(2024, 3, 14), "North"),
        Review("8", "", 5),
        Review("9", "Fine wine", None, date(2024, 4, 2), "South"),
    ]
    assert [review.rating for review in as_reviews(make(COLUMNS), dedupe=True)] == [2, 5, None]


def test_a_frame_without_names_and_one_of_a_single_column():
    rows = [["Cold soup today", 2], ["Fine wine too", 5]]
    assert [review.text for review in read_reviews(pd.DataFrame(rows))] == [
        "Cold soup today",
        "Fine wine too",
    ]
    assert [review.text for review in as_reviews(pd.DataFrame({"x": ["1", None]}))] == ["1", ""]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "two columns have one name"),
        (pl.DataFrame({"a": [1], "b": [2]}), "The data frame: no column looks like the text"),
        (pd.DataFrame({"text": [], "stars": []}), "holds no reviews"),
    ],
)
def test_a_frame_that_cannot_be_read_says_why(frame, message):
    with pytest.raises(AspectraError, match=message):
        read_reviews(frame)


def test_a_column_that_pandas_numbers_0_is_not_passed_over():
    with pytest.raises(AspectraError, match='one of "column 1"'):
        read_reviews(pd.DataFrame([["Cold soup today", "A rude waiter too"]]), text_columns=0)


def test_a_column_is_read_as_a_frame_of_one():
    column = pd.Series(["Cold soup", "Fine wine"], pd.Index([7, 8], name="id"))
    assert read_reviews(column) == [Review("7", "Cold soup"), Review("8", "Fine wine")]
    assert read_reviews(pl.Series(["Cold soup"])) == [Review("1", "Cold soup")]


def test_several_rows_of_headings_make_dotted_names():
    columns = {("review", "id"): [7], ("review", "text"): ["Cold soup"], ("stars", ""): [2]}
    assert read_reviews(pd.DataFrame(columns), rating_column="stars") == [Review("7", "Cold soup", 2)]
