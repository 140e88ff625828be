import re
from functools import cache
from itertools import count, product

import pytest

from aspectra import AspectExtractor, AspectraError, Guidance, Review, demo, read_reviews
from aspectra.engine.base import Block
from aspectra.pipeline.fit import prepare
from aspectra.pipeline.mismatch import if_suited, mismatch
from aspectra.settings import Settings

pytestmark = pytest.mark.slow

REVIEWS = list(read_reviews(demo.REVIEWS))
TEXTS = [review.text for review in REVIEWS]
GERMAN = [
    f"{thing} war {fault}, und wir kommen bestimmt nicht wieder."
    for thing, fault in product(
        ["Das Essen", "Die Suppe", "Der Kellner", "Die Musik", "Der Wein", "Das Zimmer"],
        ["schrecklich", "viel zu teuer", "sehr schlecht", "eine Zumutung", "leider ekelhaft"],
    )
]
GADGETS = [
    f"The {part} of this {device} {fault} {when}."
    for part, device, fault, when in product(
        ["battery", "screen", "charger", "cable", "speaker", "remote"],
        ["laptop", "camera", "printer", "router"],
        ["broke", "overheats", "rattles", "failed"],
        ["overnight", "under warranty", "without warning", "after the update"],
    )
]


@cache
def vocabulary(*texts):
    reviews = [Review(str(number), text) for number, text in enumerate(texts or TEXTS)]
    with prepare(reviews, [], Guidance(), Settings(), threads=1) as training:
        return training.vocabulary


def test_another_language_is_named():
    assert (
        mismatch(vocabulary(), GERMAN) == "These reviews are in German, and the model was fitted on English"
    )


def test_another_subject_is_shown_by_its_words():
    assert re.search(r"another subject \(.*'laptop'.*\) than .*'parking'", mismatch(vocabulary(), GADGETS))


@pytest.mark.parametrize(
    ("fitted", "export"),
    [
        (TEXTS[:160], TEXTS[160:]),
        (TEXTS[:50], TEXTS[50:]),
        (TEXTS, [review.text for review in REVIEWS if review.rating == 1]),
        (TEXTS[:200], TEXTS[200:] + GADGETS[::7]),
        (TEXTS + GERMAN[::2], GERMAN),
        (TEXTS, GERMAN[:5] * 20),
        (TEXTS, GADGETS[:5]),
        (TEXTS, ["", "👍", *map(str, range(30))]),
    ],
    ids=["next", "small", "one star", "new problem", "mixed", "few foreign", "handful", "no words"],
)
def test_a_fair_export_passes(fitted, export):
    assert mismatch(vocabulary(*fitted), export) is None


def results(blocks):
    return ((Block(0, [Review("", text) for text in texts]), number) for number, texts in enumerate(blocks))


def test_an_export_that_only_starts_otherwise_is_given_whole():
    blocks = [
        [f"{text} {number}" for number in range(20) for text in texts] for texts in (GERMAN, TEXTS, TEXTS)
    ]
    assert [number for _, number in if_suited(vocabulary(), results(blocks))] == [0, 1, 2]


def test_an_endless_export_is_refused_before_its_first_result():
    with pytest.raises(AspectraError, match=r"in German.*`aspectra fit REVIEWS"):
        next(if_suited(vocabulary(), results(GERMAN * 100 for _ in count())))


@pytest.mark.parametrize(("command", "name"), [("extract", "a.csv"), ("report", "a.html")])
@pytest.mark.parametrize(("texts", "cause"), [(GERMAN, "in German"), (GADGETS, "another subject")])
def test_a_command_refuses_and_writes_nothing(run, demo_model, tmp_path, command, name, texts, cause):
    (export := tmp_path / "export.txt").write_text("\n".join(texts), encoding="utf-8")
    result = run(command, demo_model, export, "-o", tmp_path / name)
    assert (result.code, cause in result.err, list(tmp_path.iterdir())) == (2, True, [export])


def test_python_refuses(demo_model):
    with pytest.raises(AspectraError, match="in German"):
        AspectExtractor.load(demo_model).extract(GERMAN)
