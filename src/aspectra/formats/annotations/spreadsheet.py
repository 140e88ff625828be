"""A table with a row for each review, sentence or span, and a column of aspects or a column for each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from aspectra.formats.annotations import sentiments
from aspectra.formats.annotations.drafts import Draft, Sentence, join_sentences
from aspectra.formats.annotations.fields import Place, Record, as_offset, as_sentiment
from aspectra.formats.annotations.merging import grouped
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import joint_label, known_sentiment, split_label
from aspectra.formats.reviews.names import fold, kinds, names_text
from aspectra.formats.reviews.table import cell_text, is_missing, listed, quoted
from aspectra.records import Span
from aspectra.text.marks import normalize

# A row's place (`where`), its `id` and its `text`, and its cell for each of the roles below.
_Row = SimpleNamespace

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


def read(records: Sequence[Record], file: Place) -> Iterator[Draft]:
    rows = list(_rows(records, file)) if records else []
    # Ids that never repeat number the rows. Then it is the text that shows which rows share a review.
    numbered = len({row.id for row in rows}) == len(rows)
    reviews = grouped(rows, lambda row: (row.text if numbered or not row.id else row.id, row.annotator))
    for number, ((key, annotator), own) in enumerate(reviews.items(), 1):
        if not any(row.aspect for row in own):
            own[0].where.note("review", 'skipped, with an empty aspect cell: write "none" for no aspect')
            continue
        sentences = list(map(_sentence, grouped(own, lambda row: row.text).values()))
        draft = join_sentences(own[0].id or str(number), sentences, own[0].where)
        by_model = all(row.labelled_by.lower() == "model" for row in own)
        yield replace(draft, key=key, annotator=annotator, labelled_by="model" if by_model else None)


def _rows(records: Sequence[Record], file: Place) -> Iterator[_Row]:
    header = list(dict.fromkeys(column for record in records for column in record))
    for record in records:
        record.update({column: _GUARD.sub("", cell_text(record.get(column))) for column in header})
    plain = {fold(re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", column)): column for column in reversed(header)}
    columns: dict[str, str] = {}
    for role, names in _NAMES.items():
        matches = [plain[known] for known in map(fold, names.split(",")) if known in plain]
        if matches and matches[0] not in columns.values():
            columns[role] = matches[0]
    others = [column for column in header if column not in columns.values()]
    if "aspect" not in columns and (ticked := _ticked_columns(records, others)):
        _join_ticks(records, ticked)
        columns["aspect"], others = "aspect", [column for column in others if column not in ticked]
    if ids := [column for column in others if {"id"} <= kinds(column) <= {"id", "review", "text"}]:
        columns["id"] = max(ids, key=lambda column: "review" in kinds(column))
    _find_text(records, columns, others, file)
    above = None
    for record in records:
        cells = {role: record[columns[role]] if role in columns else "" for role in ("id", *_NAMES)}
        # Where a space was typed after each separator, offsets don't count it.
        text = record[columns["text"]].removeprefix(" " if cells["aspect"].startswith(" ") else "")
        row = _Row(where=record.where, text=text, **{role: cell.strip() for role, cell in cells.items()})
        if row.aspect and not text.strip():
            # People write a review once, or merge its cells, and list its other aspects below.
            if not above or row.id not in ("", above.id):
                raise row.where.error("has an aspect but no text. Fill it in, or remove the row.")
            row.id, row.text = above.id, above.text
        if row.text.strip():
            yield (above := row)


def _find_text(records: Sequence[Record], columns: dict[str, str], others: list[str], file: Place) -> None:
    texts = [column for column in others if names_text(column.removeprefix("input_"))]
    # Beside the review, a column of comments holds the annotator's own.
    texts = [column for column in texts if not _NOTES.fullmatch(fold(column))] or texts
    texts.sort(key=lambda column: -sum(len(row[column]) for row in records))
    if not texts and "quote" in columns:
        texts = [columns.pop("quote")]
    if not texts or "aspect" not in columns:
        raise file.error(
            'is in no annotation format that aspectra knows. As a table, it needs a column named "text" and '
            f'one named "aspect", and it has {listed(records[0], most=12)}.'
        )
    columns["text"] = texts[0]
    if len(texts) > 1:
        # A review beside one of its sentences: the shorter is the part that the row is about.
        if any(row[texts[0]] and row[texts[1]].strip() not in row[texts[0]] for row in records):
            raise file.error(
                f'the text could be in {listed(texts[:2], " or ")}. Rename the other to "notes".'
            )
        columns.setdefault("quote", texts[1])


def _ticked_columns(records: Sequence[Record], columns: list[str]) -> list[str]:
    """The columns of ticks or sentiments, if there are several."""
    found, spoilt = [], []
    for column in (column for column in columns if not kinds(column) & {"id", "rating"}):
        filled = [(row.where, cell) for row in records if (cell := _tick(row, column))]
        odd = [(where, cell) for where, cell in filled if not (_is_present(cell) or _is_absent(cell))]
        if 2 * len(odd) <= len(filled) and any(_is_present(cell) for _, cell in filled):
            found += [] if odd else [column]
            spoilt += [(column, *first) for first in odd[:1]]
    for column, where, cell in spoilt if len(found) + len(spoilt) > 1 else ():
        cause = f"{quoted(cell)} under {quoted(column)} is neither a tick nor a sentiment"
        if len(found) < 2:
            raise where.error(f"{cause}. Write 1, 0, positive, negative or neutral.")
        where.note("column", f"left out, as {cause}")
    return found if len(found) > 1 else []


def _tick(row: Record, column: str) -> str:
    return normalize("NFKC", row[column]).strip().lower()


def _is_present(cell: str) -> bool:
    return cell in _YES or bool(known_sentiment(cell)) or cell in sentiments.MIXED


def _is_absent(cell: str) -> bool:
    return cell in _NO or sentiments.says_absent(cell) or is_missing(cell)


def _join_ticks(records: Sequence[Record], aspects: list[str]) -> None:
    """Give each row one cell of aspects. A row with no tick filled in is unread, or about no aspect."""
    records[0].where.note("table", f"read with a column for each aspect: {listed(aspects, most=12)}")
    used = {_tick(row, name) for row in records for name in aspects}
    # A dash is a sentiment only beside a plus, and 1 only beside -1.
    meant = ({} if "+" in used else {"-": "none"}) | ({"1": "+1"} if "-1" in used else {})
    for row in records:
        cells = {_SEVERAL.sub(" ", name): meant.get(cell := _tick(row, name), cell) for name in aspects}
        labels = [joint_label(key, known_sentiment(cell)) for key, cell in cells.items() if _is_present(cell)]
        row["aspect"] = ",".join(labels) or ("none" if any(cells.values()) else "")


def _sentence(rows: Sequence[_Row]) -> Sentence:
    sentence, offsets = Sentence(text := rows[0].text, rows[0].where), Offsets(text)
    for row in rows:
        marks, words = _marks(row), row.quote or ("" if is_missing(row.target) else row.target)
        if not marks or not (row.start or row.end or words):
            sentence.implicit += marks
            continue
        if row.start or row.end:
            start, end = (as_offset(cell or None, f"{row.where}: an offset") for cell in (row.start, row.end))
            # `extract` writes a span's own text, with its offsets in a review that the table doesn't have.
            is_whole = end - start == len(text)
            start, end = (0, len(text)) if is_whole else offsets.locate((start, end), words, row.where)
        elif found := offsets.search(words):
            start, end = found
        else:
            raise row.where.error(f"the text doesn't have {quoted(words)}. Copy the words exactly.")
        placed = [replace(mark, start=start, end=end) for mark in marks]
        (sentence.targets if words and not row.quote else sentence.spans).extend(placed)
    return sentence


def _marks(row: _Row) -> list[Span]:
    """The row's aspects, without a place yet. A cell may list several, with one sentiment or one for each."""
    names = [row.aspect] if row.start else _SEVERAL.split(row.aspect)
    labels = [split_label(name.removesuffix(".")) for name in names if not is_missing(name)]
    cells = ["" if one.strip() != "-" and is_missing(one) else one for one in _SEVERAL.split(row.sentiment)]
    felt = [as_sentiment(cell, f"{row.where}: the sentiment") for cell in cells if labels]
    if len(felt) != len(labels):
        felt = [felt[0] if len(set(felt)) == 1 else None] * len(labels)
    details: dict[str, Any] = {"theme": row.theme or None, "request": row.request.lower() in _YES}
    if re.fullmatch(r"[01](\.\d+)?", row.sentiment_confidence):
        details["sentiment_confidence"] = float(row.sentiment_confidence)
    return [Span(0, 0, name, felt[n] or own, **details) for n, (name, own) in enumerate(labels)]
