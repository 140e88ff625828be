import json
import random
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from aspectra.formats.annotations import read_annotations
from aspectra.formats.reviews import read_reviews
from aspectra.models.base import SpanTable
from aspectra.models.sentiment import SentimentModel
from aspectra.models.sentiment.fit import SentimentFit
from aspectra.pipeline.fit import fit, prepare
from aspectra.records import SENTIMENTS, Annotation, Guidance, Review, Span
from aspectra.settings import Settings, TextOptions
from aspectra.text.shard import COMMA, CONJUNCTION, SENTENCE, Segments, split_at

# A made-up language, which no lexicon knows.
PRAISE, BLAME = ["bala", "bimo", "buru", "beke"], ["zaga", "zilo", "zupu", "zeme"]
THINGS = [f"{a}{b}ta" for a in "klmn" for b in "aeiou"]
PROBES = [f"kata {word}" for word in PRAISE + BLAME]
PROBED = ["positive"] * 4 + ["negative"] * 4


def label(model, batch, segments, explain=False):
    size = len(segments.first)
    spans = SpanTable.of(segments, np.zeros(size, np.int32), np.ones(size), [()] * size if explain else None)
    spans = model(batch, spans)
    return spans.sentiments, spans.sentiment_reasons


class Fitted:
    def __init__(self, reviews, annotations=(), language="en", threads=1):
        reviews = [Review(str(i), r) if isinstance(r, str) else r for i, r in enumerate(reviews)]
        settings = Settings(text=TextOptions(language=language))
        with prepare(reviews, annotations, Guidance(), settings, threads=threads) as training:
            self.vocabulary, self.model = training.vocabulary, SentimentFit(training).model

    def label(self, *texts, gap=COMMA):
        batch = self.vocabulary.batch(texts)
        labels, _ = label(self.model, batch, split_at(batch.shard, gap))
        return [SENTIMENTS[each] if each >= 0 else None for each in labels]

    def reasons(self, text):
        batch = self.vocabulary.batch([text])
        _, reasons = label(self.model, batch, split_at(batch.shard, COMMA), explain=True)
        return [[text[batch.shard.starts[i] : batch.shard.ends[i]] for i in words] for words in reasons]


def made_up(count=200):
    """(text, whether it is pleased), where each review keeps to one mood in nine sentences of ten."""
    draw = random.Random(0)
    for number in range(count):
        pleased = number % 2 == 0
        moods = [PRAISE if pleased == (draw.random() < 0.9) else BLAME for _ in range(4)]
        yield " ".join(f"{draw.choice(THINGS).title()} {draw.choice(mood)}." for mood in moods), pleased


def marked(text, sentiment):
    return Annotation(text, text, [Span(0, len(text), "thing", sentiment)])


@pytest.fixture(scope="module")
def demo(demo_reviews, demo_annotations):
    return Fitted(read_reviews(demo_reviews), read_annotations(demo_annotations))


@pytest.fixture(scope="module")
def bare():
    """A corpus that teaches nothing, so that the lexicon decides."""
    return Fitted(["The table stands by the window."])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The food was good.", ["positive"]),
        ("The food was not good.", ["negative"]),
        ("The food wasn’t very good.", ["negative"]),
        ("The waiter was rude.", ["negative"]),
        ("It is not expensive at all.", ["positive"]),
        ("The pasta was delicious, but the waiter was rude.", ["positive", "negative"]),
        ("Dinner 👎", ["negative"]),
    ],
)
@pytest.mark.parametrize("fitted", ["demo", "bare"])
def test_plain_opinions(request, fitted, text, expected):
    assert request.getfixturevalue(fitted).label(text) == expected


@pytest.mark.parametrize(
    ("language", "praise", "complaint"),
    [
        ("de", "Das Zimmer war sauber.", "Das Zimmer war nicht sauber."),
        ("fr", "La chambre est propre.", "La chambre n'est pas propre."),
        ("es", "Las camas son cómodas.", "Las camas no son cómodas."),
        ("tr", "Oda temiz.", "Oda temiz değil."),
        ("zh", "房间很干净。", "房间不干净。"),
        ("ja", "部屋はきれいです。", "部屋はきれいではない。"),
    ],
)
def test_other_languages_have_basic_words_and_negation(language, praise, complaint):
    assert Fitted(["Hotel"], language=language).label(praise, complaint) == ["positive", "negative"]


HARD = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", sorted({kind for kinds in HARD.values() for kind in kinds}))
def test_hard_sentences(demo, kind):
    cases, wrong = [case for kinds in HARD.values() for case in kinds.get(kind, ())], []
    for case in cases:
        marks, text = case.split(" ", 1)
        batch = demo.vocabulary.batch([text.replace("[", "").replace("]", "")])
        word, clauses = (
            np.searchsorted(batch.shard.starts, text.index("[")),
            split_at(batch.shard, CONJUNCTION),
        )
        spans = demo.model(batch, SpanTable.of(clauses, 0 * clauses.first, np.ones(len(clauses.first))))
        span = spans.where((spans.segments.first <= word) & (word < spans.segments.last))
        sign = "-0+0"[span.sentiments[0]] if len(span.aspects) else "0"
        if sign not in marks or ("?" in marks and not span.requests.any()):
            wrong.append(case)
    assert len(wrong) <= 0.2 * len(cases), wrong


