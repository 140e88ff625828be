"""Files that each release wrote, which every later one must open. Add a folder for a release; change none.

Each `M.aspectra` was fitted by the release's own code on part of the bundled sample, and `M.unseen.jsonl` is
what that code extracted from `unseen.jsonl`, which no model saw:

    segment, sslda  labels.jsonl and aspects.toml    guided   labels.jsonl, and the seeds and constraints
    lda, encoder    labels.jsonl                              of seeds.toml
    unguided        nothing

That is 1.0's folder. `record.py` says what later ones hold.
"""

from pathlib import Path

import pytest

from aspectra import AspectExtractor, read_annotations, read_aspects
from aspectra.report.checks import ThemeCheck, read_theme_checks
from tests.fits import texts

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*/*.aspectra")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def path(request):
    if request.param.stem == "encoder":
        request.getfixturevalue("minilm")
    return request.param


def test_the_first_annotations_and_aspects_open():
    labels = read_annotations(HERE / "1.0" / "labels.jsonl")
    span = labels[0].spans[1]
    assert (len(labels), span.aspect, span.sentiment) == (20, "service", "positive")
    assert span.text == "our waitress checked on us just often enough"
    assert "waiter" in read_aspects(HERE / "1.0" / "aspects.toml").aspects["service"]


def test_the_second_annotations_aspects_and_theme_checks_open():
    [*_, taught] = read_annotations(HERE / "2.0" / "taught.jsonl")
    assert (taught.labelled_by, taught.spans[0].request) == ("model", True)
    guidance = read_aspects(HERE / "2.0" / "aspects.toml")
    assert (list(guidance.excluded["price"]), guidance.themes["cold food"][1]) == (["free"], "lukewarm")
    assert guidance.descriptions["parking"].startswith("Finding")
    checks = read_theme_checks(HERE / "2.0" / "checked.themes.jsonl")
    assert list(checks) == [ThemeCheck("cold food", "Cold toast.", "r301", True)]


@pytest.mark.parametrize("name", ["segment", "sslda"])
def test_a_model_marks_its_own_reviews_as_it_did(name):
    then = read_annotations(HERE / "1.0" / f"{name}.jsonl")
    assert AspectExtractor.load(HERE / "1.0" / f"{name}.aspectra").score(then) > 99


def _marks(spans):
    return [(s.start, s.end, s.aspect, s.sentiment, s.discovered, s.theme, s.request) for s in spans]


def test_a_model_marks_unseen_text_as_it_did(path):
    then = read_annotations(path.with_suffix(".unseen.jsonl"))
    now = AspectExtractor.load(path).extract(then)
    # Another processor may round one close call the other way.
    same = [(a.spans, b) for a, b in zip(then, now, strict=True) if _marks(a.spans) == _marks(b)]
    assert len(same) >= len(then) - 1
    old, new = ([span.confidence for spans in side for span in spans] for side in zip(*same, strict=True))
    assert new == pytest.approx(old, abs=0.002)


def test_a_model_is_the_same_after_it_is_saved_again(path, tmp_path):
    model = AspectExtractor.load(path)
    model.save(tmp_path / "again.aspectra")
    assert AspectExtractor.load(tmp_path / "again.aspectra").extract(texts()[-40:]) == model.extract(
        texts()[-40:]
    )


@pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")
def test_a_model_can_be_updated(path):
    model = AspectExtractor.load(path).set_params(iterations=4)
    before = model.aspects_
    labels = None if path.stem == "unguided" else read_annotations(path.with_name("labels.jsonl"))
    model.update(texts()[-20:], annotations=labels)
    assert set(before) <= set(model.aspects_)
