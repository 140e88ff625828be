"""What is read and counted, from the export to the result."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from aspectra import Annotation, AspectExtractor, Span, read_reviews

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")]

EXPORTS = Path(__file__).parents[1] / "formats" / "reviews" / "exports"
MONTHS = [EXPORTS / "jan-feb.csv", EXPORTS / "feb-mar.csv"]


@pytest.fixture(scope="module")
def frame():
    return pl.concat([pl.read_csv(path, try_parse_dates=True) for path in MONTHS])


@pytest.fixture(scope="module")
def model(frame):
    return AspectExtractor(n_jobs=1).fit(frame)


def test_a_frame_is_counted_once_with_its_dates_and_extracted_row_by_row(model, frame):
    for table in (frame, pd.DataFrame(frame.to_dict(as_series=False))):
        (summary,) = model.report(table)["summary"]
        assert (summary["reviews"], summary["duplicates"], summary["first_date"]) == (60, 20, "2024-01-01")
        assert len(model.extract(table)) == 80
    assert model.report(frame, dedupe=False)["summary"][0]["reviews"] == 80


def test_an_update_from_a_cumulative_export_adds_only_what_is_new(run, tmp_path):
    def reviews(*arguments):
        code, out, err = run("fit", *arguments, "--threads", 1, "--json")
        assert code == 0, err
        return json.loads(out)["corpus"]["reviews"]

    first, second, third = (tmp_path / f"{name}.aspectra" for name in "abc")
    assert reviews(MONTHS[0], "-o", first) == 40
    assert reviews(*MONTHS, "--update", first, "-o", second) == 60
    assert reviews(MONTHS[1], "--update", second, "-o", third) == 60


def test_annotations_and_checks_of_the_body_alone_still_match(model):
    path = EXPORTS / "titles.csv"
    bodies = read_reviews(path, text_columns="text")
    marked = [Annotation(r.id, r.text, [Span(3, 7, model.aspects_[0], "negative")]) for r in bodies]
    assert model.report(path, checked=marked[:12])["summary"][0]["checked_reviews"] == 12
    for review, spans in zip(read_reviews(path), model.extract(path, annotations=marked), strict=True):
        assert [review.text[span.start : span.end] for span in spans] == ["came"]
