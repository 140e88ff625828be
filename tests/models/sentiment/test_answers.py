import numpy as np
import pytest

from aspectra.models.base import SpanTable
from aspectra.records import SENTIMENTS, Review
from aspectra.text.shard import SENTENCE, split_at
from tests.models.sentiment.test_model import Fitted

IMPROVE = "What could we do better?"
VERDICTS = ["The nurse was kind and helpful.", "The wait was far too long."] * 5


def read(fitted, *texts, question=None):
    """Each sentence's sentiment, with a question mark for a request."""
    batch = fitted.vocabulary.batch_of([Review("", text, question=question) for text in texts])
    sentences = split_at(batch.shard, SENTENCE)
    spans = fitted.model(batch, SpanTable.of(sentences, 0 * sentences.first, np.ones(len(sentences.first))))
    pairs = zip(spans.sentiments, spans.requests, strict=True)
    return [
        SENTIMENTS[sentiment] + "?" * int(request) if sentiment >= 0 else None for sentiment, request in pairs
    ]


def answered(fitted, *texts):
    return fitted.model.answered(fitted.vocabulary.batch(texts)).tolist()


@pytest.fixture(scope="module")
def clinic():
    return Fitted([*VERDICTS, *["A permit is required for parking."] * 2])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "...",
        "n/a",
        "no comment",
        "Did not answer",
        "Nothing needs improving",
        "I have no suggestions at the moment.",
        "Not provided",
        "I don't really know",
        "Can't think of anything",
        "Nothing. See above.",
        "No, nothing to add!",
    ],
)
def test_a_denial_that_names_no_subject_is_no_answer_and_has_no_span(clinic, text):
    assert answered(clinic, text, "Kind nurse") == [False, True]
    assert read(clinic, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "No parking",
        "Not working",
        "Never again",
        "They never answer",
        "No one answers",
        "Still no response",
        "Cannot add comments",
        "Needs improvement",
        "Nothing works",
    ],
)
def test_a_denial_with_a_subject_or_a_verdict_is_a_complaint(clinic, text):
    assert answered(clinic, text) == [True]
    assert read(clinic, text) == ["negative"]


def test_a_word_that_means_what_an_idle_one_does_is_idle(clinic):
    assert answered(clinic, "None required") == [False]
    assert answered(Fitted(VERDICTS), "None required") == [True]


def test_a_forms_own_placeholder_is_known_by_its_repeats():
    texts = ["Das Zimmer war sauber.", "Der Parkplatz war teuer.", "Kein Parkplatz", "Nicht ausgefüllt"]
    assert answered(Fitted(texts * 6, language="de"), *texts) == [True, True, True, False]
    assert answered(Fitted(texts, language="de"), *texts) == [True] * 4


def test_a_repeated_complaint_in_english_is_no_placeholder():
    assert answered(Fitted([*VERDICTS, *["No parking"] * 10]), "No parking") == [True]


@pytest.mark.parametrize("question", [IMPROVE, "How can we improve the app?", "Any suggestions?"])
def test_an_answer_on_what_to_improve_is_a_request_unless_it_praises(clinic, question):
    wishes = ["A dark theme", "Faster start-up", "Answer the phone quicker", "Be more helpful"]
    assert read(clinic, *wishes, question=question) == ["negative?"] * 4
    praise = ["The crew were excellent", "Nothing they were great", "You could not do any better"]
    assert read(clinic, *praise, question=question) == ["positive"] * 3


def test_a_bare_subject_counts_as_its_question_leads(clinic):
    questions = ["What did you like most?", "What did you like least?", "What did you dislike about it?"]
    assert [read(clinic, "The nurse", question=each) for each in questions] == [
        ["positive"],
        ["negative"],
        ["negative"],
    ]
    for question in ("Why that score?", "What did you like or dislike?"):
        assert read(clinic, "The nurse", question=question) == read(clinic, "The nurse")


def test_where_most_answers_on_what_to_improve_praise_a_plain_one_is_no_request():
    pleased = [Review(str(n), f"The crew were great on day {n}.", question=IMPROVE) for n in range(30)]
    assert read(Fitted(pleased), "Crew from the depot", question=IMPROVE) != ["negative?"]


def test_a_bare_subject_is_a_complaint_only_where_nearly_all_texts_are():
    faults = [f"{fault} in town {n}" for fault in ("Wrong bill", "Slow line", "Rude agent") for n in range(8)]
    thanks = [f"Great help in town {n}" for n in range(12)]
    subjects = ["Data cap", "Router rental", "Contract terms"]
    assert read(Fitted(faults), *subjects, "Great help") == ["negative"] * 3 + ["positive"]
    assert (
        read(Fitted(faults), "We sat by the door with our family.", "How do I get a card?") == ["neutral"] * 2
    )
    assert "negative" not in read(Fitted(faults + thanks), *subjects)


def test_a_help_desks_plain_questions_keep_it_from_being_all_complaints():
    faults = [f"Wrong bill in town {n}" for n in range(20)]
    questions = [f"How do I order {n} cards?" for n in range(20)]
    assert read(Fitted(faults), "Card delivery") == ["negative"]
    assert read(Fitted(faults + questions), "Card delivery") != ["negative"]


def test_an_answer_reads_the_same_beside_those_to_other_questions(clinic):
    questions = [IMPROVE, None, "What did you like?", "Why?", "?"]
    reviews = [Review("", text, question=each) for each in questions for text in ("Quicker nurse", "", "No")]

    def chances(some):
        batch = clinic.vocabulary.batch_of(some)
        whole = split_at(batch.shard, SENTENCE)
        spans = clinic.model(batch, SpanTable.of(whole, 0 * whole.first, np.ones(len(whole.first))))
        return spans.sentiment_probabilities.tolist()

    assert chances(reviews) == [row for review in reviews for row in chances([review])]
