"""`aspectra extract`"""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from aspectra.cli.common import File, Files, Model, Reviews, Scheduler, Threads, note, option, progress_bars
from aspectra.cli.review_options import with_read_options
from aspectra.errors import AspectraError
from aspectra.formats.reviews.options import ReadOptions
from aspectra.progress import silent


@with_read_options
def extract(
    model: Model,
    reviews: Reviews,
    *,
    output: Annotated[
        File, option("--output -o", "FILE", ".jsonl, .csv, .tsv, .xlsx or .parquet. Default: print.")
    ] = None,
    annotations: Annotated[
        Files, option("--annotations", "FILE", "Its reviews get its spans, and not the model's. Repeatable.")
    ] = None,
    min_confidence: Annotated[float, option("--min-confidence", "P", "Leave out less sure spans.")] = 0.0,
    explain: Annotated[bool, option("--explain", None, "List the words that decided each span.")] = False,
    per_review: Annotated[bool, option("--per-review", None, "Write a row for each review.")] = False,
    keep_columns: Annotated[bool, option("--keep-columns", None, "Keep the input's other columns.")] = False,
    topic_mixture: Annotated[bool, option("--topic-mixture", None, "Write theta, and no spans.")] = False,
    as_json: Annotated[bool, option("--json", None, "Print JSON Lines, which is the default.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    read: ReadOptions,
) -> None:
    """Mark each review's spans with their aspect and sentiment."""
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.output import output_format, write_table
    from aspectra.formats.read_ahead import ReadAhead

    if output_format(output) != ".jsonl" and as_json:
        raise AspectraError(f"{output}: --json writes JSON Lines. End the name with .jsonl, or leave it out.")
    if topic_mixture and (annotations or min_confidence or explain or per_review or keep_columns):
        raise AspectraError(
            "--topic-mixture writes no spans, so it can't go with --annotations, --min-confidence, "
            "--explain, --per-review or --keep-columns. Run extract once for each."
        )
    if explain and per_review:
        raise AspectraError("--explain adds to spans, and --per-review writes none. Leave one of them out.")
    read = replace(read, ratings=False, duplicates=False, keep_columns=keep_columns)
    source = ReadAhead(reviews, read, note, 1 if scheduler else threads)
    # These take a second to load, in which the reviews are already being read.
    from aspectra.engine import connect
    from aspectra.pipeline.model import FittedModel
    from aspectra.pipeline.results import write_results

    fitted = FittedModel.load(model)
    check_output(output, "results", [model, *source.paths, *(annotations or ())])
    if annotations:
        from aspectra.formats.annotations import read_annotations

        fitted = fitted.with_annotations(one for path in annotations for one in read_annotations(path))
    elif fitted.origin.taught:
        from aspectra.formats.reviews import ReviewFiles
        from aspectra.pipeline.beside import kept_lessons
        from aspectra.pipeline.evidence import kept_labels

        again = partial(ReviewFiles, source.paths, source.options.counted_once())
        fitted = fitted.with_annotations(kept_labels(fitted, kept_lessons(fitted, model), again))
    with connect(scheduler) as client, progress_bars() as bars:
        run: dict[str, Any] = {"threads": threads, "client": client, "progress": bars if output else silent}
        if topic_mixture:
            header = ["id", *(f"topic_{topic}" for topic in range(len(fitted.model.topics.alpha)))]
            mixtures = fitted.stream_mixtures(source, **run)
            write_table(output, header, ([review.id, *theta] for review, theta in mixtures))
        else:
            run["processes"] = True
            shape = {"per_review": per_review, "keep_columns": keep_columns, "explain": explain}
            write_results(fitted, source, output, min_confidence=min_confidence, **shape, **run)
    mark_output(output, "results")
