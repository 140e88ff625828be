"""The list of commands, and the options that come before one."""

from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from aspectra._version import __version__
from aspectra.cli.failures import as_messages
from aspectra.cli.flags import in_flags

# Each is a module of this package with a function of the same name. `--help` keeps this order.
COMMANDS: list[str] = [
    "demo",
    "refine",
    "annotate",
    "teach",
    "fit",
    "extract",
    "report",
    "topics",
    "evaluate",
    "agreement",
    "convert",
]


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with as_messages(partial(in_flags, commands=self.commands.values()), lambda: ctx.invoked_subcommand):
            return super().invoke(ctx)


app = typer.Typer(cls=_Commands, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"aspectra {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the aspects that reviews talk about, the span of text for each, and how people feel.

    New here? Run `aspectra demo`.
    """


for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"aspectra.cli.{_name}"), _name))
