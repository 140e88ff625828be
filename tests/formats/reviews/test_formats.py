import contextlib
import gzip
import io
import json
import os
import pickle
import random
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest

from aspectra import AspectraError, AspectraWarning, Review, read_reviews
from aspectra.formats.reviews import ReadOptions, ReviewFiles, expand

RECORDS = [
    {"id": "01", "rating": 5, "text": "Good, café"},
    {"id": "02", "rating": 1.5, "text": "Bad\r\nsoup"},
]
EXPECTED = [Review("01", "Good, café", 5), Review("02", "Bad\r\nsoup", 1.5)]
HEADER, ROWS = list(RECORDS[0]), [list(record.values()) for record in RECORDS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
TAGGED = (
    "<Body>Fish & chips <3</Body>\n\n<Rating>4</Rating>\n<Pros>Fish</Pros>\n<Cons></Cons>\n"
    "<Body>Slow</Body>\n"
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def parquet(records):
    out = io.BytesIO()
    pl.DataFrame(records, strict=False).write_parquet(out)
    return out.getvalue()


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"meta": {"tags": ["a b"]}, "links": [{"rel": "next"}], "data": {"reviews": RECORDS}},
        [{"id": r["id"], "rating": r["rating"], "review": {"text": r["text"]}} for r in RECORDS],
        [record | {"comments": [{"text": "Thank you"}]} for record in RECORDS],
        {name: [record[name] for record in RECORDS] for name in HEADER},
        {name: {str(n): record[name] for n, record in enumerate(RECORDS)} for name in HEADER},
        {"columns": HEADER, "index": [0, 1], "data": ROWS},
        {record["id"]: {"rating": record["rating"], "text": record["text"]} for record in RECORDS},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_in_any_shape(read, document, indent):
    assert read(json.dumps(document, indent=indent), "reviews.json") == EXPECTED


def test_reviews_nested_in_products_take_their_name(read):
    shops = [{"id": 1, "name": name, "reviews": [{"text": f"{name} is good"}]} for name in ("Ada", "Bo")]
    expected = [Review("1", "Ada is good", entity="Ada"), Review("2", "Bo is good", entity="Bo")]
    assert read(json.dumps(shops), "shops.json") == expected
    assert read("\n".join(map(json.dumps, shops)), "shops.jsonl") == expected


def test_two_lists_of_reviews_need_the_flag(read):
    content = json.dumps({"train": RECORDS, "test": RECORDS[:1]})
    with pytest.raises(AspectraError, match=r'"train" or "test".*`sheet`'):
        read(content, "reviews.json")
    assert read(content, "reviews.json", sheet="test") == EXPECTED[:1]


def test_json_lines_keep_what_only_json_can_hold(read):
    (review,) = read(
        '{"id": 123456789012345678901, "rating": NaN, "text": "a\\u0000 \\ud83d\u2028"}', "r.jsonl"
    )
    assert review == Review("123456789012345678901", "a\0 \ud83d\u2028")
    assert read('{"id": 123456789012345678901, "text": "a"}', "r.jsonl")[0].id == "123456789012345678901"


@pytest.mark.parametrize("line", ['{"text": "cut', "[1, 2]", "[" * 5000, '{"a":' * 200 + "1" + "}" * 200])
def test_a_broken_line_is_named(read, line):
    with pytest.raises(AspectraError, match=r"reviews\.jsonl, line 4"):
        read(f"{LINES}\n{line}\n", "reviews.jsonl")


def test_the_papers_records(read):
    first = Review("1", "Fish & chips <3\nFish", 4, pros="Fish", body=(0, 15))
    assert read(TAGGED, "nyc.txt") == [first, Review("2", "Slow")]
    with pytest.raises(AspectraError, match="line 7: <Body> is not closed"):
        read(TAGGED + "<Body>Cut\n<Body>Next</Body>", "nyc.txt")


def test_a_workbook_with_a_cover_sheet_and_typed_cells(read):
    rows = [
        ["Reviews"],
        [],
        [None, "id", "date", "stars", "text"],
        [None, 12, datetime(2024, 2, 1, 9), 4.5, "Good"],
    ]
    reviews = read(workbook(About=[["Exported for Ada"]], Data=rows), "r.xlsx", dates=True)
    assert reviews == [Review("12", "Good", 4.5, date(2024, 2, 1))]


def test_a_workbooks_rows_are_named_as_excel_numbers_them(read):
    with pytest.warns(AspectraWarning, match="row 5: nothing in"):
        read(workbook(Data=[[], [], ["id", "text"], ["a", "Good"], ["b", None]]), "r.xlsx")


def test_two_sheets_of_reviews_need_the_flag(read):
    content = workbook(May=[["text"], ["Good"]], June=[["id", "text"], ["a", "Bad"]])
    with pytest.raises(AspectraError, match=r'"May" or "June".*`sheet`'):
        read(content, "r.xlsx")
    assert read(content, "r.xlsx", sheet="june") == [Review("a", "Bad")]


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(read):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(A=[["text"], ["Good"]]))) as old,
        zipfile.ZipFile(out, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="A2"', b'r="XFD1048576"'))
    with pytest.raises(AspectraError, match="1,048,576 rows and 16,384 columns"):
        read(out.getvalue(), "r.xlsx")


CONTENTS = {
    "jsonl": LINES.encode(),
    "json": json.dumps(RECORDS, indent=1).encode(),
    "csv": 'id;rating;text\n01;5;Good, café\n02;1,5;"Bad\r\nsoup"\n'.encode(),
    "parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("kind", CONTENTS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_content_tells_the_format_of_a_file_and_of_standard_input(read, monkeypatch, kind, pack):
    assert read(pack(CONTENTS[kind]), "download") == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(CONTENTS[kind]))))
    assert read_reviews("-") == EXPECTED


