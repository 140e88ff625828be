"""How the program ends when something goes wrong: one message and an exit code, never a traceback."""

import _thread
import errno
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

MISTAKE = 2
# What a shell reports for a program that SIGINT, SIGPIPE or SIGTERM ended.
INTERRUPTED, CLOSED_PIPE, TERMINATED = 130, 141, 143

# Control characters but tab and line feed, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# How threads, the loader and C++ say that they found no memory.
_NO_MEMORY = "(?i)can't start new thread|failed to map segment|cannot map zero-fill|allocate memory|bad_alloc"


def printable(text: str) -> str:
    """The text with whatever could steer a terminal, or that it can't show, spelled out."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def note(text: str) -> None:
    """Print a line that is not part of the result."""
    print(printable(text), file=sys.stderr)


@contextmanager
def ending_cleanly(command: str | None) -> Iterator[None]:
    """Around the whole program, with its imports and its help."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The shell closed it.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    with _unwinding_on_signals() as received:
        try:
            try:
                yield
            except SystemExit as ended:
                if not ended.code:
                    sys.stdout.flush()  # so that a full disk or a closed pipe is met here, and not at exit
                raise
        except BaseException as error:
            # typer and rich end with 1 at a closed pipe. Any other code is meant.
            if isinstance(error, SystemExit) and error.code != 1:
                raise
            if signal.SIGTERM in received:
                end(TERMINATED)
            # A library that is loading makes an error of its own out of Ctrl-C.
            if received or isinstance(error, KeyboardInterrupt):
                end(INTERRUPTED, "Interrupted.")
            if any(isinstance(cause, BrokenPipeError) for cause in _causes(error)):
                end(CLOSED_PIPE)
            if is_lack_of_memory(error):
                end(MISTAKE, f"error: {_memory_advice(command)}")
            if isinstance(error, OSError):
                place = f"{error.filename}: " if error.filename else ""
                end(MISTAKE, f"error: {place}{error.strerror or error}.")
            raise


def end(code: int, message: str | None = None) -> NoReturn:
    with suppress(OSError):
        sys.stdout.flush()
    if message:
        with suppress(OSError):
            note(message)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            # Python would try what is left in the buffer again at exit, and end with a code of its own.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(code)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_lack_of_memory(error: BaseException) -> bool:
    return any(
        isinstance(cause, MemoryError)
        or getattr(cause, "errno", None) == errno.ENOMEM
        or (isinstance(cause, RuntimeError | ImportError | OSError) and re.search(_NO_MEMORY, str(cause)))
        for cause in _causes(error)
    )


def _memory_advice(command: str | None) -> str:
    with suppress(ImportError):
        import resource

        for flag, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                return (
                    f"Out of memory: `ulimit {flag}` allows this process {limit >> 20:,} MB, in which "
                    "libraries, threads and mapped files count too. Raise it, or use fewer --threads."
                )
    smaller = " A smaller model needs less too: fewer --topics, or a higher --min-df." * (command == "fit")
    return f"Out of memory. Close other programs, or use fewer --threads.{smaller}"


@contextmanager
def _unwinding_on_signals() -> Iterator[list[int]]:
    """Gives the signals so far. SIGTERM's default would end the process at once, and leave files behind."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def unwind(number: int, frame: Any) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(TERMINATED)

    def send_again(unraisable: Any) -> None:
        """Raised inside a finaliser or a callback from LLVM, it would be printed and then forgotten."""
        if not (received and isinstance(unraisable.exc_value, KeyboardInterrupt | SystemExit)):
            return complain(unraisable)
        later = threading.Timer(0.01, _thread.interrupt_main, received[-1:])
        later.daemon = True
        return later.start()

    # A shell starts a background job with SIGINT ignored.
    heeded = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, unwind) for number in heeded}
    complain, sys.unraisablehook = sys.unraisablehook, send_again
    try:
        yield received
    finally:
        sys.unraisablehook = complain
        for number, handler in before.items():
            # Another Ctrl-C while Python shuts down then ends it without a traceback.
            signal.signal(number, signal.SIG_DFL if received else handler)
