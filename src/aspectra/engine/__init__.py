"""Runs a function over the blocks or shards of a corpus: on threads, in processes or on Dask."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from aspectra.engine.threads import Engine
from aspectra.errors import AspectraError

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 10


def open_engine(threads: int | None, client: "Client | None", processes: bool = False) -> "closing[Engine]":
    """With `processes`, a stream may be worked through in as many processes as there would be threads."""
    if client is not None:
        from aspectra.engine.cluster import ClusterEngine

        return closing(ClusterEngine(client, threads))
    if processes:
        from aspectra.engine.processes import ProcessEngine

        return closing(ProcessEngine(threads))
    return closing(Engine(threads))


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
            "`client` needs Dask. In aspectra's folder, run: pip install '.[cluster]'"
        ) from None
    # Dask logs a traceback for each thing that fails after a loss, which has a message of its own.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise AspectraError(
            f"{address}: no Dask scheduler answers there ({error}). "
            "Give the address that `dask scheduler` printed."
        ) from None
    with client:
        yield client
