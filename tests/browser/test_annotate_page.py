"""The page without a model, or with one whose advice is fixed. test_whole_path.py has the real one."""

import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect

from aspectra import read_reviews
from aspectra.annotate.advice import Advice, advise
from aspectra.annotate.opening import open_session
from aspectra.annotate.sample import draw
from aspectra.annotate.spot_checks import SpotChecks, questions_of
from aspectra.annotate.web import create_app, listen
from aspectra.formats.aspects import read_aspects
from aspectra.pipeline.origin import row_key
from aspectra.records import Guidance, Review, Span
from aspectra.report.checks import read_theme_checks, theme_checks_path
from tests.annotate.helpers import fixed_worker, marked, records
from tests.browser.keyboard import answer, press, read, settle

pytestmark = pytest.mark.slow

SUSHI = "Great sushi, rude staff. The view of the bay is lovely."


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.jsonl"


class Running:
    """A server on a thread, which starts much sooner than a process."""

    def __init__(self, session, port):
        listener = listen(port, session.store.path)
        self.session, self.port = session, listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/?token=secret"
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

        def start(*texts, learner=None, port=0, **options):
            reviews = [Review(str(number), text) for number, text in enumerate(texts, 1)]
            session = stack.enter_context(open_session(reviews, labels, aspects, True, **options))
            session.learner = learner
            server = Running(session, port)
            stack.callback(server.stop)
            return server

        yield start


def suggesting(text, spans, aspects=(), themes=()):
    return Advice([], {row_key(text): spans}, aspects, None, 0, [], themes)


def visit(page, server):
    page.goto(server.address)
    expect(page.locator("#text")).to_be_visible(timeout=60_000)
    settle(page)


def hold_saves(page):
    """Keeps each save with the server until the function that is returned is called."""
    saves = []
    page.route("**/api/confirm?*", lambda route: saves.append(route))

    def release():
        while not saves:
            page.wait_for_timeout(20)
        saves.pop().fallback()

    return release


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
    learner = fixed_worker()
    visit(page, serve(SUSHI, learner=learner))
    press(page, "2")
    learner.result = suggesting(SUSHI, [Span(0, 11, "food"), Span(13, 23, "service", "negative")])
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
    visit(page, serve(text, learner=fixed_worker(suggesting(text, spans))))
    expect(page.locator("#below")).to_have_text("↓ 1 more span")
    expect(page.locator("#below")).to_be_in_viewport(ratio=1)
    press(page, "ArrowRight")
    expect(page.locator("#below")).to_be_hidden()


def test_clicked_words_become_seeds_and_links(page, serve, tmp_path):
    found = {"name": "view/bay", "discovered": True, "share": 0.2, "words": ["view", "bay", "noodles"]}
    visit(page, serve(SUSHI, learner=fixed_worker(suggesting(SUSHI, [], [found]))))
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


def test_copies_of_one_review_count_once_and_give_no_estimate(
    page, serve, labels, demo_reviews, demo_annotations
):
    [first, *_] = records(demo_annotations)
    labels.write_text("".join(json.dumps(first | {"id": str(number)}) + "\n" for number in range(20)))
    learner, pool = fixed_worker(), draw(read_reviews(demo_reviews), 50, seed=0)
    learner.submit = lambda lesson: setattr(learner, "result", learner.result or advise(pool, lesson, 0, 1))
    server = serve(SUSHI, learner=learner)
    server.session.learn()
    visit(page, server)
    expect(page.locator("#count")).to_have_text("1 of 20 reviews")
    expect(page.locator("#model-state")).to_have_text("Learned from 1 review")
    expect(page.locator("#estimate")).to_contain_text("once there are enough reviews")


def test_the_twentieth_review_is_called_enough(page, serve, labels):
    labels.write_text("".join(f'{{"text": "Visit {number}", "spans": []}}\n' for number in range(19)))
    visit(page, serve("Good soup", "Fine wine", learner=fixed_worker()))
    expect(page.locator("#enough")).to_be_hidden()
    press(page, "1 Enter")
    expect(page.locator("#enough")).to_be_visible()
    press(page, "1 Enter")
    expect(page.locator("#enough")).to_be_hidden()