def test_parquet_keeps_every_row_across_its_slices(read):
    texts = [f"Review {number}" for number in range(5000)]
    assert [review.text for review in read(parquet({"text": texts}), "r.parquet")] == texts


def test_huge_parquet_rows_are_unpacked_a_few_at_a_time(read, monkeypatch):
    sizes, collect = [], pl.LazyFrame.collect
    content = parquet({"text": [f"Review {number} " + "good " * 2000 for number in range(300)]})

    def watched(frame):
        sizes.append((part := collect(frame)).estimated_size())
        return part

    monkeypatch.setattr("aspectra.formats.reviews.frames._SLICE_BYTES", 200_000)
    monkeypatch.setattr(pl.LazyFrame, "collect", watched)
    assert len(read(content, "r.parquet")) == 300
    assert 100_000 < max(sizes) < 250_000


def test_a_parquet_file_that_cannot_be_read_is_named(read):
    far_off = pl.Series([4_000_000], dtype=pl.Int32).cast(pl.Date)
    with pytest.raises(AspectraError, match="a cell can't be read"):
        read(parquet({"text": ["Good"], "until": far_off}), "r.parquet")
    with pytest.raises(AspectraError, match="damaged or cut off"):
        read(CONTENTS["parquet"][:-20], "r.parquet")


def test_parquet_times_need_no_time_zones_from_the_system(tmp_path):
    moment = pl.lit(datetime(2024, 3, 14, 23, 30)).dt.replace_time_zone("UTC")
    frame = pl.DataFrame({"text": ["Good"]}).with_columns(
        date=moment.dt.convert_time_zone("Asia/Tokyo"),
        seen=pl.struct(at=moment),
        edits=pl.concat_list(moment),
    )
    frame.write_parquet(tmp_path / "r.parquet")
    program = (
        "import aspectra; "
        "(r,) = aspectra.read_reviews('r.parquet', dates=True, keep_columns=True); "
        "print(r.date, r.columns['seen.at'].isoformat())"
    )
    without_zones = os.environ | {"PYTHONTZPATH": ""}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=without_zones)
    assert printed.split() == [b"2024-03-15", b"2024-03-14T23:30:00+00:00"]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_a_small_text_file_loads_no_heavy_library(tmp_path, kind):
    (tmp_path / "r").write_bytes(CONTENTS[kind])
    program = (
        "import sys; from aspectra.formats import output, read_ahead as ahead; "
        "print(len(list(ahead.ReadAhead('r', ahead.ReadOptions(dedupe=True), None, 2))), *sys.modules)"
    )
    count, *loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert (count, {"chardet", "multiprocessing", "numpy", "polars", "pydantic"} & set(loaded)) == (
        "2",
        set(),
    )