def test_english_words_say_nothing_in_another_language():
    assert Fitted(["Hotel"], language="de").label("Das Bad ist fast leer.") == [None]


def test_without_evidence_there_is_no_sentiment():
    fitted = Fitted([text for text, _ in made_up()], language="qaa")
    assert set(fitted.label(*PROBES)) == {None}
    assert fitted.reasons("kata bala") == [[]]


def test_plain_statements_are_neutral(demo):
    """The lexicon has a cue of narration for each of the first ten, and for only some of the rest."""
    told = """We came on Sunday. I had the soup. The place is on a corner. My sister ordered rice.
    They open at noon. We sat by the window. There is a bar downstairs. We split a burger.
    It was my birthday. The menu has pizza and pasta."""
    others = """The waiter took our order. The kitchen closes at ten. He had the fish. I paid by card.
    The driver rang the bell. The bill came to forty dollars. The owner is from Naples.
    This was our second visit. Parking is behind the building. The soup of the day was tomato.
    The box contains a cable and a manual. The app asks for your email. It runs on two batteries.
    The room was on the third floor. Breakfast is served from seven. My flight leaves at nine.
    I called them yesterday. The store is in the mall. I have the blue one. Dessert came last."""
    assert demo.label(*told.split("."), gap=SENTENCE) == ["neutral"] * 10
    assert demo.label(*others.split("."), gap=SENTENCE).count("neutral") >= 17


def test_two_annotated_words_spread_to_the_others_through_the_corpus():
    labels = [marked("bala", "positive"), marked("zaga", "negative")]
    assert Fitted([text for text, _ in made_up()], labels, "qaa").label(*PROBES) == PROBED


def test_one_annotated_clause_is_enough_to_fit_on():
    assert Fitted([], [marked("Soup was awful", "negative")]).label("Soup was awful") == ["negative"]


def test_ratings_teach_the_same_on_any_scale():
    def fitted(low, high):
        rated = [
            Review(str(i), text, high if pleased else low) for i, (text, pleased) in enumerate(made_up())
        ]
        return Fitted([*rated, Review("unrated", "kata bala")], language="qaa")

    stars, points = fitted(1, 5), fitted(-20, 1000)
    assert stars.label(*PROBES) == PROBED
    assert np.array_equal(stars.model.tokens, points.model.tokens)
    assert set(fitted(5, 5).label(*PROBES)) == {None}


def test_an_update_keeps_what_earlier_ratings_taught():
    settings = Settings(model="lda", n_topics=2, iterations=2, text=TextOptions(language="qaa"))
    old = fit(
        [Review(str(i), text, float(pleased)) for i, (text, pleased) in enumerate(made_up())],
        settings=settings,
    )
    unrated = [Review(str(i), f"{text} Nuvo {THINGS[i]}.") for i, (text, _) in enumerate(made_up(20))]
    new = fit(unrated, settings=settings, previous=old)
    batch = new.vocabulary.batch(PRAISE + BLAME)
    labels, _ = label(new.sentiment, batch, split_at(batch.shard, COMMA))
    assert len(new.vocabulary.forms) > len(old.vocabulary.forms)
    assert [SENTIMENTS[label] for label in labels] == PROBED


def test_pros_and_cons_teach():
    reviews = [
        Review(str(i), text, pros=PRAISE[i % 4], cons=BLAME[i % 4] if i % 3 else None)
        for i, (text, _) in enumerate(made_up())
    ]
    assert Fitted(reviews, language="qaa").label(*PROBES) == PROBED


def test_annotations_overrule_the_lexicon(demo_reviews):
    labels = [marked(f"A cheap {thing}", "negative") for thing in THINGS]
    labels += [marked(f"A solid {thing}", "positive") for thing in THINGS]
    reviews = read_reviews(demo_reviews)
    assert Fitted(reviews).label("cheap") == ["positive"]
    assert Fitted(reviews, labels).label("cheap") == ["negative"]


def test_annotations_that_are_often_neutral_make_it_readier_to_say_so(demo_reviews):
    reviews = read_reviews(demo_reviews)
    texts = [review.text for review in reviews[:50]]
    usual = Fitted(reviews).label(*texts)
    wary = Fitted(reviews, [marked(review.text, "neutral") for review in reviews[-40:]]).label(*texts)
    assert wary.count("neutral") > 2 * usual.count("neutral") > 0


