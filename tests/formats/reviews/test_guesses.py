"""What is guessed about a file must not lose a review, or read the wrong column."""

import csv
import io
import json
import re
import warnings

import openpyxl
import pytest

from aspectra import AspectraError, AspectraWarning

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

ANSWERS = [
    f"The {thing} was {fault}" for thing in ("pace", "room", "wifi", "talk") for fault in ("bad", "off", "ok")
]


def table(**columns):
    out = io.StringIO()
    csv.writer(out).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return out.getvalue()


def texts(reviews):
    return [review.text for review in reviews]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("review,rating\nGreat pizza,5\nAverage,3\nCold soup,2\n", ["Great pizza", "Average", "Cold soup"]),
        ("review,rating\nGreat pizza,5\nAverage,3\n", ["Great pizza", "Average"]),
        ("comment,rating,date\nOk,4,2024-01-02\nAverage,3,2024-01-03\n", ["Ok", "Average"]),
        ("review,rating\nTotal,1\nGreat pizza,5\n", ["Total", "Great pizza"]),
        (
            "Great pizza,Luigi\nA rude waiter,Mario\nFine wine,Luigi\n",
            ["Great pizza", "A rude waiter", "Fine wine"],
        ),
        (
            "Complaint,Cold soup\nPraise,Fine wine\nComplaint,Slow bar\n",
            ["Cold soup", "Fine wine", "Slow bar"],
        ),
        ("id,shop,land,text\nR1,Hotel,DE,Too loud\nR2,Hotel,DE,Cold soup\n", ["Too loud", "Cold soup"]),
        ("Bad\n\nAny suggestions?\n\nGood\n", ["Bad", "Any suggestions?", "Good"]),
        ("sep=;\nToo loud in here;4\nCold soup again;2\n", ["Too loud in here", "Cold soup again"]),
    ],
)
def test_a_review_is_not_taken_for_a_header_or_a_total(read, content, expected):
    assert texts(read(content)) == expected


@pytest.mark.parametrize(
    "above", ["Exported:,2024-05-01\nShop,Nord\n\n", "Report,Customer reviews\n\n", "Details,Values,\n"]
)
def test_details_above_a_header_with_few_known_names_are_no_reviews(read, above):
    content = table(**{"Ticket": range(12), "What could we improve?": ANSWERS, "Stars": [1, 4] * 6})
    with pytest.warns(AspectraWarning, match='"Ticket, What.* was read as the header, so .* skipped'):
        reviews = read(above + content)
    assert [(review.text, review.rating) for review in reviews] == list(zip(ANSWERS, [1, 4] * 6, strict=True))


def test_a_title_above_a_single_question_is_no_review(read):
    with pytest.warns(AspectraWarning, match='line 3: "What could .* the header, so "March survey"'):
        assert texts(read("March survey\n\n" + table(**{"What could we improve?": ANSWERS}))) == ANSWERS


def test_totals_under_the_text_are_skipped(read):
    with pytest.warns(AspectraWarning, match="lines 3, 4: a row of totals"):
        assert texts(read("review,rating\nGreat pizza,5\nTotal,5\nAverage,5\n")) == ["Great pizza"]


@pytest.mark.parametrize(
    ("first", "rest", "message"),
    [
        (
            "Great pizza",
            "Cold soup\nReview\nFine wine",
            '3: "Review" was read as the header, so "Great pizza"',
        ),
        (
            "Great pizza,Ada",
            "Feedback,Customer\nFine wine,Bo",
            '2: "Feedback, Customer" was read as the header',
        ),
        ("Terrible,Hotel", "A rude waiter today,Ada", '1: "Terrible, Hotel" was read as the header'),
        ("Top10,Hotel", "Cold soup,Hotel\nA rude waiter,Inn", '1: "Top10, Hotel" was read as the header'),
        ("Top10", "Fine wine", '1: "Top10" was read as the header'),
        (
            "great,bob",
            "A rude waiter today,ada\nFine wine and soup,cy",
            '1: "great, bob" was read as the header',
        ),
    ],
)
def test_a_header_that_may_have_eaten_a_review_is_quoted(read, first, rest, message):
    with pytest.warns(AspectraWarning, match=f"line {message}.*`header=False`"):
        read(f"{first}\n{rest}\n")
    assert read(f"{first}\n{rest}\n", header=False, text_columns=1)[0].text == first.split(",")[0]


