from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from aspectra import Annotation
from aspectra.engine.threads import Engine
from aspectra.inputs import as_reviews
from aspectra.pipeline.held import Sieve
from aspectra.progress import silent

TEXTS = [
    f"On day {n} the courier left the parcel in the rain and nobody came" if n % 3 else "Good"
    for n in range(12)
]


def taken(reviews, held):
    sieve = Sieve([Annotation("", TEXTS[10], [])], Mock(held=held, baseline=None))
    with closing(Engine(1)) as engine:
        sieve.pour(reviews, engine, silent)
        return [text for block in engine.blocks for text in block.texts], sieve.sifted(engine).held


@pytest.mark.parametrize("header", [None, "text", "id,text"])
def test_a_cumulative_export_adds_only_what_is_new(tmp_path, header):
    def export(count, dedupe=True):
        rows = [f"r{n},{text}" if header == "id,text" else text for n, text in enumerate(TEXTS[:count])]
        (tmp_path / "r.csv").write_text("\n".join([str(header), *rows]))
        return as_reviews(tmp_path / "r.csv" if header else rows, dedupe=dedupe)

    first, held = taken(export(7), np.empty(0, np.int64))
    second, both = taken(export(12), held)
    assert (first, second) == (TEXTS[:7], [*TEXTS[7:10], TEXTS[11]])
    assert (len(both), taken(export(12), both)[0]) == (11, [])
    assert len(taken(export(12, dedupe=False), both)[0]) == 11
