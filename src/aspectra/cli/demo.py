"""`aspectra demo`"""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.common import Seed, Threads, compile_ahead, note, print_table, progress_bars, say
from aspectra.errors import AspectraError

_UNSEEN = [
    "The ramen was delicious, but our waiter was rude and the music was far too loud.",
    "Great value for money. Parking took forever, though.",
    "Lovely cozy room and friendly staff. Sadly the pizza was soggy and overpriced.",
]


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put the sample and the results.")] = Path(
        "aspectra-demo"
    ),
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Fit the bundled sample, print spans and the things to fix, and write a report."""
    compile_ahead(threads)
    from aspectra import demo as sample
    from aspectra.cli.report import print_findings
    from aspectra.cli.summary import print_summary
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.reviews import read_reviews
    from aspectra.pipeline.fit import fit as fit_model
    from aspectra.report.build import build_report
    from aspectra.report.section import Subject
    from aspectra.settings import Settings

    _copy_sample([sample.REVIEWS, sample.ANNOTATIONS, sample.CHECKED, sample.ASPECTS], folder)
    check_output(folder / "demo.aspectra", "model")
    check_output(folder / "report.html", "report")
    reviews = read_reviews(sample.REVIEWS, dates=True)
    annotations, guidance = read_annotations(sample.ANNOTATIONS), read_aspects(sample.ASPECTS)
    note("The sample is model-written and model-labelled. A first run compiles the kernels, once.")
    with progress_bars() as progress:
        model = fit_model(
            reviews, annotations, guidance, Settings(seed=seed), threads=threads, progress=progress
        )
    model.save(folder / "demo.aspectra")
    mark_output(folder / "demo.aspectra", "model")
    print_summary(model, folder / "demo.aspectra")

    say("\nSpans in three reviews that it has not seen:\n")
    rows = [
        [number, span.aspect, span.theme or "", span.sentiment, span.text]
        for number, spans in enumerate(model.extract(_UNSEEN), 1)
        for span in spans
    ]
    print_table(["Review", "Aspect", "Theme", "Sentiment", "Span"], rows)
    subject = Subject(model, source="the model-written sample", checked=read_annotations(sample.CHECKED))
    report = build_report(subject, reviews, threads=threads)
    report.save(folder / "report.html")
    print_findings(report)
    mark_output(folder / "report.html", "report")
    say(f"Next, try: aspectra topics {shlex.quote(str(folder / 'demo.aspectra'))}")
    say(f"Wrote {folder / 'report.html'}. Open it in a browser.")


def _copy_sample(files: list[Path], folder: Path) -> None:
    """Copies to play with. A file that is already there may be the user's own, and is left as it is."""
    if folder.exists() and not folder.is_dir():
        raise AspectraError(f"{folder}: is a file. Name a folder for the demo's results.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not (folder / file.name).exists():
            shutil.copyfile(file, folder / file.name)
