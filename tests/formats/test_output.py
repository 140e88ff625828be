import csv
import gc
import gzip
import json
import re
from datetime import date

import openpyxl
import polars as pl
import pytest

from aspectra import AspectraError, AspectraWarning, Review, Span, read_annotations
from aspectra.formats.output import json_line, tables, workbook, write_table, write_workbook
from tests.results import write_results

ASPECTS = ["food", "service"]
TEXT = "Great sushi, cold rice,\n“rude” staff."
SPANS = [
    Span(0, 12, "food", "positive", confidence=0.9),
    Span(13, 23, "food", "negative", confidence=0.5),
    Span(24, 37, "service", "negative", confidence=0.75, discovered=True),
]
RESULTS = [(Review("007", TEXT, columns={"shop": "Ada", "start": "x"}), SPANS), (Review("008", "Hm"), [])]
TABLES = ["csv", "tsv", "xlsx", "parquet"]


def table(path):
    """A written table as text, by way of a reader that had no part in writing it, where there is one."""
    if path.suffix == ".xlsx":
        rows = list(openpyxl.load_workbook(path).active.values)
    elif path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        rows = [frame.columns, *frame.rows()]
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


@pytest.mark.parametrize("name", ["spans.jsonl", "spans.jsonl.gz"])
def test_json_lines_can_be_fed_back_as_annotations(tmp_path, name):
    write_results(RESULTS, tmp_path / name, aspects=ASPECTS, keep_columns=True)
    first, second = read_annotations(tmp_path / name)
    assert (first.id, first.text, list(first.spans), first.extra) == (
        "007",
        TEXT,
        SPANS,
        RESULTS[0][0].columns,
    )
    assert (second.id, list(second.spans)) == ("008", [])
    if name.endswith(".gz"):
        assert gzip.decompress((tmp_path / name).read_bytes()).count(b"\n") == 2


@pytest.mark.parametrize("text", ["a\ud83d\0b", "a\u2028\x85b"])
def test_standard_output_has_one_line_for_any_text(capsysbinary, text):
    write_results([(Review("1", text), [])], None, aspects=ASPECTS)
    (line,) = capsysbinary.readouterr().out.decode().splitlines()
    assert json.loads(line) == {"id": "1", "text": text, "spans": []}


@pytest.mark.parametrize("kind", TABLES)
def test_a_row_for_each_span(tmp_path, kind):
    write_results(RESULTS, tmp_path / f"spans.{kind}", aspects=ASPECTS, keep_columns=True)
    assert [row[:8] + row[11:] for row in table(tmp_path / f"spans.{kind}")] == [
        [
            "id",
            "start",
            "end",
            "aspect",
            "sentiment",
            "confidence",
            "discovered",
            "text",
            "shop",
            "input_start",
        ],
        ["007", "0", "12", "food", "positive", "0.9", "False", "Great sushi,", "Ada", "x"],
        ["007", "13", "23", "food", "negative", "0.5", "False", "cold rice,", "Ada", "x"],
        ["007", "24", "37", "service", "negative", "0.75", "True", "“rude” staff.", "Ada", "x"],
    ]


@pytest.mark.parametrize("kind", TABLES)
def test_a_row_for_each_review(tmp_path, kind):
    write_results(RESULTS, tmp_path / f"reviews.{kind}", aspects=ASPECTS, per_review=True)
    assert [row[:6] for row in table(tmp_path / f"reviews.{kind}")] == [
        ["id", "text", "food_mentioned", "food_sentiment", "service_mentioned", "service_sentiment"],
        ["007", TEXT, "1", "mixed", "1", "negative"],
        ["008", "Hm", "0", "", "0", ""],
    ]


THEMES = ["cold rice", "rude", "fresh"]
THEMED = [
    Span(0, 12, "food", "positive", confidence=0.9, theme="fresh", sentiment_confidence=0.9),
    Span(13, 17, "food", "negative", confidence=0.5, theme="cold rice", sentiment_confidence=0.6),
    Span(18, 23, "food", "negative", confidence=0.5, theme="cold rice"),
    Span(24, 37, "service", "negative", confidence=0.5, theme="rude", request=True, sentiment_confidence=0.8),
]


@pytest.mark.parametrize("kind", TABLES)
def test_themes_requests_and_confidence_come_after_the_released_columns(tmp_path, kind):
    path, results = tmp_path / f"a.{kind}", [(Review("1", "Hm"), []), (Review("2", TEXT), THEMED)]
    write_results(results, path, aspects=ASPECTS, themes=THEMES)
    assert [row[8:] for row in table(path)] == [
        ["theme", "request", "sentiment_confidence"],
        ["fresh", "False", "0.9"],
        ["cold rice", "False", "0.6"],
        ["cold rice", "False", ""],
        ["rude", "True", "0.8"],
    ]
    write_results(results, path, aspects=ASPECTS, themes=THEMES, per_review=True)
    assert {name: cells for name, *cells in list(zip(*table(path), strict=True))[6:]} == {
        "food_complaint": ["0", "1"],
        "food_praise": ["0", "1"],
        "food_request": ["0", "0"],
        "food_sentiment_confidence": ["", "0.75"],
        "service_complaint": ["0", "1"],
        "service_praise": ["0", "0"],
        "service_request": ["0", "1"],
        "service_sentiment_confidence": ["", "0.8"],
        "complaint_themes": ["", "cold rice; rude"],
        "praise_themes": ["", "fresh"],
        "request_themes": ["", "rude"],
    }


