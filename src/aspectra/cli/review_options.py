"""The flags of every command that reads reviews."""

from aspectra.cli.flags import Flag, grouped
from aspectra.formats.reviews.options import ReadOptions

# By the field of ReadOptions that each one sets.
_FLAGS = {
    "text_columns": Flag(
        "--text-column",
        "NAME",
        list[str],
        "The only text to read; repeat it to join columns. By default, this and the others are found.",
    ),
    "id_column": Flag(
        "--id-column", "NAME", str, "The review's id. Without one, reviews are numbered from 1."
    ),
    "rating_column": Flag("--rating-column", "NAME", str, "Stars or a score, on any scale."),
    "date_column": Flag("--date-column", "NAME", str, "When the review was written."),
    "entity_column": Flag("--entity-column", "NAME", str, "The product, shop or place that is reviewed."),
    "pros_column": Flag("--pros-column", "NAME", str, "What the reviewer liked."),
    "cons_column": Flag("--cons-column", "NAME", str, "What the reviewer disliked."),
    "sheet": Flag("--sheet", "NAME", str, "The worksheet, or the JSON key, that holds the reviews."),
    "encoding": Flag("--encoding", "NAME", str, "The file's encoding, such as cp1252."),
    "date_order": Flag("--date-order", "dmy|mdy|ymd", str, "How to read a date such as 01/02/2024."),
    "header": Flag(
        "--header/--no-header", None, bool, "Whether the table has a header. By default it is found."
    ),
    "per_question": Flag(
        "--per-question", None, bool, 'Make each text column\'s answer a review, with its "question" kept.'
    ),
    "rating_scale": Flag("--rating-scale", "N", float, "What bare ratings are out of, in every file."),
    "since": Flag("--since", "DATE", str, "Only reviews from this day, month or year on."),
    "until": Flag("--until", "DATE", str, "Only reviews up to the end of this day, month or year."),
    "where": Flag(
        "--where", "COLUMN=VALUE", list[str], "Only rows with this value; != leaves them out. Repeatable."
    ),
    "dedupe": Flag(
        "--dedupe/--no-dedupe", None, bool, "Leave out repeated reviews, as fit and report do by default."
    ),
}


with_read_options = grouped("read", _FLAGS, ReadOptions)


def as_flags(read: ReadOptions) -> list[str]:
    """The flags that give these options, for a command that is suggested to the user."""
    flags = []
    for field, flag in _FLAGS.items():
        value = getattr(read, field)
        if flag.kind is bool:
            on, _, off = flag.name.partition("/")
            flags += [on] if value else [off] if off and value is False else []
        elif value is not None:
            for each in value if isinstance(value, tuple | list) else [value]:
                flags += [flag.name, str(each)]
    return flags
