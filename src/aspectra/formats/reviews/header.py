"""Finding the header in a grid of cells, which may have a title above it, or no header at all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain, islice, pairwise, zip_longest

from aspectra.errors import AspectraError, warn
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.names import asks, fold, kinds, known_names, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, check_width, is_missing, label_key, quoted

GridRow = tuple[int, list[str]]
Rows = list[list[str]]

HEAD_ROWS = 40

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,/]*\s*")
_TOTAL = re.compile(r"(grand )?total:?|sum|summe|gesamt|average|totale|totaal|итого|合计", re.IGNORECASE)
# The kinds of column that a reviewer fills with words.
_WRITTEN = frozenset({"text", "review", "title", "answer", "question", "pros", "cons"})
_UNIT = re.compile(r"[(\[].{0,20}[)\]]|(?:free )?text|string", re.IGNORECASE)
# What Qualtrics writes two rows under the header, and SurveyMonkey one row under it.
_MARKER = re.compile(r'\{"ImportId"|\s*open.ended.response\s*$', re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z]+[_\d]\w*")
# A code that is no word with a number on it, as "Top10" is.
_SURE_CODE = re.compile(r"[Qq]\d\w*|[A-Za-z]+\d*_\w+")
_PROMPT = re.compile(
    r"(?:(?:any|your|other|additional|further) )*"
    r"(?:(?:suggestion|reason|note|improvement|description|comment)s?|advice|feedback):?",
    re.IGNORECASE,
)
# What stands above a table: a remark, a labelled detail, a period, or a word for the export.
_TITLE = re.compile(
    r"^#|^[^:]{1,30}:|[^\W\d] (?:19|20)\d\d$|\b(?:report|survey|export(?:ed)?|page \d)\b"
    r"|\w (?:reviews|feedback|responses)\b",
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
_SHORT_ROW = (
    "fewer cells than the header; the rest were read as empty. "
    "If a review runs over several lines, put quotes around it."
)


class _Is(IntEnum):
    """Whether a row is the header. The user is warned of a likely one, and has named a chosen one."""

    DATA = 0
    LIKELY_DATA = 1
    LIKELY_HEADER = 2
    HEADER = 3
    CHOSEN = 4


def named_rows(table: Table, grid: Iterator[GridRow], options: ReadOptions) -> Iterator[Row]:
    """Name the cells of a grid that has no blank rows."""
    head = list(islice(grid, HEAD_ROWS))
    for number, cells in head:
        check_width(len(cells), table.where(number))
    rows = [cells for _, cells in head]
    if not any(map(_filled, rows)):
        return
    index, verdict = _find_header(rows, options.text_columns)
    is_guessed = verdict < _Is.CHOSEN and options.header is not False
    if is_guessed and (later := _header_below(table, head, index, verdict)):
        index, verdict = later, _Is.HEADER if _is_text_name(rows[later]) else _Is.LIKELY_HEADER
    if verdict == _Is.HEADER and _may_be_reviews(head, index):
        verdict = _Is.LIKELY_HEADER
    has_header = verdict >= _Is.LIKELY_HEADER if options.header is None else options.header
    if options.header is None and _Is.DATA < verdict < _Is.HEADER:
        skipped = f", so {quoted(rows[0][0])} and all else above it was skipped" if index else ""
        warn(
            f"{table.where(head[index][0])}: {quoted(', '.join(filter(None, rows[index])))} was read as "
            f"{f'the header{skipped}' if has_header else 'a review'}. "
            f"If that is wrong, give `header={not has_header}`."
        )
    header = rows[index] if has_header else [""] * max(map(len, rows))
    if index or not has_header:
        table.remarks.append(f"header on {table.unit} {head[index][0]}" if has_header else "no header")
    body = _below_subheaders(table, header, head[index + 1 :]) if has_header else head
    # R writes row numbers without a heading, so that every row is one cell longer than the header.
    numbered = all(len(row) == len(header) + 1 and row[0] == str(n) for n, (_, row) in enumerate(body, 1))
    if numbered and "id" not in kinds(header[0]) and any(row[-1] for _, row in body):
        header = ["", *header]
    first = kinds(header[0])
    text_first = _wordiest([row for _, row in body]) == 0 or (bool(first & _WRITTEN) and "id" not in first)
    grid = chain(body, grid)
    names, has_names = _column_names(header), _filled(header) > 1
    needed = max((number for number, cell in enumerate(header, 1) if cell.strip()), default=0)
    for number, cells in _without_totals(table, grid, text_first) if has_names else grid:
        if len(cells) > len(names) and _filled(cells[len(names) :]):
            raise AspectraError(
                f"{table.where(number)}: has {len(cells)} cells, but the table has {len(names)} columns (it "
                f"ends with {quoted(cells[-1])}). Put quotes around text that holds the separator."
            )
        if len(cells) < needed:
            table.fault(number, _SHORT_ROW)
        if needed and cells == header:
            table.fault(number, "the header is repeated, and was skipped.")
        else:
            yield number, dict(zip_longest(names, cells[: len(names)], fillvalue=""))


def _column_names(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def _below_subheaders(table: Table, header: list[str], below: list[GridRow]) -> list[GridRow]:
    """Without the rows that describe the columns: a survey's questions, or "1 to 5" above the stars."""
    rows = [cells for _, cells in below]
    marked = next((count for count, row in enumerate(rows[:2], 1) if marks_questions(row)), 0)
    if marked or (rows and _echoes(rows[0], header)):
        table.remarks.append(f"question {table.unit}s under the header skipped")
        for code, text in zip(_column_names(header), rows[0], strict=False):
            if _CODE.match(code) and text.strip() and not _MARKER.match(text):
                table.questions[code] = text
        return below[marked or 1 :]
    if len(rows) > 1 and len(rows[0]) > 1 and _filled(rows[0]) and not any(map(is_figure, rows[0])):
        blank = [is_missing(cell) or _UNIT.fullmatch(cell.strip()) for cell in rows[0]]
        if all(blank[_wordiest(rows[1:]) :][:1]) and (all(blank) or _is_above_figures(rows, 0)):
            table.remarks.append(f"units on {table.unit} {below[0][0]} skipped")
            return below[1:]
    return below


