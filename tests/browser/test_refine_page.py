"""`aspectra refine` in a browser, by keyboard alone."""

import json
import re
import shlex
import signal

import pytest
from playwright.sync_api import expect

from aspectra import read_annotations, read_aspects
from tests.annotate.helpers import records, serving, write_reviews
from tests.annotate.planted import REVIEWS
from tests.browser.keyboard import answer, press, read, settle
from tests.teachers.keyword_model import by_keywords, kind, listed

pytestmark = pytest.mark.slow

CODEBOOK = """name,description
delivery,The parcel was late
service,The staff were rude
price,It is expensive
noise,Loud music
dirt,Dirty toilets
"""
# A cold machine compiles the kernels during the first fit.
FIT_MS = 300_000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_reviews(tmp_path / "reviews.jsonl", [f"{each.text} Mail ann@example.org <i>" for each in REVIEWS])
    (tmp_path / "codes.csv").write_text(CODEBOOK)
    return tmp_path


def refining(*flags):
    return serving("reviews.jsonl", "-o", "shop.aspectra", "--threads", 1, *flags, command="refine")


def visit(page, running):
    page.goto(running.address)
    expect(page.locator("#problems li").first).to_be_visible(timeout=FIT_MS)
    settle(page)


def names(page):
    return page.locator("#problems [data-problem]").evaluate_all(
        "rows => rows.map(row => row.dataset.problem)"
    )


def go_to(page, name):
    here = page.get_attribute("#problems [aria-current=true]", "data-problem")
    steps = names(page).index(name) - names(page).index(here)
    press(page, ("ArrowDown " if steps > 0 else "ArrowUp ") * abs(steps))
    expect(page.locator("#detail h2")).to_have_text(name)


def test_from_a_codebook_to_the_report(new_page, run, folder):
    page = new_page(viewport={"width": 1024, "height": 600}, color_scheme="dark")
    with refining("--aspects", "codes.csv") as running:
        visit(page, running)
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(230, 233, 238)"
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1024, 600]
        expect(page.locator("#reviews li").first).to_contain_text("<i>")
        go_to(page, "delivery")
        press(page, "r")
        answer(page, "<b>post")
        go_to(page, "noise")
        press(page, "m")
        answer(page, "dirt")
        go_to(page, "price")
        listed_before = names(page)
        press(page, "d d")
        assert names(page) == [name for name in listed_before if name != "price"]
        press(page, "z")
        assert names(page) == listed_before

        # A refit changes nothing on the page until it is asked for.
        shown = page.inner_html("#list-view")
        expect(page.locator("#fresh")).to_be_visible(timeout=FIT_MS)
        assert page.inner_html("#list-view") == shown
        press(page, "u /")
        page.keyboard.type("loud speakers")
        expect(page.locator("#reviews li").first).to_contain_text("speakers")
        press(page, "Enter")
        answer(page, "din")

        press(page, "t")
        page.keyboard.type("yy")  # The second comes too soon to have been read.
        settle(page)
        read(page)
        press(page, "n")
        expect(page.locator("#ask-progress h3")).to_have_text("2 of 30 answers")
        press(page, "Escape c")
        for _ in range(30):
            press(page, "1 Enter" if re.search("late|slow", page.text_content("#text")) else "1 1 Enter")
        expect(page.locator("#ask-side .tick").first).to_be_visible()
        page.goto("about:blank")
    # It was killed.
    assert [each.asked for each in read_annotations("shop.labels.jsonl")] == [["din"]] * 2
    assert len(records(folder / "shop.checked.jsonl")) == 30
    assert (folder / "codes.csv").read_text() == CODEBOOK

    with refining("--aspects", "codes.csv") as running:
        visit(page, running)
        assert {"<b>post", "din", "price"} <= {*names(page)} - {"noise", "delivery"}
        press(page, "g")
        figure = page.text_content("#problems .big")
        with page.expect_popup() as opened:
            page.keyboard.press("Enter")
        expect(opened.value.locator(".fix .big").first).to_have_text(figure)
        page.goto("about:blank")
        running.process.send_signal(signal.SIGINT)
        _, errors = running.process.communicate(timeout=60)
    result = run(*shlex.split(errors.splitlines()[-1].removeprefix("Next: aspectra ")), "--json")
    assert {row["aspect"]: row["basis"] for row in json.loads(result.out)["problems"]}["<b>post"] == "checked"


def test_a_language_model_proposes_a_split_and_rereads(page, server, folder):
    server.answer = lambda asked: (
        listed(["parking", "noise"]) if kind(asked) == "list" else by_keywords(asked)
    )
    (folder / "codes.csv").write_text(CODEBOOK.replace("noise,Loud music", "sound,Loud music"))
    with refining("--aspects", "codes.csv", "--llm", server.url, "--llm-model", "tiny") as running:
        visit(page, running)
        assert server.requests == []
        go_to(page, "sound")
        press(page, "s")
        page.get_by_role("button", name="Ask tiny").click()
        expect(page.locator("[name=name0]")).to_have_value("noise")
        page.focus("[name=name0]")
        press(page, "Enter a")
        page.keyboard.press("Enter")
        expect(page.locator("dialog[open]")).to_have_count(0, timeout=FIT_MS)
        page.goto("about:blank")
    assert "ann@example.org" not in json.dumps(server.requests)
    assert read_aspects("shop.aspects.toml").descriptions["noise"] == "Loudness"
    labels = read_annotations("shop.labels.jsonl")
    assert [(each.labelled_by, each.extra["chosen_by"], each.asked) for each in labels] == [
        ("model", "model", ["noise"])
    ] * 100
