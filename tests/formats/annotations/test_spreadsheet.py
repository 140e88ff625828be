import pytest

from aspectra import AspectraError, AspectraWarning, Review, Span, read_annotations
from aspectra.formats.output import write_table
from tests.formats.annotations.helpers import marked, read, unscored
from tests.results import write_results

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Fine soup, but slow staff."
EXPECTED = [[("Fine soup", "food", "positive")], [("Slow staff", "service", None)]]


@pytest.mark.parametrize(
    "content",
    [
        "text,aspect,sentiment\nFine soup,food,positive\nSlow staff,service,\n",
        "Coded in May;;\r\n;;\r\n Comment ;CATEGORY;Polarity\r\n"
        "Fine soup;food ;+\r\n;;\r\nSlow staff;service;n/a\r\n",
        "text,aspect,sentiment,Remarks\nFine soup,food.,Positive.,sure\nSlow staff,service,,\n",
        "\tid\tsentence\tlabel\n0\t1\tFine soup\tfood_pos\n1\t2\tSlow staff\tservice\n",
        [
            {"text": "Fine soup", "aspect": "food", "sentiment": "Positive"},
            {"text": "Slow staff", "aspect": "service"},
        ],
    ],
)
def test_a_row_for_each_text(tmp_path, content):
    assert list(map(marked, read(tmp_path, content))) == EXPECTED


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.parquet"])
def test_binary_tables(tmp_path, name):
    write_table(tmp_path / name, ["Text", "Aspect", "Sentiment"], [each[0] for each in EXPECTED])
    assert list(map(marked, read_annotations(tmp_path / name))) == EXPECTED


def test_rows_that_share_an_id_are_one_review(tmp_path):
    (review,) = read(tmp_path, "review_id,text,aspect\n07,Hello.,\n07,Fine soup.,food\n")
    assert (review.id, review.text, marked(review)) == (
        "07",
        "Hello. Fine soup.",
        [("Fine soup.", "food", None)],
    )


@pytest.mark.parametrize(
    "rows", ['1,"{0}","food, service"', '1,"{0}",food\n2,"{0}",service', '1,"{0}",food\n,,service']
)
def test_a_text_with_several_aspects_is_unscored(tmp_path, rows):
    with pytest.warns(AspectraWarning, match=r"1 text with several aspects.*\(line 2\)"):
        (review,) = read(tmp_path, "id,text,aspect\n" + rows.format(TEXT))
    assert (review.spans, unscored(review)) == ([], [TEXT])
    assert review.review_labels == {"food": None, "service": None}


@pytest.mark.parametrize(
    ("columns", "first", "second"),
    [
        ("start,end", "0,10", "11,26"),
        ("quote", '"fine soup,"', "but slow staff."),
        ("target", "soup", "staff"),
    ],
)
def test_rows_may_say_where_the_aspect_is(tmp_path, columns, first, second):
    (review,) = read(tmp_path, f'text,aspect,{columns}\n"{TEXT}",food,{first}\n"{TEXT}",service,{second}\n')
    assert marked(review) == [("Fine soup,", "food", None), ("but slow staff.", "service", None)]


def test_an_empty_cell_is_unread_and_none_is_no_aspect(tmp_path):
    with pytest.warns(AspectraWarning, match="1 review skipped"):
        reviews = read(tmp_path, "text,aspect\nNot read yet,\nWe came by bus,none\n")
    assert [(review.text, review.spans) for review in reviews] == [("We came by bus", [])]


@pytest.mark.parametrize("name", ["spans.csv", "spans.xlsx", "spans.parquet"])
def test_extracted_tables_read_back(tmp_path, name):
    spans = [
        Span(4, 15, "soup, stew", "positive", confidence=0.5),
        Span(16, 26, "service", "negative", confidence=0.9),
    ]
    write_results([(Review("a", "Hi. =Fine soup. Slow staff"), spans)], tmp_path / name, aspects=[])
    (review,) = read_annotations(tmp_path / name)
    assert marked(review) == [
        ("=Fine soup.", "soup, stew", "positive"),
        ("Slow staff", "service", "negative"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,rating\nFine soup,5\n", 'named "aspect", and it has "text", "rating"'),
        ("text,aspect,sentiment\nFine soup,food,yum\n", "line 2: the sentiment is 'yum'"),
        ("text,aspect,quote\nFine soup,food,stew\n", 'line 2: the text doesn\'t have "stew"'),
        ("text,food,price\nSoup,1,0\nTea,0,1\nBill,?,1\n", 'line 4: "\\?" under "food" is neither'),
        ("text,review,aspect\nFine soup,Other words here,food\n", "could be in"),
    ],
)
def test_faults(tmp_path, content, cause):
    with pytest.raises(AspectraError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (("1,1", "0,1", "0,0"), {"food": None, "wait time": None}),
        (("x,Yes", ",x", "-,"), {"food": None, "wait time": None}),
        (("1,-1", "0,mixed", "0,0"), {"food": "positive", "wait time": "negative"}),
        (("+,-", ",x", "0,"), {"food": "positive", "wait time": "negative"}),
        (("pos,Mixed", "n/a,TRUE", "none,"), {"food": "positive", "wait time": None}),
    ],
)
def test_a_column_for_each_aspect(tmp_path, cells, labels):
    content = "id,stars,review,food,wait time\n" + "".join(
        f"{n},1,Text {n},{row}\n" for n, row in enumerate(cells)
    )
    with pytest.warns(AspectraWarning) as caught:
        reviews = read(tmp_path, content)
    assert 'a column for each aspect: "food", "wait time"' in str(caught[0].message)
    assert reviews[0].review_labels == labels
    assert list(map(marked, reviews)) == [[], [("Text 1", "wait time", None)], []]


def test_one_label_for_several_sentences_is_a_whole_text_label(tmp_path):
    short, long = read(tmp_path, "text,aspect\nFine soup.,food\nWe came by bus. Fine soup.,food\n")
    assert (short.review_labels, long.review_labels) == (None, {"food": None})


def test_themes_requests_and_who_labelled(tmp_path):
    header = "text,aspect,theme,request,sentiment_confidence,labelled_by"
    (review,) = read(tmp_path, f"{header}\nAdd soup,food,menu,TRUE,0.5,model\n")
    assert review.spans == [Span(0, 8, "food", theme="menu", request=True, sentiment_confidence=0.5)]
    assert review.labelled_by == "model"
    assert read(tmp_path, "text,theme\nAdd soup,food\n")[0].spans == [Span(0, 8, "food")]


@pytest.mark.usefixtures("recwarn")
def test_ticks_typed_at_full_width(tmp_path):
    reviews = read(tmp_path, "text,food,service\nFine soup,１,０\nSlow bar,０,１\n")
    assert [review.review_labels or review.spans[0].aspect for review in reviews] == ["food", "service"]
