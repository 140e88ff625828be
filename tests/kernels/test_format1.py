import numpy as np
import pytest

from aspectra.kernels import format1 as kernel

ROLES = {
    "not": kernel.NEGATOR,
    "değil": kernel.LATE_NEGATOR,
    "good": kernel.PRAISE,
    "bad": kernel.COMPLAINT,
}


@pytest.mark.parametrize(
    "text",  # negated words are in capitals, and a comma marks a break before its word
    [
        "",
        "a not B C D E f",
        "not GOOD ,a good",
        "not GOOD OR GOOD",
        "not GOOD AND bad a",
        "NOT VERY BAD at all",
        "not A not B C D E f",
        "a B GOOD değil c",
        "a ,GOOD değil",
        "BAD DEĞIL",
        "not değil",
    ],
)
def test_the_reach_of_negation(text):
    words = text.split()
    roles = np.array([ROLES.get(word.strip(",").lower(), kernel.PLAIN) for word in words], np.uint8)
    breaks = np.array([word.startswith(",") for word in words], bool)
    assert kernel.mark_negated(roles, breaks, 4, 2).tolist() == [word.isupper() for word in words]
