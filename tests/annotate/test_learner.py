import os
import signal
import time
from contextlib import closing
from dataclasses import replace

import pytest

from aspectra import read_annotations, read_aspects, read_reviews
from aspectra.annotate.advice import Advice, Lesson, advise
from aspectra.annotate.sample import draw
from aspectra.annotate.worker import Worker
from aspectra.errors import AspectraError
from aspectra.pipeline.origin import row_key
from aspectra.records import Guidance

pytestmark = pytest.mark.slow


def pretend(lesson):
    if "refuse" in lesson.guidance.aspects:
        raise AspectraError("These links contradict each other.")
    if "crash" in lesson.guidance.aspects:
        os._exit(1)
    if "interrupt" in lesson.guidance.aspects:
        signal.raise_signal(signal.SIGINT)
    return Advice(list(lesson.guidance.aspects))


def taught(learner, *names):
    for name in names:
        learner.submit(Lesson([], Guidance({name: []})))
    while learner.busy:
        time.sleep(0.02)
    return learner.result.order, learner.problem


def test_the_newest_lesson_wins_and_a_failure_keeps_the_last_advice():
    learner = Worker(pretend)
    try:
        assert taught(learner, "one", "two", "three") == (["three"], None)
        assert taught(learner, "refuse") == (["three"], "These links contradict each other.")
        assert taught(learner, "four") == (["four"], None)
        order, problem = taught(learner, "crash")
        assert order == ["four"]
        assert "has stopped" in problem
    finally:
        learner.close()


def test_the_worker_ignores_ctrl_c_without_inheriting_that(monkeypatch):
    # As on Windows, where what the server sets does not reach a new process.
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with closing(Worker(pretend)) as learner:
        taught(learner, "one")
        assert taught(learner, "interrupt") == (["interrupt"], None)


def test_what_fits_no_aspect_is_not_offered_to_be_named(demo_reviews):
    advice = advise(draw(read_reviews(demo_reviews), 1000, seed=0), Lesson([], Guidance()), 0, 1)
    assert advice.aspects
    assert "other complaints" not in [aspect["name"] for aspect in advice.aspects]


def test_seed_words_alone_give_suggestions_of_the_named_aspects(demo_reviews, demo_aspects):
    pool, guidance = draw(read_reviews(demo_reviews), 1000, seed=0), read_aspects(demo_aspects)
    advice = advise(pool, Lesson([], guidance), seed=0, threads=1)
    assert {span.aspect for spans in advice.spans.values() for span in spans} == set(guidance.aspects)
    assert advice.estimate is None
    assert set() < set(advice.order) <= pool.keys()


def test_each_theme_comes_with_one_of_its_own_spans(demo_reviews, demo_annotations):
    lesson = Lesson(read_annotations(demo_annotations), Guidance())
    advice = advise(draw(read_reviews(demo_reviews), 1000, seed=0), lesson, seed=0, threads=1)
    quotes = {(theme["name"], theme["quote"]) for theme in advice.themes if theme["quote"]}
    assert len(quotes) > len(advice.themes) / 2
    shown = {(span.theme, span.text) for spans in advice.spans.values() for span in spans}
    named = {aspect["name"] for aspect in advice.aspects if not aspect["discovered"]}
    assert {(t["name"], t["quote"]) for t in advice.themes if t["aspect"] in named} & quotes <= shown


def test_taught_reviews_are_learnt_from_and_ranked_first(demo_reviews, demo_annotations):
    taught = [replace(each, labelled_by="model") for each in read_annotations(demo_annotations)]
    advice = advise(draw(read_reviews(demo_reviews), 1000, seed=0), Lesson([], Guidance(), taught), 0, 1)
    assert set(advice.order) == {row_key(each.text) for each in taught}
    assert any(advice.spans.values())
    assert (advice.estimate, advice.annotated) == (None, 0)
