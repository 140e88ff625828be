"""The geometry of the page's line charts. Positions are percentages, so a chart stretches to any width."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from aspectra.report.statistics import Share

_ENOUGH = 20
_CEILINGS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


def line_path(xs: Sequence[float], ys: Sequence[float]) -> str:
    """An SVG path through points whose y runs upward. A lone point shows as a dot."""
    return "M" + "L".join(f"{x:.1f} {100 - y:.1f}" for x, y in zip(xs, ys, strict=True)) + "h0"


def stretch(values: Sequence[float]) -> list[float]:
    """The values, scaled to run from 0 to 100."""
    low, high = min(values), max(values)
    return [100 * (value - low) / (high - low) if high > low else 50 for value in values]


class ShareChart:
    """A share in each of some periods, as a line within its interval's band, from zero up to `ceiling`.

    Periods with a handful of reviews are left out where others have plenty: their swings would set the scale.
    """

    def __init__(self, hits: np.ndarray, totals: np.ndarray, *, banded: bool = True) -> None:
        self.shares = shares = list(map(Share.of, hits, totals))
        self.step = 100 / len(shares)
        fewest = min(_ENOUGH, max(totals) / 5)
        points = {
            period: [value, low, high]
            for period, (value, low, high) in enumerate(shares)
            if totals[period] >= fewest and value is not None and low is not None and high is not None
        }
        highest = max((high if banded else value for value, _, high in points.values()), default=1)
        self.ceiling = next(ceiling for ceiling in _CEILINGS if highest <= ceiling)
        self.line = self.band = ""
        for shown, run in groupby(range(len(shares)), key=points.__contains__):
            if shown:
                self._draw({period: points[period] for period in run})

    def level(self, first: int, last: int, share: float) -> str:
        """A flat line across periods `first` through `last`."""
        return line_path(
            [first * self.step, (last + 1) * self.step], [min(100 * share / self.ceiling, 100)] * 2
        )

    def _draw(self, points: dict[int, list[float]]) -> None:
        xs = [(period + 0.5) * self.step for period in points]
        values, lows, highs = ([100 * p[end] / self.ceiling for p in points.values()] for end in range(3))
        self.line += line_path(xs, values)
        if len(xs) == 1:  # A band needs some width.
            xs, lows, highs = [xs[0] - self.step / 4, xs[0] + self.step / 4], lows * 2, highs * 2
        self.band += line_path(xs + xs[::-1], highs + lows[::-1]) + "Z"
