from aspectra import read_aspects, read_reviews
from aspectra.annotate.advice import Lesson, advise
from aspectra.annotate.sample import draw


def test_seed_words_alone_give_suggestions_of_the_named_aspects(demo_reviews, demo_aspects):
    pool, guidance = draw(read_reviews(demo_reviews), 1000, seed=0), read_aspects(demo_aspects)
    advice = advise(pool, Lesson([], guidance), seed=0, threads=1)
    assert {span.aspect for spans in advice.spans.values() for span in spans} == set(guidance.aspects)
    assert advice.estimate is None
    assert set() < set(advice.order) <= pool.keys()
