"""Groups of flags that reach a command as one value."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import typer

Command = Callable[..., None]


class Flag(NamedTuple):
    name: str
    metavar: str | None
    kind: Any
    help: str


def grouped(
    parameter: str, flags: Mapping[str, Flag], build: Callable[..., Any]
) -> Callable[[Command], Command]:
    """Show a command's `parameter` to typer as `flags`. `build` makes it from those that the user gave."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(*args: Any, **values: Any) -> None:
            given = {field: value for field in flags if (value := values.pop(field)) is not None}
            given = {field: tuple(value) if type(value) is list else value for field, value in given.items()}
            command(*args, **values, **{parameter: build(**given)})

        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.name != parameter]
        parameters = [*own, *(_option(field, flag) for field, flag in flags.items())]
        wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def _option(field: str, flag: Flag) -> inspect.Parameter:
    option = typer.Option(flag.name, metavar=flag.metavar, help=flag.help, show_default=False)
    annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
