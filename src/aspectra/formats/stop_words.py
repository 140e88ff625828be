"""A file of stop words."""

import re

from aspectra.formats.decoding import read_text
from aspectra.formats.files import StrPath


def read_stop_words(path: StrPath) -> tuple[str, ...]:
    """Words separated by spaces, commas or lines. `#` starts a comment."""
    lines = (line.partition("#")[0] for line in read_text(path).splitlines())
    return tuple(word for line in lines for word in re.findall(r"""[^\s,;"]+""", line))
