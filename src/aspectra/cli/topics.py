"""`aspectra topics`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.common import Json, Model, note, print_json
from aspectra.errors import AspectraError
from aspectra.records import aspect_key


def topics(
    path: Model,
    *,
    rename: Annotated[
        list[str] | None, typer.Option("--rename", metavar="OLD=NEW", help="Rename an aspect. Repeatable.")
    ] = None,
    merge: Annotated[
        list[str] | None,
        typer.Option("--merge", metavar="OLD=INTO", help="Make one aspect part of another. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option("--drop", metavar="NAME", help="Stop marking an aspect. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Where to write the edited model.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(
            "--export", metavar="FOLDER|FILE.xlsx", help="Write the counts, beta and gamma as tables."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a model's aspects, with their topics and words, or edit them without a refit."""
    from aspectra.cli.summary import print_topics
    from aspectra.formats.files import refuse_overwrite
    from aspectra.pipeline import aspects as editing
    from aspectra.pipeline.description import export_tables
    from aspectra.pipeline.model import FittedModel

    if (rename or merge or drop) and output is None:
        raise AspectraError(
            "--rename, --merge and --drop write an edited copy of the model. Name it with -o."
        )
    if output and not (rename or merge or drop):
        raise AspectraError(
            "-o is for an edited model. Add --rename, --merge or --drop, or use --export for tables."
        )
    refuse_overwrite(output, [path])
    refuse_overwrite(export, [path])
    model = FittedModel.load(path)
    for flag, edit, pairs in (("--rename", editing.rename, rename), ("--merge", editing.merge, merge)):
        for pair in pairs or ():
            model = edit(model, *_split(flag, pair, [aspect.name for aspect in model.aspects]))
    for name in drop or ():
        model = editing.drop(model, name)
    if output:
        model.save(output)
        note(f"Wrote {output}.")
    if export:
        note(f"Wrote {', '.join(map(str, export_tables(model, export)))}.")
    (print_json if as_json else print_topics)(model.describe())


def _split(flag: str, pair: str, names: Sequence[str]) -> tuple[str, str]:
    """A name may itself hold `=`, so the cut that gives a known aspect wins."""
    cuts = [(pair[:place], pair[place + 1 :]) for place, sign in enumerate(pair) if sign == "="]
    if not cuts:
        raise AspectraError(f'{flag} {pair}: needs two names. Write them as {flag} "old name=new name".')
    known = set(map(aspect_key, names))
    return next((cut for cut in cuts if aspect_key(cut[0]) in known), cuts[0])
