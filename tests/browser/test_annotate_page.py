"""The page without a model, or with one whose advice is fixed. test_whole_path.py has the real one."""

import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect

from aspectra.annotate.advice import Advice
from aspectra.annotate.app import create_app
from aspectra.annotate.sample import review_key
from aspectra.annotate.server import Options, listen, open_session
from aspectra.formats.aspects import read_aspects
from aspectra.records import Guidance, Review, Span
from tests.annotate.helpers import marked, records
from tests.browser.keyboard import answer, press

SUSHI = "Great sushi, rude staff. The view of the bay is lovely."


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.jsonl"


class Running:
    """A server on a thread, which starts much sooner than a process."""

    def __init__(self, session):
        listener = listen(0)
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token=secret"
        self.server = uvicorn.Server(
            uvicorn.Config(create_app(session, "secret"), log_config=None, ws="none")
        )
        self.thread = threading.Thread(target=self.server.run, args=([listener],))
        self.thread.start()

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


# Autouse, so that it starts before the pages and outlives them.
@pytest.fixture(autouse=True)
def serve(tmp_path, labels):
    aspects = tmp_path / "aspects.toml"
    aspects.write_text("[aspects]\nfood = []\nservice = []\n")
    with ExitStack() as stack:

        def start(*texts, learner=None):
            reviews = [Review(str(number), text) for number, text in enumerate(texts, 1)]
            session = stack.enter_context(open_session(reviews, Options(labels, aspects, blind=True)))
            session.learner = learner
            server = Running(session)
            stack.callback(server.stop)
            return server

        yield start


def fixed_learner(advice=None):
    return SimpleNamespace(advice=advice, problem=None, busy=False, teach=lambda lesson: None)


def suggesting(text, spans, aspects=()):
    return Advice([], {review_key(text): spans}, aspects, None, 0, [])


def visit(page, server):
    page.goto(server.address)
    expect(page.locator("#text")).to_be_visible(timeout=60_000)


def drag_over(page, words):
    """Drags the mouse from inside the first letter of some words to inside their last."""
    (x1, y1), (x2, y2) = page.evaluate(
        """(words) => {
            const walker = document.createTreeWalker(document.getElementById("text"), NodeFilter.SHOW_TEXT);
            while (!walker.nextNode().data.includes(words));
            const start = walker.currentNode.data.indexOf(words);
            return [start + 1, start + words.length - 1].map((offset) => {
                const range = new Range();
                range.setStart(walker.currentNode, offset);
                const box = range.getBoundingClientRect();
                return [box.x, box.y + box.height / 2];
            });
        }""",
        words,
    )
    page.mouse.move(x1, y1)
    page.mouse.down()
    page.mouse.move(x2, y2, steps=3)
    page.mouse.up()


def test_everything_works_from_the_keyboard(page, serve, labels):
    visit(page, serve(SUSHI))
    expect(page.locator("#side")).to_be_hidden()
    press(page, "1 p 2 n 1 z . Shift+ArrowLeft Shift+ArrowLeft a")
    answer(page, "view")
    press(page, "d")
    answer(page, "outlook, sea", "bay")
    assert not labels.exists()
    press(page, "Enter")
    expect(page.locator("#status")).to_contain_text("Saved")
    [record] = records(labels)
    expected = [("Great sushi", "food", "positive"), ("rude staff", "service", "negative")]
    assert marked(record) == [*expected, ("view of the bay", "view", None)]
    assert (record["spans"][2]["fine_labels"], record["spans"][2]["rationales"]) == (
        ["outlook", "sea"],
        ["bay"],
    )

    press(page, "z")
    assert records(labels) == []
    press(page, "Enter b x ArrowUp ArrowUp ArrowUp r Tab")
    answer(page, "service")
    press(page, "Shift+ArrowDown Enter")
    assert marked(records(labels)[0]) == [("Great sushi, rude staff", "service", "positive")]


def test_space_continues_a_span_and_a_new_one_cuts_into_it(page, serve, labels):
    visit(page, serve("Hot soup, thick and rich. We paid. Fresh bread."))
    press(page, "1 p Space Space ArrowRight Space ArrowUp ArrowUp")
    drag_over(page, "thick")
    press(page, "2 Enter")
    food = [(words, "food", "positive") for words in ("Hot soup", "and rich", "Fresh bread")]
    assert marked(records(labels)[0]) == [food[0], ("thick", "service", None), *food[1:]]


def test_skipping_and_going_back(page, serve, labels):
    visit(page, serve("Good soup", "Slow waiter", "Fine wine"))
    seen = []
    for keys in ("1 Enter", "s", "2 Enter"):
        seen.append(page.text_content("#text"))
        press(page, keys)
    expect(page.locator("#finished")).to_contain_text("You skipped 1 review")
    press(page, "b b b 2 Enter")
    assert [marked(record) for record in records(labels)] == [[(text, "service", None)] for text in seen[::2]]
    press(page, "l")
    page.click("#revisit")
    expect(page.locator("#text")).to_have_text(seen[1])


