"""Sentiment for each span, whichever model found it."""

from typing import Any

from aspectra.engine.base import State
from aspectra.models.sentiment.format1 import Format1Sentiment
from aspectra.models.sentiment.model import SentimentModel
from aspectra.text.vocabulary import Vocabulary

__all__ = ["Sentiment", "SentimentModel", "restore_sentiment"]

Sentiment = SentimentModel | Format1Sentiment


def restore_sentiment(values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Sentiment:
    kind = Format1Sentiment if values.get("format") == 1 else SentimentModel
    return kind.restore(values, arrays, vocabulary)
