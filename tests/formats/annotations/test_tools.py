"""Label Studio, doccano, Prodigy and brat: general tools, whose spans are taken as they are."""

import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

from aspectra import Annotation, AspectraError, AspectraWarning, Span, read_annotations
from aspectra.formats.annotations import doccano, label_studio, write_annotations
from aspectra.formats.annotations.sentiments import split_label
from tests.formats.annotations.helpers import marked, read, unscored

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Fine soup, but slow staff."
EMOJI = "😀😀 Fine soup, but slow staff."
SOUP, STAFF = ("Fine soup", "food", None), ("slow staff", "service", None)


def region(start, end, label, quote=None):
    return {"value": {"start": start, "end": end, "text": quote or TEXT[start:end], "labels": [label]}}


def task(*annotations, text=TEXT, id=1):
    return {"id": id, "data": {"url": "x" * 99, "review": text}, "annotations": list(annotations)}


def by(person, *result, **keys):
    return {"completed_by": person, "result": list(result), **keys}


@pytest.mark.parametrize("start", [3, 5], ids=["code points", "utf-16"])
def test_label_studio_offsets_in_either_unit(tmp_path, start):
    (review,) = read(tmp_path, [task(by(1, region(start, start + 9, "food", "Fine soup")), text=EMOJI)])
    assert marked(review) == [SOUP]


def test_label_studio_quotes_decide_where_offsets_drift(tmp_path):
    text = "Hi.\r\n\r\nFine\nsoup"
    with pytest.warns(AspectraWarning, match="1 span moved"):
        (review,) = read(
            tmp_path,
            [task(by(1, region(5, 14, "food", "Fine\\nsoup")), text=text) | {"data": {"text": text}}],
        )
    assert marked(review) == [("Fine\nsoup", "food", None)]
    with pytest.raises(AspectraError, match="should read 'Cold tea'"):
        read(tmp_path, [task(by(1, region(0, 8, "food", "Cold tea")))])


def test_label_studio_skips_what_no_person_stands_by(tmp_path):
    wrong = region(0, 9, "price")
    tasks = [
        task(
            by(1, wrong, was_cancelled=True),
            by(2, wrong, last_action="rejected"),
            by(3, region(0, 9, "food")),
        ),
        task(id=2) | {"predictions": [{"result": [wrong]}]},
        task(by(1, wrong, reviews=[{"accepted": False}]), id=3),
    ]
    with pytest.warns(AspectraWarning) as caught:
        (review,) = read(tmp_path, json.dumps(tasks))
    assert marked(review) == [SOUP]
    assert [str(each.message).split(": ", 1)[1] for each in caught] == [
        "3 annotations skipped as cancelled or rejected (first: record 1).",
        "1 task skipped, with no annotation (record 2).",
    ]


def test_label_studio_choices_on_a_region(tmp_path):
    choice = {"value": {"start": 0, "end": 9, "choices": ["Positive", "taste"]}}
    (span,) = read(tmp_path, [task(by(1, choice, region(0, 9, "food")))])[0].spans
    assert (span.sentiment, span.fine_labels) == ("positive", ("taste",))


def test_label_studio_minimal_and_csv_exports(tmp_path):
    row = {"id": 4, "text": TEXT, "tag": [region(0, 9, "food")["value"]], "annotator": 1, "annotation_id": 8}
    table = io.StringIO()
    csv.writer(table).writerows([row, (row | {"tag": json.dumps(row["tag"])}).values()])
    for content in (json.dumps([row]), table.getvalue()):
        assert [(each.id, marked(each)) for each in read(tmp_path, content)] == [("4", [SOUP])]


def test_the_majority_decides_and_a_tie_is_unscored(tmp_path):
    one = by(1, region(0, 9, "food"), region(15, 25, "service"))
    two = by(2, region(0, 9, "Food"), region(15, 25, "price"))
    with pytest.warns(AspectraWarning, match="2 reviews with several annotators"):
        tied, decided = read(
            tmp_path, [task(one, two), task(one, two, by(3, region(20, 25, "service")), id=2)]
        )
    assert (marked(tied), unscored(tied)) == ([SOUP], ["slow staff"])
    assert (marked(decided), unscored(decided)) == ([SOUP, ("staff", "service", None)], ["slow"])


