"""Whole routes through the pages and the commands that they print, with the real model."""

import json
import re
import shlex
import signal

import pytest
from playwright.sync_api import expect

from aspectra import read_annotations, read_aspects
from aspectra.pipeline.model import FittedModel
from tests.annotate.helpers import marked, records, serving
from tests.browser.keyboard import answer, press, read
from tests.teachers.keyword_model import by_keywords

pytestmark = pytest.mark.slow

# A cold machine compiles the kernels during the first refit.
REFIT_MS = 300_000


def refitted(page, count):
    expect(page.locator("#model-state")).to_have_text(f"Learned from {count} reviews", timeout=REFIT_MS)
    expect(page.locator("#warnings li")).to_have_count(0)


def test_from_annotation_to_a_filtered_report(page, run, tmp_path, demo_reviews, demo_annotations):
    labels, aspects = tmp_path / "labels.jsonl", tmp_path / "labels.aspects.toml"
    labels.write_bytes(demo_annotations.read_bytes())
    before = records(labels)

    with serving(demo_reviews, "--annotations", labels) as server:
        page.goto(server.address)
        refitted(page, 20)
        expect(page.locator("#estimate strong")).to_have_text(re.compile(r"^\d+$"))
        # This review was open before there was a model, so its suggestions wait to be asked for.
        expect(page.locator("#text mark")).to_have_count(0)

        for _ in range(10):
            read(page)
            press(page, "s")
            if suggested := page.locator("#text mark.suggested").all_text_contents():
                break
        assert suggested
        assert records(labels) == before
        press(page, "Enter")
        expect(page.locator("#status")).to_contain_text("Saved")
        page.goto("about:blank")
    assert records(labels)[:20] == before
    assert [words for words, _, _ in marked(records(labels)[20])] == suggested
    assert records(labels)[20]["chosen_by"] == "model"
    assert "confidence" not in records(labels)[20]["spans"][0]

    with serving(demo_reviews, "--annotations", labels) as server:
        page.goto(server.address)
        refitted(page, 21)
        expect(page.locator("#count")).to_contain_text("21 of")
        expect(page.locator("#estimate svg")).to_be_visible()
        assert page.text_content("#text") != records(labels)[20]["text"]

        page.get_by_role("button", name=re.compile("^Name ")).first.click()
        answer(page, "<i>drinks</i>", "wine, beer")
        press(page, "t")
        page.keyboard.type("waiter, waitress")
        press(page, "Tab Tab Tab Enter")
        expect(page.locator("#topics")).to_contain_text("waiter = waitress")
        refitted(page, 21)
        page.goto("about:blank")
    assert read_aspects(aspects).aspects["<i>drinks</i>"] == ["wine", "beer"]
    assert read_aspects(aspects).must_link == [["waiter", "waitress"]]

    model, report = tmp_path / "shop.aspectra", tmp_path / "report.html"
    assert run("fit", demo_reviews, "--annotations", labels, "--aspects", aspects, "-o", model).code == 0
    assert run("report", model, demo_reviews, "-o", report).code == 0
    assert "<i>drinks</i>" in run("topics", model).out
    page.goto(report.as_uri())
    unfiltered = page.text_content("#review-count")
    page.select_option("#filter-aspect", label="price")
    expect(page.locator("#review-count")).not_to_have_text(unfiltered)
    shown = page.locator("#review-list article.review")
    assert 0 < shown.count() == shown.filter(has=page.locator("mark")).count()


def stopped(page, server):
    """Presses Ctrl-C, and gives the arguments of the command that is printed."""
    page.goto("about:blank")
    server.process.send_signal(signal.SIGINT)
    _, errors = server.process.communicate(timeout=60)
    return shlex.split(errors.splitlines()[-1].removeprefix("Next: aspectra "))


def keys_of(page):
    return {
        button.get_attribute("data-id"): button.inner_text()[0]
        for button in page.locator("#aspects button").all()
    }


def test_from_labelling_to_a_checked_report(page, run, tmp_path, monkeypatch, demo_reviews, demo_annotations):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.jsonl").write_bytes(demo_annotations.read_bytes())
    with serving(demo_reviews, "--annotations", "labels.jsonl", "--sample", 3) as server:
        page.goto(server.address)
        expect(page.locator("#text")).to_be_visible(timeout=REFIT_MS)
        keys, labelled = keys_of(page), []
        while page.locator("#text").is_visible():
            labelled.append(page.text_content("#text"))
            press(page, f"c {keys['service']} n Enter")
        fit = stopped(page, server)
    assert run(*fit).code == 0
    assert run("extract", fit[-1], demo_reviews, "-o", "spans.xlsx").code == 0

    checking = ["--annotations", "checked.jsonl", "--blind", "--sample", 30, "--model", fit[-1]]
    with serving(demo_reviews, *checking) as server:
        page.goto(server.address)
        expect(page.locator("#text")).to_be_visible(timeout=REFIT_MS)
        assert keys.items() <= keys_of(page).items()
        checked = []
        while page.locator("#text").is_visible():
            checked.append(page.text_content("#text"))
            press(page, f"{keys['service']} n Enter" if "wait" in checked[-1] else f"{keys['food']} p Enter")
        report = stopped(page, server)
    assert checked[: len(labelled)] != labelled
    assert len(read_annotations("checked.jsonl")) == 30

    result = run(*report, "--json")
    assert "can serve" not in result.err
    assert {row["aspect"]: row["basis"] for row in json.loads(result.out)["problems"]}["service"] == "checked"
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#overview")).to_contain_text(re.compile(r"checked\D+30\b|\b30\D+checked"))


def test_a_rename_of_suggestions_reaches_the_printed_fit(
    page, run, server, tmp_path, monkeypatch, demo_reviews
):
    monkeypatch.chdir(tmp_path)
    server.answer = by_keywords
    llm = ["--llm", server.url, "--llm-model", "tiny", "--sample", 60]
    assert run("teach", demo_reviews, *llm, "-o", "taught.jsonl").code == 0
    taught = (tmp_path / "taught.jsonl").read_bytes()

    with serving(
        demo_reviews, "--suggestions", "taught.jsonl", "--aspects", "taught.aspects.toml"
    ) as annotating:
        page.goto(annotating.address)
        expect(page.locator("#text")).to_be_visible(timeout=REFIT_MS)
        press(page, "Enter r")
        page.select_option("#rename-dialog select", "service")
        page.focus("#rename-dialog [name=to]")
        answer(page, "staff")
        fit = stopped(page, annotating)
    assert run(*fit).code == 0
    model = FittedModel.load(fit[-1])
    assert {"food", "staff", "service"} & {aspect.name for aspect in model.aspects} == {"food", "staff"}
    assert len(model.origin.annotated) == len(read_annotations("taught.jsonl"))
    assert {span.aspect for span in model.extract(["The waiter was rude."])[0]} == {"staff"}
    assert (tmp_path / "taught.jsonl").read_bytes() == taught
