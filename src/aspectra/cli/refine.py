"""`aspectra refine`"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from aspectra.cli.annotate import Aspects, NoBrowser, Port, suggest
from aspectra.cli.commands import in_flags
from aspectra.cli.common import Files, Reviews, Seed, Threads, note, option
from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.cli.teach import Llm, LlmModel, hired
from aspectra.formats.reviews.options import ReadOptions


@with_read_options
def refine(
    reviews: Reviews,
    *,
    output: Annotated[Path, option("--output -o", "MODEL", "The model to make, or to go on from.")],
    aspects: Aspects = None,
    annotations: Annotated[Files, option("--annotations", "FILE", "More to learn from. Repeatable.")] = None,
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
    from aspectra.annotate.refine.opening import files_for, open_workshop
    from aspectra.annotate.refine.page import RefinePage
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.report.build import source_label

    columns = ("question",) if read.per_question else ()
    source = ReviewFiles(reviews, replace(read.counted_once(), dates=True, by=columns), note)
    files = files_for(output, aspects, source.paths)
    with (
        web.listen(port, output) as listener,
        hired(llm, llm_model, None, output) as teacher,
        open_workshop(source, files, annotations or (), seed, threads) as shop,
    ):
        about = {
            "by": columns,
            "source": source_label(source.paths),
            "selection": read.selection(),
            "duplicates": source.counts.duplicates,
            "arguments": shlex.join([*(path.name for path in reviews), *as_flags(read)]),
            "model_file": shlex.quote(output.name),
        }
        note(f"Your work is saved as you go, in {output} and the files beside it. Press Ctrl-C to stop.")
        web.serve(RefinePage(shop, about, teacher), listener, in_flags, not no_browser)
        if not shop.poll():
            note("\nFinishing the model. If you stop this too, the next run will finish it.")
        shop.finish()
        work = ["--annotations", files.labels.path] if files.labels.read() else []
        work += ["--checked", files.checks.path] if shop.checking.usable() else []
    note(f"\nWrote {output}")
    suggest("report", output, *reviews, *as_flags(read), *work, "-o", files.report)
