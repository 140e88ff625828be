import gc
from contextlib import suppress
from datetime import date
from itertools import chain

import pytest

from aspectra import AspectraError, AspectraWarning, read_reviews
from aspectra.formats.reviews import ReadOptions, ReviewFiles


def column(name, values):
    return f"text;{name}\n" + "".join(f"Good food;{value}\n" for value in values)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,5", "4.5", "4½", "4.50E+00", "４．５"], [4.5] * 5),
        (["4/5", "4.0 out of 5 stars", "4,0 von 5 Sternen", "Rated 4 out of 5", "5つ星のうち4.0"], [4] * 5),
        (["★★★★☆", "⭐️⭐️", "FOUR", "1 star", "4 - Good"], [4, 2, 4, 1, 4]),
        (["10", "45", "50"], [1, 4.5, 5]),
        (["10", "7", "0"], [10, 7, 0]),
        (["20", "80", "100"], [20, 80, 100]),
        (["4/5", "3/5", "8/10"], [4, 3, 4]),
        (["-1", "1", "", "N/A"], [-1, 1, None, None]),
    ],
)
def test_ratings(read, cells, expected):
    assert [review.rating for review in read(column("rating", cells))] == expected


@pytest.mark.parametrize("cell", ["#DIV/0!", "good", "2024-04-05", "inf", "3-4"])
def test_an_unreadable_rating_is_named_and_stops_nothing(read, cell):
    with pytest.warns(AspectraWarning, match="line 4: no rating could be read"):
        reviews = read(column("rating", ["5", "4", cell]))
    assert [review.rating for review in reviews] == [5, 4, None]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14", "2024-03-14T23:59:01.5+01:00", "2024/3/14 9:05", "20240314", "2024年3月14日"),
        *("14/03/2024", "3/14/24 1:05 PM", "14.03.24", "14-03-2024", "03 14, 2024", "14. 3. 2024"),
        *("March 14th, 2024", "14-Mar-24", "Thu, 14 Mar 2024 10:00:00 GMT", "Thu Mar 14 10:00:00 +0000 2024"),
        *("Reviewed in the United States on March 14, 2024", "14. März 2024", "14 de marzo de 2024"),
        *("14 марта 2024 г.", "1710417600", "1710417600000", "45365", "45365.5"),
    ],
)
def test_dates(read, cell):
    assert read(column("date", [cell]), dates=True)[0].date == date(2024, 3, 14)


@pytest.mark.parametrize("cell", ["0001-01-01T00:00:00", "1/1/0001 12:00:00 AM", "00010101", "1 Jan 0001"])
def test_a_databases_empty_date_is_not_in_2001(read, cell):
    with pytest.warns(AspectraWarning, match="line 2: no date could be read"):
        reviews = read(column("date", [cell, "2024-03-14", "2024-03-14"]), dates=True)
    assert [review.date for review in reviews] == [None, date(2024, 3, 14), date(2024, 3, 14)]


@pytest.mark.filterwarnings("error::aspectra.AspectraWarning")
@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["01/03/2025", "03/03/2025", "12/03/2025"], [None] * 3),
        (["01/03/2025", "03/03/2025", "13/03/2025"], [1, 3, 13]),
        (["01.03.2025", "03.03.2025", "soon"], [1, 3, None]),
    ],
)
def test_a_date_that_is_clear_by_chance_does_not_stand_for_the_rest(read, cells, days):
    reviews = read(column("date", cells), dates=None)
    assert [review.date for review in reviews] == [day and date(2025, 3, day) for day in days]


def test_the_last_date_can_settle_the_order_of_all(read):
    reviews = read(column("date", ["01/02/2024"] * 1500 + ["01/13/2024"]), dates=True)
    assert [review.date for review in reviews] == [date(2024, 1, 2)] * 1500 + [date(2024, 1, 13)]


def test_an_ambiguous_date_needs_the_flag_only_where_dates_are_used(read):
    content = column("date", ["03/03/2024", "01/02/2024"])
    assert len(read(content)) == 2
    with pytest.raises(
        AspectraError, match=r"line 3: .* 2 January 2024 or 1 February 2024.*`date_order='dmy'`"
    ):
        read(content, dates=True)
    assert read(content, date_order="dmy")[1].date == date(2024, 2, 1)
    assert read(content, date_order="mdy")[1].date == date(2024, 1, 2)


def test_dotted_dates_have_the_day_first(read):
    assert read(column("Datum", ["01.02.2024"]), dates=True)[0].date == date(2024, 2, 1)


