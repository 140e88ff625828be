"""Every stated limit. Input past one is refused before it can exhaust time or memory; see docs/limits.md."""

from aspectra.errors import AspectraError

# Characters in one review. Sites cap reviews at 5,000 to 20,000.
MAX_REVIEW_CHARS = 1_000_000

# Characters in one line or row of a file that is streamed, its other columns included.
MAX_ROW_CHARS = 16_000_000

# Columns in a table, as in Excel.
MAX_COLUMNS = 16_384

# Unpacked bytes of a file that has to be read whole (JSON, XML, a workbook, annotations).
MAX_FILE_BYTES = 1 << 30

# Gzip that is packed tighter than this is held to that size in any format. Reviews pack about 3 to 1.
MAX_GZIP_RATIO = 100

# Cells in the rectangle that a worksheet's data spans, empty ones included.
MAX_SHEET_CELLS = 50_000_000

# Levels of nesting in JSON and XML.
MAX_NESTING = 100

# Named aspects in a model. Schemes in use have 5 to 100.
MAX_ASPECTS = 1_000

# Topics in a model (K).
MAX_TOPICS = 10_000

# Topics × terms (K × V): the size of each of a model's count tables.
MAX_TOPIC_TERMS = 200_000_000

# Bytes of all the arrays that a model file declares.
MAX_MODEL_BYTES = 4 << 30

# Constraint factors: must-link groups, plus every pair of words within a cannot-link list.
MAX_FACTORS = 200_000


def review_too_long(text: str, where: str) -> AspectraError:
    return AspectraError(
        f"{where}: the review has {len(text):,} characters, over the limit of {MAX_REVIEW_CHARS:,}. "
        "Split it, or check that it is a single review."
    )


def check_aspects(count: int) -> None:
    if count > MAX_ASPECTS:
        raise AspectraError(
            f"The annotations and the aspects name {count:,} aspects, over the limit of {MAX_ASPECTS:,}. "
            "Merge them into broader ones, or check that each label is an aspect and not a review's words."
        )
