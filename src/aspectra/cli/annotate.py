"""`aspectra annotate`"""

import shlex
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from aspectra.cli.common import Reviews, Seed, Threads, note
from aspectra.cli.flags import in_flags
from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.formats.reviews.options import ReadOptions
from aspectra.wording import counted

Port = Annotated[
    int,
    typer.Option(
        metavar="N", min=0, max=65535, show_default=False, help="Default: that of last time, or any free one."
    ),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")]


@with_read_options
def annotate(
    context: typer.Context,
    reviews: Reviews,
    read: ReadOptions,
    annotations: Annotated[
        Path, typer.Option(metavar="FILE", help="Where annotations are saved. An existing file is continued.")
    ] = Path("labels.jsonl"),
    aspects: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Aspects to start from, in TOML or a spreadsheet. The page saves its steering to the first, "
            "or else to labels.aspects.toml for labels.jsonl.",
        ),
    ] = None,
    blind: Annotated[
        bool, typer.Option("--blind", help="No model: random reviews, and no suggestions.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Show N random reviews, the same for one --seed.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A fitted model to check: the page offers its aspects and its themes."
        ),
    ] = None,
    suggestions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labels to correct, such as those that `aspectra teach` wrote."),
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Mark aspects in reviews, on a page in your browser."""
    from aspectra.annotate import server, web
    from aspectra.annotate.app import create_app
    from aspectra.annotate.bookmark import Bookmark
    from aspectra.formats.annotations import write_annotations
    from aspectra.formats.aspects import editable
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.reviews import ReviewFiles, expand

    paths = expand(reviews)
    beside = annotations.parent / f"{annotations.stem}.aspects.toml"
    aspects = editable(aspects, beside) if aspects else beside
    options = server.Options(annotations, aspects, blind, sample, seed, threads, model, suggestions)
    server.check_files(options, paths)
    with (
        web.listen(port, Bookmark(annotations)) as listener,
        server.open_session(ReviewFiles(paths, read.counted_once(), note), options) as session,
    ):
        if sample and blind and not session.aspects():
            note("There are no aspects yet. With --model, the page offers those of a model to check.")
        note(f"Annotations are saved to {annotations} as you confirm them. Press Ctrl-C to stop.")
        create = partial(create_app, session, wording=wording(context))
        web.serve(create, listener, session.bookmark, partial(announce, open_browser=not no_browser))
        corrected, unconfirmed = session.save_corrections()
        renamed = session.renamed_suggestions()
        saved = len(session.store.entries() if sample else session.saved())
    note(f"\n{annotations} holds {counted(saved, 'annotated review')}.")
    if corrected:
        note(f"Saved {counted(corrected, 'correction')} that you had open.")
    if unconfirmed:
        note(
            f"Your marks on {counted(unconfirmed, 'unconfirmed review')} are not in it. A restart shows them."
        )
    if suggestions and renamed:
        copy = annotations.with_name(f"{annotations.stem}.suggestions.jsonl")
        check_output(copy, "taught", [*paths, suggestions])
        write_annotations(renamed, copy)
        mark_output(copy, "taught")
        note(f"{copy} holds the labels of {suggestions}, with your changes to the aspects.")
        suggestions = copy
    if model and sample and blind:
        command = ["aspectra", "report", str(model), *map(str, reviews), *as_flags(read)]
        note(f"Next: {shlex.join([*command, '--checked', str(annotations), '-o', 'report.html'])}")
    elif (saved or suggestions) and not blind:
        command = ["aspectra", "fit", *map(str, reviews), *as_flags(read)]
        command += ["--annotations", str(annotations)] if saved else []
        command += ["--annotations", str(suggestions)] if suggestions else []
        command += ["--aspects", str(aspects)] if aspects.exists() else []
        note(f"Next: {shlex.join([*command, '-o', 'model.aspectra'])}")


def wording(context: typer.Context) -> Callable[[str], str]:
    """Puts a message's arguments as the flags of this command or of another."""
    return partial(in_flags, commands=cast(TyperGroup, context.find_root().command).commands.values())


def announce(address: str, open_browser: bool) -> None:
    import webbrowser

    print(address, flush=True)
    if open_browser:
        # On a thread, because some browsers don't return until they are closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
