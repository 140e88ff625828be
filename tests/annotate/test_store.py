import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from aspectra.annotate.disk import ConflictError
from aspectra.annotate.store import Store
from aspectra.errors import AspectraError
from aspectra.formats.annotations import read_annotations
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Span
from tests.annotate.helpers import marked, records

TEXT = "Great sushi, rude staff."
KEY = row_key(TEXT)


def annotation(aspect, text=TEXT):
    return Annotation("r1", text, [Span(0, 11, aspect, "positive")])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labels.jsonl"


def test_a_confirmation_is_in_the_file_when_put_returns(path):
    Store(path).put(annotation("food"), None)
    assert [saved.spans for saved in read_annotations(path)] == [annotation("food").spans]


def test_a_second_writer_cannot_overwrite_or_remove_newer_work(path):
    first, second = Store(path), Store(path)
    first.put(annotation("food"), None)
    with pytest.raises(ConflictError):
        second.put(annotation("price"), None)

    stale = second.revision(KEY)
    first.put(annotation("fish"), stale)
    with pytest.raises(ConflictError):
        second.put(annotation("price"), stale)
    with pytest.raises(ConflictError):
        second.remove(KEY, stale)
    assert [saved.spans for saved in read_annotations(path)] == [annotation("fish").spans]


def test_writers_of_different_reviews_lose_nothing(path):
    def write(writer):
        store = Store(path)
        for number in range(8):
            store.put(annotation("food", f"Great sushi {writer} {number}"), None)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, range(3)))
    assert len({record["text"] for record in records(path)}) == 24


def test_other_lines_stay_as_they_were_typed(path):
    typed = '{ "text":"Caf\\u00e9\u2028ok", "spans":[], "big": 123456789012345678901234567890 }'
    path.write_bytes(f"\ufeff{typed}\r\n\r\n{typed}".encode())
    store = Store(path)
    store.put(annotation("food"), None)
    store.rename("food", "fish")
    store.remove(KEY, store.revision(KEY))
    assert path.read_bytes().decode() == f"{typed}\n{typed}\n"


def test_a_correction_keeps_unknown_keys_but_not_the_models_own(path):
    spans = [
        {"start": 0, "end": 5, "aspect": "food", "confidence": 0.4, "note": "resized"},
        {"start": 13, "end": 23, "aspect": "food", "note": "relabelled"},
    ]
    path.write_text(
        json.dumps({"id": "007", "text": TEXT, "spans": spans, "unscored": [[11, 13]], "coder": "A"})
    )
    store = Store(path)
    store.put(Annotation("r1", TEXT, [Span(0, 11, "food"), Span(13, 23, "service")]), store.revision(KEY))
    spans = [
        {"start": 0, "end": 11, "aspect": "food", "note": "resized"},
        {"start": 13, "end": 23, "aspect": "service", "note": "relabelled"},
    ]
    assert records(path) == [
        {"id": "007", "text": TEXT, "spans": spans, "unscored": [[11, 13]], "coder": "A"}
    ]


def test_renaming_reaches_every_spelling(path):
    store = Store(path)
    store.put(
        Annotation("r1", TEXT, [Span(0, 11, "Food"), Span(13, 17, "food "), Span(18, 23, "staff")]), None
    )
    store.rename("food", "meal")
    assert [aspect for _, aspect, _ in marked(records(path)[0])] == ["meal", "meal", "staff"]


def test_a_file_that_was_broken_meanwhile_is_not_overwritten(path):
    store = Store(path)
    store.put(annotation("food"), None)
    broken = path.read_text() + '{"text": "cut of'
    path.write_text(broken)
    with pytest.raises(AspectraError, match="line 2"):
        store.put(annotation("food", "Great noodles"), None)
    assert path.read_text() == broken
