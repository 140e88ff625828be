"""Numba functions over plain arrays. They know nothing of the rest of the package."""

import atexit
import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

_IMPORT = re.compile(rb"^from [\w.]*kernels\.(\w+) import", re.MULTILINE)


def kernel(function: Callable[..., Any] | None = None, /, allocates: bool = True, **options: Any) -> Any:
    """`numba.njit`, with these options. The kernel is cached, and releases the GIL.

    One that neither makes nor returns an array needs no reference counts, and compiles much sooner.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    # Numba checks only the kernel's own file, though what it calls in others is compiled into it too.
    # It names the cache after the function, so a name that follows those files keeps the cache fresh.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
    options |= {"nogil": True, "no_cfunc_wrapper": True, "_nrt": allocates}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(FunctionCache):
    """Numba's own first imports its whole compiler, which takes a fifth of a short command's time."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


# A literal would make Numba compile each callee once more, for that very number.
whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# For a function that only kernels call, and that makes no array. It compiles sooner than a kernel, since it
# needs no entry from Python, and its callers' caches hold it.
inner = register_jitable(_nrt=False, error_model="numpy")


@cache
def _digest(file: Path) -> str:
    """Of a module, and of every module of kernels that it imports."""
    source = file.read_bytes()
    imported = (_digest(file.with_name(f"{name.decode()}.py")) for name in _IMPORT.findall(source))
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()[:8]


def _probe() -> None:
    """Stands in for the kernels of this folder."""


try:
    numba.njit(cache=True)(_probe)
except RuntimeError:
    # Neither the install nor the home folder is writable, and Numba would refuse to define any kernel.
    numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="aspectra-kernels-")  # type: ignore[attr-defined]
    atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)  # type: ignore[attr-defined]
