"""Remake the pictures of the pages from the demo. Needs Chromium on PATH, and the `test` extra."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, expect, sync_playwright

IMAGES = Path(__file__).parent / "images"
ASPECTRA = [sys.executable, "-m", "aspectra"]
WIDTH = 1280
REFIT_MS = 300_000


def report(browser: Browser, demo: Path) -> bytes:
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
    page.goto((demo / "report.html").as_uri())
    height = page.evaluate("document.getElementById('overview').getBoundingClientRect().bottom") - 8
    return page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


def refine(browser: Browser, demo: Path) -> bytes:
    command = [*ASPECTRA, "refine", "reviews.csv", "-o", "shop.aspectra", "--no-browser"]
    command += ["--annotations", "annotations.jsonl"]
    page = browser.new_page(viewport={"width": WIDTH, "height": 672}, device_scale_factor=1.5)
    with subprocess.Popen(command, cwd=demo, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            expect(page.locator("#reviews li").first).to_be_visible(timeout=REFIT_MS)
            return page.screenshot()
        finally:
            server.terminate()


def annotate(browser: Browser, demo: Path) -> bytes:
    """The page after a session in which the sample's annotations arrive two at a time."""
    lines = (demo / "annotations.jsonl").read_bytes().splitlines(keepends=True)
    command = [*ASPECTRA, "annotate", "reviews.csv", "--aspects", "aspects.toml", "--no-browser"]
    page = browser.new_page(viewport={"width": WIDTH, "height": 640}, device_scale_factor=1.5)
    with subprocess.Popen(command, cwd=demo, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            for count in range(10, 20, 2):
                (demo / "next.jsonl").write_bytes(b"".join(lines[:count]))
                (demo / "next.jsonl").replace(demo / "labels.jsonl")
                expect(page.locator("#model-state")).to_contain_text(f"from {count}", timeout=REFIT_MS)
            # On to the first review that is long enough to show several spans.
            while page.locator("#text mark").count() < 4:
                page.click("#skip")
                expect(page.locator("body")).to_have_attribute("aria-busy", "false")
            page.reload()
            expect(page.locator("#text mark").first).to_be_visible()
            return page.screenshot()
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run([*ASPECTRA, "demo", folder], check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for take in (report, refine, annotate):
            (IMAGES / f"{take.__name__}.png").write_bytes(take(browser, Path(folder)))


if __name__ == "__main__":
    main()
