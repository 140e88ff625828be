"""Numbers in words, with no more digits than are known."""

from aspectra.report.statistics import Share


def percent(share: float | None, fine: bool = False) -> str:
    """Whole points, or one digit below one point. Changes are `fine`, with a decimal below ten.

    A few are never rounded to none, nor nearly all to all.
    """
    if share is None:
        return "–"
    if 1e-9 < share < 0.0095:
        return f"{max(100 * share, 0.0001):.1g}%"
    if fine and 0.0095 <= share < 0.0995:
        return f"{share:.1%}"
    return "99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def about(share: Share) -> str:
    return percent(share.value)


def between(share: Share) -> str:
    if share.low is None:
        return "–"
    return f"{percent(share.low)[:-1] if share.low >= 0.0005 else 0} to {percent(share.high)}"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")