def test_ground_truth_a_later_version_or_a_chosen_annotator_wins(tmp_path):
    food, price = region(0, 9, "food"), region(0, 9, "price")
    versions = task(by(1, food, updated_at="2024-02"), by(1, price, updated_at="2024-01"))
    for export in (task(by(1, price), by(2, food, ground_truth=True)), versions):
        assert marked(read(tmp_path, [export])[0]) == [SOUP]
    export = [task(by({"email": "a@example.com"}, food), by(2, price))]
    assert marked(read(tmp_path, export, annotator="a@example.com")[0]) == [SOUP]
    with pytest.raises(AspectraError, match=r"Choose one of: 2, a@example\.com"):
        read(tmp_path, export, annotator="b")


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[0, 9, "food"]]},
        {"data": TEXT, "label": [[0, 9, "food"]]},
        {"text": TEXT, "labels": [[0, 9, "food"]]},
        {"text": TEXT, "entities": [{"id": 5, "label": "food", "start_offset": 0, "end_offset": 9}]},
        {"text": TEXT, "annotations": [{"label": "food", "start_offset": 0, "end_offset": 9, "user": 1}]},
        {"text": EMOJI, "label": [[5, 14, "food"]]},
    ],
)
def test_doccano_layouts(tmp_path, record):
    assert marked(read(tmp_path, [record])[0]) == [SOUP]


@pytest.mark.parametrize(
    ("text", "start", "unit"), [(EMOJI, 3, "code points"), (f"👍🏽 {TEXT}", 2, "graphemes")]
)
def test_doccano_takes_another_unit_where_utf16_cuts_words(tmp_path, text, start, unit):
    with pytest.warns(AspectraWarning, match=unit):
        assert marked(read(tmp_path, [{"text": text, "label": [[start, start + 9, "food"]]}])[0]) == [SOUP]


def test_doccano_skips_unread_reviews(tmp_path):
    with pytest.warns(AspectraWarning, match="1 review skipped"):
        assert (
            len(read(tmp_path, [{"text": "New.", "label": []}, {"text": TEXT, "label": [[0, 9, "a"]]}])) == 1
        )


def test_a_classification_project_labels_whole_texts(tmp_path):
    records = [
        {"text": "Fine soup.", "label": ["food", "positive"]},
        {"text": TEXT, "label": ["food", "service"]},
    ]
    with pytest.warns(AspectraWarning, match="1 text with several aspects"):
        one, two = read(tmp_path, records)
    assert (marked(one), marked(two), unscored(two)) == ([("Fine soup.", "food", "positive")], [], [TEXT])


def test_overlaps(tmp_path):
    labels = [[0, 4, "food"], [2, 19, "food"], [15, 25, "service"], [20, 25, "NEG"]]
    with pytest.warns(AspectraWarning, match="1 overlap of different aspects"):
        (review,) = read(tmp_path, [{"text": TEXT, "label": labels}])
    assert marked(review) == [("Fine soup, but", "food", None), ("staff", "service", "negative")]
    assert unscored(review) == ["slow"]


@pytest.mark.parametrize(
    ("label", "parts"),
    [
        ("food:positive", ("food", "positive")),
        ("WINE_LIST_NEG", ("WINE_LIST", "negative")),
        ("food (neutral)", ("food", "neutral")),
        ("positive-food", ("food", "positive")),
        ("food-", ("food", "negative")),
        ("POS terminal", ("POS terminal", None)),
        ("C++", ("C++", None)),
        ("check-in", ("check-in", None)),
    ],
)
def test_a_label_may_carry_a_sentiment(label, parts):
    assert split_label(label) == parts


def answer(start, end, label, **keys):
    return {
        "text": EMOJI,
        "spans": [{"start": start, "end": end, "label": label}],
        "answer": "accept",
        **keys,
    }


def test_prodigy_joins_one_persons_passes_and_skips_rejections(tmp_path):
    records = [answer(3, 12, "food"), answer(18, 28, "service")]
    records += [answer(3, 12, "price", answer=verdict) for verdict in ("reject", "ignore")]
    with pytest.warns(AspectraWarning, match="2 records skipped"):
        assert [marked(review) for review in read(tmp_path, records)] == [[SOUP, STAFF]]


def test_prodigy_yes_or_no_answers_leave_the_rest_unscored(tmp_path):
    (review,) = read(tmp_path, [answer(3, 12, "food", _view_id="ner")])
    assert (marked(review), unscored(review)) == ([SOUP], [EMOJI])


