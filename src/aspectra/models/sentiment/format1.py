"""The sentiment of a model that aspectra 1.0 fitted: a weight for each word, plain and negated.

Sentiment decides which clauses join into a span, so such a model keeps its own way of reading, and its spans.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.kernels import format1 as kernel
from aspectra.models.base import SpanTable
from aspectra.models.sentiment.lexicon import stem
from aspectra.models.sentiment.model import NEGATIVE, NEUTRAL, NONE, POSITIVE, Clauses, strongest_words
from aspectra.text.batch import Batch
from aspectra.text.shard import COMMA, JOINED, Segments
from aspectra.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Format1Config(Config):
    """The constants of aspectra 1.0, which never change."""

    reach: int = 4
    late_reach: int = 2
    typical_words: float = 5.0
    loudest: float = 4.0
    # How much of its surroundings' log-odds a clause takes on; one with `firm` of its own, half as much.
    statement: float = 0.8
    neighbours: float = 0.5
    review: float = 1.2
    deference: float = 1.4
    firm: float = 1.5
    # For a word that the corpus lacked: the factor under negation, a negator's weight, the least opinion.
    negated: float = -0.6
    negator: float = -1.0
    opinion: float = 1.0
    # These two give probabilities, which 1.0 had none of. Its log-odds count evidence several times over.
    temperature: float = 2.5
    usual_neutral: float = 0.1


class _Reading(NamedTuple):
    """By word: its weight, role and whether it is negated. By segment: the rest."""

    words: np.ndarray
    roles: np.ndarray
    negated: np.ndarray
    odds: np.ndarray
    loudness: np.ndarray
    heard: np.ndarray


@dataclass(frozen=True)
class Format1Sentiment:
    """`words` (float32[F, 2]) and `roles` (uint8[F]) are by form; `values` are the file's other numbers."""

    config: Format1Config
    values: dict[str, Any]
    words: np.ndarray
    roles: np.ndarray

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        reading, scale = self._read(batch, spans.segments), self.values["scale"]
        odds = reading.odds + self.values["bias"]
        quiet = reading.loudness * np.maximum(scale, np.abs(reading.odds)) < self.values["quiet"] * scale**2
        sentiments = np.select([~reading.heard, quiet, odds > 0], [NONE, NEUTRAL, POSITIVE], NEGATIVE)
        praise = expit(odds / self.config.temperature)
        opinion = np.where(quiet, 0.5, 1 - self.config.usual_neutral)
        probabilities = np.column_stack([opinion * (1 - praise), 1 - opinion, opinion * praise])
        return spans._replace(
            sentiments=sentiments.astype(np.int8),
            sentiment_probabilities=(probabilities * reading.heard[:, None]).astype(np.float32),
            sentiment_reasons=spans.aspect_reasons and self._reasons(batch, spans, reading, sentiments),
        )

    def leaning(self, batch: Batch, segments: Segments) -> np.ndarray:
        return self._read(batch, segments).odds

    @property
    def clauses(self) -> int:
        return self.values["clauses"]

    def learnt(self, forms: Sequence[str]) -> np.ndarray:
        """float32[F, 2]: what the corpus and the labels added to the lexicon's weights."""
        return self.words - self._look_up(forms[: len(self.words)])[0]

    def _read(self, batch: Batch, segments: Segments) -> _Reading:
        config, shard = self.config, batch.shard
        forms, unknown = shard.forms.copy(), np.flatnonzero(shard.forms < 0)
        spellings, numbers = batch.spellings(unknown)
        forms[unknown] = len(self.roles) + numbers
        weights, roles = map(
            np.concatenate, zip((self.words, self.roles), self._look_up(spellings), strict=True)
        )

        roles = roles[forms]
        contrasts = roles == kernel.CONTRAST
        negated = kernel.mark_negated(
            roles, (shard.gaps >= COMMA) | contrasts, config.reach, config.late_reach
        )
        words, clauses = weights.ravel()[2 * forms + negated], Clauses.of(shard, contrasts, segments)
        own, energy = (
            clauses.total(words) * clauses.damping(config.typical_words),
            clauses.total(words * words),
        )
        statement, neighbours, review = clauses.context(own / np.sqrt(1 + (own / config.loudest) ** 2))
        context = config.statement * statement + config.neighbours * neighbours + config.review * review
        pooling = clauses.pooling(segments)
        return _Reading(
            words,
            roles,
            negated,
            odds=pooling @ (own + context * config.deference / (1 + (own / config.firm) ** 2)),
            loudness=pooling @ np.sqrt(clauses.in_statement(energy)),
            heard=pooling @ np.bincount(clauses.reviews, energy)[clauses.reviews] > 0,
        )

    def _look_up(self, forms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The weights and roles that the file's lexicon gives."""
        lexicon = self.values["lexicon"]

        def weight(form: str, key: str) -> float:
            openings = lexicon["stems"].get(key, {})
            fitting = (weight for opening, weight in openings.items() if form.startswith(opening))
            return next(fitting, lexicon["words"].get(form, 0.0))

        roles = np.array([lexicon["roles"].get(form, kernel.PLAIN) for form in forms], np.uint8)
        plain = list(map(weight, forms, stem(forms, lexicon["language"])))
        weights = np.outer(plain, [1.0, self.config.negated]).astype(np.float32)
        weights[roles != kernel.PLAIN] = 0
        weights[(roles == kernel.NEGATOR) | (roles == kernel.LATE_NEGATOR), 0] = self.config.negator
        opinions = (roles == kernel.PLAIN) & (np.abs(weights[:, 0]) >= self.config.opinion)
        roles[opinions] = np.where(weights[opinions, 0] > 0, kernel.PRAISE, kernel.COMPLAINT)
        return weights, roles

    def _reasons(
        self, batch: Batch, spans: SpanTable, reading: _Reading, sentiments: np.ndarray
    ) -> list[list[int]]:
        shard, roles = batch.shard, reading.roles
        scores = reading.words * ((shard.terms >= 0) | (shard.gaps == JOINED) | (roles != kernel.PLAIN))
        negators = (roles == kernel.NEGATOR, roles == kernel.LATE_NEGATOR)
        lengths = np.ones(len(roles), np.uint8)
        return strongest_words(
            shard, spans.segments, sentiments, scores, lengths, reading.negated > 0, *negators
        )

    def state(self) -> tuple[dict[str, Any], State]:
        return self.values | {"config": asdict(self.config)}, {"words": self.words, "roles": self.roles}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        words, roles, forms = arrays["words"], arrays["roles"], len(vocabulary.forms)
        if [(array.shape, array.dtype) for array in (words, roles)] != [((forms, 2), "f4"), ((forms,), "u1")]:
            raise ValueError("the sentiment weights do not fit the vocabulary")
        kept = {name: float(values[name]) for name in ("bias", "scale", "quiet")}
        lexicon = {name: values["lexicon"][name] for name in ("language", "words", "stems", "roles")}
        others = {"format": 1, "clauses": int(values["clauses"]), "lexicon": lexicon}
        return cls(Format1Config.restore(values["config"]), kept | others, words, roles)
