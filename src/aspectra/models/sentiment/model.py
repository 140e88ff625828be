"""How a fitted model reads sentiment: cues and their scopes, clauses in their context, then spans."""

from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.kernels import sentiment as kernel
from aspectra.kernels.arrays import Places, run_sums
from aspectra.models.base import SpanTable
from aspectra.models.sentiment.encoded import EncodedSentiment
from aspectra.models.sentiment.layout import Layout
from aspectra.models.sentiment.lexicon import Lexicon
from aspectra.records import SENTIMENTS
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import COMMA, CONJUNCTION, JOINED, REVIEW, SENTENCE, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

NEGATIVE, NEUTRAL, POSITIVE = range(len(SENTIMENTS))
NONE = -1
# What is learnt of a clause: praise or complaint, opinion or fact, request or not.
PRAISE, OPINION, REQUEST = HEADS = range(3)
_MOST_REASONS = 3
_FAINT = 0.3  # a span whose own words push less than this owes its sentiment to its review


@dataclass(frozen=True)
class SentimentConfig(Config):
    """See docs/sentiment.md. Weights are in log-odds."""

    reach: tuple[float, ...] = tuple(kernel.Reach())
    # The words that a clause's sum is scaled to, and the most that one clause passes on to others.
    typical_words: float = 5.0
    loudest: float = 3.0
    # A clause whose cues are this loud heeds its context half as much as a vague one.
    firm: float = 2.0
    # The weights of `Reading.for_praise` and `Reading.for_opinion`. A fit moves them toward its labels.
    praise: tuple[float, ...] = (0.0, 0.9, 0.7, 0.95, 0.1, 1.1, -0.45, 1.1)
    opinion: tuple[float, ...] = (0.6, 0.6, 0.5, 0.9, -3.8, 0.5, 1.0)
    # The corpus's own log-odds of praise.
    base_rate: float = 0.0
    # A span is neutral where an opinion is less probable than this.
    least_opinion: float = 0.5
    # The log-odds of a request where no cue announces one, and what a cue adds.
    request: float = -5.0
    request_cue: float = 8.0
    # What standing under a heading adds, and standing in a column of pros or of cons.
    heading: float = 4.0
    pros_column: float = 5.0
    cons_column: float = 30.0

    def __post_init__(self) -> None:
        sizes = [len(self.reach), len(self.praise), len(self.opinion)]
        if sizes != [len(kernel.Reach._fields), 8, 7]:
            raise ValueError("the sentiment weights do not fit the model")


class Cues(NamedTuple):
    """What the lexicon makes of N words: see `kernels.sentiment`. `keys` are the words' keys in it."""

    keys: np.ndarray
    classes: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    modes: np.ndarray
    asked: np.ndarray


class Clauses(NamedTuple):
    """C clauses that cover a shard's words. A statement is a sentence, or one side of its "but".

    edges       int64[C + 1]  clause c is the words edges[c] : edges[c + 1]
    statements  int64[C]      each clause's statement
    reviews     int64[C]      each clause's review, counting only those that have words
    links       int8[T]       1 where a statement continues the one before it, -1 where it opposes it
    """

    edges: np.ndarray
    statements: np.ndarray
    reviews: np.ndarray
    links: np.ndarray

    @classmethod
    def of(cls, shard: Shard, contrasts: np.ndarray, segments: Segments | None = None) -> Self:
        """No clause crosses the edge of one of the `segments`."""
        cuts = np.append((shard.gaps >= CONJUNCTION) | contrasts, True)
        if segments is not None:
            cuts[segments.first] = cuts[segments.last] = True
        edges = np.flatnonzero(cuts)
        gaps, turns = shard.gaps[edges[:-1]], contrasts[edges[:-1]]
        opens = (gaps >= SENTENCE) | turns
        links = ((gaps != REVIEW) * (1 - 2 * turns.astype(np.int8)))[opens]
        return cls(edges, np.cumsum(opens) - 1, np.cumsum(gaps == REVIEW) - 1, links)

    def total(self, words: np.ndarray) -> np.ndarray:
        return run_sums(words, self.edges)

    def damping(self, typical_words: float) -> np.ndarray:
        """What a clause's learnt sum is multiplied by, since its words repeat each other's evidence."""
        return np.sqrt(typical_words / (np.diff(self.edges) + 1))

    def in_statement(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.statements, values)[self.statements]

    def context(self, voice: np.ndarray) -> list[np.ndarray]:
        """What the rest of each clause's statement says, its neighbours and its review."""
        said, size = np.bincount(self.statements, voice), np.bincount(self.statements)
        statement = (said[self.statements] - voice) / np.sqrt(np.maximum(size - 1, 1))[self.statements]
        tone, linked, near = said / np.sqrt(size), self.links[1:] == 1, np.zeros(len(said))
        near[1:] += linked * tone[:-1]
        near[:-1] += linked * tone[1:]
        total, length = np.bincount(self.reviews, voice), np.bincount(self.reviews)
        return [statement, near[self.statements], (total[self.reviews] - voice) / (length + 1)[self.reviews]]

    def pooling(self, segments: Segments) -> sparse.csr_array:
        """[S, C]: each clause's share of each segment's words."""
        low, high = np.searchsorted(self.edges, segments.first), np.searchsorted(self.edges, segments.last)
        rows = np.append(0, np.cumsum(high - low))
        inside = np.arange(rows[-1]) + np.repeat(low - rows[:-1], high - low)
        shares = np.diff(self.edges)[inside] / np.repeat(segments.last - segments.first, high - low)
        return sparse.csr_array((shares, inside, rows), shape=(len(low), len(self.reviews)))