def test_prodigy_annotators_vote_unless_their_work_was_reviewed(tmp_path):
    records = [answer(3, 12, "food", _annotator_id="a"), answer(3, 12, "price", _annotator_id="b")]
    with pytest.warns(AspectraWarning, match="several annotators"):
        assert unscored(read(tmp_path, records)[0]) == ["Fine soup"]
    assert marked(read(tmp_path, [*records, answer(3, 12, "food", _view_id="review")])[0]) == [SOUP]


@pytest.mark.parametrize("shift", [0, 2], ids=["code points", "utf-16"])
@pytest.mark.parametrize("name", ["", "r1.ann", "r1.txt"])
def test_brat(tmp_path, shift, name):
    a, b, c, d, e, f = (offset + shift for offset in (3, 12, 18, 22, 23, 28))
    (tmp_path / "r1.txt").write_text(EMOJI, "utf-8")
    (tmp_path / "r1.ann").write_text(
        f"A1\tPolarity T1 Positive\nT1\tfood {a} {b}\tFine soup\nT2\tservice {c} {d};{e} {f}\tslow staff\n"
        "A2\tNegative T2\nR1\tCause Arg1:T1 Arg2:T2\t\n#1\tAnnotatorNotes T1\tsure\n*\tEquiv T1 T2\n"
    )
    (review,) = read_annotations(tmp_path / name)
    assert review.id == "r1"
    assert marked(review) == [
        ("Fine soup", "food", "positive"),
        ("slow", "service", "negative"),
        ("staff", "service", "negative"),
    ]


def test_brat_faults(tmp_path):
    with pytest.raises(AspectraError, match="folder without"):
        read_annotations(tmp_path)
    with pytest.raises(AspectraError, match=r"Put r\.txt beside it"):
        read(tmp_path, "T1\tfood 0 4\tFine", "r.ann")
    (tmp_path / "r.txt").write_text(TEXT)
    with pytest.raises(AspectraError, match="line 2: is not brat"):
        read(tmp_path, "T1\tfood 0 4\tFine\nT2\tfood zero", "r.ann")


def test_spans_widen_on_request(tmp_path):
    (review,) = read(
        tmp_path, [{"text": f"Hello. {TEXT}", "label": [[12, 16, "food"], [27, 32, "service"]]}], widen=True
    )
    assert [span.text for span in review.spans] == ["Fine soup,", "but slow staff."]
    assert not review.unscored


@pytest.mark.parametrize(
    ("name", "reviews", "spans"),
    [
        ("label-studio.json", 4, 10),
        ("doccano.jsonl", 4, 4),
        ("doccano-old.jsonl", 4, 12),
        ("prodigy.jsonl", 5, 10),
        ("brat", 1, 7),
    ],
)
def test_real_exports(data_dir, recwarn, name, reviews, spans):
    found = read_annotations(data_dir / "formats" / name)
    assert (len(found), sum(len(review.spans) for review in found)) == (reviews, spans)


def test_spans_that_look_like_targets_get_a_hint(tmp_path):
    with pytest.warns(AspectraWarning, match="`widen=True`"):
        read(tmp_path, [{"text": TEXT, "label": [[5, 9, "food"]]}] * 20)


def test_a_quote_is_found_in_text_whose_accents_were_decomposed(tmp_path):
    record = answer(0, 5, "food") | {"text": "cre\u0300me"}
    record["spans"][0]["text"] = "crème"
    with pytest.warns(AspectraWarning, match="moved"):
        assert read(tmp_path, [record | {"answer": " Accept"}])[0].spans[0].end == 6


EXPORTS = Path(__file__).with_name("exports")
BOTH = {"food": None, "service": None}


@pytest.mark.parametrize("export", ["json", "min.json", "csv"])
def test_label_studio_exports_keep_sentiments_and_reviews_with_nothing_to_mark(export):
    with pytest.warns(AspectraWarning, match="1 task skipped, with no annotation") as caught:
        reviews = read_annotations(EXPORTS / f"spans.{export}")
    assert [(review.id, marked(review)) for review in reviews] == [
        ("1", [("Fine soup", "food", "positive"), ("slow staff", "service", "negative")]),
        ("2", [("Cold tea", "food", "negative")]),
        ("3", []),
        ("5", [("Rude", "service", "negative"), ("staff", "service", None)]),
    ]
    assert (reviews[2].text, reviews[3].spans[0].fine_labels, len(caught)) == (
        "We came by bus.",
        ("manners",),
        1,
    )


