"""How general libraries do at the parts of reading that aspectra does itself.

    pip install clevercsv dateparser duckdb python-dateutil
    python benchmarks/reading.py

Files are made from the bundled sample, so the right reading of each is known.
"""

import csv
import io
import itertools
import tempfile
import time
import warnings
from datetime import date, timedelta
from pathlib import Path

import clevercsv
import dateparser
import dateutil.parser
import duckdb
import polars as pl

import aspectra
from aspectra.formats.reviews.dates import parse_date

SAMPLE = Path(aspectra.__file__).parent / "demo" / "reviews.csv"
TEXTS = [" ".join(review.text.split()) for review in aspectra.read_reviews(SAMPLE)]
DAY = date(2024, 3, 14)
DATES = [
    *("2024-03-14", "2024-03-14T23:59:01.5+01:00", "2024/3/14 9:05", "20240314", "2024年3月14日"),
    *("14/03/2024", "3/14/24 1:05 PM", "14.03.24", "14-03-2024", "03 14, 2024", "14. 3. 2024"),
    *("March 14th, 2024", "14-Mar-24", "Thu, 14 Mar 2024 10:00:00 GMT", "Thu Mar 14 10:00:00 +0000 2024"),
    *("Reviewed in the United States on March 14, 2024", "14. März 2024", "14 de marzo de 2024"),
    *("Rezension aus Deutschland vom 14. März 2024", "14 марта 2024 г.", "1710417600", "45365"),
]
NOT_DATES = ["5", "4/5", "4.5", "Store 2", "May", "2 weeks ago", "Waited 40 minutes", "10001"]


def saved_files():
    """What a CSV writer makes of a few or many reviews, in each layout."""
    layouts = itertools.product(",;\t|", (5, 100), ("header", "none", "title"), (True, False))
    for delimiter, count, top, one_column in layouts:
        texts = TEXTS[:count]
        rows = [[text] if one_column else [n, f"{n % 5},5", text] for n, text in enumerate(texts)]
        above = [["Customer reviews"], []] if top == "title" else []
        header = [] if top == "none" else [["text"] if one_column else ["id", "rating", "text"]]
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter).writerows(above + header + rows)
        yield out.getvalue(), texts


def edited_files():
    """Reviews pasted a line each, and tables with a short row, blank rows or line breaks in cells."""
    for count in (5, 100):
        texts = [text.replace('"', "") for text in TEXTS[:count]]
        yield "\n".join(texts), texts
        yield "\n".join(["Comments", *texts]), texts
        for delimiter in ",;":
            rows = [f'r{n}{delimiter}"{text}"' for n, text in enumerate(texts)]
            header = f"id{delimiter}text"
            yield "\n\n".join([header, *rows]), texts
            yield "\n".join([f"{header}{delimiter}reply", *rows]), texts
            broken = [text.replace(". ", ".\n") for text in texts]
            yield "\r\n".join([header, *(row.replace(". ", ".\n") for row in rows)]), broken


def unquoted_files():
    """TSV written without quoting, in which some reviews start or end with a quote."""
    for ending, inches, step in itertools.product(("", '" they say'), ("", ' Mine is 12"'), (7, 20, 40)):
        texts = [
            f'"{text}{ending}' if n % step == 3 else text + inches * (n % step == 5)
            for n, text in enumerate(TEXTS[:100])
        ]
        yield "id\ttext\n" + "".join(f"r{n}\t{text}\n" for n, text in enumerate(texts)), texts


def by_csv(path):
    text = path.read_text(encoding="utf-8")
    return list(csv.reader(io.StringIO(text), csv.Sniffer().sniff(text, ",;\t|")))


def by_clevercsv(path):
    return clevercsv.read_table(str(path), encoding="utf-8")


def by_duckdb(path):
    return duckdb.read_csv(str(path), header=False, all_varchar=True).fetchall()


def by_polars(path):
    return pl.read_csv(path, separator="\t", infer_schema=False).rows()


def by_aspectra(path):
    return [[review.text] for review in aspectra.read_reviews(path)]


def score(reader, files, folder):
    """The files whose every review is the last cell of a row. Extra rows, such as a header, are forgiven."""
    right = 0
    for content, texts in files:
        (path := folder / "reviews.csv").write_text(content, encoding="utf-8", newline="")
        try:
            cells = [[cell for cell in row if cell] for row in reader(path)]
            right += [row[-1] for row in cells if row][-len(texts) :] == texts
        except Exception:  # Each library has its own errors, and a refusal is a miss.
            continue
    return f"{right} of {len(files)}"


def attempt(parse, text):
    try:
        found = parse(text)
    except (ValueError, OverflowError):
        return None
    return found.date() if hasattr(found, "date") else found


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for title, files, readers in (
            ("Saved", list(saved_files()), (by_csv, by_clevercsv, by_duckdb, by_aspectra)),
            ("Edited", list(edited_files()), (by_csv, by_clevercsv, by_duckdb, by_aspectra)),
            (
                "Stray quotes",
                list(unquoted_files()),
                (by_csv, by_clevercsv, by_duckdb, by_polars, by_aspectra),
            ),
        ):
            for reader in readers:
                print(f"{title}, {reader.__name__[3:]}: {score(reader, files, Path(folder))}")
    parsers = {
        "dateutil": dateutil.parser.parse,
        "dateutil, fuzzy": lambda text: dateutil.parser.parse(text, fuzzy=True),
        "dateparser": dateparser.parse,
        "aspectra": lambda text: next(iter(parse_date(text).values()), None),
    }
    days = [f"{DAY - timedelta(days):%d %B %Y}" for days in range(300)]
    for name, parse in parsers.items():
        right = sum(attempt(parse, text) == DAY for text in DATES)
        invented = sum(attempt(parse, text) is not None for text in NOT_DATES)
        start = time.process_time()
        for text in days:
            parse(text)
        print(
            f"Dates, {name}: {right} of {len(DATES)} right, a date from {invented} of {len(NOT_DATES)} other "
            f"cells, {(time.process_time() - start) / len(days) * 1e6:,.0f} µs each"
        )


if __name__ == "__main__":
    main()
