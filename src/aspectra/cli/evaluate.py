"""`aspectra evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aspectra.cli.common import Json, Model, Seed, option, print_json, print_table, say

# With more aspects than this, the confusion table is too wide to read, and its largest cells are listed.
_WIDEST_CONFUSION = 12


def evaluate(
    model: Model,
    gold: Annotated[
        Path, typer.Argument(metavar="GOLD", help="Annotations, in any format, that the model has not seen.")
    ],
    against: Annotated[
        Path | None,
        option("--against", "MODEL", "Test whether another model is better or worse."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score a model against annotated reviews."""
    from aspectra.formats.annotations import read_annotations
    from aspectra.pipeline.assessment import assess
    from aspectra.pipeline.model import FittedModel

    models = [(str(path), FittedModel.load(path)) for path in (model, against) if path is not None]
    result = assess(models, read_annotations(gold), str(gold), seed % 2**64)
    if as_json:
        print_json(result)
        return
    if result["words"]["aspects"]:
        _print_f1(result)
        _print_confusion(**result["confusion"])
    _print_pairs(result)
    _print_others(result)
    if against is not None:
        _print_comparison(result["against"], str(model), str(against))


def _tested(result: dict[str, Any]) -> str:
    by_model = f", of which model-labelled: {result['model_labelled']:,}" if result["model_labelled"] else ""
    return f"test reviews: {result['reviews']:,}{by_model}"


def _print_f1(result: dict[str, Any]) -> None:
    def rows(level: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
        return [*level["aspects"].items(), ("micro", level["micro"]), ("macro", level["macro"])]

    print_table(
        ("aspect", "precision", "recall", "F1", "words", "segment F1", "segments"),
        [
            (name, *words.values(), segments["f1"], segments["support"])
            for (name, words), (_, segments) in zip(
                rows(result["words"]), rows(result["segments"]), strict=True
            )
        ],
        f"Scores by word, in percent ({_tested(result)})",
    )


def _print_pairs(result: dict[str, Any]) -> None:
    kinds = ["mention"] if result["complaints"] is None else ["mention", "complaint"]
    levels = [result[f"{kind}_pairs"] for kind in kinds]
    rows = [(name, [level["aspects"][name] for level in levels]) for name in levels[0]["aspects"]]
    rows.append(("all", [level["micro"] for level in levels]))
    print_table(
        ("aspect", *(title for kind in kinds for title in (f"{kind} F1", f"{kind}s"))),
        [(name, *(each[key] for each in figures for key in ("f1", "support"))) for name, figures in rows],
        f"Scores by review, as a report counts ({_tested(result)})",
    )


def _print_confusion(labels: list[str | None], words: list[list[int]]) -> None:
    names = [label or "(none)" for label in labels]
    if len(names) <= _WIDEST_CONFUSION + 1:
        rows = [(name, *row) for name, row in zip(names, words, strict=True)]
        print_table(("", *names), rows, "Confusion, in words: rows are annotated, columns predicted")
        return
    cells = [
        (names[i], names[j], n) for i, row in enumerate(words) for j, n in enumerate(row) if n and i != j
    ]
    cells.sort(key=lambda cell: -cell[2])
    print_table(("annotated", "predicted", "words"), cells[:20], "Commonest confusions (--json has them all)")


def _print_others(result: dict[str, Any]) -> None:
    if result["sentiment"] is not None:
        say(f"Sentiment accuracy: {result['sentiment']:.1f}% of {result['sentiment_words']:,} words")
    if (against := result["sentiment_against"]) is not None:
        say(
            f"Against the mood of their review: {against:.1f}% of {result['sentiment_against_words']:,} words"
        )
    if result["complaints"] is not None:
        say(f"Complaint F1: {result['complaints']:.1f}")
        say(f"Overcount: {result['overcount']:.0f} complaints are predicted for every 100 that are annotated")
    if (error := result["calibration"]["error"]) is not None:
        say(f"Expected calibration error: {error:.3f} (0 is best)")
    if figures := result["perplexity"]:
        say(
            f"Perplexity: {figures['left_to_right']:,.1f} left-to-right, {figures['harmonic']:,.1f} by the "
            f"harmonic mean, over {figures['tokens']:,} tokens (lower is better)"
        )


def _print_comparison(comparison: dict[str, Any], model: str, other: str) -> None:
    def cell(kind: str, who: str) -> str:
        sign = "+" if who == "difference" else ""
        value, low, high = (f"{number:{sign}.1f}" for number in comparison[kind][who].values())
        return f"{value} ({low} to {high})"

    say()
    rows = [
        (name, cell("micro", who), cell("macro", who))
        for who, name in (("model", model), ("other", other), ("difference", "difference"))
    ]
    print_table(("model", "micro F1", "macro F1"), rows, "Comparison, with 95% bootstrap intervals")
    test = comparison["sign_test"]
    say(
        f"Sign test, by review: {model} is better on {test['better']:,}, worse on {test['worse']:,} and "
        f"level on {test['ties']:,}; p = {test['p_value']:.2g}."
    )
    if test["p_value"] >= 0.05:
        say("That could be chance.")