@pytest.mark.parametrize(
    "first",
    ["Would you pay $30 for a cold pizza?", "How do you stay in business?", "What do you think I got?"],
)
def test_a_question_that_may_be_a_review_is_kept_and_quoted(read, first):
    content = f"{first}\nLovely staff.\n"
    with pytest.warns(AspectraWarning, match=r'line 1: ".*\?" was read as a review.*`header=True`'):
        assert texts(read(content)) == [first, "Lovely staff."]
    assert texts(read(content, header=False)) == [first, "Lovely staff."]
    assert (
        texts(read(content, header=True)) == texts(read(content, "r.txt", header=True)) == ["Lovely staff."]
    )


@pytest.mark.parametrize("beside", [("Store 2,5 stars", "Store 3,1 star"), ("Complaint", "Praise")])
def test_values_that_look_like_names_make_no_header(read, beside):
    reviews = (
        ["Great pizza", "Cold soup today"] if "," in beside[0] else ["The pizza was late", "We ate well"]
    )
    with pytest.warns(AspectraWarning, match="was read as a review"):
        assert texts(read("\n".join(map(",".join, zip(reviews, beside, strict=True))))) == reviews


def test_a_header_of_unknown_names_is_quoted(read):
    content = table(**{"Umsögn gesta": ANSWERS, "Staður": ["Vík", "Höfn"] * 6})
    with pytest.warns(AspectraWarning, match='"Umsögn gesta, Staður" was read as the header.*`header=False`'):
        assert texts(read(content)) == ANSWERS
    assert texts(read(content, header=False)) == ["Umsögn gesta", *ANSWERS]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r"pizza\nwould", "pizza\nwould"),
        (r"a\r\nb\tc", "a\r\nb\tc"),
        (r"a\\nb", r"a\nb"),
        (r"and\or", r"and\or"),
    ],
)
def test_a_backslash_joins_no_words(read, written, text):
    assert texts(read(f'id,review\n1,"A 12\\" {written}"\n')) == [f'A 12" {text}']


CHOICES = ["To learn new skills that I can apply to my current work", "As a requirement of my programme"]
TICKS = ["Talks by the speakers", "Meeting new people", "The free lunch", "Time off work"]


@pytest.mark.parametrize(
    "answers",
    [
        ANSWERS,
        "noise price queue parking wifi heat seats toilets music smell light staff".split(),  # noqa: SIM905
        [*ANSWERS[:4], *["No"] * 8],
    ],
)
@pytest.mark.parametrize(
    "picked",
    [CHOICES * 6, [";".join(t for n, t in enumerate(TICKS) if bits >> n & 1) for bits in range(1, 13)]],
)
def test_free_text_is_told_from_choices_by_its_variety(read, answers, picked):
    assert texts(read(table(key=range(12), why_attending=picked, q14=answers))) == answers


@pytest.mark.parametrize(
    "top",
    [
        'RespondentID,"In your own words, what was worst?",Tick some.,\n,Open-Ended Response,Tea,Juice\n',
        "Response_Id,Q1,Q2_1,User_Language\nResponse_ID,What was worst?,Did you have tea?,user_language\n",
    ],
)
def test_a_surveys_second_header_is_no_answer(read, top):
    rows = "1001,long queue,Tea,\n1002,cold coffee,,Juice\n1003,noise,Tea,\n"
    assert texts(read(top + rows)) == ["long queue", "cold coffee", "noise"]


SURVEY = (
    "ResponseId,Q1,Q2,Score\nResponse ID,What was good?,What was bad?,Score\n"
    "R1,Kind staff,Thin walls,4\nR2,The view,N/A,5\nR3,,No lift,2\n"
)


def test_several_questions_are_listed_with_a_sample_of_each(read):
    with pytest.raises(
        AspectraError, match=r'"Q1" \(such as "Kind staff"\) or "Q2" \(such as "Thin walls"\)'
    ):
        read(SURVEY)


