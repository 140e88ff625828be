"""The `aspectra` command: arguments in, text out. This module loads at once, to be there for Ctrl-C."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any

from aspectra.cli.failures import ending_cleanly


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and end with `SystemExit`."""
    command = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    with ending_cleanly(command):
        # Commands make millions of short-lived records, which the collector would keep scanning.
        gc.set_threshold(100_000)
        # A thread that is back from a kernel would otherwise wait 5 ms for one that runs Python.
        sys.setswitchinterval(0.0005)
        # Numba leaves a great many objects, and collecting them only delays the exit.
        atexit.register(gc.freeze)
        # The work is shared out by blocks. NumPy's and SciPy's own pools would each add a thread a core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from aspectra.cli.commands import app_for

        app_for(command)(args=arguments, prog_name="aspectra")


def __getattr__(name: str) -> Any:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from aspectra.cli.commands import app_for

    return app_for(None)
