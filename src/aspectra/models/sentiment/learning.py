"""The old name of fit.py, until its last caller has moved."""

from aspectra.models.sentiment.fit import fit_sentiment

__all__ = ["fit_sentiment"]
