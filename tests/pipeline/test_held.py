from contextlib import closing

import pytest

from aspectra.engine.base import Source
from aspectra.engine.threads import Engine
from aspectra.inputs import as_reviews
from aspectra.pipeline.held import NONE_HELD, now_held, take_new
from aspectra.progress import silent

TEXTS = [
    f"On day {n} the courier left the parcel in the rain and nobody came" if n % 3 else "Good"
    for n in range(12)
]


def taken(reviews, held):
    with closing(Engine(1)) as engine:
        take_new(engine, Source(reviews, 500, lambda review: "day 10" in review.text), held, silent)
        return [text for block in engine.blocks for text in block.texts], now_held(engine, held)


@pytest.mark.parametrize("header", [None, "text", "id,text"])
def test_a_cumulative_export_adds_only_what_is_new(tmp_path, header):
    def export(count, dedupe=True):
        rows = [f"r{n},{text}" if header == "id,text" else text for n, text in enumerate(TEXTS[:count])]
        (tmp_path / "r.csv").write_text("\n".join([str(header), *rows]))
        return as_reviews(tmp_path / "r.csv" if header else rows, dedupe=dedupe)

    first, held = taken(export(7), NONE_HELD)
    second, both = taken(export(12), held)
    assert (first, second) == (TEXTS[:7], [*TEXTS[7:10], TEXTS[11]])
    assert (len(both), taken(export(12), both)[0]) == (11, [])
    assert len(taken(export(12, dedupe=False), both)[0]) == 11
