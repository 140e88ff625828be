import typer
from typer.testing import CliRunner

from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.formats.reviews import ReadOptions


def test_the_flags_arrive_as_one_value_beside_the_commands_own():
    app, calls = typer.Typer(), []

    @app.command()
    @with_read_options
    def command(path: str, read: ReadOptions, seed: int = 0):
        calls.append((path, read, seed))

    flags = "a.csv --text-column title --text-column body --id-column no --date-order dmy --seed 3"
    CliRunner().invoke(app, flags)
    CliRunner().invoke(app, "b.csv")
    assert calls == [
        ("a.csv", ReadOptions(text_columns=("title", "body"), id_column="no", date_order="dmy"), 3),
        ("b.csv", ReadOptions(), 0),
    ]


def test_options_are_suggested_as_the_flags_that_gave_them():
    app, calls = typer.Typer(), []

    @app.command()
    @with_read_options
    def command(read: ReadOptions):
        calls.append(read)

    flags = "--no-header --per-question --rating-scale 10.0 --since 2024 --where a=1 --where b!=2 --dedupe"
    CliRunner().invoke(app, flags)
    assert (calls[0].header, calls[0].where) == (False, ("a=1", "b!=2"))
    assert as_flags(calls[0]) == flags.split()
