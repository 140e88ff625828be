"""Real Chromium and Firefox. A test fails if one of its pages logs an error or asks for anything outside."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.firefox import launch
from tests.teachers.mock_chat import server  # noqa: F401


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


# Not for the session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def problems():
    """Console errors, exceptions and outside requests. A test that expects some removes them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, problems):
    """Opens a watched page. Keywords go to `Browser.new_context`, such as `viewport` or `color_scheme`."""
    contexts = []

    def is_outside(url):
        parts = urlsplit(url)
        return parts.scheme not in ("file", "data", "blob") and parts.hostname != "127.0.0.1"

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    def log(message):
        if message.type == "error":
            problems.append(f"console: {message.text}")

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
        contexts.append(context)
        context.route(is_outside, refuse)
        page = context.new_page()
        page.on("console", log)
        page.on("pageerror", lambda error: problems.append(f"exception: {error}"))
        return page

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def firefox(tmp_path_factory):
    """A new Firefox takes seconds to start, so one test should walk a whole path in it."""
    with launch(installed("firefox", "firefox-esr"), tmp_path_factory.mktemp("firefox")) as window:
        yield window
        assert window.evaluate("window.problems") == []