@pytest.mark.parametrize("options", [{"dates": True}, {"date_order": "dmy"}])
def test_a_few_dates_in_the_other_order_are_read_and_named(read, options):
    content = column("date", ["10/17/2021", "01/09/2021", "30/09/2021", "29/09/2021"])
    with pytest.warns(AspectraWarning, match='line 2: the date "10/17/2021" .* another order'):
        days = [review.date for review in read(content, **options)]
    assert days == [date(2021, 10, 17), date(2021, 9, 1), date(2021, 9, 30), date(2021, 9, 29)]


def test_as_many_dates_in_each_order_settle_none(read):
    with pytest.raises(
        AspectraError, match=r'line 4: .*"01/02/2024".*`date_order=.dmy.` or `date_order=.mdy'
    ):
        read(column("date", ["13/01/2024", "01/13/2024", "01/02/2024"]), dates=True)


def test_an_unreadable_date_is_named(read):
    with pytest.warns(AspectraWarning, match='line 4: no date could be read from "2 weeks ago"'):
        reviews = read(column("date", ["2024-01-01", "2024-01-02", "2 weeks ago"]), dates=True)
    assert reviews[2].date is None


def test_a_date_column_that_cannot_be_read_at_all_is_named(read):
    with pytest.warns(AspectraWarning, match='no date could be read from "a year ago"'):
        read(column("date", ["a year ago", "2 weeks ago"]), dates=True)


def test_a_repeat_in_the_last_row_numbers_every_review(read):
    content = column("id", [*(f"r{n}" for n in range(1500)), "r7"])
    with pytest.warns(AspectraWarning, match='"r7" is repeated'):
        assert [review.id for review in read(content)] == [str(n) for n in range(1, 1502)]
    assert read(content, id_column="id")[-1].id == "r7"


def test_an_early_repeat_numbers_the_reviews_after_it_too(read):
    with pytest.warns(AspectraWarning, match='"a" is repeated'):
        assert [review.id for review in read(column("id", "abacd"))] == list("12345")


def test_a_missing_id_is_the_number_unless_that_is_taken(read):
    assert [review.id for review in read(column("id", ["a", "", "c"]))] == ["a", "2", "c"]
    with pytest.warns(AspectraWarning, match='"1" is repeated'):
        assert [review.id for review in read(column("id", ["", "7", "1"]))] == ["1", "2", "3"]


def test_an_entity_has_one_spelling(read):
    spellings = ["Café  Rouge ", "Cafe\u0301 Rouge", "café rouge.", "Ｃａｆé Ｒｏｕｇｅ"]
    assert {review.entity for review in read(column("shop", spellings))} == {"Café Rouge"}


def rated(folder, **files):
    for name, ratings in files.items():
        (folder / f"{name}.csv").write_text(column("rating", ratings))
    return folder


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3/5", "6/10", "2/5", "80%"], [3, 3, 2, 4]),
        (["4", "5", "3", "8/10"], [4, 5, 3, 4]),
        (["7/10", "4", "9/10"], [7, 4, 9]),
    ],
)
def test_scales_in_one_column_are_put_on_the_commonest(read, cells, expected):
    assert [review.rating for review in read(column("rating", cells))] == expected


def test_files_are_put_on_the_first_ones_scale_whole_or_in_parts(tmp_path):
    files = ReviewFiles([rated(tmp_path, a=[1, 2, 3, 4, 5], b=[10, 6])], ReadOptions())
    for reviews in (files, chain.from_iterable(files.parts())):
        with pytest.warns(AspectraWarning, match=r"b\.csv: .* out of 10, and those in .*a\.csv out of 5"):
            assert [review.rating for review in reviews] == [1, 2, 3, 4, 5, 5, 3]


def test_too_few_ratings_to_tell_a_files_scale_are_refused(tmp_path):
    with pytest.raises(AspectraError, match=r"too few to tell.*`rating_scale`"):
        read_reviews(rated(tmp_path, a=[4, 5], b=[10, 6]))
    assert [review.rating for review in read_reviews(tmp_path, rating_scale=10)] == [4, 5, 10, 6]


def test_sites_in_one_file_are_put_on_one_scale(read):
    with pytest.warns(AspectraWarning, match='from "maps" seem to be out of 5'):
        reviews = read(column("rating;source", ["4;Maps", "8;Trips"] * 10))
    assert {review.rating for review in reviews} == {8}


def test_a_late_change_of_scale_is_named(read):
    with pytest.warns(AspectraWarning, match='line 1002: the rating "9" is above the scale'):
        read(column("rating", [4, 2] * 500 + [9]))


def test_an_ambiguous_date_leaves_no_working_file_open(read, recwarn):
    with suppress(AspectraError):
        read(column("date", ["01/02/2024", "02/03/2024"]), dates=True)
    gc.collect()
    assert not recwarn.list
