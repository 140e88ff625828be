"""Adds themes to a fitted model, and with no guidance makes its aspects from them."""

import copy
import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from aspectra.models.base import SpanTable, Training, with_aspects
from aspectra.models.segment.features import learn_usage, unweighted
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes import fit_space
from aspectra.models.themes.fit import define_themes, find_themes
from aspectra.models.themes.grouping import find_regions, name_regions, nearest_regions, topic_classes
from aspectra.models.themes.model import DEFINED, GENERAL, Entry, Themes
from aspectra.models.themes.sample import Sample, counted, majorities
from aspectra.models.themes.space import Space, ThemeConfig
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.corpus import SAMPLE_CHARS, SAMPLE_REVIEWS
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.themes import strays, unedited
from aspectra.records import Review, aspect_key
from aspectra.teachers.encoder import load_encoder, vector_teacher
from aspectra.text.batch import Batch

GENERAL_THEME, GENERAL_ASPECT = "general opinion", "general"
OTHER_ASPECT = "other complaints"
# With fewer themes than this, the topics make better aspects than they do, unless they take most spans.
LEAST_GROUPED, MOSTLY_THEMED = 6, 0.7
# After an update, a theme stays with its class while that has this share of the spans that fit it.
STAYING = 0.25
# The annotated general opinions that show an aspect to be the catch-all.
LEAST_VOTES = 4
# The multiplications that an encoder may spend on the sample, and a teacher on single words.
ENCODER_WORK, TEACHER_WORK = 3e12, 5e11


def add_themes(fitted: FittedModel, training: Training, previous: FittedModel | None) -> FittedModel:
    old, settings = previous and previous.themes, training.settings
    if not (settings.grain or training.guidance.themes or old):
        return fitted
    training.progress("Finding themes", 0, None)
    batch = _sampled(training)
    if settings.model == "segment" and not training.aspects and (old.grouped if old else not previous):
        grouped = _fitted(fitted, training, previous, batch, grouped=True)
        if grouped:
            return grouped
    return _fitted(fitted, training, previous, batch, grouped=False) or fitted


def _sampled(training: Training) -> Batch:
    """The sample, filled up with annotated reviews, and cut down to what an encoder can afford."""
    sample, annotated = training.sample, training.annotated.batch
    sizes = np.append(np.diff(sample.shard.review_start), np.diff(annotated.shard.review_start))
    texts = [*sample.texts, *annotated.texts]
    chars_before = np.cumsum([0, *map(len, texts)])[:-1]
    chosen = np.flatnonzero(chars_before[:SAMPLE_REVIEWS] < SAMPLE_CHARS)
    if name := training.settings.encoder:
        # Drawn by text, as other stages' samples are, so that the encoder has read most of them already.
        hashes = [zlib.crc32(texts[number].encode(errors="surrogatepass")) for number in chosen]
        drawn = chosen[np.argsort(hashes, kind="stable")]
        chosen = np.sort(
            drawn[np.cumsum(sizes[drawn]) - sizes[drawn] < load_encoder(name).affordable(ENCODER_WORK)]
        )
    if np.array_equal(chosen, np.arange(len(sample.texts))):
        return sample
    reviews = [*sample.reviews, *(Review("", text) for text in annotated.texts)]
    return training.vocabulary.batch_of([reviews[number] for number in chosen.tolist()])


def _fitted(
    fitted: FittedModel, training: Training, previous: FittedModel | None, batch: Batch, grouped: bool
) -> FittedModel | None:
    """None if there is too little to go on."""
    old, settings, model = previous.themes if previous else None, training.settings, fitted.model
    naming, other = (fitted.naming, -1) if grouped else _with_other(fitted.naming, previous)
    # Aspects that are made from themes take all text.
    sift = with_aspects if grouped else partial(strays, ThemeConfig(), len(naming.classes), other)
    spans = fitted.staged(batch, unedited(len(naming.shown)), fitted.stages(len(naming.classes), sift))
    if not (len(spans.aspects) or old):
        return None
    space = _space(fitted, training, batch, spans, old)
    sample = Sample.of(space, batch, spans, None if grouped else spans.aspects)

    themes = Themes(sample.space, [], [], sample.points[:0], sample.points[:0])
    if previous and old:
        themes = replace(old, space=sample.space)
        themes, naming = (themes, previous.naming) if grouped else _carried(themes, previous, naming, sample)
    earlier = previous.guidance.themes if previous and old else {}
    definitions = {
        name: texts for name, texts in training.guidance.themes.items() if texts != earlier.get(name)
    }
    themes = define_themes(sample, themes, definitions, training.vocabulary)
    assert isinstance(fitted.sentiment, SentimentModel)
    themes = find_themes(sample, themes, training.vocabulary, model.topics, fitted.sentiment, settings)

    homes = sample.homes
    if grouped:
        covered = np.mean(sample.matches(themes) >= 0) if len(themes.entries) > 1 else 0
        if not old and len(themes.entries) < LEAST_GROUPED and covered < MOSTLY_THEMED:
            return None
        themes, naming = _grouped(themes, naming if old else Naming((), [None]), sample, training)
        homes = nearest_regions(sample.points, themes.regions)
        model = copy.copy(model)
        model.topics = replace(
            model.topics, classes=topic_classes(model.topics, sample, homes, themes.regions)
        )
    themes, naming = _owned(themes, naming, sample, homes)
    if not old and sample.general.any():
        naming, owner = naming.with_class(Aspect(_catch_all(training, sample.space), discovered=True))
        if all(aspect_key(entry.name) != GENERAL_THEME for entry in themes.entries):
            themes = replace(themes, entries=[*themes.entries, Entry(GENERAL_THEME, owner, GENERAL)])
    themes = replace(counted(sample, themes, homes).without([]), other=other)
    return replace(fitted, model=model, naming=naming, themes=themes)


