import pytest

from aspectra.errors import AspectraError, AspectraWarning
from aspectra.models.constraints import resolve
from aspectra.pipeline.fit import prepare
from aspectra.records import Guidance, Review
from aspectra.settings import Settings, TextOptions

TEXT = "The waiter, the waitress and a server served cheap wine. Noisy tables, loud music, high prices."


@pytest.fixture(scope="module")
def vocabulary():
    settings = Settings(text=TextOptions(language="en", min_df=1, phrases=False))
    with prepare([Review("1", TEXT)], [], Guidance(), settings) as training:
        return training.vocabulary


def test_groups_become_factors_and_cannot_link_lists_become_pairs(vocabulary):
    guidance = Guidance(
        must_link=[["waiter", "Waitress", "server"]],
        cannot_link=[["cheap", "noisy", "waiter"], ["noisy", "cheap"]],
    )
    factors = resolve(guidance, vocabulary)
    assert [(factor.kind, factor.words) for factor in factors] == [
        ("must_link", ("waiter", "Waitress", "server")),
        ("cannot_link", ("cheap", "noisy")),
        ("cannot_link", ("cheap", "waiter")),
        ("cannot_link", ("noisy", "waiter")),
    ]
    assert all(factor.terms == tuple(map(vocabulary.term_of, factor.words)) for factor in factors)


def test_spellings_of_one_stem_count_once(vocabulary):
    factors = resolve(Guidance(must_link=[["price", "prices"], ["table", "tables", "music"]]), vocabulary)
    assert [factor.words for factor in factors] == [("table", "music")]


def test_an_unknown_word_is_left_out_with_near_matches(vocabulary):
    guidance = Guidance(must_link=[["waiter", "waitres", "server"]], cannot_link=[["waitres", "wine"]])
    with pytest.warns(
        AspectraWarning, match="'waitres' is not in the reviews.*Near matches: waitress"
    ) as caught:
        factors = resolve(guidance, vocabulary)
    assert len(caught) == 1
    assert [factor.words for factor in factors] == [("waiter", "server")]


def test_a_lexicons_unknown_words_are_counted(vocabulary):
    with pytest.warns(AspectraWarning) as caught:
        assert resolve(Guidance(must_link=[[f"zz{'z' * n}" for n in range(40)]]), vocabulary) == []
    assert len(caught) == 11 and "30 more" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("must_link", "cannot_link", "reason"),
    [
        ([["wine", "loud", "cheap"]], ["cheap", "wine"], "must_link joins 'cheap' and 'wine'."),
        (
            [["waiter", "server"], ["music", "loud"], ["server", "music"]],
            ["wine", "waiter", "loud"],
            "must_link joins 'waiter' and 'server', and must_link joins 'server' and 'music', "
            "and must_link joins 'music' and 'loud'.",
        ),
        ([], ["price", "prices"], "'price' and 'prices' share a stem"),
        ([], ["Wine", "wine"], "'Wine' and 'wine' are the same word."),
        ([], ["wine", "wine"], "'wine' and 'wine' are the same word."),
        (
            [["cheap", "price"], ["prices", "wine"]],
            ["cheap", "wine"],
            "must_link joins 'cheap' and 'price', and 'price' and 'prices' share a stem (`stem=False` keeps "
            "them apart), and must_link joins 'prices' and 'wine'.",
        ),
        (
            [["cheap", "bargain"], ["bargain", "wine"]],
            ["cheap", "wine"],
            "must_link joins 'cheap' and 'bargain'",
        ),
    ],
)
def test_a_contradiction_is_named_with_its_chain(vocabulary, must_link, cannot_link, reason):
    with pytest.raises(AspectraError, match="contradict") as error:
        resolve(Guidance(must_link=must_link, cannot_link=[cannot_link]), vocabulary)
    assert f"but {reason}" in str(error.value)


@pytest.mark.parametrize("groups", [["waiter", "server"], [["waiter"]]])
def test_a_group_must_be_a_list_of_several_words(vocabulary, groups):
    with pytest.raises(AspectraError, match="two or more words"):
        resolve(Guidance(must_link=groups), vocabulary)


def test_too_many_pairs_are_refused_before_they_are_listed(vocabulary):
    with pytest.raises(AspectraError, match="4,999,950,000 factors"):
        resolve(Guidance(cannot_link=[[str(n) for n in range(100_000)]]), vocabulary)