def test_json_holds_no_raw_control_character():
    text = "".join(map(chr, range(0x2100)))
    for line in (json_line(text), json_line([text], indented=True), json_line([text, 10**30])):
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]", line.decode())
        assert text in json.loads(line)


def test_what_looks_like_a_workbooks_escape_comes_back_as_it_was(tmp_path):
    texts = ["_x0041_", "a_x0041_x0042_ & <b>", "<r>_x000D_</r>", "_x005F_x0041_"]
    write_table(tmp_path / "a.xlsx", ["_x0041_"], [[text] for text in texts])
    assert table(tmp_path / "a.xlsx") == [[text] for text in ["_x0041_", *texts]]
    assert pl.read_excel(tmp_path / "a.xlsx").to_dict(as_series=False) == {"_x0041_": texts}


def test_explanations_get_columns(tmp_path):
    span = Span(0, 12, "food", explanation={"aspect": ["sushi", "rice"], "sentiment": ["great"]})
    write_results([(Review("1", TEXT), [span])], tmp_path / "a.csv", aspects=ASPECTS, explain=True)
    assert [row[8:10] for row in table(tmp_path / "a.csv")] == [
        ["aspect_words", "sentiment_words"],
        ["sushi, rice", "great"],
    ]


def test_a_column_that_first_appears_late_is_kept(tmp_path):
    results = [(Review(str(n), "a", columns={"late": n} if n == 29 else {}), []) for n in range(30)]
    write_results(results, tmp_path / "a.csv", aspects=[], per_review=True, keep_columns=True)
    rows = table(tmp_path / "a.csv")
    assert [(row[0], row[-1]) for row in (rows[0], rows[-1])] == [("id", "late"), ("29", "29")]


def test_kept_numbers_are_numbers_in_a_workbook_and_codes_are_not(tmp_path):
    kept = [{"stars": "4.5", "zip": "10115"}, {"stars": "", "zip": "01067"}]
    results = [(Review("1", "a", columns=columns), []) for columns in kept]
    write_results(results, tmp_path / "a.xlsx", aspects=[], per_review=True, keep_columns=True)
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)
    assert [row[-2:] for row in rows[1:]] == [(4.5, "10115"), (None, "01067")]


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "{=A1}", "<r>&</r>", "http://example.com", "007"]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(tmp_path / "a.xlsx", ["=A2"], [[text] for text in FORMULAS])
    cells = [cell for (cell,) in openpyxl.load_workbook(tmp_path / "a.xlsx").active]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=A2", *FORMULAS]]


def test_text_stays_text_in_csv_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "a.csv", ["=A2"], [[cell] for cell in [*FORMULAS[:5], -0.5, "-3", "a=b"]])
    expected = ["'=A2", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "' =1", "-0.5", "-3", "a=b"]
    assert table(tmp_path / "a.csv") == [[cell] for cell in expected]


@pytest.mark.parametrize("kind", TABLES)
def test_awkward_values_are_written(tmp_path, kind):
    write_table(tmp_path / f"a.{kind}", ["a", "a", "c"], [["x\ud83dy", 10**20, [{"k": 1}]]])
    assert table(tmp_path / f"a.{kind}") == [["a", "a_2", "c"], ["x\ufffdy", str(10**20), '[{"k": 1}]']]


def test_rows_past_excels_limit_go_on_in_another_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "EXCEL_ROWS", 3)
    with pytest.warns(AspectraWarning, match="a b 2"):
        write_workbook(tmp_path / "a.xlsx", {"a/b": (["n"], [[1], [2], [3]])})
    sheets = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx")}
    assert sheets == {"a b": [("n",), (1,), (2,)], "a b 2": [("n",), (3,)]}


def test_text_past_excels_limit_is_cut_with_a_warning(tmp_path):
    with pytest.warns(AspectraWarning, match="row 3 of Results"):
        write_table(tmp_path / "a.xlsx", ["text"], [["a" * 32_767], ["😀" * 20_000]])
    assert table(tmp_path / "a.xlsx")[1:] == [["a" * 32_767], ["😀" * 16_383 + "…"]]


def test_parquet_types_hold_across_batches_and_without_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_BATCH_ROWS", 1)
    rows = [[None, 1, 1, date(2024, 1, 2), True], [2, 1.5, "x", "soon", "no"]]
    write_table(tmp_path / "a.parquet", list("abcde"), rows)
    assert pl.read_parquet(tmp_path / "a.parquet").rows()[0] == (None, 1.0, "1", "2024-01-02", "true")
    write_results([], tmp_path / "a.parquet", aspects=ASPECTS)
    assert pl.read_parquet(tmp_path / "a.parquet").schema["confidence"] == pl.Float64


@pytest.mark.parametrize("kind", ["jsonl", "csv.gz", *TABLES])
def test_an_interruption_leaves_the_old_output(tmp_path, kind):
    def interrupted():
        yield from RESULTS
        raise KeyboardInterrupt

    path = tmp_path / f"spans.{kind}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), path, aspects=ASPECTS)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_workbook_that_fails_leaves_no_file_open(tmp_path, recwarn):
    with pytest.raises(ZeroDivisionError):
        write_workbook(tmp_path / "a.xlsx", {"a": (["n"], ([1 / n] for n in (1, 0)))})
    gc.collect()
    assert not recwarn.list


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(AspectraError, match=r"\.xls is not a format.*\.xlsx"):
        write_results(RESULTS, tmp_path / "spans.xls", aspects=ASPECTS)
