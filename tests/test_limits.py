"""Input that is within the limits must stay cheap, and input past them is refused before any work."""

import json
import re
import unicodedata
from pathlib import Path

import pytest

from aspectra import AspectraError, Guidance, limits
from tests.fits import quick_fit


def test_too_many_aspects_are_refused_before_the_reviews_are_read():
    unread = map(pytest.fail, ["the reviews were read"])
    aspects = Guidance({f"aspect {number}": [] for number in range(limits.MAX_ASPECTS + 1)})
    with pytest.raises(AspectraError, match=f"over the limit of {limits.MAX_ASPECTS:,}"):
        quick_fit("segment", unread, aspects)


def test_no_long_run_of_accents_is_ever_sorted(run, demo_reviews, demo_annotations, tmp_path, monkeypatch):
    """Normalising sorts a run in quadratic time, and can't be interrupted."""
    normalize, marks = unicodedata.normalize, "\u0301\u0316" * 2000

    def checked(form, text):
        assert marks[:400] not in text
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", checked)
    text = f"good pizza e{marks}"
    rows = [{"text": text, "rating": 5, "product": text}, {"text": "Cold tea.", "rating": text, text: 1}]
    labels = [{"text": text, "spans": [{"start": 0, "end": len(text), "aspect": "food"}]}]
    for name, records in (("marks.jsonl", rows), ("labels.jsonl", labels)):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    monkeypatch.chdir(tmp_path)
    guided = ["--annotations", demo_annotations, "--annotations", "labels.jsonl"]
    for command in (
        ["fit", demo_reviews, "marks.jsonl", *guided, "--iterations", 2, "-o", "model"],
        ["extract", "model", "marks.jsonl", *guided, "--dedupe"],
        ["report", "model", "marks.jsonl", "-o", "report.html"],
    ):
        assert run(*command).code == 0


def test_the_manual_gives_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = dict(re.findall(r"`(MAX_\w+)` \| ([\d,]+)", page))
    actual = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert stated == {name: f"{n >> 20 if 'BYTES' in name else n:,}" for name, n in actual.items()}
