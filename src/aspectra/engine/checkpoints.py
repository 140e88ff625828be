"""A fit's state on disk, so that it can go on after a stop or the loss of a worker."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Self
from zipfile import BadZipFile, ZipFile

import numpy as np
import safetensors.numpy

from aspectra.engine.base import Checkpoint, State
from aspectra.engine.threads import Engine
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import atomic_write

LEAST_SECONDS = 2.0
# The wait after a checkpoint, in multiples of the time that it took: saving costs about 2% of a long fit.
PATIENCE = 50


class CheckpointFile(Checkpoint):
    """The file is a zip of records: what was being fitted, the fit's own arrays, then each shard's state.

    Use it as a context around the fit and the saving of its model. It removes the file if both end well.
    """

    def __init__(self, path: Path, *, resume: bool = False) -> None:
        self.path = path
        self._usable = resume and path.exists()
        if resume and not self._usable:
            warn(f"{path}: there is no checkpoint to resume, so the fit starts from the beginning.")
        elif not resume and path.exists():
            warn(
                f"{path}: a stopped fit left this checkpoint, and it will be replaced. `resume` would use it."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.path.unlink(missing_ok=True)
        elif isinstance(error, KeyboardInterrupt) and self._usable:
            error.add_note("To go on from the last checkpoint, run the same command with `resume`.")

    def attach(self, engine: Engine, identity: Mapping[str, str]) -> None:
        """`identity` has a digest of each thing that decides the result, under the name that users know."""
        self._engine, self._identity = engine, identity
        self._due: float | None = None
        if not self._usable:
            return
        saved = json.loads(next(self._read()))
        if others := [name for name, digest in identity.items() if saved.get(name) != digest]:
            raise AspectraError(
                f"{self.path}: this checkpoint is from a fit with other {' and '.join(others)}. "
                "Run that fit's command again, or leave out `resume` to start afresh."
            )

    def restore(self) -> State | None:
        if not self._usable:
            return None
        states = map(safetensors.numpy.load, islice(self._read(), 1, None))
        own = next(states)
        for shard, state in enumerate(states):
            self._engine.set_state(shard, state)
        return own

    def offer(self, arrays: Callable[[], State]) -> None:
        start = time.monotonic()
        if self._due is None:
            self._due = start + LEAST_SECONDS
        if start < self._due:
            return
        try:
            with atomic_write(self.path) as file, ZipFile(file, "w") as records:
                records.writestr("identity", json.dumps(self._identity))
                shards = map(self._engine.changed_state, range(self._engine.n_shards))
                for number, state in enumerate(chain([arrays()], shards)):
                    tensors = {name: np.asarray(array, order="C") for name, array in state.items()}
                    records.writestr(str(number), safetensors.numpy.save(tensors))
        except AspectraError as error:
            # The model is far smaller than a checkpoint, and may still find room.
            warn(f"The fit goes on without checkpoints. {error}")
            self._due = math.inf
            return
        self._usable = True
        end = time.monotonic()
        self._due = end + max(LEAST_SECONDS, PATIENCE * (end - start))

    def _read(self) -> Iterator[bytes]:
        try:
            with ZipFile(self.path) as records:
                yield from map(records.read, records.infolist())
        except (BadZipFile, EOFError, NotImplementedError):
            raise AspectraError(
                f"{self.path}: this checkpoint is damaged. Leave out `resume` to start afresh."
            ) from None
