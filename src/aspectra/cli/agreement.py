"""`aspectra agreement`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aspectra.cli.common import Json, print_json, print_table, say

if TYPE_CHECKING:
    from aspectra.evaluation.agreement import Agreement


def agreement(
    first: Annotated[Path, typer.Argument(metavar="FIRST", help="One person's annotations, in any format.")],
    second: Annotated[Path, typer.Argument(metavar="SECOND", help="Another's, of the same reviews.")],
    as_json: Json = False,
) -> None:
    """Measure how far two annotators agree, and list where they don't."""
    from aspectra.evaluation.agreement import agreement as compare
    from aspectra.formats.annotations import read_annotations

    result = compare(read_annotations(first), read_annotations(second), (str(first), str(second)))
    if as_json:
        print_json(
            vars(result)
            | {
                "aspects": {name: kappa._asdict() for name, kappa in result.aspects.items()},
                "mean": result.mean._asdict(),
                "disagreements": [each._asdict() for each in result.disagreements],
            }
        )
    else:
        _print(result, (first.name, second.name) if first.name != second.name else (str(first), str(second)))


def _figure(kappa: float | None) -> str:
    return "–" if kappa is None else f"{kappa:.2f}"


def _print(result: "Agreement", names: tuple[str, str]) -> None:
    if result.disagreements:
        rows = [
            (each.id, each.kind, each.first or "(none)", each.second or "(none)", _excerpt(each.text))
            for each in result.disagreements
        ]
        print_table(("review", "differs in", *names, "text"), rows, f"Disagreements: {len(rows):,}")
    else:
        say("No disagreements.\n")
    print_table(
        ("aspect", "by review", "by word"),
        [(name, *map(_figure, kappa)) for name, kappa in [*result.aspects.items(), ("mean", result.mean)]],
        f"Cohen's kappa: 1 is full agreement, 0 is chance (reviews in both files: {result.reviews:,})",
    )
    say(f"All aspects together, by word: {_figure(result.overall)}")
    if result.sentiment is not None:
        say(f"Sentiment, by word: {_figure(result.sentiment)}")


def _excerpt(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 100 else f"{text[:99]}…"