@pytest.mark.usefixtures("recwarn")
@pytest.mark.parametrize("export", ["json", "min.json", "csv"])
@pytest.mark.parametrize(
    ("project", "first", "last"),
    [
        ("classes", BOTH, None),
        ("taxonomy", BOTH, None),
        ("control-each", {"food": "positive", "service": "negative"}, "negative"),
    ],
)
def test_label_studio_projects_that_classify_whole_texts(project, export, first, last):
    reviews = read_annotations(EXPORTS / f"{project}.{export}")
    assert [review.review_labels for review in reviews] == [
        first,
        {"food": "negative"},
        None,
        {"service": last},
    ]
    assert [unscored(review) for review in reviews] == [[TEXT], [], [], []]
    assert marked(reviews[1]) == [("Cold tea 😀", "food", "negative")]


def test_a_flat_export_that_cannot_place_a_choice_says_so(tmp_path):
    regions = [region(0, 9, "food")["value"], region(15, 25, "service")["value"]]
    row = {"text": TEXT, "id": 1, "label": regions, "sentiment": "Positive", "annotation_id": 1}
    with pytest.warns(AspectraWarning, match="choices for only some regions"):
        assert marked(read(tmp_path, [row])[0]) == [SOUP, STAFF]


def test_a_flat_export_tells_choices_from_the_tasks_data_or_asks(tmp_path):
    rows = [
        {"text": f"Text {n}", "shop": f"s{n}", "id": n, "what": f"w{n}", "annotation_id": n} for n in (1, 2)
    ]
    assert [review.review_labels for review in read(tmp_path, rows)] == [{"w1": None}, {"w2": None}]
    with pytest.raises(AspectraError, match=r'could be in "shop" or "what".*as JSON'):
        read(tmp_path, [dict(sorted(row.items())) for row in rows])


def test_a_sentiment_alone_does_not_say_that_a_text_has_no_aspect(tmp_path):
    with pytest.warns(AspectraWarning, match="1 review with a sentiment but no aspect"):
        assert unscored(read(tmp_path, [{"text": TEXT, "label": ["positive"]}])[0]) == [TEXT]


def test_another_models_predictions_are_model_labelled(tmp_path):
    with pytest.warns(AspectraWarning, match="read from predictions"):
        (review,) = read(tmp_path, [task() | {"predictions": [{"result": [region(0, 9, "food")]}]}])
    assert review.labelled_by == "model"


@pytest.mark.usefixtures("recwarn")
@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("id,text,label,Comments\n1,Nice,food#service,\n", BOTH),
        ("id,data,label\n1,Nice,food#negative#service\n", dict.fromkeys(BOTH, "negative")),
        ("id,text,label,Comments\n1,Nice,FOOD#SERVICE,a#b\n", {"FOOD": None, "SERVICE": None}),
        ("id,text,label,user,annotation_approver\n1,Nice,food,7,\n1,Nice,service,7,\n", BOTH),
        ("id,text,label\n1,Nice. Hot.,FOOD#QUALITY\n", {"FOOD#QUALITY": None}),
        ("id,text,label\n1,Nice. Hot.,C#\n", {"C#": None}),
        (
            [
                {
                    "text": "Nice",
                    "annotations": [{"label": "food", "user": 1}, {"label": "service", "user": 1}],
                }
            ],
            BOTH,
        ),
        ([{"text": "Nice", "label": label, "answer": "accept"} for label in (*BOTH, "food")], BOTH),
    ],
)
def test_whole_text_labels_of_doccano_and_prodigy(tmp_path, content, labels):
    (review,) = read(tmp_path, content)
    assert (review.review_labels, bool(review.spans), bool(review.unscored)) == (
        labels,
        len(labels) == 1,
        len(labels) > 1,
    )


@pytest.mark.usefixtures("recwarn")
def test_labels_that_also_stand_alone_were_joined_in_any_order_and_case(tmp_path):
    reviews = read(tmp_path, "id,text,label\n1,Nice,SERVICE#FOOD\n2,Hot,FOOD\n3,Slow,SERVICE\n")
    assert reviews[0].review_labels == {"SERVICE": None, "FOOD": None}


def test_an_id_from_a_data_frame_is_a_whole_number(tmp_path):
    assert read(tmp_path, [{"id": 7.0, "text": "Nice", "label": [[0, 4, "food"]]}])[0].id == "7"


