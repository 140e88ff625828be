"""What fitting and extraction ask of an engine, beyond what models do."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from aspectra.engine.base import Engine, State
from aspectra.engine.blocks import Block, Source
from aspectra.engine.threads import ThreadEngine
from aspectra.errors import AspectraError
from aspectra.progress import Progress
from aspectra.records import Review

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")

_CONNECT_SECONDS = 10


class Driver(Engine, Protocol):
    """The corpus is held by sites, each a `ThreadEngine` with a consecutive run of its blocks."""

    def take(self, source: Source, progress: Progress) -> None:
        """Give each site its `blocks`, which it can read once."""

    def on_sites(self, task: Callable[..., R], *args: Any) -> list[R]:
        """`task(site, *args)` for each site, in the corpus's order."""

    def stream(self, source: Source, task: Callable[[list[Review]], R]) -> Iterator[tuple[Block, R]]:
        """Each block with `task(block.reviews)`, in order."""

    def states(self) -> Iterator[State]:
        """For one shard at a time, the arrays of its state that have changed since `prepare`."""

    def set_state(self, shard: int, state: State) -> None: ...

    def surviving(self, work: Callable[[], R]) -> R:
        """Call `work`. Whenever a worker dies, call it again with the engine emptied."""

    def close(self) -> None: ...


def open_engine(threads: int | None, client: "Client | None") -> "closing[Driver]":
    if client is None:
        return closing(ThreadEngine(threads))
    from aspectra.engine.cluster import ClusterEngine

    return closing(ClusterEngine(client, threads))


@contextmanager
def connect(address: str | None) -> Iterator["Client | None"]:
    """A client of the Dask scheduler at this address, if there is an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise AspectraError(
            "--scheduler needs Dask. In aspectra's folder, run: pip install '.[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise AspectraError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Give the address that `dask scheduler` printed."
        ) from None
    with client:
        yield client
