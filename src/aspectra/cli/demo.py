"""`aspectra demo`"""

import atexit
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.common import Seed, Threads, note, print_table, progress_bars, say
from aspectra.errors import AspectraError

_UNSEEN = [
    "The ramen was delicious, but our waiter was rude and the music was far too loud.",
    "Great value for money. Parking took forever, though.",
    "Lovely cozy room and friendly staff. Sadly the pizza was soggy and overpriced.",
]
Folder = Annotated[Path, typer.Argument(help="Where to put the sample and the results.")]


def demo(folder: Folder = Path("aspectra-demo"), seed: Seed = 0, threads: Threads = None) -> None:
    """Fit the bundled sample, print spans and the things to fix, and write a report."""
    if threads != 1 and os.cpu_count() != 1:
        # For a first run. Numba compiles one kernel at a time, so another process takes on the largest.
        program = "from aspectra.kernels.segments import compile_kernels; compile_kernels()"
        compiler = subprocess.Popen([sys.executable, "-P", "-c", program], stderr=subprocess.DEVNULL)
        atexit.register(compiler.kill)
    from aspectra import demo as sample
    from aspectra.cli.report import print_findings
    from aspectra.cli.summary import print_summary
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.reviews import read_reviews
    from aspectra.pipeline.fit import fit
    from aspectra.report.build import build_report
    from aspectra.report.section import Subject
    from aspectra.settings import Settings

    if folder.exists() and not folder.is_dir():
        raise AspectraError(f"{folder}: is a file. Name a folder for the demo's results.")
    folder.mkdir(parents=True, exist_ok=True)
    # Copies to play with. A file that is already there may be the user's own, and is left as it is.
    for file in (sample.REVIEWS, sample.ANNOTATIONS, sample.CHECKED, sample.ASPECTS):
        if not (folder / file.name).exists():
            shutil.copyfile(file, folder / file.name)
    check_output(model_file := folder / "demo.aspectra", "model")
    check_output(page := folder / "report.html", "report")
    reviews = read_reviews(sample.REVIEWS, dates=True)
    annotations, guidance = read_annotations(sample.ANNOTATIONS), read_aspects(sample.ASPECTS)
    note("The sample is model-written and model-labelled. A first run compiles the kernels, once.")
    with progress_bars() as progress:
        model = fit(reviews, annotations, guidance, Settings(seed=seed), threads=threads, progress=progress)
    model.save(model_file)
    mark_output(model_file, "model")
    print_summary(model, model_file)

    say("\nSpans in three reviews that it has not seen:\n")
    rows = [
        [number, span.aspect, span.theme or "", span.sentiment, span.text]
        for number, spans in enumerate(model.extract(_UNSEEN), 1)
        for span in spans
    ]
    print_table(["Review", "Aspect", "Theme", "Sentiment", "Span"], rows)
    subject = Subject(model, source="the model-written sample", checked=read_annotations(sample.CHECKED))
    report = build_report(subject, reviews, threads=threads)
    report.save(page)
    print_findings(report)
    say(f"Next, try: aspectra topics {shlex.quote(str(model_file))}")
    say(f"Wrote {page}. Open it in a browser.")
