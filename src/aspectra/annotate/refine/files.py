"""The files that hold a user's work on one model. A change to several happens wholly or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.disk import Watched, hidden, write
from aspectra.annotate.store import Store
from aspectra.formats.aspects import editable, read_aspects
from aspectra.formats.destination import mark_output, marked_kind
from aspectra.formats.files import is_stream
from aspectra.pipeline.beside import aspects_path, labels_in, labels_path, make_way, refined_path
from aspectra.records import Guidance

Contents = dict[str, str | None]
"""By name, a file's bytes as Latin-1, which JSON can hold, or None if there is no such file."""


class Files:
    def __init__(self, model: Path, aspects: Path | None = None) -> None:
        aspects = editable(aspects, aspects_path(model)) if aspects else aspects_path(model)
        self.model, self.guidance = model, Watched(aspects, read_aspects, Guidance())
        self.labels, self.checks = Store(refined_path(model)), Store(self.named("checked.jsonl"))
        self.report = self.named("report.html")
        self.paths, self._journal = (aspects, self.labels.path, self.checks.path), hidden(model, "journal")

    def named(self, ending: str) -> Path:
        return self.model.with_name(f"{self.model.stem}.{ending}")

    def contents(self) -> Contents:
        return {p.name: p.read_bytes().decode("latin-1") if p.exists() else None for p in self.paths}

    def restore(self, contents: Contents) -> None:
        for path, now in zip(self.paths, self.contents().values(), strict=True):
            if (wanted := contents.get(path.name, now)) is None:
                path.unlink(missing_ok=True)
            elif wanted != now:
                write(path, wanted.encode("latin-1"))

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """Gives the contents as they were. A journal holds those until the block has ended well."""
        write(self._journal, json.dumps(before := self.contents()).encode())
        try:
            yield before
            self._journal.unlink()
        finally:
            self.recover()

    def recover(self) -> None:
        """Take back a change that an error or a kill cut short. The page never called it saved."""
        if self._journal.exists():
            self.restore(json.loads(self._journal.read_bytes()))
            self._journal.unlink()


def carry(source: Path, target: Path, taught: bool = True) -> None:
    """Give a model the answers, the checks and, with `taught`, the labels of the one that it is made from.

    Call it before the model is saved: `refine` takes labels that are newer than their model for unlearnt.
    """
    if is_stream(target):
        return
    old, new, place = Files(source), Files(target), Bookmark(source).read()
    pairs = [(old.labels.path, new.labels.path), (old.checks.path, new.checks.path)]
    for theirs, ours in pairs + [(labels_path(source), labels_path(target))] * taught:
        if theirs.exists() and theirs.resolve() != ours.resolve():
            make_way(ours, labels_in(theirs))
            write(ours, theirs.read_bytes())
            if marked_kind(theirs) == "taught":
                mark_output(ours, "taught")
    if place.export is not None and source.resolve() != target.resolve():
        if not old.checks.path.exists():  # Any that lie here may be of another export.
            make_way(new.checks.path, [])
            new.checks.path.unlink(missing_ok=True)
        with Bookmark(target).change() as own:
            own.export, own.answered, own.carried = place.export, place.answered, True
