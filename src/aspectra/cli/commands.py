"""The list of commands, the options that come before one, and how messages name their flags."""

import re
import warnings
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from aspectra._version import __version__
from aspectra.cli.common import option
from aspectra.cli.failures import INTERRUPTED, MISTAKE, end, is_lack_of_memory, note
from aspectra.errors import AspectraError, AspectraWarning

# Each is a module of this package with a function of the same name. `--help` keeps this order.
_FOR_AN_ANSWER = ["demo", "report", "refine", "fit", "extract", "topics"]
_FOR_LABELS = ["annotate", "teach", "evaluate", "agreement", "convert"]
COMMANDS = _FOR_AN_ANSWER + _FOR_LABELS

# Python's arguments are named as the commands' parameters are, but for these.
_PARAMETERS = {"random_state": "seed", "n_jobs": "threads", "client": "scheduler"}


def app_for(command: str | None) -> typer.Typer:
    """With only this command, if it is one, so that the others need not load."""
    app = typer.Typer(cls=_Group, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(_options)
    for name in [command] if command in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"aspectra.cli.{name}"), name))
    return app


def _version(asked: bool) -> None:
    if asked:
        print(f"aspectra {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, option("--version", None, "Print the version.", callback=_version)] = False,
) -> None:
    """From reviews, say what to fix, how many people it affects, and whether it is getting worse.

    New here? Run `aspectra demo`.
    """


class _Group(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Run the command, with a line on standard error for each warning, a mistake or Ctrl-C."""
        with warnings.catch_warnings(action="default", category=AspectraWarning):
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {in_flags(str(message))}")
            try:
                return super().invoke(ctx)
            except KeyboardInterrupt as interrupt:
                end(INTERRUPTED, in_flags(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())])))
            except AspectraError as error:
                if is_lack_of_memory(error):
                    raise
                end(MISTAKE, f"error: {in_flags(str(error))}")


def in_flags(message: str) -> str:
    """The message with each of Python's arguments as a flag: `n_topics=5` as --topics 5."""

    def flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        if not (known := _flags().get(_PARAMETERS.get(name, name))):
            return match[0]
        if value == "False" and known.secondary_opts:
            return known.secondary_opts[0]
        return known.opts[0] if value in (None, "True") else f"{known.opts[0]} {value}"

    return re.sub(r"`(\w+)(?:='?([^`']*)'?)?`", flag, message)


@cache
def _flags() -> dict[str | None, Any]:
    commands = typer.main.get_group(app_for(None)).commands.values()
    return {each.name: each for command in commands for each in command.params if each.opts[0][0] == "-"}
