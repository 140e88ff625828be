"""The report's sections. A new one is a module with a `Section`, and a line in this list."""

from aspectra.report.section import Section
from aspectra.report.sections import (
    aspects,
    comparison,
    diagnostics,
    movement,
    overview,
    ratings,
    reviews,
    trends,
)

SECTIONS: list[type[Section]] = [
    overview.Overview,
    movement.Movement,
    aspects.Aspects,
    trends.Trends,
    ratings.Ratings,
    comparison.Comparison,
    reviews.Reviews,
    diagnostics.Diagnostics,
]
