import time
from contextlib import closing
from itertools import count, islice
from threading import Event

import numpy as np
import pytest

from aspectra import Guidance, Review
from aspectra.engine.base import blocks
from aspectra.engine.threads import Arena, Engine, thaw
from aspectra.pipeline.fit import prepare
from aspectra.settings import Settings
from tests.fits import reviews


def numbers(part, shared):
    return list(range(part.shard.first + part.low, part.shard.first + part.high))


def count_words(part, shared, sums):
    sums[0] += part.shard.review_start[part.high] - part.shard.review_start[part.low]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("batches", [1, 8, 500])
def test_batches_cover_each_review_once_however_many_threads_share_them(batches):
    dealt = []
    for threads in (1, 2, 7):
        with prepare(reviews(), (), Guidance(), Settings(), threads) as training:
            engine, each = training.engine, [(batch, batches) for batch in range(batches)]
            dealt.append([[n for part in engine.run(numbers, batch=batch) for n in part] for batch in each])
            assert sum(engine.total(count_words, [(1,)], batch=batch)[0] for batch in each) == engine.n_words
    assert dealt[0] == dealt[1] == dealt[2]
    assert all(batch == sorted(batch) for batch in dealt[0])
    assert sorted(n for batch in dealt[0] for n in batch) == list(range(len(reviews())))


@pytest.fixture
def engine(small_blocks):
    with prepare(reviews(), (), Guidance(), Settings(), 2) as training:
        yield training.engine


def test_a_free_thread_takes_over_the_share_of_a_stalled_one(engine):
    others_done, left = Event(), set(range(engine.n_reviews))

    def stall_on_the_first(part, shared):
        left.difference_update(numbers(part, shared))
        if not left:
            others_done.set()
        return part.shard.first + part.low > 0 or others_done.wait(10)

    assert all(engine.run(stall_on_the_first))


def test_sums_too_large_to_have_one_for_each_thread_are_added_up_by_fewer(engine, monkeypatch):
    tables = set()

    def note_table(part, shared, sums):
        tables.add(id(sums))
        count_words(part, shared, sums)
        time.sleep(0.001)

    monkeypatch.setattr("aspectra.engine.threads._MOST_SUMS", 5)
    assert engine.total(note_table, [(3,)])[0][0] == engine.n_words
    assert len(tables) == 1


def test_map_keeps_order_and_reads_only_a_little_ahead():
    endless = count()
    with closing(Engine(3)) as engine:
        assert list(islice(engine.map(str, endless), 10)) == list("0123456789")
    assert next(endless) <= 14


def test_blocks_of_empty_reviews_end_too():
    cut = list(blocks([Review("", "")] * 25, 1000))
    assert [(block.first, len(block.reviews)) for block in cut] == [(0, 10), (10, 10), (20, 5)]


def test_an_arena_keeps_writable_copies_across_files(monkeypatch):
    monkeypatch.setattr("aspectra.engine.threads._FIRST_BYTES", 100)
    originals = [np.arange(n * 2, dtype=kind).reshape(n, 2) for n in (0, 3, 500) for kind in ("u1", "f8")]
    with closing(Arena()) as arena:
        kept = [arena.keep(array) for array in originals]
        frozen = arena.freeze({"a": 1})
    for array in kept:
        array += 1
    for array, original in zip(kept, originals, strict=True):
        np.testing.assert_array_equal(array, original + 1, strict=True)
    assert thaw(frozen) == {"a": 1}
