from collections import Counter

from aspectra.annotate.sample import draw, draw_sample
from aspectra.pipeline.origin import row_key
from aspectra.records import Review

REVIEWS = [Review(str(number), f"Review number {number}") for number in range(100)]


def test_the_sample_depends_on_the_seed_and_not_on_the_files_order():
    sample = list(draw(REVIEWS, 10, seed=3))
    assert len(sample) == 10
    assert list(draw(reversed(REVIEWS), 10, seed=3)) == sample
    assert list(draw(REVIEWS, 60, seed=3))[:10] == sample
    assert list(draw(REVIEWS, 10, seed=4)) != sample


def test_every_part_of_the_file_is_as_likely():
    drawn = (review for seed in range(100) for review in draw(REVIEWS, 10, seed).values())
    quarters = Counter(int(review.id) // 25 for review in drawn)
    assert all(200 < quarters[quarter] < 300 for quarter in range(4))


def test_repeats_and_reviews_without_words_are_left_out():
    texts = ["Café good", "", " … ", "Cafe\u0301  good\r\n", "好吃"]
    sample = draw([Review(str(number), text) for number, text in enumerate(texts)], 10, seed=0)
    assert {key: review.id for key, review in sample.items()} == {
        row_key(texts[0]): "0",
        row_key("好吃"): "4",
    }


def test_a_sample_to_count_from_gives_every_row_the_same_chance():
    texts = ["Good"] * 40 + [""] * 10 + ["👎"] * 10 + [f"Visit {number}" for number in range(40)]
    reviews = [Review(str(number), text) for number, text in enumerate(texts)]
    drawn = Counter(
        row.review.text[:5] for seed in range(200) for row in draw_sample(reviews, 10, 5, seed).rows
    )
    for text, expected in {"Good": 800, "": 200, "👎": 200, "Visit": 800}.items():
        assert abs(drawn[text] - expected) < 3 * expected**0.5

    sample, larger = draw_sample(reviews, 10, 5, seed=1), draw_sample(reversed(reviews), 50, 0, seed=1)
    assert [row.key for row in sample.drawn] == [row.key for row in larger.rows[:15]]
    assert (sample.total, sample.more) == (100, 5)
