"""`aspectra refine`"""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.annotate import NoBrowser, Port, announce, wording
from aspectra.cli.common import Reviews, Seed, Threads, note
from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.cli.teach import Llm, LlmModel, hired
from aspectra.formats.reviews.options import ReadOptions


@with_read_options
def refine(
    context: typer.Context,
    reviews: Reviews,
    *,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="The model to make, or to go on from. Your work is saved beside it.",
        ),
    ],
    aspects: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Problems to start from, in TOML, which is then edited, or a spreadsheet."
        ),
    ] = None,
    annotations: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Labels to learn from too. They are copied. Repeatable."),
    ] = None,
    llm: Llm = None,
    llm_model: LlmModel = None,
    seed: Seed = 0,
    threads: Threads = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
    read: ReadOptions,
) -> None:
    """Reshape, teach and check the list of problems on a page in your browser, and get the report."""
    from aspectra.annotate import web
    from aspectra.annotate.bookmark import Bookmark
    from aspectra.annotate.refine.opening import files_for, open_workshop
    from aspectra.annotate.refine.routes import create_app
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.report.build import source_label

    columns = ("question",) if read.per_question else ()
    source = ReviewFiles(reviews, replace(read.counted_once(), dates=True, by=columns), note)
    files = files_for(output, aspects, source.paths)
    arguments, bookmark = [*map(str, reviews), *as_flags(read)], Bookmark(output)
    with (
        web.listen(port, bookmark) as listener,
        hired(llm, llm_model, None, output) as teacher,
        open_workshop(source, files, annotations or (), seed, threads) as shop,
    ):
        write_report = partial(
            shop.write_report,
            by=columns,
            source=source_label(source.paths),
            selection=read.selection(),
            duplicates=source.counts.duplicates,
            arguments=shlex.join([*(path.name for path in reviews), *as_flags(read)]),
            model_file=shlex.quote(output.name),
        )
        note(f"Your work is saved as you go, in {output} and the files beside it. Press Ctrl-C to stop.")
        create = partial(
            create_app, shop, write_report, teacher.chat if teacher else None, wording=wording(context)
        )
        web.serve(create, listener, bookmark, partial(announce, open_browser=not no_browser))
        if not shop.poll():
            note("\nFinishing the model. If you stop this too, the next run will finish it.")
        shop.finish()
        command = ["aspectra", "report", str(output), *arguments]
        command += ["--annotations", str(files.labels.path)] if files.labels.annotations() else []
        command += ["--checked", str(files.checks.path)] if shop.usable_checks() else []
    note(f"\nWrote {output}\nNext: {shlex.join([*command, '-o', str(files.report)])}")
