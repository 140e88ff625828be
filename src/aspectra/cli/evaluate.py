"""`aspectra evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aspectra.cli.common import Json, Model, Seed, option, print_json, print_table, say

# With more aspects than this, the confusion table is too wide to read, and its largest cells are listed.
_WIDEST_CONFUSION = 12
# The columns of a table of scores: each one's heading, and the level and figure that it shows.
_BY_WORD = {
    "precision": ("words", "precision"),
    "recall": ("words", "recall"),
    "F1": ("words", "f1"),
    "words": ("words", "support"),
    "segment F1": ("segments", "f1"),
    "segments": ("segments", "support"),
}
_MENTIONS = {"mention F1": ("mention_pairs", "f1"), "mentions": ("mention_pairs", "support")}
_COMPLAINTS = {"complaint F1": ("complaint_pairs", "f1"), "complaints": ("complaint_pairs", "support")}


def evaluate(
    model: Model,
    gold: Annotated[
        Path, typer.Argument(metavar="GOLD", help="Annotations, in any format, that the model has not seen.")
    ],
    against: Annotated[Path | None, option("--against", "MODEL", "Another model to compare it with.")] = None,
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
        _print_scores(result, "Scores by word, in percent", _BY_WORD, micro="micro", macro="macro")
        _print_confusion(**result["confusion"])
    columns = _MENTIONS if result["complaints"] is None else _MENTIONS | _COMPLAINTS
    _print_scores(result, "Scores by review, as a report counts", columns, all="micro")
    _print_others(result)
    if against is not None:
        _print_comparison(result["against"], str(model), str(against))


def _print_scores(result: dict[str, Any], title: str, columns: dict[str, Any], **means: str) -> None:
    """A row for each aspect, and then one for each of these means."""
    cells = [(result[level], figure) for level, figure in columns.values()]
    rows = [(name, *(level["aspects"][name][key] for level, key in cells)) for name in cells[0][0]["aspects"]]
    rows += [(name, *(level[mean][key] for level, key in cells)) for name, mean in means.items()]
    by_model = f", of which model-labelled: {result['model_labelled']:,}" if result["model_labelled"] else ""
    print_table(("aspect", *columns), rows, f"{title} (test reviews: {result['reviews']:,}{by_model})")


def _print_confusion(labels: list[str | None], words: list[list[int]]) -> None:
    names = [label or "(none)" for label in labels]
    if len(names) <= _WIDEST_CONFUSION + 1:
        rows = [(name, *row) for name, row in zip(names, words, strict=True)]
        print_table(("", *names), rows, "Confusion, in words: rows are annotated, columns predicted")
        return
    cells = [(names[i], names[j], n) for i, row in enumerate(words) for j, n in enumerate(row) if i != j]
    cells = sorted((cell for cell in cells if cell[2]), key=lambda cell: -cell[2])
    print_table(("annotated", "predicted", "words"), cells[:20], "Commonest confusions (--json has them all)")


def _print_others(result: dict[str, Any]) -> None:
    if result["sentiment"] is not None:
        say(f"Sentiment accuracy: {result['sentiment']:.1f}% of {result['sentiment_words']:,} words")
    if words := result["sentiment_against_words"]:
        say(f"Against the mood of their review: {result['sentiment_against']:.1f}% of {words:,} words")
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
    names = {"model": model, "other": other, "difference": "difference"}
    rows = [(name, cell("micro", who), cell("macro", who)) for who, name in names.items()]
    print_table(("model", "micro F1", "macro F1"), rows, "Comparison, with 95% bootstrap intervals")
    test = comparison["sign_test"]
    say(
        f"Sign test, by review: {model} is better on {test['better']:,}, worse on {test['worse']:,} and "
        f"level on {test['ties']:,}; p = {test['p_value']:.2g}."
    )
    if test["p_value"] >= 0.05:
        say("That could be chance.")