@pytest.mark.parametrize("twice", ["Enter", "s", "#confirm", "#skip"])
def test_a_double_press_moves_on_once(page, serve, twice):
    server = serve("Good soup", "Slow waiter", "Fine wine")
    visit(page, server)
    # The page's clock stands still, so that a busy machine cannot pull the two presses apart.
    page.evaluate("""() => {
        performance.now = () => 0;
        Object.defineProperty(Event.prototype, "timeStamp", { get: () => window.clock ?? 100 });
    }""")

    def passed_after_pressing(times):
        for _ in range(times):
            (page.click if twice.startswith("#") else page.keyboard.press)(twice)
        settle(page)
        return len(server.session.saved()) + len(server.session.skipped())

    assert passed_after_pressing(2) == 1
    assert passed_after_pressing(1) == 1
    page.evaluate("window.clock = 600")
    assert passed_after_pressing(1) == 2


def test_keys_during_a_save_reach_the_next_review(page, serve, labels):
    visit(page, serve("Good soup, fine wine", "Slow waiter, warm beer"))
    release = hold_saves(page)
    for key in ["1", "Enter", "Enter", "2", "n", "a", *"drinx", "Backspace", *"ks", "Enter", "Enter", "p"]:
        page.keyboard.press(key)
    release()
    settle(page)
    assert len(records(labels)) == 1
    page.keyboard.press("Enter")
    release()
    settle(page)
    assert [span[1:] for span in marked(records(labels)[1])] == [
        ("service", "negative"),
        ("drinks", "positive"),
    ]


@pytest.mark.parametrize("leaving", ["s", "b", "l"])
def test_a_correction_is_saved_on_moving_away_from_it(page, serve, labels, leaving):
    visit(page, serve("Good soup", "Slow waiter", "Fine wine"))
    press(page, f"1 Enter 1 Enter b 2 {leaving}")
    expect(page.locator("#status")).to_contain_text("Saved your correction")
    assert [marked(record)[0][1] for record in records(labels)] == ["food", "service"]
    press(page, "z")
    assert [marked(record)[0][1] for record in records(labels)] == ["food", "food"]


def test_marks_in_hand_outlive_a_restart(new_page, problems, serve, labels):
    texts = ["🍣 Great sushi, rude staff. A view", "🍣 Great ramen, slow staff. A bar"]
    server, page = serve(*texts), new_page()
    visit(page, server)
    press(page, "s 1 p")
    text = page.text_content("#text")
    while not server.session.bookmark.read().drafts or "positive" not in str(server.session.bookmark.read()):
        page.wait_for_timeout(20)
    server.stop()

    # What the server got is there for any browser, on any port.
    server, page = serve(*texts), new_page()
    visit(page, server)
    expect(page.locator("#text")).to_have_text(text)
    expect(page.locator("#text mark")).to_have_count(1)
    server.stop()

    # What was marked while it was away comes from this browser.
    press(page, "ArrowRight 2 n")
    visit(page := page.context.new_page(), serve(*texts, port=server.port))
    press(page, "Enter")
    [record] = records(labels)
    assert marked(record) == [(text[:13], "food", "positive"), (text[15:25], "service", "negative")]
    page.context.browser.contexts[0].close()
    page.context.close()
    problems[:] = [problem for problem in problems if "net::ERR_" not in problem]


def test_an_undone_skip_is_not_skipped(page, serve):
    visit(page, serve("Good soup", "Slow waiter"))
    first = page.text_content("#text")
    press(page, "s z")
    page.reload()
    expect(page.locator("#text")).to_have_text(first)


def test_resizing_a_span_never_loses_its_neighbour(page, serve, labels):
    visit(page, serve("Great sushi, very rude staff, cold soup, warm beer"))
    press(page, "1 p 2 n 1 n 1 o")
    marks, before = page.locator("#text mark"), ["Great sushi", "very rude staff", "cold soup", "warm beer"]
    press(page, "ArrowUp ArrowUp ArrowUp Shift+ArrowDown")
    expect(page.locator("#notice")).to_contain_text("in the way")
    expect(marks).to_have_text(before)
    press(page, "Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight")
    expect(marks).to_have_text(["Great sushi, very rude", "staff", *before[2:]])
    press(page, "Shift+ArrowUp ArrowDown , , , ,")
    expect(marks).to_have_text(["Great", "sushi, very rude staff", *before[2:]])
    press(page, ". ArrowDown Shift+ArrowDown")
    expect(marks).to_have_text([*before[:2], "cold soup, warm beer"])
    press(page, "Shift+ArrowUp Enter")
    sentiments = ["positive", "negative", "negative", "neutral"]
    assert [span[::2] for span in marked(records(labels)[0])] == list(zip(before, sentiments, strict=True))