@pytest.mark.usefixtures("recwarn")
def test_doccanos_annotators_stay_apart_in_its_zip_and_in_joined_files(tmp_path):
    work = {"admin": [], "ana": [[0, 9, "food"], [15, 25, "service"]], "bo": [[0, 9, "food"]]}
    records = {
        name: {"id": 1, "text": TEXT, "label": labels, "Comments": []} for name, labels in work.items()
    }
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, record in records.items():
            archive.writestr(f"{name}.jsonl", json.dumps(record) + "\n")
    for (review,) in (read_annotations(tmp_path / "export.zip"), read(tmp_path, records.values())):
        assert (marked(review), unscored(review)) == ([SOUP], ["slow staff"])
    assert marked(read_annotations(tmp_path / "export.zip", annotator="ana")[0]) == [SOUP, STAFF]
    assert marked(read(tmp_path, records.values(), annotator="3")[0]) == [SOUP]
    (tmp_path / "cut.zip").write_bytes((tmp_path / "export.zip").read_bytes()[:-30])
    with pytest.raises(AspectraError, match="cannot be unzipped"):
        read_annotations(tmp_path / "cut.zip")


@pytest.mark.usefixtures("recwarn")
def test_annotators_vote_on_whole_text_labels(tmp_path):
    def joined(*cells):
        return read(tmp_path, "".join(f"id,text,label,Comments\n1,Nice,{cell},\n" for cell in cells))[0]

    assert joined("food#price", "food#service", "food#service").review_labels == BOTH
    assert joined("food", "food", "food#price").review_labels == {"food": None}
    assert joined("food", "food#service") == Annotation("1", "Nice", [], [(0, 4)], review_labels=BOTH)


def test_a_shared_doccano_project_goes_by_the_majority(tmp_path):
    labels = [[0, 9, "food"], [0, 9, "food"], [0, 9, "price"], [15, 25, "service"]]
    with pytest.warns(AspectraWarning, match="a shared project mixes its annotators"):
        assert marked(read(tmp_path, [{"text": TEXT, "label": labels}])[0]) == [SOUP, STAFF]


@pytest.mark.usefixtures("recwarn")
@pytest.mark.parametrize("format", ["jsonl", "label-studio", "doccano"])
def test_details_and_who_labelled_survive_a_conversion(tmp_path, format):
    span = Span(15, 25, "service", "negative", theme="long waits", request=True, sentiment_confidence=0.75)
    reviews = [
        Annotation("1", TEXT, [Span(0, 9, "food"), span], [], labelled_by="model"),
        Annotation("2", TEXT, [], [(0, 26)], review_labels={"food": "positive", "service": None}),
        Annotation("3", TEXT, [span], []),
    ]
    for some in (reviews, reviews[1:2]):
        write_annotations(some, tmp_path / "labels", format)
        assert read_annotations(tmp_path / "labels") == some
    with pytest.warns(AspectraWarning, match=r"themes, requests.*pass for a person's.*whole-text labels"):
        write_annotations(reviews, tmp_path / "labels", "paper")


def test_a_models_labels_become_a_persons_once_corrected(tmp_path):
    taught = Annotation(
        "1", TEXT, [Span(0, 9, "food", theme="soup", sentiment_confidence=0.5)], labelled_by="model"
    )
    example, exported = doccano.to_example(taught), label_studio.to_task(taught)
    example["label"].append([15, 25, "service"])
    exported["annotations"] = [by(1, *exported["predictions"][0]["result"], region(15, 25, "service"))]
    for record in (example, exported):
        (review,) = read(tmp_path, [record])
        assert (review.labelled_by, [span.theme for span in review.spans]) == (None, ["soup", None])


@pytest.mark.usefixtures("recwarn")
def test_a_tools_csv_after_a_spreadsheet_has_had_it(tmp_path):
    header, rows = (EXPORTS / "spans.csv").read_text("utf-8").split("\n", 1)
    tidied = f"{header.replace('_', ' ').title()}\n{rows}"
    assert read(tmp_path, tidied) == read_annotations(EXPORTS / "spans.csv")
    assert read(tmp_path, "ID,Text,Label\n1,Nice,food#service\n")[0].review_labels == BOTH
    with pytest.raises(AspectraError, match='line 3: "label" holds no list of regions'):
        read(tmp_path, tidied.replace('Cold tea""}]', "Cold"))
