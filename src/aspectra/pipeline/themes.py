"""A fit's themes: an earlier fit's, the user's own, and new ones among the spans that are left."""

from dataclasses import replace

import numpy as np

from aspectra.models.base import SpanTable, Training
from aspectra.models.meaning.names import Namer
from aspectra.models.problems import centre_of
from aspectra.models.segment.guide import goes_by_meaning
from aspectra.models.themes.fit import Runs, with_centre, with_defined, with_dropped, with_found
from aspectra.models.themes.model import GENERAL, PRAISE, STANCES, Entry, Pattern, Themes
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.naming import continued
from aspectra.pipeline.parts import Parts
from aspectra.pipeline.steps import are_shown
from aspectra.records import aspect_key
from aspectra.text.batch import Batch

GENERAL_THEME = "general opinion"


def learn_themes(
    training: Training, naming: Naming, batch: Batch, spans: SpanTable, namer: Namer, previous: Parts | None
) -> tuple[Themes, Naming]:
    """With a class for any theme that the user has put under an aspect of its own."""
    assert training.meaning
    space, guidance, settings = training.meaning.space, training.guidance, training.settings
    themes = Themes(space, training.vocabulary, [], [], np.zeros((0, space.dimensions), np.float32))
    if previous and previous.themes.patterns:
        themes, naming = _carried(replace(themes, centres=previous.themes.centres), naming, previous)
    settled = {pattern.home for pattern in themes.patterns}
    earlier = previous.guidance.themes if previous and previous.themes.patterns else {}
    wanted = {name: texts for name, texts in guidance.themes.items() if guidance.homes.get(name) != ""}
    themes = with_defined(
        themes, {name: texts for name, texts in wanted.items() if texts != earlier.get(name)}
    )
    for name, home in guidance.homes.items():
        centre = centre_of(name, guidance, space, training.vocabulary, theme=True)
        if (
            name in guidance.centres
            and home in training.aspects
            and naming.shown[training.aspects.index(home)]
        ):
            themes = with_centre(
                themes, name, training.aspects.index(home), centre, not goes_by_meaning(training)
            )
        elif name in guidance.centres and not home:
            themes = with_dropped(themes, len(naming.classes), centre)
    spans = themes(batch, spans)

    entries = list(themes.entries)
    for number, entry in enumerate(entries):
        if entry.owner < 0:
            taken = spans.aspects[themes.theme_of[spans.themes] == number]
            naming, owner = _owner(guidance.homes.get(entry.name), entry.name, taken, naming)
            entries[number] = entry._replace(owner=owner)
    themes = replace(themes, entries=entries)

    if settings.grain:
        left = (spans.themes < 0) & (spans.aspects != naming.general) & are_shown(spans, themes, naming)
        loose = [len(naming.classes), *settled]
        subjects = [aspect.name if aspect else "" for aspect in naming.shown]
        runs = Runs.of(batch, spans.where(left))
        themes = with_found(themes, batch, runs, namer, subjects, loose, settings.grain, settings.seed)
    is_new = naming.general >= 0 and naming.general not in settled and naming.shown[naming.general]
    if is_new and all(aspect_key(entry.name) != GENERAL_THEME for entry in themes.entries):
        patterns = [Pattern(len(themes.entries), naming.general, list(STANCES), -1.0)]
        if naming.general > len(naming.classes):
            # Complaints with no aspect are shown as such, and praise with none is shown here.
            patterns.append(Pattern(len(themes.entries), len(naming.classes), [PRAISE], -1.0))
        themes = replace(
            themes,
            entries=[*themes.entries, Entry(GENERAL_THEME, naming.general, GENERAL)],
            patterns=[*themes.patterns, *patterns],
            centres=np.pad(themes.centres, ((0, len(patterns)), (0, 0))),
        )
    return themes.without([]), naming


def _owner(home: str | None, name: str, classes: np.ndarray, naming: Naming) -> tuple[Naming, int]:
    """A user's theme goes to its home, to the class of most of its spans, or to an aspect of its own."""
    best = int(np.bincount(classes).argmax()) if len(classes) else naming.general
    if home or best in (len(naming.classes), naming.general) or not naming.shown[best]:
        return naming.with_class(Aspect(home or name, discovered=False))
    return naming, best


def _carried(themes: Themes, naming: Naming, previous: Parts) -> tuple[Themes, Naming]:
    """The old themes under the new classes. One whose discovered aspect is gone keeps it to itself."""
    old, moved = previous.naming, {-1: -1} | continued(previous.naming, list(naming.classes), naming.general)
    for number, aspect in enumerate(old.shown):
        if number not in moved and aspect and aspect in naming.shown:
            moved[number] = list(naming.shown).index(aspect)
    homes, entries = dict(moved), []
    for entry in previous.themes.entries:
        if entry.owner not in moved and (aspect := old.shown[entry.owner]):
            naming, moved[entry.owner] = naming.with_class(aspect)
        entries.append(entry._replace(owner=moved[entry.owner]))
    patterns = [p._replace(home=homes.get(p.home, len(naming.classes))) for p in previous.themes.patterns]
    return replace(themes, entries=entries, patterns=patterns), naming
