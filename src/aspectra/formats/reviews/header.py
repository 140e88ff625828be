"""Finding the header in a grid of cells, which may have a title above it, or no header at all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import dropwhile, islice, pairwise, zip_longest
from typing import NamedTuple

from aspectra.errors import warn
from aspectra.formats.reviews.body import (
    CODE,
    WRITTEN,
    GridRow,
    Rows,
    below_subheaders,
    columns_from,
    count_filled,
    echoes,
    is_above_figures,
    is_figure,
    marks_questions,
    name_cells,
    wordiest,
)
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.names import asks, fold, kinds, known_names, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, check_width, quoted

HEAD_ROWS = 40

# A code that is no word with a number on it, as "Top10" is.
_SURE_CODE = re.compile(r"[Qq]\d\w*|[A-Za-z]+\d*_\w+")
_PROMPT = re.compile(
    r"(?:(?:any|your|other|additional|further) )*"
    r"(?:(?:suggestion|reason|note|improvement|description|comment)s?|advice|feedback):?",
    re.IGNORECASE,
)
# A name, and any note that a form puts after it.
_NAME = re.compile(
    r"([^:(]+)(?:\((?:optional|required|if any|(?:free )?text|[^()]*\d (?:char|word)[^()]*)\))?\s*:?",
    re.IGNORECASE,
)
# What a title often has, and a review may have: a bare label, a period, or a word for the export.
_TITLE = re.compile(
    r"^[^:]{1,30}:$|[^\W\d] (?:19|20)\d\d$|\b(?:report|survey|export(?:ed)?)\b"
    r"|\w (?:reviews|feedback|responses)\b",
    re.IGNORECASE,
)
_EXPORT_LABEL = re.compile(
    r"(?:exported|printed|generated|downloaded|created)(?: on| at| by)?|period|report|survey"
    r"|page \d+(?: of \d+)?",
    re.IGNORECASE,
)
_ASKS_THE_READER = re.compile(r"\b(your?|sie|ihre?n?|vous|votre|usted|su)\b.*\?\s*$", re.IGNORECASE)
# A survey asks for an opinion, where a reviewer's question ("Would you pay $30 for this?") gives one.
_ASKS_FOR_AN_OPINION = re.compile(
    r"^(?:what|how)\b.*\b(?:(?:did|do) you (?:think|like|dislike)|(?:was|is) your|improved?|do better)\b"
    r"|\b(?:any|your|other) (?:comments?|feedback|suggestions?)\b|\banything else\b|\breason for your\b"
    r"|\b(?:ihnen\b.*\bgefallen|verbessern|pensez.vous|avez.vous pensé|améliorer|opina|mejorar)\b",
    re.IGNORECASE,
)
# What a reviewer's question has, and a survey's lacks.
_TELLS_A_STORY = re.compile(r"\b(?:I|my|me|no|they|ich|je|yo)\b|[$€£]", re.IGNORECASE)
_DOUBTFUL_ROW = "{} was read as a review. If it is the header, name the column of text with `text_columns`."


class _Is(IntEnum):
    """Whether a row is the header. The user is warned of a likely one, and has named a chosen one."""

    DATA = 0
    LIKELY_DATA = 1
    LIKELY_HEADER = 2
    HEADER = 3
    CHOSEN = 4


class _Signs(NamedTuple):
    """What suggests that a row is the header, in place of one that was found above it."""

    is_set_off: bool
    has_other_width: bool
    is_unsettled: bool
    has_only_titles: bool


def named_rows(table: Table, grid: Iterator[GridRow], options: ReadOptions) -> Iterator[Row]:
    """Name the cells of a grid that has no blank rows."""
    head = list(islice(grid, HEAD_ROWS))
    for number, cells in head:
        check_width(len(cells), table.where(number))
    rows = [cells for _, cells in head]
    if not any(map(count_filled, rows)):
        return
    index, verdict = _find_header(head, options.text_columns)
    is_guessed = verdict < _Is.CHOSEN and options.header is not False
    if is_guessed and (later := _header_below(table, head, index, verdict)):
        index, verdict = later, _Is.HEADER if _is_text_name(rows[later]) else _Is.LIKELY_HEADER
    may_lose_reviews = is_guessed and _may_be_reviews(head, index)
    if may_lose_reviews:
        verdict = min(verdict, _Is.LIKELY_HEADER)
    has_header = verdict >= _Is.LIKELY_HEADER if options.header is None else options.header
    if (has_header and may_lose_reviews) or (options.header is None and _Is.DATA < verdict < _Is.HEADER):
        first = next((cell for row in rows[:index] for cell in row if cell.strip()), "")
        skipped = f", so {quoted(first)} and all else above it was skipped" if first else ""
        warn(
            f"{table.where(head[index][0])}: {quoted(', '.join(filter(None, rows[index])))} was read as "
            f"{f'the header{skipped}' if has_header else 'a review'}. "
            f"If that is wrong, give `header={not has_header}`."
        )
    header = rows[index] if has_header else [""] * max(map(len, rows))
    if index or not has_header:
        table.remarks.append(f"header on {table.unit} {head[index][0]}" if has_header else "no header")
    body = below_subheaders(table, header, head[index + 1 :]) if has_header else head
    yield from name_cells(table, header, body, grid)


def _find_header(head: list[GridRow], wanted: Sequence[str]) -> tuple[int, _Is]:
    """The likeliest row, and whether it is one. `wanted` are columns that the user asked for."""
    rows = [cells for _, cells in head]
    widths = list(map(count_filled, rows))
    lower = sorted(widths[len(rows) // 2 :])
    usual = lower[len(lower) // 2]
    # Below a few full rows the data has begun, and a cell that says "Comment" is only a cell.
    full = [index for index, width in enumerate(widths) if width >= max(usual, 3)]
    top = range(full[2] + 1 if len(full) > 2 else len(rows))
    names = {fold(name) for name in wanted if not name.isdecimal()}
    if holding := [i for i in top if names and names <= {fold(cell[:500]) for cell in rows[i]}]:
        return max(holding, key=widths.__getitem__), _Is.CHOSEN
    for index, row in enumerate(rows[1:8], 1):
        if marks_questions(row) or echoes(row, rows[index - 1]):
            first = max(index - 1 - ('{"ImportId"' in "".join(row)), 0)
            if not (is_header(rows[0]) and _skips_reviews(head, 0, _Is.HEADER, first)):
                is_sure = marks_questions(row) or any(map(_SURE_CODE.fullmatch, rows[first]))
                return first, _Is.HEADER if is_sure or known_names(rows[first]) > 1 else _Is.LIKELY_HEADER
    named = [i for i in top if is_header(rows[i]) and 2 * sum(map(is_figure, rows[i])) < widths[i]]
    verdict = _lone_header(rows[0]) if widths[0] < 2 else _unknown_header(rows, 0)
    # A row such as "Complaint,The soup was cold today" has one name in it, and is a review.
    if named := [
        i
        for i in named
        if known_names(rows[i]) > 1 or not (_is_review(rows, i) or _skips_reviews(head, 0, verdict, i))
    ]:
        named = [i for i in named if not _skips_reviews(head, named[0], _Is.HEADER, i)]
        return max(named, key=lambda index: (known_names(rows[index]), widths[index])), _Is.HEADER
    if list(filter(None, rows[0])) == list(map(str, range(widths[0]))):  # pandas, for columns without names
        return 0, _Is.HEADER
    if max(widths) == 1:
        first = next((index for index, row in enumerate(rows[:4]) if _is_text_name(row)), 0)
        is_kept = not first or verdict == _Is.HEADER or _skips_reviews(head, 0, verdict, first)
        return (0, verdict) if is_kept else (first, _Is.HEADER)
    first = next((index for index, width in enumerate(widths) if width >= max(2, 0.6 * usual)), 0)
    found = _unknown_header(rows, first)
    # A header may name only one of its columns.
    if found == _Is.DATA and verdict == _Is.HEADER and len(rows[0]) >= len(rows[first]):
        return 0, verdict
    return first, found


def _header_below(table: Table, head: list[GridRow], index: int, verdict: _Is) -> int | None:
    """A header under the row at `index`, if that is a title or a detail. A doubtful one stays a review."""
    rows, gaps = [cells for _, cells in head], _gaps(head)
    ranks, doubtful = {}, None
    for later in range(index + 1, min(len(gaps), 8)):
        row = rows[later]
        if not count_filled(row) or row in rows[index:later] or _recurs(rows, later):
            continue
        signs = _signs(head, index, verdict, later)
        if _find_header(head[later:], ()) == (0, _Is.HEADER):
            if sum(signs) > 1 and not _skips_reviews(head, index, verdict, later):
                ranks[later] = sum(signs), signs.is_set_off
            elif (signs.is_unsettled or _is_one_column(rows[later:]) or known_names(row) > 1) and not all(
                gaps
            ):
                doubtful = later
        elif not doubtful and _is_one_column(rows[later:]) and _may_be_name(row, signs, verdict, sum(gaps)):
            doubtful = later
    if doubtful and not ranks:
        table.fault(head[doubtful][0], _DOUBTFUL_ROW, ", ".join(filter(None, rows[doubtful])))
    return max(ranks, key=ranks.__getitem__, default=None)


def _signs(head: list[GridRow], index: int, verdict: _Is, later: int) -> _Signs:
    rows = [cells for _, cells in head]
    above = list(filter(count_filled, rows[index:later]))
    widest, is_alone = max(map(count_filled, above), default=1), _is_one_column(rows[later:])
    may_be_title = verdict < _Is.HEADER or count_filled(rows[index]) == 1 or is_alone
    has_title = may_be_title and (_is_text_name(rows[later]) or any(map(_is_title, above)))
    return _Signs(
        is_set_off=_is_set_off(head, later),
        has_other_width=count_filled(rows[later]) > widest or (is_alone and widest > 1),
        is_unsettled=has_title or verdict < _Is.HEADER,
        has_only_titles=(has_title or (verdict == _Is.LIKELY_HEADER and len(above) == 1))
        and all(map(_is_title, above[1:])),
    )


def _may_be_name(row: list[str], signs: _Signs, verdict: _Is, gaps: int) -> bool:
    """Whether a lone cell that is no known name stands where a header would."""
    if not signs.is_unsettled or _is_title(row) or _is_sentence("".join(row)):
        return False
    is_apart = (signs.is_set_off and gaps == 1) or signs.has_other_width
    return is_apart or (
        signs.has_only_titles and (verdict < _Is.LIKELY_HEADER or _lone_header(row) > _Is.DATA)
    )


def _skips_reviews(head: list[GridRow], index: int, verdict: _Is, later: int) -> bool:
    """Whether the rows from `index` on are too like a table of reviews to give way to a header at `later`."""
    above, row = [cells for _, cells in head[index:later]], head[later][1]
    if count_filled(row) > max(map(count_filled, above), default=0):
        return False
    is_sure, is_set_off = verdict == _Is.HEADER, _is_set_off(head, later)
    skipped = list(filter(count_filled, above[is_sure:]))
    has_reviews = any(map(_reads_as_review, skipped))
    if not is_sure:
        return has_reviews and known_names(row) < 2 and not (is_set_off and len(skipped) == 1)
    # "Feedback" may be a title, but a question or a code is none.
    if has_reviews or (count_filled(above[0]) == 1 and not _is_text_name(above[0]) and not is_set_off):
        return True
    details = list(map(_is_detail, skipped))
    return not (all(details) or (is_set_off and any(details)))


def _may_be_reviews(head: list[GridRow], index: int) -> bool:
    """Whether any row above the header could be a review, so that the user must hear of it."""
    header, above = head[index][1], [row for _, row in head[:index] if count_filled(row)]
    is_set_off = bool(above) and _is_set_off(head, index)
    if count_filled(header) < 3 and known_names(header) < 2:  # So slight a header could be a review itself.
        return not all(is_set_off and _is_text_name(row) for row in above)
    others = [row for row in above if not _is_detail(row)]
    if count_filled(header) < 3 and len(others) > 1:
        return True
    full = [row for row in others if count_filled(row) >= count_filled(header)]
    headed = list(dropwhile(lambda row: not is_header(row), above))[1:]
    runs_in = not is_set_off and any(not known_names(row[:1]) for row in full)
    return runs_in or any(map(_reads_as_review, full + headed))


def _lone_header(row: list[str]) -> _Is:
    """Whether a row of one cell heads its column."""
    cell = "".join(row).strip()[:300]
    invites = cell.endswith("?") and _ASKS_FOR_AN_OPINION.search(cell)
    is_name = _SURE_CODE.fullmatch(cell) or _PROMPT.fullmatch(cell) or kinds(cell) == {"answer"}
    if is_name or _is_text_name(row) or (invites and not _TELLS_A_STORY.search(cell)):
        return _Is.HEADER
    if CODE.fullmatch(cell):
        return _Is.LIKELY_HEADER
    label = re.split("[:(]", cell)[0]
    is_labelled = label != cell and known_names([label]) and not _is_sentence(cell)
    may_be_name = _is_title(row) or is_labelled or (known_names(row) and kinds(cell) <= WRITTEN)
    return _Is.LIKELY_DATA if invites or may_be_name or _ASKS_THE_READER.search(cell) else _Is.DATA


def _unknown_header(rows: Rows, index: int) -> _Is:
    """Whether the first full row is a header, though no name in it is known."""
    cells = [cell.strip() for cell in rows[index] if cell.strip()]
    if any(map(is_figure, cells)):
        return _Is.DATA
    if is_above_figures(rows, index):
        return _Is.HEADER
    questions, has_sentence = sum(cell.endswith("?") for cell in cells), any(map(_is_sentence, cells))
    has_names, single_words = questions > 1 or known_names(cells), not any(" " in cell for cell in cells)
    if _recurs(rows, index) or (has_sentence and not has_names):
        return _Is.DATA
    if _is_review(rows, index):
        return _Is.LIKELY_DATA
    # "Terrible,Hotel" has a name in it too.
    is_named = has_names and (questions or len(cells) > 2)
    if is_named or (single_words and any(map(_SURE_CODE.fullmatch, cells))):
        return _Is.HEADER
    # It may be unlike the many rows below: far shorter than all, or new among values that recur.
    stands_out = any(
        len(below) >= 8 and (min(map(len, below)) > 2 * len(cell) > 0 or min(Counter(below).values()) > 1)
        for cell, below in columns_from(rows, index)
    )
    is_likely = has_names or single_words or questions or any(map(CODE.fullmatch, cells)) or stands_out
    return _Is.LIKELY_HEADER if is_likely else _Is.LIKELY_DATA


def is_header(cells: list[str]) -> bool:
    """Whether a row of several cells is beyond doubt a header, going by the names in it."""
    return count_filled(cells) > 1 and (known_names(cells) > 1 or any(map(names_text, cells)))


def _gaps(head: list[GridRow]) -> list[bool]:
    """Whether each row is blank, or has a blank one under it."""
    return [
        not count_filled(cells) or below > number + 1 + "".join(cells).count("\n")
        for (number, cells), (below, _) in pairwise(head)
    ]


def _is_set_off(head: list[GridRow], index: int) -> bool:
    """Whether a row has a blank one above it, and none under it."""
    gaps = _gaps(head)
    return gaps[index - 1] and not any(gaps[index : index + 1])


def _is_one_column(rows: Rows) -> bool:
    return max(map(count_filled, rows)) == 1


def _is_text_name(row: list[str]) -> bool:
    """Whether a row is only a name such as "Review" or "Comment (optional)"."""
    name = _NAME.fullmatch("".join(row).strip()[:300]) if count_filled(row) == 1 else None
    return name is not None and names_text(name[1]) and known_names([name[1].strip()]) > 0


def _is_detail(row: list[str]) -> bool:
    """Whether a row tells of the export: "Period: May" or "# a remark", but not "Service: rude"."""
    text = ":".join(filter(str.strip, row)).strip()[:300]
    label, _, value = (part.strip(": ") for part in text.partition(":"))
    is_brief = count_filled(row) < 3 and not _is_sentence(value)
    is_dated = f"{label}:" in "".join(row) and parse_date(value)
    return bool(re.match(r"#+ \D", text) or (is_brief and (_EXPORT_LABEL.fullmatch(label) or is_dated)))


def _is_title(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    text = " ".join(cells)
    is_brief = len(cells) < 3 and len(text) < 100 and not text.endswith((".", "!", "?"))
    return (_is_detail(row) or (is_brief and any(map(_TITLE.search, cells)))) and not is_header(row)


def _reads_as_review(row: list[str]) -> bool:
    """Whether a row that is no title has a sentence, or a remark such as "Service: rude"."""
    has_words = any(_is_sentence(cell.strip()) or ": " in cell.strip() for cell in row if not is_figure(cell))
    return has_words and not _is_title(row)


def _is_sentence(cell: str) -> bool:
    return not cell.endswith(("?", ":")) and (len(cell.split()) > 3 or cell.endswith((".", "!", "。")))


def _recurs(rows: Rows, index: int) -> bool:
    """Whether a row's cell comes again in its column, as values do and names don't."""
    others = [other for other in rows if other != rows[index] and not echoes(other, rows[index])]
    columns = zip_longest(rows[index], *others, fillvalue="")
    return any(cell.strip() and cell in rest for cell, *rest in columns)


def _is_review(rows: Rows, index: int) -> bool:
    """Whether a row has, above the longest cells, a sentence or a phrase beside a value that recurs."""
    row, column = rows[index], wordiest(rows[index + 1 :] or rows)
    cell = row[column].strip() if column < len(row) else ""
    is_phrase = " " in cell and not (names_text(cell) or asks(cell) or is_above_figures(rows, index))
    return is_phrase and (_is_sentence(cell) or _recurs(rows, index))