def _with_other(naming: Naming, previous: FittedModel | None) -> tuple[Naming, int]:
    """With a class for complaints that have no aspect. An update keeps it renamed, merged or dropped."""
    aspect: Aspect | None = Aspect(OTHER_ASPECT, discovered=True)
    if previous and previous.themes and previous.themes.other >= 0:
        aspect = previous.naming.shown[previous.themes.other]
    return naming._replace(shown=[*naming.shown, aspect]), len(naming.shown)


def _space(
    fitted: FittedModel, training: Training, batch: Batch, spans: SpanTable, old: Themes | None
) -> Space:
    vocabulary, encoder = training.vocabulary, training.settings.encoder
    usage = getattr(fitted.model, "usage", None) or learn_usage([batch.shard], unweighted(vocabulary))
    space, handles = fit_space.learn_space(training, batch, usage, fitted.model.topics)
    if old:
        return fit_space.extended(old.space, space)
    if encoder:
        return fit_space.with_encoder(space, encoder, load_encoder(encoder), batch, spans.segments, handles)
    if teacher := vector_teacher(training.settings, vocabulary.languages):
        return fit_space.taught(space, teacher, vocabulary, handles, teacher.affordable(TEACHER_WORK) // 3)
    return space


def _carried(themes: Themes, previous: FittedModel, naming: Naming, sample: Sample) -> tuple[Themes, Naming]:
    """The old themes under the new classes. They follow their spans, where those have moved."""
    shown = previous.naming.shown
    keys = [aspect and aspect_key(aspect.name) for aspect in naming.shown]
    kept = [keys.index(key) if a and (key := aspect_key(a.name)) in keys else -1 for a in shown] + [-1]
    kept[: len(previous.naming.classes)] = map(list(naming.classes).index, previous.naming.classes)
    patterns = [pattern._replace(home=kept[pattern.home]) for pattern in themes.patterns]
    at_home, anywhere = (
        sample.matches(replace(themes, patterns=some))
        for some in (patterns, [pattern._replace(home=-1) for pattern in patterns])
    )
    found, possible = (np.bincount(each + 1, minlength=len(patterns) + 1)[1:] for each in (at_home, anywhere))
    for number, home in enumerate(majorities(anywhere, len(patterns), sample.homes).tolist()):
        pattern = patterns[number]
        defined = pattern.theme >= 0 and themes.entries[pattern.theme].origin == DEFINED
        if not defined and (pattern.home < 0 or found[number] < STAYING * possible[number]):
            patterns[number] = pattern._replace(home=home)
    entries = []
    for entry in themes.entries:
        owner, aspect = kept[entry.owner], shown[entry.owner]
        if owner < 0 and not aspect:
            owner = len(naming.classes)
        elif owner < 0 and aspect and (entry.origin == GENERAL or not aspect.discovered):
            naming, owner = naming.with_class(aspect)
        entries.append(entry._replace(owner=owner))
    return replace(themes, entries=entries, patterns=patterns, regions=themes.regions[:0]), naming


def _grouped(themes: Themes, naming: Naming, sample: Sample, training: Training) -> tuple[Themes, Naming]:
    """With a class for each new region."""
    centres = find_regions(sample, themes, training.settings.n_topics)
    first = len(naming.shown)
    regions = np.vstack([np.pad(themes.regions, ((0, first - len(themes.regions)), (0, 0))), centres])
    labels = nearest_regions(sample.points, regions) - first
    taken = [GENERAL_ASPECT, *(aspect.name for aspect in naming.aspects)]
    names = name_regions(sample, labels, len(centres), training.vocabulary, taken)
    shown = [*naming.shown, *(Aspect(name, discovered=True) for name in names)]
    return replace(themes, regions=regions), naming._replace(shown=shown)


def _owned(themes: Themes, naming: Naming, sample: Sample, homes: np.ndarray) -> tuple[Themes, Naming]:
    """A theme with no class yet takes that of most of its spans, or else becomes an aspect of its own."""
    owners = majorities(sample.labels(themes), len(themes.entries), homes).tolist()
    entries, hidden = [], []
    for number, (entry, owner) in enumerate(zip(themes.entries, owners, strict=True)):
        if entry.owner < 0 and (owner < 0 or not naming.shown[owner]):
            if entry.origin == DEFINED or owner < 0:
                naming, owner = naming.with_class(Aspect(entry.name, discovered=entry.origin != DEFINED))
            else:
                hidden.append(number)
        entries.append(entry._replace(owner=owner) if entry.owner < 0 else entry)
    return replace(themes, entries=entries).without(hidden), naming


def _catch_all(training: Training, space: Space) -> str:
    """The user's aspect for general opinion, by its name or by what is annotated with it."""
    for aspect in training.aspects:
        if fit_space.is_catch_all(aspect, training.vocabulary, space.of_form, space.roles):
            return aspect
    labels, shard = training.annotated, training.annotated.batch.shard
    general = space.are_general(
        shard, space.rows(shard), labels.segments, np.zeros(len(labels.weights), bool)
    )
    votes = labels.aspects[general].sum(axis=0)
    if votes[:-1].max(initial=0) >= max(LEAST_VOTES, 0.6 * votes.sum()):
        return training.aspects[votes.argmax()]
    return GENERAL_ASPECT
