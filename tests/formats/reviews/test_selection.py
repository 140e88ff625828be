import os
import subprocess
import sys
from datetime import date, datetime

import pytest

from aspectra import AspectraError, AspectraWarning
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.formats.reviews.table import natural

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

EXPORT = """text;date;stars;store;country;version
Cold soup;2023-12-31;1/5;Store 2;DE;2.1
Fine wine;2024-01-01;4/5;STORE  2;de ;2.10
Slow bar;2024-02-29T23:59:00;2/5;Store 2;AT;2.10
Kind staff;2024-03-01;5/5;N/A;;3.0
"""


def ids(reviews):
    return "".join(review.id for review in reviews)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"since": "2024-01-01"}, "234"),
        ({"since": 2024}, "234"),
        ({"until": "2023"}, "1"),
        ({"until": "2024-02"}, "123"),
        ({"until": "February 2024"}, "123"),
        ({"until": "1 Feb 2024"}, "12"),
        ({"since": date(2024, 1, 2), "until": datetime(2024, 2, 29)}, "3"),
        ({"since": "01/03/2024", "date_order": "dmy"}, "4"),
        ({"where": "Country=de"}, "12"),
        ({"where": ["country=DE", "country = AT"]}, "123"),
        ({"where": {"country": ["DE", "AT"], "version": "2.10"}}, "23"),
        ({"where": "country!=DE"}, "34"),
        ({"where": {"country": None}}, "4"),
        ({"where": {"version": 3}}, "4"),
        ({"where": {"rating": [1, 2]}}, "13"),
        ({"where": "entity=store 2", "since": "2024"}, "23"),
    ],
)
def test_rows_are_chosen_and_keep_their_numbers(read, options, expected):
    assert ids(read(EXPORT, **options)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "last week"}, "`since` .*not one clear date"),
        ({"until": "01/02/2024"}, "`until` .*not one clear date"),
        ({"since": "2024", "until": "2023"}, "is after `until`"),
        ({"since": "2025"}, r"fits the choice \(since 2025\). The dates run from 2023-12-31 to 2024-03-01"),
        ({"where": "country"}, "COLUMN=VALUE"),
        ({"where": "contry=DE"}, "Near matches: country. Give `where`"),
        ({"where": "country=FR"}, 'No row has "FR" in "country". It holds "DE", "AT"'),
    ],
)
def test_a_choice_that_cannot_be_met_says_why(read, options, message):
    with pytest.raises(AspectraError, match=message):
        read(EXPORT, **options)


def test_a_misspelt_value_beside_a_good_one_is_named(read):
    with pytest.warns(AspectraWarning, match='No row has "Stor 2".*Near matches: Store 2'):
        assert ids(read(EXPORT, where={"store": ["Stor 2", "n/a"]})) == "4"


def test_a_period_needs_dates(read):
    with pytest.warns(AspectraWarning, match="line 6: left out"):
        assert ids(read(EXPORT + "No date;;3/5;Store 2;DE;2.1\n", since="2024-03")) == "4"
    with pytest.raises(AspectraError, match="`date_column`"):
        read("text\nGood\n", since="2024")


def test_labels_have_one_spelling_and_what_was_left_out_is_counted(tmp_path):
    (tmp_path / "r.csv").write_text(EXPORT)
    files = ReviewFiles([tmp_path / "r.csv"], ReadOptions(by=("Country",), where=("version!=2.1",)))
    assert [(r.entity, r.columns["Country"]) for r in files] == [
        ("Store 2", "DE"),
        ("Store 2", "AT"),
        (None, None),
    ]
    assert (files.counts.rows, files.counts.left_out, files.separable) == (4, 1, False)


def test_natural_order():
    assert sorted(["Store 10", "2.10", "store 2", "2.9"], key=natural) == [
        "2.9",
        "2.10",
        "store 2",
        "Store 10",
    ]


@pytest.mark.slow
def test_the_repeated_id_that_is_named_is_the_same_in_every_run(tmp_path):
    (tmp_path / "r.csv").write_text("id,text\n" + "".join(f"r{n % 50},Review {n}\n" for n in range(100)))
    for seed in "12":
        command = [sys.executable, "-c", "import aspectra; aspectra.read_reviews('r.csv')"]
        run = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True
        )
        assert b'"r0" is repeated' in run.stderr