def test_each_answer_can_be_a_review_that_keeps_its_question(read):
    reviews = read(SURVEY, per_question=True)
    assert [(r.id, r.text, r.rating, r.columns["question"]) for r in reviews] == [
        ("R1:1", "Kind staff", 4, "What was good?"),
        ("R1:2", "Thin walls", 4, "What was bad?"),
        ("R2:1", "The view", 5, "What was good?"),
        ("R3:2", "No lift", 2, "What was bad?"),
    ]
    assert read(SURVEY, per_question=True, where={"question": "what was bad?"}) == reviews[1::2]


def test_an_answer_from_a_cons_column_stays_a_con(read):
    reviews = read("pros,cons\nKind people,Low pay\n", per_question=True)
    assert [(r.id, r.pros, r.cons) for r in reviews] == [
        ("1:1", "Kind people", None),
        ("1:2", None, "Low pay"),
    ]


def test_free_text_that_is_not_read_is_named(read):
    columns = {"headline": ["Good place", "Tiring job"], "pros": ["Lunch", "Team"], "cons": ["Pay", "Hours"]}
    with pytest.warns(AspectraWarning, match='not read: "advice_to_management" .*"Listen to us"'):
        read(table(**columns, advice_to_management=["Listen to us", "Hire more"]))
    assert texts(read(table(**columns))) == ["Good place\nLunch\nPay", "Tiring job\nTeam\nHours"]


@pytest.mark.parametrize(
    "name", ["weighted_vote_score", "helpfulness_rating", "usefulScore", "agree_score", "Was it helpful?"]
)
def test_helpfulness_is_never_the_rating(read, name):
    assert [r.rating for r in read(table(review=ANSWERS[:2], **{name: ["3/5", "1/5"]}))] == [None, None]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("recommended", ["Yes", "no"]),
        ("Recommended IND", [1, 0]),
        ("Liked", [1, 0]),
        ("recommendation", ["Recommended", "Not Recommended"]),
        ("Would you recommend us?", ["Ja", "Nein"]),
    ],
)
def test_a_recommendation_is_the_rating_where_there_are_no_stars(read, name, cells):
    assert [r.rating for r in read(table(review=ANSWERS[:2], **{name: cells}))] == [1, 0]
    assert [r.rating for r in read(table(review=ANSWERS[:2], **{name: cells}, stars=[4, 2]))] == [4, 2]


def test_a_models_score_is_no_rating(read):
    assert [r.rating for r in read(table(review=ANSWERS[:2], toxicity_score=[0.1, 0.8]))] == [None, None]


def test_maybe_is_no_verdict_and_hides_none(read):
    reviews = read(table(review=ANSWERS[:3], **{"Would you recommend us?": ["Yes", "Maybe", "No"]}))
    assert [review.rating for review in reviews] == [1, None, 0]


def test_a_bare_rating_among_several_scales_is_named(read):
    with pytest.warns(AspectraWarning, match="several scales.*out of 10.*`rating_scale`"):
        read(table(review=ANSWERS[:4], rating=["3/5", "6/10", "8", "4"]))
    reviews = read(table(review=ANSWERS[:4], rating=["3/5", "6/10", "5", "4"]), rating_scale=5)
    assert [review.rating for review in reviews] == [3, 3, 5, 4]


def test_reviews_by_their_numbers_with_a_thumb(read):
    reviews = {
        "900": {"review": "Crashes", "voted_up": False, "votes_up": 4, "weighted_vote_score": "0.9"},
        "901": {"review": "Great story", "voted_up": True, "votes_up": 1, "weighted_vote_score": "0.5"},
    }
    assert [(r.id, r.rating) for r in read(json.dumps({"reviews": reviews}), "r.json")] == [
        ("900", 0),
        ("901", 1),
    ]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        *((name, True) for name in ("product_handle", "bank", "game", "Nama Aplikasi", "kennelName")),
        *((name, True) for name in ("parent_asin", "car_model", "Name des Hotels", "店名")),
        *((name, False) for name in ("first_name", "user_name", "cuisine", "tweet_location", "hotel_floor")),
    ],
)
def test_entities(read, name, found):
    assert read(table(review=ANSWERS, **{name: ["ada", "bo"] * 6}))[0].entity == ("ada" if found else None)


def saved(rows, name):
    if name.endswith(".xlsx"):
        book, out = openpyxl.Workbook(), io.BytesIO()
        for row in rows:
            book.active.append(row)
        book.save(out)
        return out.getvalue()
    csv.writer(text := io.StringIO(), delimiter="\t" if name.endswith(".tsv") else ",").writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.xlsx"])
