"""The reach of negation, as models of aspectra 1.0 read it."""

import numpy as np

from aspectra.kernels import kernel

PLAIN, NEGATOR, LATE_NEGATOR, CONTRAST, PRAISE, COMPLAINT = range(6)


@kernel
def mark_negated(roles: np.ndarray, breaks: np.ndarray, reach: int, late_reach: int) -> np.ndarray:
    """uint8[N]: 1 for the words in a negator's reach, which ends at any word where `breaks` is set.

    A complaint ends the reach too. It is negated only if no praise came first ("not good and dirty"), and
    then so is its negator, as the two cancel out ("not bad").
    """
    negated = np.zeros(len(roles), np.uint8)
    opening, negator, praised = 0, -1, False
    for i in range(len(roles)):
        if breaks[i]:
            opening, negator = i, -1
        if roles[i] == NEGATOR:
            negator, praised = i, False
        elif roles[i] == LATE_NEGATOR:
            for j in range(max(opening, i - late_reach), i):
                if roles[j] != NEGATOR and roles[j] != LATE_NEGATOR:
                    negated[j] = 1
                    negated[i] |= roles[j] == COMPLAINT
        elif negator >= 0 and i - negator <= reach:
            if roles[i] == COMPLAINT:
                negated[i] = negated[negator] = not praised
                negator = -1
            else:
                negated[i] = 1
                praised |= roles[i] == PRAISE
    return negated
