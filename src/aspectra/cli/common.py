"""The options and the ways of printing that commands share."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from aspectra.cli.failures import note as note
from aspectra.cli.failures import printable
from aspectra.progress import Progress, silent


def _limit_polars(threads: int | None) -> int | None:
    """polars has a pool of its own, whose size it reads when it loads."""
    if threads:
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    return threads


def option(flags: str, metavar: str | None, description: str, **more: Any) -> Any:
    """`flags` are its spellings, such as "--output -o". A switch has no `metavar`."""
    return typer.Option(*flags.split(), metavar=metavar, help=description, **more)


File = Path | None
Files = list[Path] | None
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `aspectra fit` wrote.")]
Reviews = Annotated[
    list[Path], typer.Argument(metavar="REVIEWS", help="Files, folders or globs; - is standard input.")
]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")]
Json = Annotated[bool, option("--json", None, "Print the result as JSON.")]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
Threads = Annotated[
    int | None, option("--threads", "N", "Default: all cores.", min=1, callback=_limit_polars)
]


def say(text: str = "") -> None:
    """Print a line of the result."""
    print(printable(text))


def print_json(value: Any) -> None:
    from aspectra.formats.output import json_line, open_output

    with open_output(None) as file:
        file.write(json_line(value, indented=True))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Print cells as plain text. Columns of numbers align right, and floats get one decimal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        numeric = all(re.fullmatch(r"[-+−–\d.,% ]*", row[column]) for row in cells)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    # A file or a pipe has no width to wrap at.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as capture:
        console.print(table)
    if title:
        say(title)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()), end="\n\n")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.1f}" if isinstance(value, float) else printable(str(value))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for the current stage, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )

    def show(stage: str, done: int, total: int | None) -> None:
        if not display.tasks or display.tasks[0].description != stage:
            for finished in display.task_ids:
                display.remove_task(finished)
            display.add_task(stage, total=total, completed=done, count="")
        count = f"{done:,}/{total:,}" if total else f"{done:,}" if done else ""
        display.update(display.task_ids[0], completed=done, total=total, count=count)

    with display:
        yield show
