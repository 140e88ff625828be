"""Sentiment for each span, whichever model found it."""

from aspectra.models.sentiment.model import SentimentModel

__all__ = ["SentimentModel"]
