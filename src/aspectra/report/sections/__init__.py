"""The report's sections. A new one is a module with a `Section`, and a line in this list."""

from aspectra.report.section import Section
from aspectra.report.sections import aspects, comparison, diagnostics, overview, ratings, reviews, trends

SECTIONS: list[type[Section]] = [
    overview.Overview,
    aspects.Aspects,
    trends.Trends,
    ratings.Ratings,
    comparison.Comparison,
    reviews.Reviews,
    diagnostics.Diagnostics,
]
