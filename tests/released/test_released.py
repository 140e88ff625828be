"""Files that each release wrote, which every later one must open. Add a folder for a release; change none.

Each `M.aspectra` was fitted by the release's own code on part of the bundled sample, and `M.unseen.jsonl` is
what that code extracted from `unseen.jsonl`, which no model saw:

    segment, sslda  labels.jsonl and aspects.toml    guided   labels.jsonl, and the seeds and constraints
    lda, encoder    labels.jsonl                              of seeds.toml
    unguided        nothing

That is 1.0's folder. `record.py` says what later ones hold. `2.0-edits` has 2.0's guided model after 2.0's
`topics` renamed, merged and dropped aspects, and renamed and moved a theme.
"""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from aspectra import AspectExtractor, demo, read_annotations, read_aspects
from aspectra.evaluation.f1 import score
from aspectra.formats import archive
from aspectra.pipeline.model import FittedModel
from aspectra.report.checks import ThemeCheck, read_theme_checks
from tests.fits import texts

HERE = Path(__file__).parent
THINGS = ("escalator", "elevator")


@pytest.fixture(
    params=sorted(HERE.glob("?.?/*.aspectra")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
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


def _stored(path):
    """The file's own document and arrays, before any migration."""
    return archive.unpack(path.read_bytes(), path.name)[:2]


def test_a_model_marks_unseen_text_much_as_it_did(path):
    then, model = read_annotations(path.with_suffix(".unseen.jsonl")), AspectExtractor.load(path)
    # 2.0's unguided aspects were decided by its themes, of which only the centres and cues live on.
    assert model.score(then) > (75 if path.stem == "unguided" and path.parent.name == "2.0" else 90)


@pytest.mark.parametrize("release", ["1.0", "2.0", "3.0"])
def test_a_releases_models_are_as_accurate_as_they_were(release):
    gold = {one.text: one for one in read_annotations(demo.CHECKED) + read_annotations(demo.ANNOTATIONS)}
    true, then, now = [], [], []
    # All together, since one model's dozen labelled reviews can't show a single point.
    for path in (HERE / release).glob("*.aspectra"):
        if path.stem not in ("unguided", "encoder"):
            marked = [one for one in read_annotations(path.with_suffix(".unseen.jsonl")) if one.text in gold]
            true += [replace(gold[one.text], id=f"{path.stem} {one.id}") for one in marked]
            then, now = (
                then + [one.spans for one in marked],
                now + list(AspectExtractor.load(path).extract(marked)),
            )
    assert len(true) >= 30
    assert score(true, now).micro >= score(true, then).micro - 1


def test_names_themes_and_guidance_survive(path):
    document, model = _stored(path)[0], FittedModel.load(path)
    assert {tuple(pair) for pair in document["naming"]["shown"] if pair} == set(model.aspects)
    assert document["guidance"].items() <= asdict(model.guidance).items()
    entries = document.get("themes", {"entries": []})["entries"]
    assert [(e["name"], document["naming"]["shown"][e["owner"]][0], e["phrases"]) for e in entries] == [
        (theme.name, theme.aspect, theme.phrases) for theme in model.theme_list
    ]


@pytest.mark.parametrize("name", ["guided", "unguided"])
def test_spans_keep_their_themes(name):
    then = read_annotations(HERE / "2.0" / f"{name}.unseen.jsonl")
    now = AspectExtractor.load(HERE / "2.0" / f"{name}.aspectra").extract(then)
    kept = [
        any(new.theme == old.theme and new.start < old.end and old.start < new.end for new in spans)
        for one, spans in zip(then, now, strict=True)
        for old in one.spans
        if old.theme
    ]
    assert len(kept) > 30 and sum(kept) > 0.8 * len(kept)


def test_edits_survive():
    model = FittedModel.load(HERE / "2.0-edits" / "edited.aspectra")
    names = {aspect.name for aspect in model.aspects}
    assert {"staff", "temperature"} <= names and not {"service", "price", "parking"} & names
    texts = ["Our waiter was rude.", "The soup was lukewarm.", "Far too expensive."]
    rude, cold, dear = (spans[0] for spans in model.extract(texts))
    assert (rude.aspect, dear.aspect, cold.aspect, cold.theme) == ("staff", "food", "temperature", "not hot")
    assert next(theme for theme in model.theme_list if theme.name == "not hot").renamed


def test_refined_work_gives_the_first_screen_that_it_did(run, tmp_path):
    folder = shutil.copytree(HERE / "3.0-refined", tmp_path / "copy")
    model, export, labels = (
        folder / name for name in ("shop.aspectra", "reviews.jsonl", "shop.labels.jsonl")
    )
    then = {
        row["aspect"]: row["complaint_share"] for row in json.loads((folder / "problems.json").read_bytes())
    }
    assert "post" in then and [one.asked for one in read_annotations(labels)] == [["post"]] * 20

    def assert_as_it_was():
        rows = json.loads(run("report", model, export, "--json").out)["problems"]
        assert {row["aspect"]: row["complaint_share"] for row in rows} == pytest.approx(then, abs=0.02)
        assert {row["basis"] for row in rows} == {"checked"}

    assert_as_it_was()
    model.unlink()
    refit = run(
        "fit", export, "--aspects", folder / "shop.aspects.toml", "--annotations", labels, "-o", model
    )
    assert refit.code == 0, refit.err
    assert_as_it_was()


def test_tuned_weights_survive():
    document, arrays = _stored(HERE / "2.0" / "encoder.aspectra")
    adapter = np.arange(6, dtype=np.float16).reshape(2, 3)
    with mock.patch.object(archive, "FORMAT", 2):
        tuned = archive.pack(document, arrays | {"model.adapter.query.a": adapter})
    model = FittedModel.from_bytes(FittedModel.from_bytes(tuned).to_bytes())
    for pretrained in (model.space.encoding.pretrained, model.sentiment.encoded.pretrained):
        assert pretrained.adapters["query.a"].tolist() == adapter.tolist()
    assert (model.model.classifier.weights.dense[-384:] == arrays["model.dense"]).all()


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
    new = [f"The {thing} was broken, so we took the stairs{'!' * n}" for n in range(12) for thing in THINGS]
    words = model.describe()["corpus"]["terms"]
    model.update(new, annotations=labels)
    assert set(before) <= set(model.aspects_)
    fitted = model._fitted()
    assert len(fitted.vocabulary.terms) > words
    assert fitted.model.topics.counts[fitted.vocabulary.term_of("escalator")].sum() == pytest.approx(
        12, abs=1
    )
    assert any(span.theme for span in model.extract([new[0]])[0])
