"""What is read and counted, from the export to the result."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from aspectra import AspectExtractor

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
