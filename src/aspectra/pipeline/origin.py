"""What a model remembers of its inputs, and the hashes that it knows them by."""

import hashlib
import json
from dataclasses import dataclass, field

from aspectra._version import __version__
from aspectra.text.marks import normalize


@dataclass(frozen=True)
class Origin:
    """What a model remembers of its inputs: hashes and counts, never text.

    `hashes` has an entry for the fit and for each update. `annotated` holds `text_hash` values, and
    `taught` those among them that only a language model labelled.
    """

    hashes: list[dict[str, str]]
    unannotated: int
    annotated: list[str]
    skipped: dict[str, int]
    version: str = __version__
    taught: list[str] = field(default_factory=list)


def text_key(text: str) -> str:
    """What two copies of a review have in common, whatever their line ends and however accents are stored."""
    return " ".join(normalize("NFC", text).split())


def text_hash(text: str) -> str:
    return digest(text_key(text))[:16]


def row_key(text: str) -> str:
    """The pages know a review by its text, since ids change from one export to the next."""
    return digest(text_key(text).encode(errors="surrogatepass"))[:20]


def digest(value: object) -> str:
    """The SHA-256 of bytes, or of a value's JSON."""
    if not isinstance(value, bytes):
        value = json.dumps(value, default=lambda number: number.tolist()).encode()
    return hashlib.sha256(value).hexdigest()
