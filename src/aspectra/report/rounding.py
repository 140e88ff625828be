"""An estimate and its range in words, with no more digits than are known."""

from aspectra.report.statistics import Share


def _points(share: float) -> str:
    """Whole points, or one digit below a point. A few are never rounded to none, nor nearly all to all."""
    if 1e-9 < share < 0.0095:
        return f"{max(100 * share, 0.1):.1f}"
    return "99" if 0.99 < share < 1 - 1e-9 else f"{100 * share:.0f}"


def about(share: Share) -> str:
    return "–" if share.value is None else f"{_points(share.value)}%"


def between(share: Share) -> str:
    if share.low is None or share.high is None:
        return "–"
    return f"{_points(share.low) if share.low >= 0.0005 else 0} to {_points(share.high)}%"
