"""The report's sections. A new one is a module with a `Section`, and a place in this list."""

from aspectra.report.sections.aspects import Aspects
from aspectra.report.sections.comparison import Comparison
from aspectra.report.sections.diagnostics import Diagnostics
from aspectra.report.sections.overview import Overview
from aspectra.report.sections.ratings import Ratings
from aspectra.report.sections.reviews import Reviews
from aspectra.report.sections.trends import Trends

SECTIONS = [Overview, Aspects, Trends, Ratings, Comparison, Reviews, Diagnostics]
