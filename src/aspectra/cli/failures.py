"""How a command ends when something goes wrong: one message and an exit code, never a traceback."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from aspectra.cli.common import note
from aspectra.cli.flags import in_flags
from aspectra.errors import AspectraError, AspectraWarning

MISTAKE = 2
# What a shell reports for a program that SIGINT, SIGPIPE or SIGTERM ended.
INTERRUPTED, CLOSED_PIPE, TERMINATED = 130, 141, 143


@contextmanager
def as_messages(commands: Sequence[Any]) -> Iterator[None]:
    """Messages name the flags of these commands."""

    def show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
        note(f"warning: {in_flags(str(message), commands)}")

    with warnings.catch_warnings(), _unwinding_on_sigterm():
        warnings.simplefilter("default", AspectraWarning)
        warnings.showwarning = show_warning
        try:
            yield
            sys.stdout.flush()  # so that a full disk or a closed pipe is met here, and not at exit
        except AspectraError as error:
            _end(MISTAKE, f"error: {in_flags(str(error), commands)}")
        except BrokenPipeError:
            _end(CLOSED_PIPE)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _end(MISTAKE, f"error: {place}{error.strerror or error}.")
        except MemoryError:
            _end(MISTAKE, "error: Out of memory. Use fewer --topics or a higher --min-df.")
        except KeyboardInterrupt as interrupt:
            _end(INTERRUPTED, " ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]))


def _end(code: int, message: str | None = None) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try what is left in the buffer again at exit, and print its own complaint.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        with suppress(OSError):
            note(message)
    raise SystemExit(code)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Python's default ends the process at once, which would leave temporary files behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
