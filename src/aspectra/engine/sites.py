"""Calls to the `Engine` on each worker of a Dask cluster, which is called a site."""

import pickle
import time
from asyncio import CancelledError
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from distributed import Client, get_worker

from aspectra._version import __version__
from aspectra.engine.base import Task
from aspectra.engine.threads import Engine
from aspectra.errors import AspectraError

_WAIT_FOR_WORKERS, _ANSWER_SECONDS, _POLL_SECONDS = 60, 30, 1

_dumps = partial(pickle.dumps, protocol=pickle.HIGHEST_PROTOCOL)


class WorkerLost(Exception):
    """A worker died, and its shards with it. The argument is its address."""


class Site:
    def __init__(self, threads: int | None) -> None:
        self.engine = Engine(threads or get_worker().state.nthreads)

    def call(self, *messages: bytes) -> bytes:
        """The last call's result. An error goes back as a value, so that any other means a lost worker."""
        try:
            results = [task(self.engine, *args) for task, *args in map(pickle.loads, messages)]
            return _dumps((results[-1], None))
        except Exception as error:
            return _dumps((None, error))


class Sites:
    """The sites in the order of their addresses, which is also the order of their shards.

    They are actors, whose calls go straight to the worker. Dask's futures pass through the scheduler and cost
    five times as much (`benchmarks/scale.py calls`), and a fit of `lda` makes thousands of rounds.
    """

    def __init__(self, client: Client, threads: int | None) -> None:
        self._client, patience = client, time.monotonic() + _WAIT_FOR_WORKERS
        while not (addresses := workers_of(client)):
            if time.monotonic() > patience:
                raise AspectraError(
                    f"The Dask scheduler has had no workers for {_WAIT_FOR_WORKERS} seconds. "
                    "Start some with `dask worker ADDRESS`."
                )
            time.sleep(_POLL_SECONDS / 10)
        self._addresses = addresses
        self._queued: list[list[bytes]] = [[] for _ in addresses]
        self._futures = [client.submit(Site, threads, actor=True, pure=False, workers=[a]) for a in addresses]
        try:
            self._actors = [self._awaited(site, future) for site, future in enumerate(self._futures)]
        except WorkerLost as lost:
            if str(lost) not in workers_of(client):
                raise
            raise AspectraError(
                f"The worker at {lost} can't run aspectra ({lost.__cause__}). Install it there."
            ) from None
        self.threads, versions = zip(*self.call_all(_introduce), strict=True)
        if others := set(versions) - {__version__}:
            raise AspectraError(
                f"A worker has aspectra {others.pop()}, and this is {__version__}. Install the same one."
            )

    def __len__(self) -> int:
        return len(self._addresses)

    def close(self) -> None:
        for future in self._futures:
            future.release()
        self._actors.clear()

    def queue(self, task: Task[None], *args: Any) -> None:
        """A call that rides on each site's next one, which saves a round trip."""
        message = _dumps((task, *args))
        for queued in self._queued:
            queued.append(message)

    def call_all(self, task: Task[Any], *args: Any) -> list[Any]:
        return self.call(dict.fromkeys(range(len(self)), (task, *args)))

    def call_one(self, site: int, task: Task[Any], *args: Any) -> Any:
        return self.call({site: (task, *args)})[0]

    def call(self, calls: Mapping[int, tuple[Any, ...]]) -> list[Any]:
        """Run each site's (task, *args) as `task(engine, *args)`, all at once. The results are in order."""
        replies, results = {}, []
        for site, call in calls.items():
            messages, self._queued[site] = [*self._queued[site], _dumps(call)], []
            try:
                replies[site] = self._actors[site].call(*messages)
            except (RuntimeError, ValueError) as error:
                raise WorkerLost(self._addresses[site]) from error
        for site, reply in replies.items():
            result, failure = pickle.loads(self._awaited(site, reply))
            if failure:
                raise failure
            results.append(result)
        return results

    def _awaited(self, site: int, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if self._addresses[site] not in workers_of(self._client):
                    raise WorkerLost(self._addresses[site]) from None
            except (Exception, CancelledError) as error:
                raise WorkerLost(self._addresses[site]) from error


def workers_of(client: Client) -> list[str]:
    """Their addresses. A scheduler takes its workers with it, so ask this before blaming one of them."""
    with suppress(Exception):  # Which one depends on how far the client has got with closing.
        if client.status == "running":
            return sorted(client.nthreads(callback_timeout=_ANSWER_SECONDS))
    raise AspectraError(
        "The Dask scheduler has stopped, or can no longer be reached. See its log, and start it and its "
        "workers again. A fit can then go on with `resume`."
    )


def _introduce(engine: Engine) -> tuple[int, str]:
    return engine.threads, __version__
