"""`aspectra convert`."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.common import note, option
from aspectra.errors import AspectraError
from aspectra.records import Annotation
from aspectra.wording import counted


def convert(
    annotations: Annotated[
        Path, typer.Argument(metavar="ANNOTATIONS", help="A file in any annotation format, or a brat folder.")
    ],
    output: Annotated[Path | None, option("--output -o", "FILE", "Default: print the result.")] = None,
    to: Annotated[
        str | None,
        option(
            "--to",
            "FORMAT",
            "jsonl, paper, label-studio or doccano. Default: by the extension, .jsonl, .txt or .json.",
        ),
    ] = None,
    annotator: Annotated[
        str | None, option("--annotator", "NAME", "Take only this annotator's work.")
    ] = None,
    widen: Annotated[
        bool, option("--widen", None, "The spans mark only target words: extend each to its clause.")
    ] = False,
    encoding: Annotated[str | None, option("--encoding", "NAME", "Default: found from the file.")] = None,
) -> None:
    """Convert annotations from and to other tools' formats."""
    from aspectra.formats.annotations import brat, read_annotations, write_annotations
    from aspectra.formats.annotations.writing import choose_format
    from aspectra.formats.destination import check_output, mark_output

    pairs = [file.with_suffix(suffix) for file in brat.files(annotations) for suffix in (".ann", ".txt")]
    check_output(output, "annotations", pairs or [annotations])
    format = choose_format(output, to)
    reviews = read_annotations(annotations, encoding=encoding, annotator=annotator, widen=widen)
    if output is not None and output.is_file() and output.stat().st_size:
        _check_nothing_is_lost(output, reviews)
    write_annotations(reviews, output, format)
    mark_output(output, "annotations")
    if output is not None:
        aspects = Counter(span.aspect for review in reviews for span in review.spans)
        written = f"{counted(len(reviews), 'review')} with {counted(aspects.total(), 'span')}"
        note(f"Wrote {written} to {output} ({format}).")
        if aspects:
            rest = f" and {len(aspects) - 12:,} more" if len(aspects) > 12 else ""
            commonest = ", ".join(f"{name} ({count:,})" for name, count in aspects.most_common(12))
            note(f"Aspects: {commonest}{rest}.")


def _check_nothing_is_lost(output: Path, reviews: list[Annotation]) -> None:
    """An earlier conversion, though untouched, may be the only copy of another file's annotations."""
    from aspectra.formats.annotations import read_annotations, review_key

    with warnings.catch_warnings(action="ignore"):
        lost = {review_key(one.text) for one in read_annotations(output)}
    if lost := lost - {review_key(one.text) for one in reviews}:
        raise AspectraError(
            f"{output}: holds {counted(len(lost), 'annotated review')} that the new file lacks, and would be "
            "replaced. Choose another name, or delete it first."
        )
