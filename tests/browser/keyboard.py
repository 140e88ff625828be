"""Typing on the annotation page, at the pace of someone who sees what each key did."""

from playwright.sync_api import expect


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
        settle(page)


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=60_000)


def read(page):
    """Takes the time after which the same key again is no longer a double press."""
    page.wait_for_timeout(550)


def answer(page, *fields):
    """Types into a dialog's fields, from the one that has the focus, and submits it."""
    for number, text in enumerate(fields):
        if number:
            page.keyboard.press("Tab")
        page.keyboard.type(text)
    press(page, "Enter")
    expect(page.locator("dialog[open]")).to_have_count(0)
