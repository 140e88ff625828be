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
    reviews = read(
        "id,question\n1,Where is my parcel?\n2,Can I pay by card?\n" + "3,Where is my parcel?\n" * 4,
        id_column="id",
    )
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


@pytest.mark.parametrize(
    ("name", "cell", "is_author"),
    [
        ("name", "Blue Cafe", False),
        ("customer", "New", False),
        ("customer", "Ann Lee", True),
        ("author", "Ann", True),
    ],
)
def test_a_name_that_recurs_may_be_a_shop_or_a_kind_of_customer(read, name, cell, is_author):
    reviews = read(f"{name},text\n" + "".join(f"{cell},Waited {n} days\n" for n in range(6)))
    assert reviews[0].author == (cell if is_author else None)


@pytest.mark.parametrize(
    ("name", "cells", "are_authors"),
    [
        ("customer", ["Anna", "Ben", "Cara"], True),
        ("guest", ["anna", "ben"], True),
        ("name", ["Ann Lee", "Bob Ray", "Cy Young"], True),
        ("customer", ["New", "Returning", "Business"], False),
        ("name", ["Hotel Adler", "The Grand Hotel", "Seaview"], False),
        ("name", ["Cochon"] * 20 + ["Luke"] * 20, False),
    ],
)
def test_a_few_people_may_write_all_the_reviews(read, name, cells, are_authors):
    rows = "".join(f"{cell},Waited {n} days\n" for n, cell in enumerate(cells * 8))
    assert read(f"{name},text\n{rows}")[0].author == (cells[0] if are_authors else None)


def test_a_name_that_many_rows_share_makes_no_repeats(read):
    rows = "".join(f"{name},2024-03-14,Good\n" for name in ["Cochon", "Luke"] * 6)
    assert len(read(f"name,date,text\n{rows}", dedupe=True)) == 12


@pytest.mark.parametrize(
    ("question", "answers", "is_read"),
    [
        ("What could we improve?", ["Price", "Nothing", "Speed"], True),
        ("Qu'est-ce que nous pourrions améliorer ?", ["Le prix", "Rien", "Le bruit"], True),
        ("What should we add?", ["Maps", "Nothing", "Dark mode"], True),
        ("What is the reason for your score?", ["Price", "Speed", "Staff"], True),
        ("What plan are you on?", ["Free plan", "Team plan", "Pro plan"], False),
        ("What is your role?", ["Team lead", "Sales agent", "Site manager"], False),
        ("Comments", ["Too slow", "All fine", "Too dear"], True),
        (
            "How satisfied are you with the change?",
            ["Very satisfied", "Quite satisfied", "Not at all"],
            False,
        ),
        ("Could we improve?", ["Yes", "No", "Maybe"], False),
        ("Why did you come?", ["For work", "On holiday", "For a wedding"], False),
    ],
)
def test_an_open_question_may_have_short_and_repeated_answers(read, question, answers, is_read):
    rows = "".join(f"We liked room {n},{answer}\n" for n, answer in enumerate(answers * 10))
    questions = {review.question for review in read(f"What went well?,{question}\n{rows}", per_question=True)}
    assert (question in questions) == is_read


def test_a_person_who_only_gave_a_rating_is_an_empty_review(read):
    content = "rating,What went well?,What went badly?\n4,Kind staff,Thin walls\n5,,\n2,The view,No lift\n"
    alone = read(content, per_question=True)[2]
    assert (alone.id, alone.text, alone.rating, alone.respondent) == ("2", "", 5, "2")