def _without_totals(table: Table, grid: Iterator[GridRow], text_first: bool) -> Iterator[GridRow]:
    """Under a reviewer's words, "Average" is a review, and so is "Total" unless it ends the table."""
    held: list[GridRow] = []
    for row in grid:
        label = row[1][0]
        is_total = _TOTAL.fullmatch(label) and all(map(is_figure, filter(None, row[1][1:])))
        if is_total and (held or not text_first or label.lower() != "average"):
            held.append(row)
            continue
        if held and text_first:
            yield from held
            held.clear()
        yield row
    for number, _ in held:
        table.fault(number, "a row of totals was skipped.")


def _find_header(rows: Rows, wanted: Sequence[str]) -> tuple[int, _Is]:
    """The likeliest row, and whether it is one. `wanted` are columns that the user asked for."""
    widths = list(map(_filled, rows))
    lower = sorted(widths[len(rows) // 2 :])
    usual = lower[len(lower) // 2]
    # Below a few full rows the data has begun, and a cell that says "Comment" is only a cell.
    full = [index for index, width in enumerate(widths) if width >= max(usual, 3)]
    top = range(full[2] + 1 if len(full) > 2 else len(rows))
    names = {fold(name) for name in wanted if not name.isdecimal()}
    if holding := [i for i in top if names and names <= {fold(cell[:500]) for cell in rows[i]}]:
        return max(holding, key=widths.__getitem__), _Is.CHOSEN
    for index, row in enumerate(rows[1:8], 1):
        if marks_questions(row) or _echoes(row, rows[index - 1]):
            return max(index - 1 - ('{"ImportId"' in "".join(row)), 0), _Is.HEADER
    named = [i for i in top if is_header(rows[i]) and 2 * sum(map(is_figure, rows[i])) < widths[i]]
    # A row such as "Complaint,The soup was cold today" has one name in it, and is a review.
    if named := [i for i in named if known_names(rows[i]) > 1 or not _is_review(rows, i)]:
        return max(named, key=lambda index: (known_names(rows[index]), widths[index])), _Is.HEADER
    if list(filter(None, rows[0])) == list(map(str, range(widths[0]))):  # pandas, for columns without names
        return 0, _Is.HEADER
    if max(widths) == 1:
        first = next((index for index, row in enumerate(rows[:4]) if _is_text_name(row)), 0)
        return first, _lone_header(rows[first])
    first = next((index for index, width in enumerate(widths) if width >= max(2, 0.6 * usual)), 0)
    return first, _unknown_header(rows, first)


def _header_below(table: Table, head: list[GridRow], index: int, verdict: _Is) -> int | None:
    """A header under the row at `index`, if that is a title or a detail. A doubtful one stays a review."""
    rows, gaps = [cells for _, cells in head], _gaps(head)
    signs, doubtful = {}, None
    for later in range(index + 1, min(len(gaps), 8)):
        row, above = rows[later], list(filter(_filled, rows[index:later]))
        if not (above and _filled(row)) or row in above or _recurs(rows, later):
            continue
        is_set_off, is_alone = gaps[later - 1] and not gaps[later], max(map(_filled, rows[later:])) == 1
        widest = max(map(_filled, above))
        has_other_width = _filled(row) > widest or (is_alone and widest > 1)
        may_be_title = verdict < _Is.HEADER or _filled(rows[index]) == 1 or is_alone
        has_title = may_be_title and (_is_text_name(row) or any(map(_is_title, above)))
        has_only_titles = has_title and all(map(_is_title, above[1:]))
        is_unsettled = has_title or verdict < _Is.HEADER
        if _find_header(rows[later:], ()) == (0, _Is.HEADER):
            loses_nothing = has_only_titles or (verdict == _Is.LIKELY_HEADER and len(above) == 1)
            if (count := is_set_off + has_other_width + is_unsettled + loses_nothing) > 1:
                signs[later] = count, is_set_off
            elif (is_unsettled or (is_alone and len(above) == 1)) and not all(gaps):
                doubtful = later
        elif is_alone and is_unsettled and not (doubtful or _is_title(row) or _is_sentence("".join(row))):
            is_apart = (is_set_off and sum(gaps) == 1) or has_other_width
            if is_apart or (has_only_titles and (verdict < _Is.HEADER or _lone_header(row))):
                doubtful = later
    if doubtful and not signs:
        table.fault(head[doubtful][0], _DOUBTFUL_ROW, ", ".join(filter(None, rows[doubtful])))
    return max(signs, key=signs.__getitem__, default=None)


def _lone_header(row: list[str]) -> _Is:
    """Whether a row of one cell heads its column."""
    cell = "".join(row).strip()[:300]
    invites = cell.endswith("?") and _ASKS_FOR_AN_OPINION.search(cell)
    is_name = _SURE_CODE.fullmatch(cell) or _PROMPT.fullmatch(cell) or kinds(cell) == {"answer"}
    if is_name or _is_text_name(row) or (invites and not _TELLS_A_STORY.search(cell)):
        return _Is.HEADER
    if _CODE.fullmatch(cell):
        return _Is.LIKELY_HEADER
    may_be_name = _is_title(row) or (known_names(row) and kinds(cell) <= _WRITTEN)
    return _Is.LIKELY_DATA if invites or may_be_name or _ASKS_THE_READER.search(cell) else _Is.DATA


def _unknown_header(rows: Rows, index: int) -> _Is:
    """Whether the first full row is a header, though no name in it is known."""
    cells = [cell.strip() for cell in rows[index] if cell.strip()]
    if any(map(is_figure, cells)):
        return _Is.DATA
    if _is_above_figures(rows, index):
        return _Is.HEADER
    questions, has_sentence = sum(cell.endswith("?") for cell in cells), any(map(_is_sentence, cells))
    has_names, single_words = questions > 1 or known_names(cells), not any(" " in cell for cell in cells)
    if _recurs(rows, index) or (has_sentence and not has_names):
        return _Is.DATA
    if _is_review(rows, index):
        return _Is.LIKELY_DATA
    if has_names or (single_words and any(map(_SURE_CODE.fullmatch, cells))):
        return _Is.HEADER
    # It may be unlike the many rows below: far shorter than all, or new among values that recur.
    stands_out = any(
        len(below) >= 8 and (min(map(len, below)) > 2 * len(cell) > 0 or min(Counter(below).values()) > 1)
        for cell, below in _columns_from(rows, index)
    )
    is_likely = single_words or questions or any(map(_CODE.fullmatch, cells)) or stands_out
    return _Is.LIKELY_HEADER if is_likely else _Is.LIKELY_DATA


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a date, as no column's name is."""
    return len(cell) <= 40 and bool(_NUMBER.fullmatch(cell) or parse_date(cell))


def is_header(cells: list[str]) -> bool:
    """Whether a row of several cells is beyond doubt a header, going by the names in it."""
    return _filled(cells) > 1 and (known_names(cells) > 1 or any(map(names_text, cells)))


def marks_questions(row: list[str]) -> bool:
    return any(map(_MARKER.match, row))


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _gaps(head: list[GridRow]) -> list[bool]:
    """Whether each row is blank, or has a blank one under it."""
    return [
        not _filled(cells) or below > number + 1 + "".join(cells).count("\n")
        for (number, cells), (below, _) in pairwise(head)
    ]


def _is_text_name(row: list[str]) -> bool:
    """Whether a row is only a name such as "Review" or "Comment (optional)"."""
    name = "".join(row).partition("(")[0].strip()[:300]
    return _filled(row) == 1 and names_text(name) and known_names([name]) > 0


def _is_title(row: list[str]) -> bool:
    text = " ".join(row).strip()
    is_brief = _filled(row) < 3 and len(text) < 100 and not text.endswith((".", "!", "?"))
    return is_brief and bool(_TITLE.search(text)) and not is_header(row)


def _is_sentence(cell: str) -> bool:
    return not cell.endswith(("?", ":")) and (len(cell.split()) > 3 or cell.endswith((".", "!", "。")))


def _echoes(row: list[str], header: list[str]) -> bool:
    """Whether a row spells out the names above it: "Start Date" under "StartDate", a question under "Q1"."""
    pairs = list(zip(header, row, strict=False))
    same = [name for name, cell in pairs if label_key(name) == label_key(cell)]
    worded = any(_CODE.fullmatch(name) and " " in cell.strip() for name, cell in pairs)
    return worded and known_names(same) > 0 and not any(map(is_figure, row))


def _recurs(rows: Rows, index: int) -> bool:
    """Whether a row's cell comes again in its column, as values do and names don't."""
    others = [other for other in rows if other != rows[index] and not _echoes(other, rows[index])]
    columns = zip_longest(rows[index], *others, fillvalue="")
    return any(cell.strip() and cell in rest for cell, *rest in columns)


def _columns_from(rows: Rows, index: int) -> Iterator[tuple[str, list[str]]]:
    """Each cell of a row, with the values below it."""
    for cell, *below in islice(zip_longest(*rows[index:], fillvalue=""), len(rows[index])):
        yield cell, [each for each in below if not is_missing(each)]


def _is_above_figures(rows: Rows, index: int) -> bool:
    return any(
        below and not is_missing(cell) and not is_figure(cell) and all(map(is_figure, below))
        for cell, below in _columns_from(rows, index)
    )


def _wordiest(rows: Rows) -> int:
    lengths = [sum(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return lengths.index(max(lengths)) if lengths else 0


def _is_review(rows: Rows, index: int) -> bool:
    """Whether a row has, above the longest cells, a sentence or a phrase beside a value that recurs."""
    row, column = rows[index], _wordiest(rows[index + 1 :] or rows)
    cell = row[column].strip() if column < len(row) else ""
    is_phrase = " " in cell and not (names_text(cell) or asks(cell) or _is_above_figures(rows, index))
    return is_phrase and (_is_sentence(cell) or _recurs(rows, index))


def _may_be_reviews(head: list[GridRow], index: int) -> bool:
    """Whether the rows above a header run into it and are as full as it is, which a title seldom is."""
    width = _filled(head[index][1])
    full = (list(filter(str.strip, row)) for _, row in head[:index] if _filled(row) >= width > 0)
    unlike_titles = any(not (_TITLE.search(row[0][:100]) or known_names(row)) for row in full)
    return unlike_titles and (all(gaps := _gaps(head)) or not gaps[index - 1])
