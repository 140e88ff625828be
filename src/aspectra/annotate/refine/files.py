"""The files that hold a user's work on one model. A change to several happens wholly or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aspectra.annotate.steering import Steering
from aspectra.annotate.store import Store, beside
from aspectra.formats.files import atomic_write
from aspectra.pipeline.beside import refined_path

Contents = list[bytes | None]


class Files:
    def __init__(self, model: Path, aspects: Path) -> None:
        self.model, self.steering = model, Steering(aspects)
        self.labels, self.checks = Store(refined_path(model)), Store(self.named("checked.jsonl"))
        self.earlier_checks, self.report = (
            Store(self.named("checked-earlier.jsonl")),
            self.named("report.html"),
        )
        self._paths, self._journal = (aspects, self.labels.path, self.checks.path), beside(model, "journal")

    def named(self, ending: str) -> Path:
        return self.model.with_name(f"{self.model.stem}.{ending}")

    def contents(self) -> Contents:
        return [path.read_bytes() if path.exists() else None for path in self._paths]

    def restore(self, contents: Contents) -> None:
        for path, now, wanted in zip(self._paths, self.contents(), contents, strict=True):
            if wanted is None:
                path.unlink(missing_ok=True)
            elif wanted != now:
                with atomic_write(path) as file:
                    file.write(wanted)

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """Gives the contents as they were. A journal holds those until the block has ended well."""
        before = self.contents()
        with atomic_write(self._journal) as file:
            old = {
                path.name: None if each is None else each.hex()
                for path, each in zip(self._paths, before, strict=True)
            }
            file.write(json.dumps(old).encode())
        try:
            yield before
            self._journal.unlink()
        finally:
            self.recover()

    def recover(self) -> None:
        """Take back a change that an error or a kill cut short. The page never called it saved."""
        if self._journal.exists():
            old = json.loads(self._journal.read_bytes())
            held = zip((path.name for path in self._paths), self.contents(), strict=True)
            self.restore([_bytes(old[name]) if name in old else now for name, now in held])
            self._journal.unlink()


def _bytes(digits: str | None) -> bytes | None:
    return None if digits is None else bytes.fromhex(digits)
