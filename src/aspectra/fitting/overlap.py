"""Lets one stage of a fit use the cores that the others leave idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from aspectra.engine.threads import thread_count

R = TypeVar("R")


@contextmanager
def meanwhile(work: Callable[[], R], threads: int | None) -> Iterator[Callable[[], R]]:
    """Start `work`, and give a function that waits for its result. On one thread, that function does it."""
    if thread_count(threads) == 1:
        yield work
        return
    with ThreadPoolExecutor(1, thread_name_prefix="aspectra") as pool:
        yield pool.submit(work).result
