"""A fit's state on disk, so that it can go on after a stop or the loss of a worker."""

import json
import math
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from struct import Struct
from typing import IO, Self

import numpy as np
import safetensors.numpy

from aspectra.engine.base import Driver, State
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import atomic_write

LEAST_SECONDS = 2.0
# The wait after a checkpoint, in multiples of the time that it took: saving costs about 2% of a long fit.
PATIENCE = 50

_FRAME = Struct("<QI")  # a record's length and checksum


class CheckpointFile:
    """The file is a run of records: what was being fitted, the fit's own arrays, then each shard's state.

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

    def attach(self, engine: Driver, identity: Mapping[str, str]) -> None:
        """`identity` has a digest of each thing that decides the result, under the name that users know."""
        self._engine, self._identity = engine, identity
        self._due: float | None = None
        if not self._usable:
            return
        with self.path.open("rb") as file:
            saved = json.loads(self._read(file))
        if others := [name for name, digest in identity.items() if saved.get(name) != digest]:
            raise AspectraError(
                f"{self.path}: this checkpoint is from a fit with other {' and '.join(others)}. "
                "Run that fit's command again, or leave out `resume` to start afresh."
            )

    def restore(self) -> State | None:
        if not self._usable:
            return None
        with self.path.open("rb") as file:
            self._read(file)
            own = safetensors.numpy.load(self._read(file))
            for shard, record in enumerate(iter(lambda: self._read(file), b"")):
                self._engine.set_state(shard, safetensors.numpy.load(record))
        return own

    def offer(self, arrays: Callable[[], State]) -> None:
        start = time.monotonic()
        if self._due is None:
            self._due = start + LEAST_SECONDS
        if start < self._due:
            return
        try:
            with atomic_write(self.path) as file:
                for record in self._records(arrays()):
                    file.writelines([_FRAME.pack(len(record), zlib.crc32(record)), record])
        except AspectraError as error:
            # The model is far smaller than a checkpoint, and may still find room.
            warn(f"The fit goes on without checkpoints. {error}")
            self._due = math.inf
            return
        self._usable = True
        end = time.monotonic()
        self._due = end + max(LEAST_SECONDS, PATIENCE * (end - start))

    def _records(self, own: State) -> Iterator[bytes]:
        yield json.dumps(self._identity).encode()
        for state in chain([own], self._engine.states()):
            yield safetensors.numpy.save(
                {name: np.asarray(array, order="C") for name, array in state.items()}
            )
        yield b""

    def _read(self, file: IO[bytes]) -> bytes:
        if len(frame := file.read(_FRAME.size)) == _FRAME.size:
            length, checksum = _FRAME.unpack(frame)
            record = file.read(min(length, self.path.stat().st_size))
            if len(record) == length and zlib.crc32(record) == checksum:
                return record
        raise AspectraError(f"{self.path}: this checkpoint is damaged. Leave out `resume` to start afresh.")
