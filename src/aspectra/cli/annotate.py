"""`aspectra annotate`"""

import shlex
from pathlib import Path
from typing import Annotated

from aspectra.cli.commands import in_flags
from aspectra.cli.common import File, Reviews, Seed, Threads, note, option
from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.formats.reviews.options import ReadOptions
from aspectra.wording import counted

Port = Annotated[int, option("--port", "N", "With 0, that of last time, or any free one.", min=0, max=65535)]
NoBrowser = Annotated[bool, option("--no-browser", None, "Only print the page's address.")]
Aspects = Annotated[File, option("--aspects", "FILE", "The list to start from. A TOML file is edited.")]


@with_read_options
def annotate(
    reviews: Reviews,
    *,
    annotations: Annotated[
        Path, option("--annotations", "FILE", "Where annotations are saved. An existing file is continued.")
    ] = Path("labels.jsonl"),
    aspects: Aspects = None,
    blind: Annotated[bool, option("--blind", None, "No model: random reviews, and no suggestions.")] = False,
    sample: Annotated[int | None, option("--sample", "N", "Show N random reviews, by --seed.", min=1)] = None,
    model: Annotated[File, option("--model", "FILE", "A model whose counts and themes to check.")] = None,
    suggestions: Annotated[File, option("--suggestions", "FILE", "A model's labels to correct.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
    read: ReadOptions,
) -> None:
    """Mark aspects in reviews, on a page in your browser."""
    from aspectra.annotate import web
    from aspectra.annotate.opening import check_files, open_session
    from aspectra.formats.annotations import write_annotations
    from aspectra.formats.aspects import editable
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.reviews import ReviewFiles

    source = ReviewFiles(reviews, read.counted_once(), note)
    beside = annotations.parent / f"{annotations.stem}.aspects.toml"
    files = annotations, (aspects := editable(aspects, beside) if aspects else beside)
    check_files(*files, source.paths)
    with (
        web.listen(port, annotations) as listener,
        open_session(source, *files, blind, sample, seed, threads, model, suggestions) as session,
    ):
        if sample and blind and not session.aspects():
            note("There are no aspects yet. With --model, the page offers those of a model to check.")
        note(f"Annotations are saved to {annotations} as you confirm them. Press Ctrl-C to stop.")
        web.serve(session, listener, in_flags, not no_browser)
        corrected, left = session.save_corrections()
    saved = len(session.store.entries() if sample else session.saved())
    note(f"\n{annotations} holds {counted(saved, 'annotated review')}.")
    if corrected:
        note(f"Saved {counted(corrected, 'correction')} that you had open.")
    if left:
        note(f"Your marks on {counted(left, 'unconfirmed review')} are not in it. A restart shows them.")
    if suggestions and (renamed := session.renamed_suggestions()):
        copy = annotations.with_name(f"{annotations.stem}.suggestions.jsonl")
        check_output(copy, "taught", [*source.paths, suggestions])
        write_annotations(renamed, copy)
        mark_output(copy, "taught")
        note(f"{copy} holds the labels of {suggestions}, with your changes to the aspects.")
        suggestions = copy
    if model and sample and blind:
        suggest("report", model, *reviews, *as_flags(read), "--checked", annotations, "-o", "report.html")
    elif (saved or suggestions) and not blind:
        flags = ["--annotations", annotations] if saved else []
        flags += ["--annotations", suggestions] if suggestions else []
        flags += ["--aspects", aspects] if aspects.exists() else []
        suggest("fit", *reviews, *as_flags(read), *flags, "-o", "model.aspectra")


def suggest(*command: object) -> None:
    note(f"Next: aspectra {shlex.join(map(str, command))}")