def test_suggestions_follow_a_rename_and_are_renewed_on_request(page, serve, labels):
    learner = fixed_worker(suggesting(SUSHI, [Span(0, 11, "food"), Span(13, 23, "food")]))
    visit(page, serve(SUSHI, learner=learner))
    press(page, "r Tab")
    answer(page, "meal")
    labelled = "#text mark[data-label*='meal']"
    expect(page.locator(labelled)).to_have_count(2)
    page.reload()
    expect(page.locator(labelled)).to_have_count(2)
    settle(page)
    press(page, "g")
    expect(page.locator("#status")).to_have_text("The model suggests nothing new")

    press(page, "p")
    learner.result = suggesting(SUSHI, [Span(0, 11, "service"), Span(13, 23, "service", "negative")])
    expect(page.locator("#fill")).to_be_visible(timeout=60_000)
    press(page, "g")
    expect(page.locator("#fill")).to_be_hidden()
    press(page, "Enter")
    assert [span[1:] for span in marked(records(labels)[0])] == [
        ("meal", "positive"),
        ("service", "negative"),
    ]


def test_an_aspect_keeps_its_key_and_colour_and_a_shorter_name_can_be_added(page, serve, labels):
    visit(page, serve("Long list, sour glass, short list, rude staff"))
    for name in ("wine list", "wine"):
        press(page, "a")
        answer(page, name)
        press(page, "ArrowRight")
    press(page, "a")
    answer(page, "wine l", "")
    press(page, "r")
    page.select_option("#rename-dialog select", "food")
    page.get_by_role("button", name="Remove this aspect").click()
    settle(page)
    page.reload()
    expect(page.locator("#aspects button")).to_have_text(["2service", "3wine list", "4wine"])
    expect(page.locator("#text mark.c2")).to_have_text(["Long list", "short list"])
    settle(page)
    press(page, "1 ArrowRight ArrowRight ArrowRight 2 Enter")
    assert [span[1] for span in marked(records(labels)[0])] == ["wine list", "wine", "wine list", "service"]


def test_stars_and_faces_can_be_marked(page, serve, labels):
    cases = {
        "Good soup ★★★☆☆": ("1", "Good soup ★★★☆☆"),
        "Cold soup :(": ("1", "Cold soup :("),
        "Cold soup :-( Fine wine": ("1", "Cold soup :-("),
        "Cold soup. ★☆☆☆☆": ("Shift+ArrowLeft 1 Shift+ArrowRight . .", "★☆☆☆☆"),
        "Cold soup?!?": ("1 Shift+ArrowRight", "Cold soup?!?"),
        ":(": ("1", ":("),
    }
    visit(page, serve(*cases, sample=len(cases)))
    for _ in cases:
        keys, wanted = cases[page.text_content("#text")]
        press(page, f"{keys} Enter")
        assert marked(records(labels)[-1]) == [(wanted, "food", None)]


def test_a_label_stands_where_its_words_end(page, serve):
    cases = {
        "الطعام لذيذ جدا. الخدمة بطيئة": ["left", "left"],
        "iPhone ممتاز وسريع جدا. الخدمة بطيئة": ["left", "left"],
        "האוכל היה טעים מאוד. Slow staff": ["left", "right"],
        "The soup was very good indeed. الخدمة بطيئة": ["right", "left"],
    }
    room = """(mark) => {
        const words = new Range();
        words.selectNodeContents(mark.firstChild);
        const [inner, outer] = [words, mark].map((each) => each.getBoundingClientRect());
        return [inner.left - outer.left, outer.right - inner.right];
    }"""
    visit(page, serve(*cases))
    for _ in cases:
        press(page, "1 p 2 n")
        rooms = [mark.evaluate(room) for mark in page.locator("#text mark").all()]
        assert all(min(room) < 5 and 20 < max(room) < 100 for room in rooms)
        assert ["left" if left > right else "right" for left, right in rooms] == cases[
            page.text_content("#text")
        ]
        press(page, "Enter")