def test_offsets_survive_emoji_and_markup_stays_text(page, serve, labels):
    text = "👨‍👩‍👧 🍣🍣 <img src=x> &amp;\r\n𠮷野家. We had tasty ramen here. Rude staff"
    visit(page, serve(text))
    assert page.text_content("#text") == text
    drag_over(page, "tasty ramen")
    press(page, "a")
    answer(page, "<b>noodles</b>")
    page.locator("#text .clause", has_text="Rude staff").click()
    page.get_by_role("button", name="service").click()
    page.get_by_role("button", name="negative").click()
    press(page, "Enter")
    assert marked(records(labels)[0]) == [
        ("tasty ramen", "<b>noodles</b>", None),
        ("Rude staff", "service", "negative"),
    ]

    page.reload()
    expect(page.locator("#finished")).to_be_visible()
    press(page, "b")
    expect(page.locator("#text mark")).to_have_text(["tasty ramen", "Rude staff"])
    expect(page.get_by_role("button", name="<b>noodles</b>")).to_be_visible()
    expect(page.locator("main img, main b")).to_have_count(0)


def test_right_to_left_at_phone_width(new_page, serve, labels):
    page = new_page(viewport={"width": 360, "height": 640})
    visit(page, serve("الطعام لذيذ جدا. الخدمة بطيئة. " + "و" * 200))
    expect(page.locator("#text")).to_have_css("direction", "rtl")
    expect(page.locator("#confirm")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press(page, "ArrowLeft 2 Enter")
    assert marked(records(labels)[0]) == [("الخدمة بطيئة", "service", None)]


def test_a_second_tab_cannot_overwrite_newer_work(new_page, problems, serve, labels):
    server, first, second = serve(SUSHI), new_page(), new_page()
    visit(first, server)
    visit(second, server)
    press(first, "1 Enter")
    press(second, "2 Enter")
    expect(second.locator("#notice")).to_contain_text("Not saved")
    expect(second.locator("#selection")).to_contain_text("food")
    assert marked(records(labels)[0]) == [("Great sushi", "food", None)]
    assert "409" in problems.pop()

    press(second, "z Enter")
    assert marked(records(labels)[0]) == [("Great sushi", "service", None)]


def test_nothing_is_called_saved_while_the_server_is_down(page, problems, serve, labels):
    server = serve(SUSHI)
    visit(page, server)
    server.stop()
    press(page, "1 Enter")
    expect(page.locator("#notice")).to_contain_text("Not saved")
    expect(page.locator("#text mark")).to_have_text("Great sushi")
    assert not labels.exists()
    page.close()
    problems[:] = [problem for problem in problems if "net::ERR_" not in problem]


def test_late_suggestions_wait_to_be_asked_for(page, serve, labels):
    learner = fixed_learner()
    visit(page, serve(SUSHI, learner=learner))
    press(page, "2")
    learner.advice = suggesting(SUSHI, [Span(0, 11, "food"), Span(13, 23, "service", "negative")])
    expect(page.locator("#fill")).to_be_visible(timeout=60_000)
    expect(page.locator("#text mark")).to_have_count(1)
    press(page, "g Enter")
    assert marked(records(labels)[0]) == [
        ("Great sushi", "service", None),
        ("rude staff", "service", "negative"),
    ]


def test_spans_that_are_out_of_sight_are_pointed_out(page, serve):
    text = "Good soup." + "\n" * 60 + "Fine wine."
    spans = [Span(0, 9, "food"), Span(70, 79, "food")]
    visit(page, serve(text, learner=fixed_learner(suggesting(text, spans))))
    expect(page.locator("#below")).to_have_text("↓ 1 more span")
    expect(page.locator("#below")).to_be_in_viewport(ratio=1)
    press(page, "ArrowRight")
    expect(page.locator("#below")).to_be_hidden()


def test_clicked_words_become_seeds_and_links(page, serve, tmp_path):
    found = {"name": "view/bay", "discovered": True, "share": 0.2, "words": ["view", "bay", "noodles"]}
    visit(page, serve(SUSHI, learner=fixed_learner(suggesting(SUSHI, [], [found]))))
    for words, action, shown in [
        (["noodles"], "Add as seeds", "noodles×"),
        (["view", "bay"], "Cannot link", "view ≠ bay"),
    ]:
        for word in words:
            page.get_by_role("button", name=word, exact=True).click()
        page.get_by_role("button", name=action).click()
        expect(page.locator("#topics")).to_contain_text(shown)
    assert read_aspects(tmp_path / "aspects.toml") == Guidance(
        {"food": ["noodles"], "service": []}, [], [["view", "bay"]]
    )


def test_the_twentieth_review_is_called_enough(page, serve, labels):
    labels.write_text("".join(f'{{"text": "Visit {number}", "spans": []}}\n' for number in range(19)))
    visit(page, serve("Good soup", "Fine wine", learner=fixed_learner()))
    expect(page.locator("#enough")).to_be_hidden()
    press(page, "1 Enter")
    expect(page.locator("#enough")).to_be_visible()
    press(page, "1 Enter")
    expect(page.locator("#enough")).to_be_hidden()
