"""The flags of every command that reads reviews."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from aspectra.formats.reviews.options import ReadOptions

# Each field of ReadOptions that has a flag: the flag, its placeholder and its help.
_FLAGS = {
    "text_columns": (
        "--text-column",
        "NAME",
        "The review's text. Repeat it to join columns, such as a title.",
    ),
    "id_column": ("--id-column", "NAME", "The review's id. Without one, reviews are numbered from 1."),
    "rating_column": ("--rating-column", "NAME", "Stars or a score, on any scale."),
    "date_column": ("--date-column", "NAME", "When the review was written."),
    "entity_column": ("--entity-column", "NAME", "The product, shop or place that is reviewed."),
    "pros_column": ("--pros-column", "NAME", "What the reviewer liked."),
    "cons_column": ("--cons-column", "NAME", "What the reviewer disliked."),
    "sheet": ("--sheet", "NAME", "The worksheet, or the JSON key, that holds the reviews."),
    "encoding": ("--encoding", "NAME", "The file's encoding, such as cp1252."),
    "date_order": ("--date-order", "dmy|mdy|ymd", "How to read a date such as 01/02/2024."),
}
_PANEL = "Reading reviews (an ordinary file needs none of these)"


def _parameter(field: str) -> inspect.Parameter:
    flag, metavar, description = _FLAGS[field]
    option = typer.Option(flag, metavar=metavar, help=description, rich_help_panel=_PANEL, show_default=False)
    kind: Any = list[str] | None if field == "text_columns" else str | None
    return inspect.Parameter(
        field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `read: ReadOptions` parameter to typer as the flags that it is built from."""

    @functools.wraps(command)
    def wrapper(*args: Any, **values: Any) -> None:
        flags = {field: values.pop(field, None) for field in _FLAGS}
        flags["text_columns"] = tuple(flags["text_columns"] or ())
        command(*args, **values, read=ReadOptions(**flags))

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "read"]
    parameters += map(_parameter, _FLAGS)
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def as_flags(read: ReadOptions) -> list[str]:
    """The flags that give these options, for a command that is suggested to the user."""
    flags = []
    for field, (flag, _, _) in _FLAGS.items():
        value = getattr(read, field)
        for each in [value] if isinstance(value, str) else value or ():
            flags += [flag, each]
    return flags