@pytest.mark.parametrize("rows", [[], [0], [1], [0, 2]])
def test_a_table_may_be_empty_or_tiny_where_words_are_skipped(demo, rows):
    batch = demo.vocabulary.batch(["N/A", "Cons: the parking"])
    clauses = split_at(batch.shard, COMMA)
    spans = SpanTable.of(clauses, np.arange(3), np.ones(3)).where(np.array(rows, int))
    read = demo.model(batch, spans)
    assert read.aspects.tolist() == [row for row in rows if row == 2]
    assert [SENTIMENTS[each] for each in read.sentiments] == ["negative"] * len(read.aspects)


def test_a_doubtful_clause_in_a_happy_review_is_no_complaint_but_an_outright_one_is(demo):
    happy = "Wonderful food and lovely staff. Great value. {}. We loved it."
    doubtful, outright = "The chef never uses a microwave", "The coffee was stale"
    assert demo.label(doubtful, outright) == ["negative", "negative"]
    assert demo.label(happy.format(doubtful), gap=SENTENCE)[2] != "negative"
    assert demo.label(happy.format(outright), gap=SENTENCE)[2] == "negative"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You should try it", "positive"),
        ("Everyone should get this", "positive"),
        ("You should really visit the garden", "positive"),
        ("You should fix the search", "negative"),
    ],
)
def test_advice_to_other_readers_is_praise_and_advice_to_the_maker_is_not(bare, text, expected):
    assert bare.label(text) == [expected]


def test_labels_on_whole_reviews_teach_which_clause_complains():
    """Every review has plain sentences, and those labelled as complaints have one more."""
    draw, labels = random.Random(0), []
    for number in range(120):
        sentences = [f"{draw.choice(THINGS)} {draw.choice(PRAISE)}." for _ in range(3)]
        if complains := number % 2:
            sentences[draw.randrange(3)] = f"{draw.choice(THINGS)} {draw.choice(BLAME)}."
        text, whole = " ".join(map(str.capitalize, sentences)), {"thing": "negative"} if complains else {}
        labels.append(Annotation(text, text, unscored=[(0, len(text))], review_labels=whole))
    read = Fitted(["Kata"], labels, "qaa").label(*PROBES)
    assert [each == "negative" for each in read] == [False] * 4 + [True] * 4


def test_a_vague_sentence_follows_its_review(demo):
    vague = "The soup and the chicken were really something else."
    assert demo.label(f"Wonderful, lovely place. {vague} Delicious!", gap=SENTENCE)[1] == "positive"
    assert demo.label(f"Awful, dirty place. {vague} Terrible!", gap=SENTENCE)[1] == "negative"


def test_segments_may_cut_a_clause_and_skip_words(bare):
    batch = bare.vocabulary.batch(["", "excellent pasta and then terrible waiter"])
    labels, _ = label(bare.model, batch, Segments(np.array([0, 4]), np.array([2, 6])))
    assert [SENTIMENTS[label] for label in labels] == ["positive", "negative"]


@pytest.mark.parametrize("texts", [[], [""], ["", "..."]])
def test_a_batch_without_words(demo, texts):
    assert demo.label(*texts) == []


def test_reasons_name_the_deciding_word_with_its_negator(bare):
    assert bare.reasons("The pasta was delicious, but the wine was not very good.") == [
        ["delicious"],
        ["not", "good"],
    ]


def test_a_review_reads_the_same_alone_and_in_a_batch(demo, demo_reviews):
    texts = [review.text for review in read_reviews(demo_reviews)[:40]] + ["Not", "", "good unseenword"]
    assert demo.label(*texts) == [label for text in texts for label in demo.label(text)]


def test_the_fit_is_the_same_on_any_number_of_threads(demo_reviews):
    def state(threads):
        with threadpool_limits(threads):
            values, arrays = Fitted(read_reviews(demo_reviews), threads=threads).model.state()
        return values, {name: array.tobytes() for name, array in arrays.items()}

    assert state(1) == state(3)


def test_a_restored_model_reads_the_same(demo, demo_reviews):
    values, arrays = demo.model.state()
    restored = SentimentModel.restore(json.loads(json.dumps(values)), arrays, demo.vocabulary)
    batch = demo.vocabulary.batch([review.text for review in read_reviews(demo_reviews)] + ["Abhorrent."])
    segments = split_at(batch.shard, COMMA)
    (labels, reasons), (again, reasons_again) = (
        label(m, batch, segments, True) for m in (demo.model, restored)
    )
    assert (labels.tolist(), reasons) == (again.tolist(), reasons_again)


@pytest.mark.parametrize("name", ["keys", "tokens", "idle"])
def test_arrays_that_do_not_fit_are_refused(demo, name):
    values, arrays = demo.model.state()
    with pytest.raises(ValueError, match="do not fit"):
        SentimentModel.restore(values, arrays | {name: arrays[name][:-1]}, demo.vocabulary)


@pytest.mark.slow
def test_labelling_imports_no_heavy_library():
    code = "import sys, aspectra.models.sentiment; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "nltk", "textblob", "onnxruntime"} & set(modules.split())
