"""A table with a row for each review, sentence or span, and a column of aspects or a column for each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes, Sentence, join_sentences
from aspectra.formats.annotations.fields import as_offset, as_sentiment
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import (
    joint_label,
    known_sentiment,
    says_absent,
    says_mixed,
    split_label,
)
from aspectra.formats.reviews.names import fold, kinds, names_text
from aspectra.formats.reviews.table import Table, cell_text, is_missing, quoted
from aspectra.records import Span
from aspectra.text.marks import normalize

# Each role's names, best first, as `fold` gives them.
_NAMES = {
    "aspect": """aspect, aspects, aspect category, aspect label, aspekt, aspecto, aspetto, category,
        categories, kategorie, categorie, categoria, topic, topics, theme, thema, tema, label, labels, code,
        codes, tag, tags, аспект, категория, 方面, 类别""",
    "sentiment": "sentiment, polarity, sentimiento, sentimento, stimmung, polaritat, polarite, polaridad",
    "start": "start, start offset, start char, begin, from",
    "end": "end, end offset, end char, to",
    "quote": "span, span text, quote, phrase, excerpt, snippet, segment, clause",
    "target": "target, aspect term, term, target word",
    "annotator": "annotator, coder, rater",
    "request": "request",
    "sentiment_confidence": "sentiment confidence",
    "labelled_by": "labelled by",
    "theme": "theme",
}
_YES = frozenset({"1", "1.0", "x", "yes", "y", "true", "✓", "✔"})
_NO = frozenset({"0", "0.0", "no", "n", "false"})
_NOTES = re.compile(r"([ck]omm?ent|remar|anmerkung|opmerking)\w*")
_SEVERAL = re.compile(r"[,;|\n]")
# Writing CSV puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")


class _Row(NamedTuple):
    where: str
    id: str
    text: str
    aspect: str
    sentiment: str
    start: str
    end: str
    quote: str
    target: str
    annotator: str
    request: str
    sentiment_confidence: str
    labelled_by: str
    theme: str


def read(table: Table, notes: Notes) -> Iterator[Draft]:
    rows = _rows(table, notes)
    # Ids that never repeat number the rows. Then it is the text that shows which rows share a review.
    numbered = len({row.id for row in rows}) == len(rows)
    reviews: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    for row in rows:
        reviews[row.text if numbered or not row.id else row.id, row.annotator].append(row)
    for number, ((key, annotator), own) in enumerate(reviews.items(), 1):
        if not any(row.aspect for row in own):
            notes.add(
                "review", 'skipped, with an empty aspect cell: write "none" for no aspect', own[0].where
            )
            continue
        pieces = defaultdict(list)
        for row in own:
            pieces[row.text].append(row)
        sentences = [_sentence(text, same, notes) for text, same in pieces.items()]
        draft = join_sentences(own[0].id or str(number), sentences, own[0].where)
        by_model = all(row.labelled_by.lower() == "model" for row in own)
        yield replace(draft, key=key, annotator=annotator, labelled_by="model" if by_model else None)


def _rows(table: Table, notes: Notes) -> list[_Row]:
    cells = [
        (n, {name: _GUARD.sub("", cell_text(value)) for name, value in row.items()}) for n, row in table.rows
    ]
    if not cells:
        return []
    if ticked := _aspect_columns(table, cells, notes):
        listed = ", ".join(map(quoted, ticked[:12]))
        notes.add("table", f"read with a column for each aspect: {listed}", table.where(cells[0][0]))
        used = {_tick(row, name) for _, row in cells for name in ticked}
        # A dash is a sentiment only beside a plus, and 1 only beside -1.
        meant = ({} if "+" in used else {"-": "none"}) | ({"1": "+1"} if "-1" in used else {})
        cells = [(number, _folded(row, ticked, meant)) for number, row in cells]
    columns = _columns(table.name, [row for _, row in cells])
    rows: list[_Row] = []
    for number, values in cells:
        found = {role: values.get(columns.get(role, ""), "") for role in _Row._fields[1:]}
        if found["aspect"].startswith(" "):
            # A space was typed after each separator, and offsets don't count it.
            found["text"] = found["text"].removeprefix(" ")
        tidy = {role: value if role == "text" else value.strip() for role, value in found.items()}
        row = _Row(table.where(number), **tidy)
        if row.text.strip():
            rows.append(row)
        elif row.aspect and rows and row.id in ("", rows[-1].id):
            # People write a review once, or merge its cells, and list its other aspects below.
            rows.append(row._replace(id=rows[-1].id, text=rows[-1].text))
        elif row.aspect:
            raise AspectraError(f"{row.where}: has an aspect but no text. Fill it in, or remove the row.")
    return rows


def _named_columns(rows: Sequence[dict[str, str]]) -> tuple[list[str], dict[str, str]]:
    """The header, and the column that each role's names lead to."""
    header = list(dict.fromkeys(column for row in rows for column in row))
    plain = {fold(re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", column)): column for column in reversed(header)}
    columns: dict[str, str] = {}
    for role, names in _NAMES.items():
        matches = [plain[known] for known in map(fold, names.split(",")) if known in plain]
        if matches and matches[0] not in columns.values():
            columns[role] = matches[0]
    return header, columns


def _aspect_columns(table: Table, cells: Sequence[tuple[int, dict[str, str]]], notes: Notes) -> list[str]:
    """In a table with no column of aspects: the columns of ticks or sentiments, if there are several."""
    header, roles = _named_columns([row for _, row in cells])
    if "aspect" in roles:
        return []
    found, spoilt = [], []
    for column in header:
        if column in roles.values() or kinds(column) & {"id", "rating"}:
            continue
        filled = [(line, cell) for line, row in cells if (cell := _tick(row, column))]
        odd = [(line, cell) for line, cell in filled if not (_is_present(cell) or _is_absent(cell))]
        if 2 * len(odd) <= len(filled) and any(_is_present(cell) for _, cell in filled):
            found += [] if odd else [column]
            spoilt += [(column, table.where(line), cell) for line, cell in odd[:1]]
    for column, where, cell in spoilt if len(found) + len(spoilt) > 1 else ():
        cause = f"{quoted(cell)} under {quoted(column)} is neither a tick nor a sentiment"
        if len(found) < 2:
            raise AspectraError(f"{where}: {cause}. Write 1, 0, positive, negative or neutral.")
        notes.add("column", f"left out, as {cause}", where)
    return found if len(found) > 1 else []


def _tick(row: dict[str, str], column: str) -> str:
    return normalize("NFKC", row.get(column, "")).strip().lower()


def _is_present(cell: str) -> bool:
    return cell in _YES or bool(known_sentiment(cell)) or says_mixed(cell)


def _is_absent(cell: str) -> bool:
    return cell in _NO or says_absent(cell) or is_missing(cell)


def _folded(row: dict[str, str], aspects: Sequence[str], meant: dict[str, str]) -> dict[str, str]:
    """The row with its columns of aspects as one. A row with none filled in is unread, or about no aspect."""
    cells = {name: meant.get(cell := _tick(row, name), cell) for name in aspects}
    labels = [
        joint_label(_SEVERAL.sub(" ", name), known_sentiment(cell))
        for name, cell in cells.items()
        if _is_present(cell)
    ]
    rest = {name: cell for name, cell in row.items() if name not in cells}
    return rest | {"aspect": ",".join(labels) or ("none" if any(cells.values()) else "")}


def _columns(name: str, rows: Sequence[dict[str, str]]) -> dict[str, str]:
    """The name of the column that plays each role."""
    header, columns = _named_columns(rows)
    others = [column for column in header if column not in columns.values()]
    ids = [column for column in others if "id" in kinds(column) and kinds(column) <= {"id", "review", "text"}]
    if ids:
        columns["id"] = max(ids, key=lambda column: "review" in kinds(column))
    texts = [column for column in others if names_text(column.removeprefix("input_"))]
    # Beside the review, a column of comments holds the annotator's own.
    texts = [column for column in texts if not _NOTES.fullmatch(fold(column))] or texts
    texts.sort(key=lambda column: -sum(len(row.get(column, "")) for row in rows))
    if not texts and "quote" in columns:
        texts = [columns.pop("quote")]
    if not texts or "aspect" not in columns:
        raise AspectraError(
            f"{name}: is in no annotation format that aspectra knows. As a table, it needs a column named "
            f'"text" and one named "aspect", and it has {", ".join(map(quoted, header[:12]))}.'
        )
    if len(texts) > 1:
        # A review beside one of its sentences: the shorter is the part that the row is about.
        if any(row.get(texts[0]) and row.get(texts[1], "").strip() not in row[texts[0]] for row in rows):
            raise AspectraError(
                f"{name}: the annotated text could be in {quoted(texts[0])} or in {quoted(texts[1])}. "
                'Rename the other column, for instance to "notes".'
            )
        columns.setdefault("quote", texts[1])
    return columns | {"text": texts[0]}


def _sentence(text: str, rows: Sequence[_Row], notes: Notes) -> Sentence:
    sentence, offsets = Sentence(text, rows[0].where), Offsets(text)
    for row in rows:
        marks = _marks(row)
        if not marks:
            continue
        words = row.quote or ("" if is_missing(row.target) else row.target)
        if row.start or row.end:
            start, end = (as_offset(cell or None, f"{row.where}: an offset") for cell in (row.start, row.end))
            # `extract` writes a span's own text, with its offsets in a review that the table doesn't have.
            whole = end - start == len(text)
            bounds = (0, len(text)) if whole else offsets.locate((start, end), words, row.where, notes)
        elif not words:
            sentence.implicit += marks
            continue
        elif found := offsets.search(words):
            bounds = found
        else:
            raise AspectraError(
                f"{row.where}: the text doesn't have {quoted(words)}. Copy the words exactly."
            )
        placed = [replace(mark, start=bounds[0], end=bounds[1]) for mark in marks]
        (sentence.targets if words and not row.quote else sentence.spans).extend(placed)
    return sentence


def _marks(row: _Row) -> list[Span]:
    """The row's aspects, without a place yet. A cell may list several, with one sentiment or one for each."""
    names = [row.aspect] if row.start else _SEVERAL.split(row.aspect)
    labels = [split_label(name.removesuffix(".")) for name in names if not is_missing(name)]
    if not labels:
        return []
    cells = [
        "" if cell.strip() != "-" and is_missing(cell) else cell for cell in _SEVERAL.split(row.sentiment)
    ]
    sentiments = [as_sentiment(cell, f"{row.where}: the sentiment") for cell in cells]
    if len(sentiments) != len(labels):
        sentiments = [sentiments[0] if len(set(sentiments)) == 1 else None] * len(labels)
    details: dict[str, Any] = {"theme": row.theme or None, "request": row.request.lower() in _YES}
    if re.fullmatch(r"[01](\.\d+)?", row.sentiment_confidence):
        details["sentiment_confidence"] = float(row.sentiment_confidence)
    return [
        Span(0, 0, aspect, given or joint, **details)
        for (aspect, joint), given in zip(labels, sentiments, strict=True)
    ]