@dataclass(frozen=True)
class Weights:
    """What was learnt of F forms and P pairs of them. A token is a form in a mode: 3 * form + mode.

    tokens  float32[3 F + P, HEADS]  the tokens, then the pairs
    pairs   int32[P, 2]              tokens that follow each other, in order
    """

    tokens: np.ndarray
    pairs: np.ndarray

    def rows(self, shard: Shard, modes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's row, and that of the pair which it ends; -1 where there is none."""
        tokens = np.where(shard.forms >= 0, len(kernel.MODES) * shard.forms + modes, -1)
        pairs = np.full(len(tokens), -1, np.int32)
        ends = 1 + np.flatnonzero((tokens[:-1] >= 0) & (tokens[1:] >= 0) & (shard.gaps[1:] < CONJUNCTION))
        if len(ends) and len(self.pairs):
            rows = self._pair_places.find(tokens[ends - 1].astype(np.int64) << 32 | tokens[ends])
            pairs[ends] = np.where(rows >= 0, rows + len(self.tokens) - len(self.pairs), -1)
        return tokens, pairs

    def of_words(self, shard: Shard, modes: np.ndarray) -> np.ndarray:
        """float32[N, HEADS]."""
        tokens, pairs = self.rows(shard, modes)
        return self._padded.take(tokens, axis=0) + self._padded.take(pairs, axis=0)

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.vstack([self.tokens, np.zeros(len(HEADS), np.float32)])

    @cached_property
    def _pair_places(self) -> Places:
        return Places(self.pairs[:, 0].astype(np.int64) << 32 | self.pairs[:, 1])


class Reading(NamedTuple):
    """C clauses, each with the lexicon's log-odds of praise (`rules`) and the `learnt` ones, [C, HEADS].

    loudness   the lexicon's weights in the clause, whatever their signs
    narration  its cues of plain telling: "we went", "on Tuesday"
    asked      whether it is part of a request that a cue announces
    """

    clauses: Clauses
    rules: np.ndarray
    learnt: np.ndarray
    loudness: np.ndarray
    narration: np.ndarray
    asked: np.ndarray

    @property
    def own(self) -> np.ndarray:
        """Each clause's log-odds of praise by its own words."""
        return self.rules + self.learnt[:, PRAISE]

    def voice(self, config: SentimentConfig) -> np.ndarray:
        """What each clause passes on to the others."""
        return self.own / np.sqrt(1 + (self.own / config.loudest) ** 2)

    def request(self, config: SentimentConfig) -> np.ndarray:
        return config.request + config.request_cue * self.asked + self.learnt[:, REQUEST]

    def for_praise(self, config: SentimentConfig) -> np.ndarray:
        """[C, 8]: the evidence that an opinion is praise. The louder its cues, the less the rest counts."""
        clauses = self.clauses
        heed = 1 / (1 + (self.loudness / config.firm) ** 2)
        far = 1 / (1 + (clauses.in_statement(self.loudness) / config.firm) ** 2)
        statement, neighbours, review = clauses.context(self.voice(config))
        columns = [
            np.ones(len(heed)),
            self.rules,
            self.learnt[:, PRAISE],
            heed * statement,
            far * neighbours,
            far * review,
            clauses.links[clauses.statements] < 0,
            np.sqrt(heed) * config.base_rate,
        ]
        return np.array(columns).T

    def for_opinion(self, config: SentimentConfig, praise: np.ndarray) -> np.ndarray:
        """[C, 7]: the evidence that a clause is an opinion at all, given its log-odds of `praise`."""
        in_statement = self.clauses.in_statement
        size, loudness = np.sqrt(in_statement(np.ones(len(praise)))), in_statement(self.loudness)
        columns = [
            np.ones(len(praise)),
            np.log1p(loudness),
            np.log1p(np.abs(in_statement(self.learnt[:, PRAISE]) / size)),
            np.log1p(np.abs(praise)),
            np.minimum(in_statement(self.narration), 1) / (1 + loudness),
            np.log(in_statement(np.diff(self.clauses.edges))) / (1 + loudness),
            in_statement(self.learnt[:, OPINION]) / size,
        ]
        return np.array(columns).T


@dataclass(frozen=True)
class SentimentModel:
    """The stage that gives spans a sentiment. A review's result never depends on the rest of its batch.

    keys     int32[languages, F]  each form's key in the lexicon
    clauses  how many the weights were learnt from
    """

    config: SentimentConfig
    lexicon: Lexicon
    vocabulary: Vocabulary
    keys: np.ndarray
    weights: Weights
    clauses: int = 0
    encoded: EncodedSentiment | None = None

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        config, cues = self.config, self.cues(batch)
        layout = Layout.of(batch, cues.keys, self.lexicon)
        spans = layout.trimmed(spans)
        if not len(spans.aspects):
            return spans
        words = self.weights.of_words(batch.shard, cues.modes)
        reading = self.read(batch.shard, cues, spans.segments, words)
        clauses, pooling = reading.clauses, reading.clauses.pooling(spans.segments)
        praise = weighed(reading.for_praise(config), config.praise)
        opinion = weighed(reading.for_opinion(config, praise), config.opinion)
        request = reading.request(config)
        energy = np.bincount(clauses.reviews, reading.loudness + np.abs(reading.learnt[:, PRAISE]))
        praise, opinion, request, heard = (
            pooling @ each for each in (praise, opinion, request, energy[clauses.reviews])
        )
        if self.encoded:
            praise, opinion = self.encoded.blended(batch, spans, np.column_stack([praise, opinion])).T

        pushes = np.array([0, config.heading, -config.heading, config.pros_column, -config.cons_column])
        push, requests = pushes[layout.sides[spans.segments.first]], request > 0
        praise, opinion = praise + push, opinion + np.abs(push)
        # What asks for something may be a complaint or neutral, but is never praise.
        opinion, praise = expit(opinion), np.where(requests, 0, expit(praise))
        probabilities = np.column_stack([opinion * (1 - praise), 1 - opinion, opinion * praise])
        sides = np.where(praise > 0.5, POSITIVE, NEGATIVE)
        sentiments = np.where(opinion < config.least_opinion, NEUTRAL, sides).astype(np.int8)
        unheard = (heard == 0) & (push == 0) & (self.encoded is None)
        sentiments[unheard], probabilities[unheard] = NONE, 0

        reasons = None
        if spans.aspect_reasons is not None:
            shard, roles = batch.shard, self.lexicon.table[0][cues.classes]
            telling = (shard.terms >= 0) | (shard.gaps == JOINED) | (cues.weights != 0)
            scores, negated = cues.weights + words[:, PRAISE] * telling, cues.modes == kernel.NEGATED
            negators = roles == kernel.NEGATOR, roles == kernel.LATE_NEGATOR
            reasons = strongest_words(
                shard, spans.segments, sentiments, scores, cues.lengths, negated, *negators
            )
        return spans._replace(
            sentiments=sentiments,
            sentiment_probabilities=probabilities.astype(np.float32),
            requests=requests,
            sentiment_reasons=reasons,
        )

    def leaning(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float64[S]: each segment's log-odds of praise, without the corpus's base rate."""
        reading = self.read(batch.shard, self.cues(batch), segments)
        praise = weighed(reading.for_praise(self.config), (0, *self.config.praise[1:-1], 0))
        return reading.clauses.pooling(segments) @ praise

    def cues(self, batch: Batch) -> Cues:
        shard = batch.shard
        languages, unknown = self.vocabulary.languages_of(shard), np.flatnonzero(shard.forms < 0)
        keys = np.pad(self.keys, ((0, 0), (0, 1)))[languages, shard.forms]
        spellings, places = batch.spellings(unknown)
        keys[unknown] = self.lexicon.keys(spellings)[languages[unknown], places]
        classes, lengths = kernel.match(keys, shard.gaps, self.lexicon.cues)
        reach = kernel.Reach(*map(int, self.config.reach[:3]), *map(float, self.config.reach[3:]))
        return Cues(
            keys, classes, lengths, *kernel.scopes(classes, lengths, shard.gaps, self.lexicon.table, reach)
        )

    def read(
        self, shard: Shard, cues: Cues, segments: Segments | None = None, words: np.ndarray | None = None
    ) -> Reading:
        """`words` are the words' learnt weights, if the caller has them already."""
        clauses = Clauses.of(shard, self.lexicon.table[0][cues.classes] == kernel.CONTRAST, segments)
        words = self.weights.of_words(shard, cues.modes) if words is None else words
        return Reading(
            clauses,
            rules=clauses.total(cues.weights),
            learnt=clauses.total(words) * clauses.damping(self.config.typical_words)[:, None],
            loudness=clauses.total(np.abs(cues.weights)),
            narration=clauses.total(cues.classes == self.lexicon.number("narration")),
            asked=2 * clauses.total(cues.asked) > np.diff(clauses.edges),
        )

    def state(self) -> tuple[dict[str, Any], State]:
        values = {"config": asdict(self.config), "lexicon": asdict(self.lexicon), "clauses": self.clauses}
        arrays = {"keys": self.keys, "tokens": self.weights.tokens, "pairs": self.weights.pairs}
        encoder, dense = self.encoded.state() if self.encoded else (None, {})
        return values | {"encoded": encoder}, arrays | dense

    @classmethod
    def restore(
        cls,
        values: dict[str, Any],
        arrays: State,
        vocabulary: Vocabulary,
        pretrained: Pretrained | None = None,
    ) -> Self:
        """`pretrained` is the aspects' encoder, if they have one. It holds the tuned weights for both."""
        lexicon, forms = Lexicon(**values["lexicon"]), len(vocabulary.forms)
        keys, tokens, pairs = arrays["keys"], arrays["tokens"], arrays["pairs"]
        size = len(kernel.MODES) * forms
        shapes = [
            ((len(vocabulary.languages), forms), "i4"),
            ((size + len(pairs), len(HEADS)), "f4"),
            ((len(pairs), 2), "i4"),
        ]
        # Kernels don't check bounds.
        if (
            [(array.shape, array.dtype) for array in (keys, tokens, pairs)] != shapes
            or list(lexicon.lists) != list(vocabulary.languages)
            or ((keys < 0) | (keys >= lexicon.size)).any()
            or ((pairs < 0) | (pairs >= size)).any()
        ):
            raise ValueError("the sentiment weights do not fit the vocabulary")
        config = SentimentConfig.restore(values["config"])
        encoded = values["encoded"] and EncodedSentiment.restore(values["encoded"], arrays, pretrained)
        return cls(config, lexicon, vocabulary, keys, Weights(tokens, pairs), int(values["clauses"]), encoded)


def weighed(evidence: np.ndarray, weights: "tuple[float, ...] | np.ndarray") -> np.ndarray:
    """`evidence @ weights` without BLAS, whose rounding depends on the size of the batch."""
    return np.einsum("ij,j->i", evidence, np.array(weights, float))


def strongest_words(
    shard: Shard,
    segments: Segments,
    sentiments: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
    negated: np.ndarray,
    negators: np.ndarray,
    late_negators: np.ndarray,
) -> list[list[int]]:
    """The positions of the words whose `scores` push each segment toward its sentiment, strongest first.

    They are the segment's own words or, where those lean the other way or hardly at all, its review's.
    """

    def phrase(word: int) -> list[int]:
        """The whole cue with its negator, without which "good" would seem to explain a complaint."""
        own = list(range(word, word + max(1, int(lengths[word]))))
        if not negated[word] or negators[word] or late_negators[word]:
            return own
        before = word
        while shard.gaps[before] < COMMA and not negators[before]:
            before -= 1
        return (
            [before, *own]
            if negators[before]
            else own + (word + np.flatnonzero(late_negators[word:][:3])).tolist()
        )

    @cache
    def strongest(first: int, last: int, sign: int) -> list[int]:
        push = sign * scores[first:last]
        order = np.argsort(-push, kind="stable")[:_MOST_REASONS]
        chosen = first + order[(push[order] > 0) & (push[order] >= push.max() / 2)]
        return list(dict.fromkeys(place for word in chosen.tolist() for place in phrase(word)))

    found, signs = [], np.where(sentiments == NONE, 0, sentiments - NEUTRAL)
    reviews = shard.review_of(segments.first)
    for first, last, sign, review in zip(
        *(each.tolist() for each in (*segments, signs, reviews)), strict=True
    ):
        if (sign * scores[first:last]).sum() < _FAINT:
            first, last = shard.review_start[review : review + 2].tolist()
        found.append(strongest(first, last, sign) if sign else [])
    return found
