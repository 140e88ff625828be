"""The files that hold a user's work on one model. A change to several happens wholly or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aspectra.annotate.disk import Watched
from aspectra.annotate.store import Store
from aspectra.formats.aspects import editable, read_aspects
from aspectra.pipeline.beside import aspects_path, checks_path, hidden, refined_path, write
from aspectra.records import Guidance

Contents = dict[str, str | None]
"""By name, a file's bytes as Latin-1, which JSON can hold, or None if there is no such file."""


class Files:
    def __init__(self, model: Path, aspects: Path | None = None) -> None:
        aspects = editable(aspects, aspects_path(model)) if aspects else aspects_path(model)
        self.model, self.guidance = model, Watched(aspects, read_aspects, Guidance())
        self.labels, self.checks = Store(refined_path(model)), Store(checks_path(model))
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