def test_a_folder_of_text_files(tmp_path):
    for name in ("r10.txt", "r2.TXT", ".hidden.txt"):
        (tmp_path / name).write_text(f"About\n{name}\n")
    assert read_reviews(tmp_path) == [Review("r2", "About\nr2.TXT"), Review("r10", "About\nr10.txt")]


def test_many_files_are_numbered_as_one_and_described_once(tmp_path):
    for number in (10, 2, 1):
        (tmp_path / f"part-{number}.csv").write_text(f"review\nPart {number}\n")
    notes = []
    options = pickle.loads(pickle.dumps(ReadOptions()))
    reviews = list(ReviewFiles([tmp_path / "*.csv", tmp_path / "part-2.csv"], options, notes.append))
    assert reviews == [Review("1", "Part 1"), Review("2", "Part 2"), Review("3", "Part 10")]
    assert notes == [f'{tmp_path / "part-1.csv"}: text from "review".']
    assert read_reviews(tmp_path) == reviews


def test_a_name_with_brackets_is_not_a_glob(tmp_path):
    (tmp_path / "r[1].csv").touch()
    assert expand([tmp_path / "r[1].csv"]) == [tmp_path / "r[1].csv"]
    with pytest.raises(AspectraError, match="no file matches"):
        expand([tmp_path / "*.tsv"])


def test_memory_is_flat(tmp_path):
    def peak(count):
        path = tmp_path / "reviews.csv"
        path.write_text("id,text\n" + "".join(f"r{n},{'good food ' * 100}{n}\n" for n in range(count)))
        tracemalloc.start()
        assert sum(1 for _ in ReviewFiles(path, ReadOptions(encoding="utf-8"))) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(15_000) < 1.5 * peak(1500)


FUZZED = {
    "r.csv": b'Title\nid;date;rating;text\n01;13/01/2024;4/5;"Good; ""very"""\n02;2 May 2024;40;Bad\n',
    "r.tsv": b'a\tb\n1\t"Good food\n2\tBad soup"\n',
    "r.txt": TAGGED.encode(),
    "r.jsonl": LINES.encode(),
    "r.json": json.dumps({"a": [{"name": "x", "reviews": RECORDS}], "columns": [], "b": {"0": 1}}).encode(),
    "r.csv.gz": gzip.compress(CONTENTS["csv"], mtime=0),
    "r.xlsx": workbook(Data=[HEADER, *ROWS]),
}
PIECES = [
    *(bytes([byte]) for byte in b'",;\t\n\r\\{}[]<>/:0 \0\xff'),
    b"null",
    b"<Body>",
    b"\\ud800",
    b"9" * 30,
]


@pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")
@pytest.mark.parametrize("name", FUZZED)
def test_damaged_files_give_reviews_or_a_message(read, name):
    rng = random.Random(0)
    for _ in range(150):
        data = bytearray(FUZZED[name])
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 1, 1, 8, 60])] = rng.choice([b"", *PIECES])
        with contextlib.suppress(AspectraError):
            reviews = read(bytes(data), name, dates=True, keep_columns=True)
            assert all(isinstance(review.text, str) for review in reviews)
            assert len({review.id for review in reviews}) == len(reviews) > 0


def test_a_folders_workbook_with_macros_is_read(tmp_path):
    (tmp_path / "r.xlsm").write_bytes(workbook(Data=[["text"], ["Cold soup"]]))
    assert [review.text for review in read_reviews(tmp_path)] == ["Cold soup"]