def test_typing_through_an_input_method(page, serve, labels, tmp_path):
    visit(page, serve("服务太慢了，价格也贵", learner=fixed_worker()))
    browser = page.context.new_cdp_session(page)

    def key(code, name="Process"):
        for kind in ("rawKeyDown", "keyUp"):
            browser.send(
                "Input.dispatchKeyEvent",
                {"type": kind, "key": name, "code": code, "windowsVirtualKeyCode": 229},
            )

    def compose(letters, result):
        for count, letter in enumerate(letters, 1):
            key(f"Key{letter.upper()}")
            browser.send(
                "Input.imeSetComposition",
                {"text": letters[:count], "selectionStart": count, "selectionEnd": count},
            )
        # These choose among the candidates, and are not meant for the page.
        for code, name in [("Digit1", "1"), ("Escape", "Escape"), ("Enter", "Enter")]:
            key(code, name)
        browser.send("Input.insertText", {"text": result})

    key("KeyA")
    compose("fuwu", "服务")
    expect(page.locator("#pick-dialog input")).to_have_value("服务")
    press(page, "Enter")
    key("KeyN")
    key("KeyT")
    compose("man", "慢，")
    compose("taidu", "态度")
    expect(page.locator("#steer-words")).to_be_focused()
    assert not labels.exists()
    page.select_option("#steer-aspect", "服务")
    press(page, "Enter 1 Enter")
    assert read_aspects(tmp_path / "aspects.toml").aspects["服务"] == ["慢", "态度"]
    assert marked(records(labels)[0]) == [("服务太慢了", "服务", "negative"), ("价格也贵", "food", None)]


def test_a_language_models_labels_are_suggestions_until_they_are_confirmed(page, serve, labels):
    text = "Add a timer, slow app"
    spans = [{"start": 0, "end": 11, "aspect": "features"}, {"start": 13, "end": 21, "aspect": "speed"}]
    taught = {"id": "t", "text": text, "spans": spans, "labelled_by": "model", "chosen_by": "model"}
    labels.write_text(json.dumps(taught) + "\n")
    visit(page, serve(SUSHI, learner=fixed_worker()))
    expect(page.locator("#count")).to_contain_text("0 of")
    expect(page.locator("#review-state")).to_contain_text("2 suggestions from a language model")
    press(page, "q Enter")
    corrected = [spans[0] | {"request": True}, spans[1]]
    assert records(labels) == [{"id": "t", "text": text, "spans": corrected, "chosen_by": "model"}]
    press(page, "z")
    assert records(labels) == [taught]


def test_offered_seeds_are_added_and_a_theme_becomes_an_aspect(page, serve, tmp_path, labels):
    food = {"name": "food", "discovered": False, "share": 0.5, "words": [], "suggested_seeds": ["ramen"]}
    theme = {"name": "long wait", "aspect": "service", "general": False, "kind": "complaint"}
    theme |= {"phrases": ["long wait", "an hour"], "share": 0.04, "complaint_share": 0.03}
    theme |= {"quote": "<i>we waited</i> an hour"}
    themes = [theme, theme | {"name": "great place", "general": True}]
    visit(page, serve(SUSHI, learner=fixed_worker(suggesting(SUSHI, [], [food], themes))))
    page.get_by_role("button", name="Add the seed ramen").click()
    settle(page)
    page.locator("#themes summary").focus()
    press(page, "Enter")
    assert not labels.exists()
    expect(page.locator("#theme-list q")).to_have_text(["<i>we waited</i> an hour"])
    page.get_by_role("button", name="Make an aspect of long wait").click()
    settle(page)
    answer(page, "waiting")
    wanted = {"food": ["ramen"], "service": [], "waiting": ["long wait", "an hour"]}
    assert read_aspects(tmp_path / "aspects.toml").aspects == wanted


def test_a_double_click_adds_or_removes_one_seed(page, serve, tmp_path):
    food = {"name": "food", "discovered": False, "words": [], "suggested_seeds": ["soup", "rice", "fish"]}
    (tmp_path / "aspects.toml").write_text('[aspects]\nfood = ["aaa", "aab", "aac"]\n')
    visit(page, serve(SUSHI, learner=fixed_worker(suggesting(SUSHI, [], [food]))))
    for name, left in (
        ("Remove the seed aaa", ["aab", "aac"]),
        ("Add the seed rice", ["aab", "aac", "rice"]),
    ):
        box = page.get_by_role("button", name=name).bounding_box()
        for _ in range(2):
            page.mouse.click(box["x"] + box["width"] - 5, box["y"] + 5)
            settle(page)
        assert read_aspects(tmp_path / "aspects.toml").aspects["food"] == left


