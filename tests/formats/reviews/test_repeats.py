from datetime import date
from pathlib import Path

import pytest

from aspectra import Review, read_reviews
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.inputs import as_reviews

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

LONG = "The courier left the parcel in the rain and nobody answered the phone"


def counted(folder, *contents, **options):
    for number, content in enumerate(contents):
        (folder / f"{number}.csv").write_text(content, "utf-8")
    return [review.text for review in read_reviews(folder, dedupe=True, **options)]


def test_overlapping_exports_count_once_where_that_is_asked_for():
    paths = [Path(__file__).with_name("exports") / name for name in ("jan-feb.csv", "feb-mar.csv")]
    notes = []
    files = ReviewFiles(paths, ReadOptions().counted_once(), notes.append)
    assert [review.id for review in files] == [f"r{n}" for n in range(60)]
    assert (files.counts.duplicates, "20 repeated reviews left out" in notes[-1]) == (20, True)
    assert len(list(ReviewFiles(paths, ReadOptions(dedupe=False, ids=False).counted_once()))) == 80


@pytest.mark.parametrize(
    ("first", "second", "is_repeat"),
    [
        (f"a,,,{LONG}", f"b,,, {LONG.upper()}", True),
        (f"a,Ann,2024-03-14,{LONG}", f"b,Ann,14 March 2024,{LONG}", True),
        (f"a,Ann,2024-03-14,{LONG}", f"a,,,{LONG}", True),
        (f"a,,,{LONG} à Köln", f"b,,,{LONG} À KÖLN", True),
        (f"a,Ann,,{LONG}", f"b,Bob,,{LONG}", False),
        (f"a,,2024-03-14,{LONG}", f"b,,2024-05-14,{LONG}", False),
        (f"a,Ann,,{LONG}", f"a,Ann,,{LONG} today", False),
        ("a,,,Good", "a,,,Good", True),
        ("a,,,Good", "b,,,Good", False),
        ("a,,2024-03-14,Good", "a,,2024-04-14,Good", False),
        ("a,Ann,2024-03-14,Good", "b,Ann,2024-03-14,Good", True),
        ("a,Ann,2024-03-14,Good", "b,Bob,2024-03-14,Good", False),
        ("a,A Google user,2024-03-14,Good", "b,A Google user,2024-03-14,Good", False),
        (",,2024-03-14,Good", ",,2024-03-14,Good", False),
        (",,2024-03-14 10:00:00,Good", ",,2024-03-14 10:00:00,Good", False),
        (",,2024-03-14 15:04:17,Good", ",,3/14/2024 3:04:17 PM,Good", True),
        ("a,,2024-03-14 15:04:17,Good", "b,,2024-03-14 15:04:17,Good", False),
    ],
)
def test_the_same_words_from_two_people_are_two_reviews(tmp_path, first, second, is_repeat):
    texts = counted(tmp_path, f"id,author,date,text\n{first}\n{second}\n", id_column="id")
    assert len(texts) == 2 - is_repeat


def test_exports_that_each_count_their_rows_from_one(tmp_path):
    months = ["id,text\n1,Good\n2,Did not answer\n", "id,text\n1,Slow\n2,Did not answer\n"]
    assert len(counted(tmp_path, *months, id_column="id")) == 4


def test_short_reviews_are_repeats_where_the_rows_before_them_are(tmp_path):
    rows = ["Good", "Good", "Bad", "Good", "Good", LONG, "Good", "Good", f"{LONG} again", "Good", "Bad"]
    early, late, whole = ("text\n" + "\n".join(part) for part in (rows[:8], rows[5:], rows))
    assert counted(tmp_path, early, late) == counted(tmp_path, early, whole) == rows


def test_a_reply_or_a_vote_since_the_last_export_makes_no_new_review(tmp_path):
    header = "author,date,text,helpful votes,owner reply,updated\n"
    exports = [f"{header}Ann,2024-03-14,Good,{cells}\n" for cells in ("0,,2024-03-14", "3,Thanks,2024-04-02")]
    assert counted(tmp_path, *exports) == ["Good"]


def test_people_who_ticked_the_same_boxes_all_count(tmp_path):
    form = "id,What went wrong?,What could we improve?\n" + "".join(
        f"p{n},{LONG} {n % 3},{answer}\n" for n, answer in enumerate(["Price", "Speed", "Nothing"] * 4)
    )
    assert len(counted(tmp_path, form, form, per_question=True)) == 24


def test_repeats_are_found_across_formats(tmp_path):
    (tmp_path / "b.jsonl").write_text("".join(f'{{"text": "{LONG} {n}"}}\n' for n in range(1200, 1501)))
    assert len(counted(tmp_path, "text\n" + "".join(f"{LONG} {n}\n" for n in range(1500)))) == 1501


def test_a_programs_own_texts_and_reviews():
    texts = [LONG, "Good", "Good", LONG]
    kept = list(as_reviews(texts, [1, 5, 4, 1], dedupe=True))
    assert [(review.id, review.rating) for review in kept] == [("1", 1), ("2", 5), ("3", 4)]
    assert len(list(as_reviews(texts))) == len(list(as_reviews(texts, dedupe=False))) == 4
    reviews = [Review(id_, "Good", date=date(2024, 3, 14)) for id_ in "aba"]
    assert [review.id for review in as_reviews(reviews, dedupe=True)] == ["a", "b"]
