"""Runs the examples of the README and the manual, a page at a time in a folder of its own.

Python blocks run, and so do the `aspectra` lines of `sh` blocks. A block after `<!-- file: NAME -->` is
saved as that file, and one after `<!-- not run: why -->` is left alone.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from aspectra import read_reviews

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (file|not run): ([^\n]*?) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)
# These need the public corpora, a cluster or a person at the browser, so only their flags are checked.
CANNOT_RUN = re.compile(r"\bDATA\b|--scheduler|--resume|^aspectra (annotate|refine)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch, demo_reviews, demo_annotations, demo_aspects, demo_model):
    copies = {
        demo_reviews: ["reviews.csv", "new.csv"],
        demo_annotations: ["labels.jsonl", "gold.jsonl", "first.jsonl", "second.jsonl"],
        demo_annotations.with_name("checked.jsonl"): ["checked.jsonl"],
        demo_aspects: ["aspects.toml"],
        demo_model: ["shop.aspectra"],
    }
    for source, names in copies.items():
        for name in names:
            shutil.copy(source, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@each_page
@pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")
def test_examples_run(page, folder, run, request):
    namespace = {"texts": [review.text for review in read_reviews("reviews.csv")]}
    for mark, name, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark == "file":
            (folder / name).write_text(code, encoding="utf-8")
        if mark or language not in ("python", "sh"):
            continue
        if "minilm" in code:
            request.getfixturevalue("minilm")
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("aspectra "):
                arguments = shlex.split(line, comments=True)[1:]
                result = run(*arguments, *(["--help"] if CANNOT_RUN.search(line) else []))
                assert result.code == 0, f"{line}\n{result.err}"


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    """Those that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [
        (target.name, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *others = (page.resolve() for page in PAGES)
    assert set(others) - {target for target, _ in links(readme)} == set()


def test_the_files_that_the_map_names_exist():
    files = {path.as_posix() for folder in ("src", "tests") for path in (ROOT / folder).rglob("*")}
    named = re.findall(r"`([\w/]+(?:\.py|/))`", prose(ROOT / "docs" / "code.md"))
    missing = [
        name
        for name in named
        if not (ROOT / name).exists() and not any(file.endswith(f"/{name.rstrip('/')}") for file in files)
    ]
    assert named and missing == []
