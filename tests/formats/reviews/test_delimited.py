import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aspectra import AspectraError, AspectraWarning, Review, limits

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

HEADER = ["id", "rating", "text"]
ROWS = [
    ["007", "4,5", 'La crème brûlée était "délicieuse", à refaire.'],
    ["008", "2", "Service lent; soupe froide.\nPlus jamais, même à ce prix."],
    ["009", "5", "Très bon accueil et ça ne coûte que 12 €"],
]
TEXTS = [row[2] for row in ROWS]
EXPECTED = [Review(id, text, float(rating.replace(",", "."))) for id, rating, text in ROWS]


def saved(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


SAME_AS_CLEAN = {
    "clean": saved(lineterminator="\n"),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "pipes": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "carriage returns": saved(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte-order mark": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": saved(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": saved().encode("utf-16-le"),
    "windows code page": saved(delimiter=";").encode("cp1252"),
    "gzip": gzip.compress(saved().encode()),
    "title": "Reviews\n\nExported by Anna, 3 March\n" + saved(delimiter=";"),
    "padded title": "Customer reviews,,\nDate,2024-03-01,\n,,\n" + saved(),
    "separator hint": "sep=;\n" + saved(delimiter=";"),
    "blank rows": saved([[], HEADER, ["", "", ""], ROWS[0], [], ROWS[1], [" "], ROWS[2], []]),
    "index column": saved([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "index without a heading": saved([HEADER[::-1], *([n, *row[::-1]] for n, row in enumerate(ROWS, 1))]),
    "trailing separators": saved([HEADER, *([*row, ""] for row in ROWS)]),
    "case and spaces": saved([[" ID", "Rating ", " TEXT "], *ROWS]),
    "spaces after commas": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "backslash escapes": saved(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "qualtrics": saved([HEADER, ["Id", "How many?", "Why?"], ['{"ImportId":"QID1"}'] * 3, *ROWS]),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read(SAME_AS_CLEAN[form]) == EXPECTED


@pytest.mark.parametrize(
    "header", [[], [["Comments"]], [["Q5"]], [["Suggestions"]], [["What did you think of us?"]]]
)
def test_a_single_column_needs_no_header(read, header):
    reviews = read(saved([*header, *([text] for text in TEXTS)]))
    question = header[0][0] if header and header[0][0] not in ("Comments", "Q5") else None
    assert reviews == [Review(str(n), text, question=question) for n, text in enumerate(TEXTS, 1)]


@pytest.mark.parametrize("name", ["reviews.csv", "reviews.txt"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Good food, bad staff", "Nice, cheap", "Slow, cold"],
        ["Great", "Nice hotel, comments", "Loud; dirty; small", "Fine, really, fine"],
        ["Why so slow?", "菜很好吃,但是太慢了", "服务很好"],
        ["[Update] Still broken", "<3 this place"],
    ],
)
def test_sentences_are_not_cut_at_their_commas(read, name, lines):
    assert [review.text for review in read("\n".join(lines), name)] == lines


def test_plain_text_has_no_quoting(read):
    lines = ['"Best in town", they say', '"Unclosed', 'a 12"']
    assert [review.text for review in read("\r\n\r\n".join(lines), "reviews.txt")] == lines


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            "4,5;Good food here\n2,5;Bad soup again\n1,5;Just so so\n",
            ["Good food here", "Bad soup again", "Just so so"],
        ),
        ("Note (1,5);Kommentar\n4,5;Gutes Essen\n2,5;Kalte Suppe\n", ["Gutes Essen", "Kalte Suppe"]),
        ("id;text\n1;Good, nice, fine;\n2;Bad, slow, cold\n", ["Good, nice, fine", "Bad, slow, cold"]),
        ('id,text\n1,"A 12\\" pizza, good"\n', ['A 12" pizza, good']),
        ('id,text\n1,"Said \\""hi\\"" and\\or left"\n', ['Said \\"hi\\" and\\or left']),
    ],
)
def test_commas_and_backslashes_in_cells_do_not_change_the_dialect(read, content, texts):
    assert [review.text for review in read(content)] == texts


def test_a_table_without_a_header(read):
    reviews = read("5,Great food and wine.\n1,Cold soup again.\n5,Lovely garden here.\n")
    assert [(review.rating, review.text) for review in reviews] == [
        (5, "Great food and wine."),
        (1, "Cold soup again."),
        (5, "Lovely garden here."),
    ]


@pytest.mark.parametrize("last", ['Fits my 12"', 'He said "no" twice', "Plain"])
def test_a_quote_in_an_unquoted_tsv_swallows_no_rows(read, last):
    texts = ['"Great but never closed', "Fine", last]
    content = "id\ttext\trating\n" + "".join(f"r{n}\t{text}\t5\n" for n, text in enumerate(texts))
    with pytest.warns(AspectraWarning, match="line 2: quotes"):
        assert [review.text for review in read(content, "reviews.tsv")] == texts


def test_stray_quotes_stay_in_the_text(read):
    with pytest.warns(AspectraWarning, match="line 2: quotes"):
        reviews = read('id,text\na,"Great" place\nb,Fine\n')
    assert [review.text for review in reviews] == ['"Great" place', "Fine"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\na,"Two\nlines"\nb,Good, cheap\n', "line 4: has 3 cells"),
        ('id,text\na,Good\nb,"Cut off in the mid', "line 3: a quoted cell is not closed"),
        ('id,text\na,"Never closed\nb,Good\nc,"Fine, thanks"\n', "line 2: a quoted cell is not closed"),
        pytest.param("a," * 20_000, "line 1: has 20,001 columns", id="wide"),
        ("", "is empty"),
        ("id,text\n", "is empty"),
        (bytes(range(256)) * 4, "not valid utf-8. If it is a text file"),
        ("<!DOCTYPE html><html><body>Sign in</body></html>", "web page"),
    ],
)
def test_a_broken_file_is_refused_by_its_line(read, content, message):
    with pytest.raises(AspectraError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("row", "message", "count"),
    [
        ("b,Bad\n", "fewer cells", 2),
        ("id,text,rating\n", "header is repeated", 1),
        ("Total,,5\n", "totals", 1),
    ],
)
def test_an_odd_row_is_named(read, row, message, count):
    with pytest.warns(AspectraWarning, match=f"line 3: .*{message}"):
        assert len(read("id,text,rating\na,Good,5\n" + row)) == count


def test_an_empty_review_keeps_its_place_and_id(read):
    with pytest.warns(AspectraWarning, match='line 3: nothing in "text"'):
        assert read("id,text\na,Good\nb,\nc,Bad\n") == [
            Review("a", "Good"),
            Review("b", ""),
            Review("c", "Bad"),
        ]
    with pytest.warns(AspectraWarning, match="line 3"):
        assert read('text\nGood\n""\n\nBad\n') == [Review("1", "Good"), Review("2", ""), Review("3", "Bad")]


def test_a_review_may_be_as_long_as_the_limit_and_no_longer(read):
    text = "so good " * (limits.MAX_REVIEW_CHARS // 8)
    assert read(f"id,text\na,{text}\n".replace("a,so", "a,So"))[0].text[1:] == text[1:]
    with pytest.raises(AspectraError, match=r"line 2: the review has 1,000,001 characters"):
        read(f"id,text\na,{text}!\n")


CELL = st.text(st.sampled_from("ab é,;\t|\"'\\\r\n=0"), min_size=1, max_size=12)


@settings(max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(CELL, min_size=1, max_size=5), st.sampled_from(",;\t|"), st.sampled_from([0, csv.QUOTE_ALL]))
def test_whatever_a_csv_writer_saves_is_read_back(read, texts, delimiter, quoting):
    rows = [["id", "text"], *([f"r{n}", text] for n, text in enumerate(texts))]
    reviews = read(saved(rows, delimiter=delimiter, quoting=quoting), encoding="utf-8")
    assert [review.text for review in reviews] == texts
