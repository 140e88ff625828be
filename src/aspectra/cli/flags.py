"""Flags: groups that reach a command as one value, and their names in messages."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import typer

Command = Callable[..., None]

_ARGUMENT = re.compile(r"`(\w+)(?:='?([^`']*)'?)?`")
# Python's arguments are named as the commands' parameters are, but for these.
_PARAMETERS = {"random_state": "seed", "n_jobs": "threads", "client": "scheduler"}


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


def in_flags(message: str, commands: Iterable[Any]) -> str:
    """The message with each of Python's arguments as a flag of these commands: `n_topics=5` as --topics 5."""
    options = {each.name: each for command in commands for each in command.params if each.opts[0][0] == "-"}

    def flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        if not (option := options.get(_PARAMETERS.get(name, name))):
            return match[0]
        if value == "False" and option.secondary_opts:
            return option.secondary_opts[0]
        return option.opts[0] if value in (None, "True") else f"{option.opts[0]} {value}"

    return _ARGUMENT.sub(flag, message)
