"""The errors and warnings that users see."""

import difflib
import warnings
from collections.abc import Iterable


class AspectraError(ValueError):
    """A mistake in the user's input. Its message gives the file, the place, the cause and the remedy.

    It names an option as Python does, in backticks: `min_df`, `model='lda'`. The command line prints flags.
    """


class AspectraWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


def warn(message: str) -> None:
    warnings.warn(message, AspectraWarning, stacklevel=3)


def near_matches(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests close spellings, with a leading space, or nothing if there are none."""
    close = difflib.get_close_matches(word, list(known), n=3, cutoff=0.7)
    return f" Near matches: {', '.join(close)}." if close else ""