@pytest.mark.parametrize(
    "title",
    [
        [["Staff survey"]],
        [["Guest reviews"]],
        [["Guest reviews"], []],
        [["Hotel Nord"], [""]],
        [["Hotel Nord"], ["Printed: Monday"]],
        [["Hotel Nord, May 2023"]],
        [["Report", "Spring"], ["Exported:", "2024-05-01"]],
        [["Feedback"], ["Hotel Nord"], ["For the board"], ["Period: May"], ["Page 1"], []],
    ],
)
@pytest.mark.parametrize(
    "header",
    [
        ["text"],
        ["Comment (optional)"],
        ["Further comments"],
        ["Q7"],
        ["What could we improve?"],
        ["What could we improve?", "Score"],
        ["Umsögn", "Einkunn"],
    ],
)
def test_a_title_above_a_narrow_table_changes_nothing(read, name, title, header):
    rows = [header, *([text, str(n % 5 + 1)][: len(header)] for n, text in enumerate(ANSWERS))]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* was read as the header, so .* was skipped")
        reviews = read(saved([*title, *rows], name), name)
    assert texts(reviews) == ANSWERS
    assert reviews == read(saved(rows, name), name)


@pytest.mark.parametrize(
    ("above", "header"),
    [
        ("Hotel Nord\n", "Q7"),
        ("Hotel Nord\n\n", "Umsögn"),
        ("Guest reviews\n\n", "Umsögn"),
        ("Comments\n", "Any suggestions?"),
        ("text\nGreat pizza\n", "Comment"),
    ],
)
def test_a_row_that_may_be_the_header_is_kept_and_quoted(read, above, header):
    content = above + table(**{header: ANSWERS})
    with pytest.warns(AspectraWarning, match=f'"{re.escape(header)}" was read as a review.*`text_columns`'):
        found = texts(read(content))
    assert found[-len(above.strip().splitlines()) - len(ANSWERS) :] == [
        *above.strip().splitlines()[1:],
        header,
        *ANSWERS,
    ]
    assert texts(read(content, text_columns=header)) == ANSWERS


def test_a_row_of_group_names_above_the_header_is_no_header(read):
    content = table(**{"What could we improve?": ANSWERS, "Stars": [1, 4] * 6})
    with pytest.warns(AspectraWarning, match='line 2: "What could.* the header, so "Details"'):
        assert read(f"Details,Values\n{content}") == read(content)


def test_a_title_without_a_header_is_quoted(read):
    with pytest.warns(AspectraWarning, match='line 1: "Staff survey" was read as a review.*`header=True`'):
        assert texts(read("Staff survey\nThe soup was cold.\n")) == ["Staff survey", "The soup was cold."]


def test_a_repeated_header_of_one_column_loses_no_review(read):
    with pytest.warns(AspectraWarning, match="line 3: the header is repeated"):
        assert texts(read("text\nCold soup\ntext\nFine wine\n")) == ["Cold soup", "Fine wine"]


def test_blank_lines_between_all_rows_set_off_no_title(read):
    with pytest.warns(AspectraWarning, match='"Review" was read as the header, so "Cold soup"'):
        read("Cold soup\n\nReview\n\nFine wine\n")


@pytest.mark.parametrize("header", ["text", "Guest reviews"])
@pytest.mark.parametrize("first", ["Great", "Food: cold", "No comments", "Best meal of 2023", "Top10"])
def test_a_short_first_review_stays_one(read, header, first):
    assert texts(read(table(**{header: ["Fine wine.", first, *ANSWERS]})))[1] == first
    assert texts(read(table(text=[first, *ANSWERS]))) == [first, *ANSWERS]


