"""`aspectra topics`"""

from collections.abc import Sequence
from typing import Annotated, Any

from aspectra.cli.common import File, Files, Json, Model, note, option, print_json
from aspectra.cli.review_options import with_read_options
from aspectra.cli.teach import Llm, LlmModel
from aspectra.errors import AspectraError
from aspectra.formats.reviews.options import ReadOptions
from aspectra.records import aspect_key

Names = list[str] | None


def _edit(flag: str, metavar: str, description: str) -> Any:
    return option(flag, metavar, f"{description} Repeatable.")


@with_read_options
def topics(
    path: Model,
    *,
    add: Annotated[
        Names, _edit("--add", "NAME=PHRASE,...", "Add a problem, which takes the spans that say these.")
    ] = None,
    rename: Annotated[Names, _edit("--rename", "OLD=NEW", "Rename an aspect.")] = None,
    merge: Annotated[Names, _edit("--merge", "OLD=INTO", "Make one aspect part of another.")] = None,
    drop: Annotated[Names, _edit("--drop", "NAME", "Stop marking an aspect.")] = None,
    rename_theme: Annotated[Names, _edit("--rename-theme", "OLD=NEW", "Rename a theme.")] = None,
    merge_theme: Annotated[Names, _edit("--merge-theme", "OLD=INTO", "Make a theme part of another.")] = None,
    move_theme: Annotated[
        Names, _edit("--move-theme", "THEME=ASPECT", "Move a theme, to a new aspect if need be.")
    ] = None,
    drop_theme: Annotated[Names, _edit("--drop-theme", "NAME", "Leave a theme's spans without one.")] = None,
    llm: Llm = None,
    llm_model: LlmModel = None,
    reviews: Annotated[Files, _edit("--reviews", "FILE", "Reviews for --llm to name themes from.")] = None,
    output: Annotated[File, option("--output -o", "MODEL", "Where to write the edited model.")] = None,
    export: Annotated[File, option("--export", "FOLDER|FILE.xlsx", "Write the model as tables.")] = None,
    as_json: Json = False,
    read: ReadOptions,
) -> None:
    """Show a model's aspects and themes, or edit them without a refit."""
    from aspectra.cli.summary import print_topics
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.pipeline.beside import carry
    from aspectra.pipeline.description import export_tables
    from aspectra.pipeline.editing import Edits, edited
    from aspectra.pipeline.model import FittedModel

    paired = {"add": add, "rename": rename, "merge": merge, "rename_theme": rename_theme}
    paired |= {"merge_theme": merge_theme, "move_theme": move_theme}
    editing = any([*paired.values(), drop, drop_theme, llm, llm_model])
    if editing and output is None:
        raise AspectraError("An edit writes a copy of the model. Name it with -o.")
    if output and not editing:
        raise AspectraError(
            "-o is for an edited model. Add an edit such as --rename, or use --export for tables."
        )
    if reviews and not llm:
        raise AspectraError("--reviews are for a language model to read. Name it with --llm.")
    check_output(output, "edited model", [path])
    model = FittedModel.load(path)
    names = [*model.theme_names, *(aspect.name for aspect in model.aspects)]
    pairs = {edit: [_split(edit, pair, names) for pair in given or ()] for edit, given in paired.items()}
    model = edited(model, Edits(**pairs, drop=drop or (), drop_theme=drop_theme or ()))
    if llm or llm_model:
        from aspectra.pipeline.distilling import with_named_themes
        from aspectra.pipeline.teaching import consulting
        from aspectra.teachers.journal import journal_beside

        with consulting(llm, llm_model, journal_beside(output), note) as chat:
            model = with_named_themes(model, ReviewFiles(reviews, read) if reviews else (), chat)
    if output:
        carry(path, output)
        model.save(output)
        mark_output(output, "edited model")
        note(f"Wrote {output}.")
    if export:
        note(f"Wrote {', '.join(map(str, export_tables(model, export)))}.")
    (print_json if as_json else print_topics)(model.describe())


def _split(edit: str, pair: str, names: Sequence[str]) -> tuple[str, str]:
    """A name may itself hold `=`, so the cut that gives a known name wins."""
    cuts = [(pair[:place], pair[place + 1 :]) for place, sign in enumerate(pair) if sign == "="]
    if not cuts:
        flag = f"--{edit.replace('_', '-')}"
        raise AspectraError(f'{flag} {pair}: needs two names. Write them as {flag} "old name=new name".')
    known = set(map(aspect_key, names))
    return next((cut for cut in cuts if aspect_key(cut[0]) in known), cuts[0])
