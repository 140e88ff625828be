"""Questions, respondents and authors."""

import pytest

pytestmark = pytest.mark.filterwarnings("error::aspectra.AspectraWarning")

LONG_FORM = """{person},{question},answer
7,What went well?,Kind staff
7,What could we improve?,Thin walls
8,What went well?,The view
8,What could we improve?,No lift
"""


def test_the_answers_in_one_row_share_a_respondent(read):
    content = "name,What went well?,What went badly?\nAnn Lee,Kind staff,Thin walls\nBo Ek,The view,No lift\n"
    assert [(r.question, r.respondent, r.author) for r in read(content, per_question=True)] == [
        ("What went well?", "1", "Ann Lee"),
        ("What went badly?", "1", "Ann Lee"),
        ("What went well?", "2", "Bo Ek"),
        ("What went badly?", "2", "Bo Ek"),
    ]


@pytest.mark.parametrize("options", [{}, {"text_columns": "answer"}])
@pytest.mark.parametrize(
    ("person", "question"),
    [("respondent", "question"), ("ResponseId", "question_text"), ("id", "Frage"), ("user_id", "asked")],
)
def test_a_table_with_a_row_for_each_answer(read, person, question, options):
    reviews = read(LONG_FORM.format(person=person, question=question), **options)
    assert [(r.text, r.question) for r in reviews[:2]] == [
        ("Kind staff", "What went well?"),
        ("Thin walls", "What could we improve?"),
    ]
    first, second, third, fourth = (review.respondent for review in reviews)
    assert first == second != third == fourth


@pytest.mark.parametrize(
    ("top", "question"),
    [
        ("id,What should we change?", "What should we change?"),
        ("ResponseId,Q2\nResponse ID,Your thoughts on the room", "Your thoughts on the room"),
        ("id,comment", None),
    ],
)
def test_the_text_columns_own_header_may_be_the_question(read, top, question):
    assert {r.question for r in read(f"{top}\n1,Thin walls\n2,No lift\n")} == {question}


def test_questions_that_customers_ask_are_the_text(read):
    reviews = read("id,question\n1,Where is my parcel?\n2,Can I pay by card?\n")
    assert [(r.text, r.question) for r in reviews][:1] == [("Where is my parcel?", None)]


@pytest.mark.parametrize(
    ("names", "cells", "author"),
    [
        *(
            (name, "Ann Lee", "Ann Lee")
            for name in ("author", "name", "reviewerName", "Customer Name", "Autor")
        ),
        ("user.screen_name", "annlee7", "annlee7"),
        ("RecipientFirstName,RecipientLastName", "Ann,Lee", "Ann Lee"),
        *((name, "Blue Cafe", None) for name in ("product name", "user_id", "customer type", "file name")),
        ("name", "accounts/1/reviews/2", None),
        ("author", "N/A", None),
    ],
)
def test_authors(read, names, cells, author):
    assert read(f"{names},text\n{cells},Thin walls\n")[0].author == author


def test_a_name_that_recurs_is_no_author(read):
    assert read("name,text\n" + "".join(f"Blue Cafe,Waited {n} days\n" for n in range(6)))[0].author is None