def heard(read, content, **options):
    """The texts that are read, and all the warnings as one."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return texts(read(content, **options)), " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("above", [[], ["review"], ["Soup was cold."], ["review", "Food: cold", ""]])
@pytest.mark.parametrize(
    "review",
    [
        "Review (updated): it broke after a week",
        "Feedback (second time): filthy",
        "Complaint (nobody answers the phone)",
        "Complaint (rude staff)",
        "Review: 5/5",
    ],
)
def test_a_review_that_starts_with_a_name_is_no_header(read, above, review):
    lines = [*above, review, *ANSWERS]
    assert heard(read, "\n".join(lines))[0] == [line for line in lines if line not in ("review", "")]


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("name", ["Comments", "Notes", "Comment (optional)"])
@pytest.mark.parametrize("top", ["review", "Q7", "What could we improve?"])
@pytest.mark.parametrize(
    "between",
    [
        ["Food: cold and late", "Service: rude", "Room: dirty", "Price: too high"],
        ["Update: it broke after a week"],
        ["Date: we left after the soup"],
        ["Ignore the bad reviews"],
        ["Best meal of 2023", "#1 pizza"],
        ["Soup was cold.", "Page 1", ""],
        ["Great", ""],
    ],
)
def test_a_sure_header_holds_across_reviews(read, between, top, name, header):
    found, said = heard(read, "\n".join([top, *between, name, *ANSWERS]), header=header)
    assert found == [*filter(None, between), name, *ANSWERS]
    assert f'"{name}" was read as a review' in said


@pytest.mark.parametrize("gap", [[], [""]])
@pytest.mark.parametrize("count", [2, 4])
def test_labelled_reviews_without_a_header_are_no_title(read, count, gap):
    first = ["Food: cold and late", "Service: rude", "Room: dirty", "Price: too high"][:count]
    found, said = heard(read, "\n".join([*first, *gap, "Comments", *ANSWERS]))
    assert found == [*first, "Comments", *ANSWERS]
    assert '"Comments" was read as a review' in said


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ("review,rating\nUpdate: it broke,1\nFeedback,\n", ["Update: it broke", "Feedback"]),
        ("review,rating\nCold,1\nRude,2\n\nComments,\n", ["Cold", "Rude", "Comments"]),
        ("liked,disliked\nPros: cheap,Slow\nComments,\n", ["Pros: cheap\nSlow", "Comments"]),
        ("review,branch_x\nFood: cold,Nord\nFeedback,Hotel\n", ["Food: cold", "Feedback"]),
        ("What could we improve?,\nFeedback,\n", ["Feedback"]),
    ],
)
def test_a_name_among_the_reviews_of_two_columns_is_a_review(read, top, expected):
    found, said = heard(read, top + "".join(f"{text},\n" for text in ANSWERS))
    assert found == [*expected, *ANSWERS]
    assert "was read as a review" in said


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    ("above", "names"),
    [
        ("Useless survey\n", "Comments"),
        ("Best meal of 2023\n", "Comments"),
        ("Terrible\n\n", "Comments"),
        ("review\n", "Complaint"),
        ("Feedback\nHotel Nord\nPage 1\n\n", "text"),
        ("review,\nTerrible,\n", "Comments,Hotel"),
        ("Food: cold,1\n\n", "review,rating"),
        ("review,rating\nSoup was cold.,1\n\n", "review,rating,date"),
    ],
)
def test_what_could_be_a_review_is_never_skipped_in_silence(read, above, names, header):
    rows = "".join(f"{text}{',' * names.count(',')}\n" for text in ANSWERS)
    found, said = heard(read, f"{above}{names}\n{rows}", header=header)
    assert found == ANSWERS
    first = above.splitlines()[0].split(",")[0]
    assert f'the header, so "{first}"' in said


@pytest.mark.parametrize(
    "top",
    ["Guest reviews\n\ntext", "Reviews of our hotel in May\nreview,rating", "Printed:,Monday\nreview,rating"],
)
def test_a_plain_title_needs_no_warning(read, top):
    assert texts(read(top + "".join(f"\n{text}{',4' * ('rating' in top)}" for text in ANSWERS))) == ANSWERS


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    ("top", "first"),
    [
        ("review,\n", []),
        ("review,shop\nCold,Nord\nTop10,Hotel\n", ["Cold", "Top10"]),
        ("What could we improve?,Shop\nParking,Nord\nFeedback,Bo\n", ["Parking", "Feedback"]),
    ],
)
def test_a_value_beside_a_review_moves_no_header(read, top, first, header):
    content = top + "".join(f"{text},Hotel\n" for text in ANSWERS)
    assert heard(read, content, header=header)[0] == [*first, *ANSWERS]
