"""SemEval's formats and Hu and Liu's, which mark target words or whole sentences."""

import pytest

from aspectra import AspectraError, AspectraWarning, read_annotations
from tests.formats.annotations.helpers import marked, read, unscored

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "The soup was fine, but the staff were slow."
BOTH = [("The soup was fine,", "food", "positive"), ("but the staff were slow.", "service", "negative")]


def place(text, word):
    start = max(text.find(word), 0)
    return f'from="{start}" to="{start + len(word) * (word != "NULL")}"'


def sentence(text, *opinions):
    tags = (f'<Opinion target="{t}" category="{c}" polarity="{p}" {place(text, t)}/>' for t, c, p in opinions)
    return f"<sentence><text>{text}</text><Opinions>{''.join(tags)}</Opinions></sentence>"


def review(*sentences):
    return f'<Reviews><Review rid="r7"><sentences>{"".join(sentences)}</sentences></Review></Reviews>'


def test_2016_targets_widen_to_their_clause(tmp_path):
    (found,) = read(
        tmp_path,
        review(
            sentence("We came at six &amp; sat."),
            sentence(TEXT, ("soup", "FOOD#QUALITY", "positive"), ("staff", "SERVICE#GENERAL", "negative")),
            sentence("Never again, sorry.", ("NULL", "RESTAURANT#GENERAL", "negative")),
            '<sentence OutOfScope="TRUE"><text>Next door is better.</text></sentence>',
            sentence("The wine came, at last.", ("wine", "DRINKS#QUALITY", "conflict")),
        ),
    )
    assert (found.id, found.spans[0].fine_labels) == ("r7", ("quality",))
    assert marked(found) == [
        *BOTH,
        ("Never again, sorry.", "restaurant", "negative"),
        ("The wine came,", "drinks", None),
    ]
    assert unscored(found) == ["Next door is better.", "at last."]


@pytest.mark.parametrize(
    ("targets", "kept"),
    [(("soup", "waiter"), ["soup", "waiter"]), (("soup", "NULL"), ["soup"]), (("NULL", "NULL"), [])],
)
def test_aspects_that_share_a_clause_keep_only_their_targets(tmp_path, targets, kept):
    text = "The waiter spilled the cold soup."
    opinions = zip(targets, ("FOOD#QUALITY", "SERVICE#GENERAL"), ["negative"] * 2, strict=True)
    with pytest.warns(AspectraWarning, match="1 sentence left unscored" if kept else "whole-text labels"):
        (found,) = read(tmp_path, review(sentence(text, *opinions)))
    assert (sorted(span.text for span in found.spans), unscored(found)) == (kept, [text])


def test_clauses_follow_the_files_language(tmp_path):
    text = "La sopa estaba muy buena pero los camareros fueron demasiado lentos."
    opinions = ("sopa", "FOOD#QUALITY", "positive"), ("camareros", "SERVICE#GENERAL", "negative")
    assert read(tmp_path, review(sentence(text, *opinions)))[0].spans[0].text == "La sopa estaba muy buena"


def semeval_2014(*categories):
    terms = "".join(
        f'<aspectTerm term="{term}" polarity="{polarity}" {place(TEXT, term)}/>'
        for term, polarity in (("soup", "positive"), ("staff", "negative"))
    )
    tags = "".join(
        f'<aspectCategory category="{name}" polarity="{polarity}"/>' for name, polarity in categories
    )
    return f'<sentences><sentence id="3"><text>{TEXT}</text>{terms}{tags}</sentence></sentences>'


def test_2014_terms_find_their_category_or_are_the_aspect(tmp_path):
    assert marked(read(tmp_path, semeval_2014(("service", "negative"), ("food", "positive")))[0]) == BOTH
    assert [span.aspect for span in read(tmp_path, semeval_2014())[0].spans] == ["soup", "staff"]


@pytest.mark.parametrize(
    ("xml", "cause"), [("<a><b></a>", "line 1: is not valid XML"), ("<a/>", "no <sentence>")]
)
def test_other_xml_is_refused(tmp_path, xml, cause):
    with pytest.raises(AspectraError, match=cause):
        read(tmp_path, xml)


def test_hu_and_liu(tmp_path):
    first, second = read(
        tmp_path,
        "****\n* A banner\n****\n\n[t]a title \n##i got it in may . \n"
        "button[+2], battery life{-1]##the buttons are firm , but the battery life is short . \n"
        "***[t]\nsize[+1][u]##it fits , even my size of pocket .\nstrap##a strap is included .\n",
    )
    assert (first.extra, first.text[:23]) == ({"title": "a title"}, "i got it in may . the b")
    assert marked(first) == [
        ("the buttons are firm", "button", "positive"),
        ("but the battery life is short", "battery life", "negative"),
    ]
    assert marked(second) == [
        ("it fits , even my size of pocket .", "size", "positive"),
        ("a strap is included", "strap", None),
    ]


def test_hu_and_liu_without_titles_has_a_review_a_line(tmp_path):
    assert len(read(tmp_path, "##hello .\nsound[+2][u]##so loud .\n")) == 2


@pytest.mark.parametrize(
    ("name", "record"),
    [("semeval-2014.xml", "<sentence "), ("semeval-2016.xml", "<Review "), ("hu-liu.txt", "[t]")],
)
def test_real_files_lose_no_review(data_dir, recwarn, name, record):
    path = data_dir / "formats" / name
    reviews = read_annotations(path)
    assert len(reviews) == path.read_text("utf-8").count(record)
    assert sum(len(each.spans) for each in reviews) > len(reviews)
