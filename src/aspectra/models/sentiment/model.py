"""How a fitted model reads sentiment: cues and their scopes, clauses in their context, then spans."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.kernels import sentiment as kernel
from aspectra.models.base import SpanTable
from aspectra.models.sentiment import answers
from aspectra.models.sentiment.clauses import HEADS, PRAISE, REQUEST, Clauses, Reading, chances, heed, weighed
from aspectra.models.sentiment.encoded import EncodedSentiment
from aspectra.models.sentiment.layout import Layout
from aspectra.models.sentiment.lexicon import IMPROVE, Lexicon
from aspectra.models.sentiment.reasons import strongest_words
from aspectra.records import SENTIMENTS, Review
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import JOINED, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

NEGATIVE, NEUTRAL, POSITIVE = range(len(SENTIMENTS))
NONE = -1
_FULL_LEXICON = 2000  # the words of one that knows most ways to give an opinion
_BARE = 2  # the most idle words in a bare subject; a sentence has more
_FEW = 4  # a text with more words than this that are not idle says something


@dataclass(frozen=True)
class SentimentConfig(Config):
    """See docs/sentiment.md. Weights are in log-odds."""

    # The weights of `Reading.for_praise`, `for_opinion` and `for_complaint`. A fit moves them to its labels.
    praise: tuple[float, ...] = (0.0, 0.9, 0.7, 1.2, 1.1, 1.1)
    opinion: tuple[float, ...] = (2.9, 1.0, -2.1, 3.4, 1.0)
    complaint: tuple[float, ...] = (-1.4, -1.1, 1.85)
    # The corpus's own log-odds of praise.
    base_rate: float = 0.0
    # What is added to a text that has no verdict of its own, by the kind of its question.
    expected: tuple[float, ...] = (0.0, 4.0, -4.0, -4.0, 0.0)
    # The log-odds of a request where no cue announces one, and what a cue adds.
    request: float = -5.0
    request_cue: float = 8.0
    # What it adds to stand under a heading, and in a column of pros or of cons.
    heading: float = 4.0
    pros_column: float = 5.0
    cons_column: float = 30.0

    def __post_init__(self) -> None:
        if [len(self.praise), len(self.opinion), len(self.complaint), len(self.expected)] != [6, 5, 3, 5]:
            raise ValueError("the sentiment weights do not fit the model")

    @classmethod
    def under(cls, lexicon: Lexicon) -> Self:
        """The less a lexicon knows, the less it means that a short statement has no cue."""
        *others, length, learnt = cls.opinion
        return cls(opinion=(*others, length * min(1, lexicon.size / _FULL_LEXICON), learnt))

    def odds(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Each clause's log-odds of praise and of an opinion."""
        praise = weighed(reading.for_praise(self.base_rate), self.praise)
        return praise, weighed(reading.for_opinion(praise), self.opinion)

    def leaning(self, reading: Reading) -> np.ndarray:
        """Each clause's log-odds of praise, without the corpus's base rate."""
        return weighed(reading.for_praise(0.0), (0, *self.praise[1:]))

    def requests(self, reading: Reading) -> np.ndarray:
        return self.request + self.request_cue * reading.asked + reading.learnt[:, REQUEST]

    def within_reviews(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """As `odds`, but a vague clause is no likelier to complain than its review is.

        A long and happy review has many clauses that might each be a complaint, and is still no complaint.
        """
        clauses, (praise, opinion) = reading.clauses, self.odds(reading)
        negative, _, positive = chances(praise, opinion).T
        review = expit(weighed(reading.for_complaint(), self.complaint) - self.expected[answers.UNASKED])
        kept = (review / np.maximum(clauses.highest(negative), review))[clauses.reviews]
        # A complaint that the lexicon reads outright stands, even in a happy review.
        kept **= heed(np.minimum(reading.rules, clauses.in_statement(reading.rules)).clip(max=0))
        return praise - np.log(kept), logit((kept * negative + positive).clip(1e-9, 1 - 1e-9))


class Cues(NamedTuple):
    """What the lexicon makes of N words: see `kernels.sentiment`.

    tokens     each word's row of learnt weights, or -1 if it is unknown or skipped
    idle       the function words, and those about answering
    questions  what each word's review was asked for
    """

    classes: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    modes: np.ndarray
    asked: np.ndarray
    tokens: np.ndarray
    layout: Layout
    idle: np.ndarray
    questions: np.ndarray


@dataclass(frozen=True)
class SentimentModel:
    """The stage that gives spans a sentiment. A review's result never depends on the rest of its batch.

    keys     int32[languages, F]  each form's key in the lexicon
    idle     bool[F]              the forms that a non-answer is made of
    tokens   float32[3 F, HEADS]  what was learnt of each token, which is a form in a mode: 3 * form + mode
    clauses  how many that was learnt from
    """

    config: SentimentConfig
    lexicon: Lexicon
    vocabulary: Vocabulary
    keys: np.ndarray
    idle: np.ndarray
    tokens: np.ndarray
    clauses: int = 0
    encoded: EncodedSentiment | None = None

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        config, cues = self.config, self.cues(batch)
        spans = cues.layout.trimmed(spans)
        if not len(spans.aspects):
            return spans
        reading, first = self.read(batch.shard, cues, spans.segments), spans.segments.first
        clauses, pooling = reading.clauses, reading.clauses.pooling(spans.segments)
        praise, opinion = (pooling @ odds for odds in config.within_reviews(reading))
        if self.encoded:
            praise, opinion = self.encoded.blended(batch, spans, np.column_stack([praise, opinion])).T

        pushes = np.array([0, config.heading, -config.heading, config.pros_column, -config.cons_column])
        sides = cues.layout.sides[first]
        push = np.where(sides, pushes[sides], pooling @ self._expected(reading, cues))
        praise, opinion = praise + push, opinion + np.abs(push)
        requests = pooling @ config.requests(reading) > 0
        requests |= (cues.questions[first] == IMPROVE) & (praise <= 0) & (opinion >= 0)
        # What asks for something may be a complaint or neutral, but is never praise.
        praise[requests] = -np.inf
        probabilities = chances(praise, opinion)
        sentiments = np.select([opinion < 0, praise > 0], [NEUTRAL, POSITIVE], NEGATIVE).astype(np.int8)

        energy = clauses.by_review(reading.loudness + reading.narration + np.abs(reading.learnt[:, PRAISE]))
        unheard = (pooling @ energy[clauses.reviews] == 0) & (push == 0) & (self.encoded is None)
        sentiments[unheard], probabilities[unheard] = NONE, 0
        return spans._replace(
            sentiments=sentiments,
            sentiment_probabilities=probabilities.astype(np.float32),
            requests=requests,
            sentiment_reasons=spans.aspect_reasons and self._reasons(batch.shard, cues, spans, sentiments),
        )

    def answered(self, batch: Batch) -> np.ndarray:
        """bool[R]: whether each review says something, unlike an empty one, "n/a" or "Did not answer"."""
        shard, answered = batch.shard, np.ones(len(batch.texts), bool)
        telling = np.flatnonzero(~np.append(self.idle, True)[shard.forms])
        terse = np.flatnonzero(np.diff(np.searchsorted(telling, shard.review_start)) <= _FEW)
        reviews = [batch.reviews[n] if batch.reviews else Review("", batch.texts[n]) for n in terse.tolist()]
        batch = self.vocabulary.batch_of(reviews)
        said = np.flatnonzero(~self.cues(batch).layout.skipped)
        answered[terse] = np.diff(np.searchsorted(said, batch.shard.review_start)) > 0
        return answered

    def leaning(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float64[S]: each segment's log-odds of praise, without the corpus's base rate."""
        reading = self.read(batch.shard, self.cues(batch), segments)
        return reading.clauses.pooling(segments) @ self.config.leaning(reading)

    def cues(self, batch: Batch) -> Cues:
        shard, lexicon = batch.shard, self.lexicon
        words, questions = self._matched(batch), self._questions(batch)
        classes, lengths, denials = words.classes, words.lengths, answers.denials(shard, words, lexicon)
        layout = Layout.of(batch, words.keys, denials, answers.may_complain(questions), lexicon)
        if questions.any():
            skipped, sought, declining = answers.as_answers(shard, words, layout.skipped, questions, lexicon)
            layout.skipped[skipped] = True
            classes[sought], questions[declining] = lexicon.number("request"), answers.OPEN
        classes[layout.skipped] = lengths[layout.skipped] = 0
        scopes = kernel.scopes(classes, lengths, shard.gaps, lexicon.table)
        tokens = len(kernel.MODES) * shard.forms + scopes.modes
        tokens[(shard.forms < 0) | layout.skipped] = -1
        return Cues(classes, lengths, *scopes, tokens, layout, words.idle, questions)

    def read(self, shard: Shard, cues: Cues, segments: Segments | None = None) -> Reading:
        clauses = Clauses.of(shard, cues.classes == self.lexicon.number("contrast"), segments)
        return Reading(
            clauses,
            rules=clauses.total(cues.weights),
            learnt=clauses.total(self._padded.take(cues.tokens, axis=0)) * clauses.damping[:, None],
            loudness=clauses.total(np.abs(cues.weights)),
            narration=clauses.total(cues.classes == self.lexicon.number("narration")),
            asked=2 * clauses.total(cues.asked) > np.diff(clauses.edges),
        )

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.pad(self.tokens, ((0, 1), (0, 0)))

    def _expected(self, reading: Reading, cues: Cues) -> np.ndarray:
        """What each clause is taken for if its review has no verdict, and is a bare subject or was led."""
        clauses, questions = reading.clauses, cues.questions[reading.clauses.edges[:-1]]
        expected = np.array(self.config.expected)[questions]
        if not expected.any():
            return expected
        bare = clauses.by_review(clauses.total(cues.idle))[clauses.reviews] <= _BARE
        expected *= bare | np.isin(questions, answers.LEADING)
        return expected * heed(clauses.by_review(reading.loudness))[clauses.reviews] ** 2

    def _matched(self, batch: Batch) -> answers.Matched:
        shard, lexicon = batch.shard, self.lexicon
        languages, unknown = self.vocabulary.languages_of(shard), np.flatnonzero(shard.forms < 0)
        places = languages * np.int64(len(self.idle) + 1) + shard.forms + 1
        keys = np.pad(self.keys, ((0, 0), (1, 0))).take(places)
        idle = np.append(self.idle, True).take(shard.forms)
        spellings, places = batch.spellings(unknown)
        new, stop_words = lexicon.keys(spellings), self.vocabulary.analyser.stop_words
        keys[unknown] = new[languages[unknown], places]
        idle[unknown] = answers.always_idle(spellings, new, stop_words, lexicon)[places]
        return answers.Matched(keys, idle, *kernel.match(keys, shard.gaps, lexicon.cues))

    def _questions(self, batch: Batch) -> np.ndarray:
        """uint8[N]: what each word's review was asked for."""
        asked = [review.question or "" for review in batch.reviews]
        if not any(asked):
            return np.full(batch.shard.n_words, answers.UNASKED, np.uint8)
        distinct, places = np.unique(np.array(asked, object), return_inverse=True)
        questions = self.vocabulary.batch(distinct.tolist())
        kinds = answers.question_kinds(questions.shard, self._matched(questions), self.lexicon)
        return np.repeat(kinds[places], np.diff(batch.shard.review_start))

    def _reasons(self, shard: Shard, cues: Cues, spans: SpanTable, sentiments: np.ndarray) -> list[list[int]]:
        telling = (shard.terms >= 0) | (shard.gaps == JOINED) | (cues.weights != 0)
        scores = cues.weights + self._padded[cues.tokens, PRAISE] * telling
        roles = self.lexicon.table[0][cues.classes]
        signs = np.where(sentiments == NONE, 0, sentiments - NEUTRAL)
        negation = cues.modes == kernel.NEGATED, roles == kernel.NEGATOR, roles == kernel.LATE_NEGATOR
        return strongest_words(shard, spans.segments, signs, scores, cues.lengths, *negation)

    def state(self) -> tuple[dict[str, Any], State]:
        values = {"config": asdict(self.config), "lexicon": asdict(self.lexicon), "clauses": self.clauses}
        encoder, dense = self.encoded.state() if self.encoded else (None, {})
        arrays = {"keys": self.keys, "idle": self.idle, "tokens": self.tokens}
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
        keys, idle, tokens = arrays["keys"], arrays["idle"], arrays["tokens"]
        shapes = [
            ((len(vocabulary.languages), forms), "i4"),
            ((forms,), "?"),
            ((len(kernel.MODES) * forms, len(HEADS)), "f4"),
        ]
        # Kernels don't check bounds.
        if (
            [(array.shape, array.dtype) for array in (keys, idle, tokens)] != shapes
            or list(lexicon.lists) != list(vocabulary.languages)
            or ((keys < 0) | (keys >= lexicon.size)).any()
        ):
            raise ValueError("the sentiment weights do not fit the vocabulary")
        config = SentimentConfig.restore(values["config"])
        encoded = values["encoded"] and EncodedSentiment.restore(values["encoded"], arrays, pretrained)
        return cls(config, lexicon, vocabulary, keys, idle, tokens, int(values["clauses"]), encoded)