def test_each_review_of_a_check_opens_at_its_start(page, serve):
    server = serve(*(f"Visit {number} was long. " * 400 for number in range(3)), sample=2)
    server.session.model_aspects = ["food"]
    visit(page, server)
    page.evaluate("scrollTo(0, 600)")
    press(page, "1 n")
    assert page.evaluate("scrollY") == 600
    press(page, "Enter")
    assert page.evaluate("scrollY") == 0


def test_a_sample_is_ticked_and_extended(page, serve, labels):
    server = serve(*(f"Visit {number}" for number in range(300)), sample=3)
    server.session.model_aspects = ["price", "food"]
    visit(page, server)
    press(page, "1 n 2 p n 3 o x Enter 2 Enter")
    read(page)
    press(page, "Enter")
    first, second, third = records(labels)
    assert (first["review_labels"], first["mixed"]) == ({"price": "negative", "food": None}, ["food"])
    assert (first["spans"], first["unscored"]) == ([], [[0, len(first["text"])]])
    assert (second["review_labels"], "mixed" in second) == ({"food": None}, False)
    assert third.keys() == {"id", "text", "spans"}
    # 1 − √((1/103 − 1/300) / (1/3 − 1/300))
    expect(page.locator("#narrower")).to_contain_text("100 more would make the report's intervals about 86%")
    press(page, "m")
    expect(page.locator("#count")).to_have_text("3 of 103 reviews")

    press(page, "b b b")
    expect(page.locator("#aspects .tick")).to_have_text(["−", "+ −", ""])
    press(page, "c w 1 Enter")
    assert records(labels)[0].keys() == {"id", "text", "spans"}


def test_a_theme_is_checked_by_yes_or_no(page, serve, labels):
    def extract(reviews):
        return [[Span(6, 10, "service", "negative", text="wait", theme="<b>long wait")] for _ in reviews]

    server = serve(SUSHI)
    reviews = [Review(str(number), f"Oh, a wait of {number}") for number in range(12)]
    finder = fixed_worker(questions_of(SimpleNamespace(extract=extract), reviews))
    server.session.spot_checks = SpotChecks(theme_checks_path(labels), finder)
    visit(page, server)
    check = page.get_by_role("button", name="Check <b>long wait")
    check.click()
    expect(page.locator(".context")).to_have_text("Oh, a wait of 0")
    # The second of each pair comes too soon to have been read.
    press(page, "y y")
    expect(page.locator("#check-count")).to_have_text("2 of 10")
    read(page)
    page.dblclick("[data-key=y]")
    settle(page)
    expect(page.locator("#check-count")).to_have_text("3 of 10")
    for key in "bnnyyyyyyy":
        read(page)
        press(page, key)
    expect(page.locator("#check-count")).to_have_text("8 of 10 fitted")
    press(page, "Enter")
    expect(page.locator("#spot-themes")).to_contain_text("8 of 10 fitted")
    answers = read_theme_checks(theme_checks_path(labels))
    assert [each.id for each in answers if not each.fits] == ["1", "2"]
    assert not labels.exists()
    check.click()
    expect(page.locator(".context")).to_have_text("Oh, a wait of 10")


def test_the_main_path_in_firefox(serve, firefox, labels):
    def press(keys):
        firefox.press(keys)
        firefox.wait('document.body.ariaBusy === "false"')

    text = "🍣 Great sushi, rude staff. The view is lovely ★★★★☆"
    server = serve(text, learner=fixed_worker(suggesting(text, [Span(0, 13, "food")])))
    firefox.goto(server.address)
    firefox.wait('document.querySelector("#text mark.suggested") && document.body.ariaBusy === "false"')
    press("p 2 n . a")
    firefox.type("view")
    press("Enter")
    firefox.goto(server.address)
    firefox.wait('document.querySelectorAll("#text mark").length === 3 && document.body.ariaBusy === "false"')
    press("Enter")
    wanted = [("🍣 Great sushi", "food", "positive"), ("rude staff", "service", "negative")]
    assert marked(records(labels)[0]) == [*wanted, ("view is lovely ★★★★☆", "view", None)]

    press("b")
    x, y = firefox.evaluate(
        "(({ x, y }) => [x, y + 12])(document.querySelector('.c1').getBoundingClientRect())"
    )
    firefox.drag((x + 6, y), (x + 24, y))
    firefox.click("[data-id='food']")
    firefox.click("#confirm")
    firefox.wait('document.body.ariaBusy === "false"')
    assert marked(records(labels)[0])[1:3] == [("rude", "food", None), ("staff", "service", "negative")]
    assert firefox.texts("#finished-title") == ["No reviews are left"]
