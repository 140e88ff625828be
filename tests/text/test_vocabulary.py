import unicodedata
from collections import Counter

import numpy as np
import pytest

from aspectra import TextOptions
from aspectra.text import builder
from aspectra.text.builder import Tally, build_vocabulary, default_min_df, make_analyser, tally
from aspectra.text.shard import JOINED
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import split_words

DISHES = ["soup", "steak", "salad", "pasta", "curry", "tacos"]
WINE = [f"We had the {dish} and then a look at the wine list, which was long." for dish in DISHES]


def built(texts, kept=(), apart=(), previous=None, **options):
    options = TextOptions(**{"language": "en"} | options)
    words, analyser = split_words(texts), make_analyser(options, texts, kept)
    counts = tally(words.forms, [words], analyser)
    return build_vocabulary(
        counts, words, analyser, options, kept=kept, apart=apart, previous=previous, annotated=words.forms
    )


def terms(vocabulary, text):
    return [vocabulary.labels[term] for term in vocabulary.batch([text]).shard.terms if term >= 0]


def test_a_stem_is_shown_in_its_commonest_spelling_and_takes_unseen_inflections():
    vocabulary = built(["The prices are 20% up 👍", "Prices, prices and the price"])
    assert vocabulary.labels == ["prices"]
    assert terms(vocabulary, "the pricing of zebras") == ["prices"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"room", "view"}),
        ({"stem": False}, {"room", "rooms", "view"}),
        ({"stop_words": ()}, {"the", "room", "view"}),
        ({"stop_words": [" VIEW"]}, {"the", "room"}),
        ({"min_df": 2}, {"room"}),
    ],
)
def test_options(options, expected):
    assert set(built(["The room, the room", "The rooms", "view view view"], **options).labels) == expected


def test_a_stop_word_does_not_borrow_the_term_of_its_stem():
    assert terms(built(["wills", "I will"]), "will wills") == ["wills"]


def test_decomposed_accents_give_the_same_vocabulary():
    texts = ["Màn hình đẹp, pin yếu", "Màn hình mờ"]
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    vocabulary = built(texts, language="vi")
    assert built(decomposed, language="vi").terms == vocabulary.terms
    assert "đẹp" in terms(vocabulary, decomposed[0])


def test_the_default_min_df_rises_with_the_corpus_and_bounds_the_terms(monkeypatch):
    sizes = [1000, 200_000, 10_000_000]
    assert [default_min_df(Tally(Counter(word=size))) for size in sizes] == [1, 2, 5]
    monkeypatch.setattr(builder, "MOST_TERMS", 2)
    assert default_min_df(Tally(reviews=Counter(a=9, b=8, c=7, d=1))) == 8


def test_a_frequent_phrase_is_one_term_but_not_across_punctuation():
    vocabulary = built(WINE)
    shard = vocabulary.batch(["Wine lists"]).shard
    assert shard.terms.tolist() == [vocabulary.term_of("wine list"), -1] and shard.gaps[1] == JOINED
    assert terms(vocabulary, "wine, list") == ["wine", "list"]
    assert vocabulary.phrases_with(vocabulary.term_of("wine")) == [vocabulary.term_of("wine list")]
    assert vocabulary.batch(["wine", "list"]).shard.terms.min() >= 0


@pytest.mark.parametrize(
    ("texts", "options"),
    [(WINE, {"phrases": False}), (WINE, {"apart": ["wine"]}), (WINE[:2], {}), ([" ".join(WINE)], {})],
    ids=["switched off", "a constrained word", "rare", "in one review"],
)
def test_no_phrase(texts, options):
    assert terms(built(texts, **options), "wine list") == ["wine", "list"]


def test_the_users_words_are_never_dropped_and_the_longest_phrase_wins():
    texts = [*WINE, "Out of stock for $ 5, so we had fish and chips before"]
    kept = ["Before", "$", "soups", "out of stock", "fish and chips", "fish and"]
    vocabulary = built(texts, kept=kept, min_df=3)
    assert terms(vocabulary, texts[-1]) == ["out of stock", "$", "fish and chips", "before"]
    assert terms(vocabulary, "soup or steak") == ["soup"]


def test_an_update_keeps_the_old_numbers():
    old = built(WINE)
    new = built(["Parking was easy, the soups cold"], previous=old)
    assert new.terms[: len(old.terms)] == old.terms and new.forms[: len(old.forms)] == old.forms
    assert terms(new, "parking soups wine list") == ["parking", "soup", "wine list"]


def test_tallies_add_up():
    analyser = make_analyser(TextOptions(language="en"), [], ())
    total, rest, whole = (
        tally(words.forms, [words], analyser) for words in map(split_words, (WINE[:2], WINE[2:], WINE))
    )
    total.add(rest)
    assert total == whole


def test_a_restored_vocabulary_reads_text_alike():
    vocabulary = built(WINE, kept=["had the soup"], stop_words=["the", "long"])
    restored = Vocabulary.restore(*vocabulary.state())
    np.testing.assert_equal(restored.batch(WINE).shard, vocabulary.batch(WINE).shard)
