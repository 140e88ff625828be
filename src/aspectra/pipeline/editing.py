"""Every edit that needs no refit, in the order that `topics` and `AspectExtractor.edit` make them."""

from collections.abc import Iterable
from typing import NamedTuple

from aspectra.pipeline import aspects, themes
from aspectra.pipeline.model import FittedModel

Pairs = Iterable[tuple[str, str]]


class Edits(NamedTuple):
    rename: Pairs = ()
    merge: Pairs = ()
    rename_theme: Pairs = ()
    merge_theme: Pairs = ()
    move_theme: Pairs = ()
    drop: Iterable[str] = ()
    drop_theme: Iterable[str] = ()


def edited(fitted: FittedModel, edits: Edits, llm: str | None, llm_model: str | None) -> FittedModel:
    changes = (aspects.rename, aspects.merge, themes.rename_theme, themes.merge_theme, themes.move_theme)
    for change, pairs in zip(changes, edits[:5], strict=True):
        for old, new in pairs:
            fitted = change(fitted, old, new)
    for drop, names in ((themes.drop_theme, edits.drop_theme), (aspects.drop, edits.drop)):
        for name in [names] if isinstance(names, str) else names:
            fitted = drop(fitted, name)
    return fitted
