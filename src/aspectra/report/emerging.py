"""Problems that the model has no aspect or theme for. In this report, each becomes an aspect of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.meaning.clusters import LEAST_REVIEWS
from aspectra.models.meaning.words import word_lists
from aspectra.models.themes.model import COMPLAINT
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.baseline import Sentences, checksums
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found, found_of
from aspectra.records import Review, Span, aspect_key
from aspectra.report.counts import owners
from aspectra.report.novelty import Novelty, Topic
from aspectra.teachers import static
from aspectra.text.private import full_names, masked
from aspectra.text.shard import REVIEW, SPACE, split_at
from aspectra.text.words import forms_of

Namer = Callable[[Sequence[str]], str | None]

# A problem has this many reviews, and this part of all.
_FEWEST_REVIEWS, _SMALLEST_SHARE = 5, 0.005
# The model takes a bare statement of a problem that it never saw for a complaint only about half of the time.
_LEAST_NEGATIVE = 1 / 3
# A theme that is this near to a problem's words already stands for it.
_KNOWN = 0.65
# An aspect with this mean probability is the remarks' place, unless it is large enough to hide them.
_SURE = 0.75
# A wave of "abysmal" and "a disgrace" is new, but no problem. This part of a problem's reviews name a thing,
# and its subject is no nearer than this, on average, to the three nearest words such as "awful".
_LEAST_NAMING, _VERDICT = 0.6, 0.38
# The fit had a word that this part of its reviews have, and a subject if such words are this part of it.
_USUAL_SHARE, _MOSTLY_USUAL = 0.0075, 2 / 3
# The remarks that a problem is named by, and the words that add it to a model.
_REMARKS, _WORDS = 200, 6


class NewProblem(NamedTuple):
    name: str
    words: list[str]
    topic: Topic

    @property
    def other_words(self) -> list[str]:
        return [word for word in self.words if word != self.name]


class Emerging:
    """The new problems in a random sample of an export."""

    def __init__(self, model: FittedModel, sample: Sequence[Review], namer: Namer | None = None) -> None:
        assert model.baseline
        self._model, self._baseline, self._sample = model, model.baseline, sample
        self.problems: list[NewProblem] = []
        self._said = self._sentences([review.text for review in sample])
        if not (self._said.holds.nnz and model.baseline.all_words):
            return
        self._novelty, told = Novelty(self._said, model.baseline), set[int]()
        for topic in self._novelty.topics:
            # What the reviews of one problem go on to say is no second one.
            rows = set(self._said.reviews[topic.members].tolist())
            is_large = len(rows - told) >= max(_FEWEST_REVIEWS, _SMALLEST_SHARE * len(sample), len(rows) / 2)
            if is_large and (problem := self._problem(topic, len(rows) / len(sample), namer)):
                self.problems.append(problem)
                told |= rows

    def _problem(self, topic: Topic, share: float, namer: Namer | None) -> NewProblem | None:
        """A new subject is one if it names something, is complained of, and has no place in the model."""
        said, chosen = self._said, np.flatnonzero(topic.members)
        if topic.uses @ self._had(said.words) > _MOSTLY_USUAL * topic.uses.sum() or _is_verdict(topic, said):
            return None
        chosen = chosen[:: 1 + len(chosen) // _REMARKS]
        reviews = [self._sample[row] for row in said.reviews[chosen]]
        places = list(map(slice, said.starts[chosen], said.ends[chosen]))
        authors = full_names(review.author for review in self._sample)
        remarks = [masked(r.text, r.author, authors)[place] for r, place in zip(reviews, places, strict=True)]
        naming = self._are_naming(self._without_verdicts(remarks))
        # Only by the sentences that have its own words, since a few verdicts draw in others that name things.
        own = said.holds[chosen] @ topic.uses > 0
        if len(set(said.reviews[chosen[own & naming]])) < _LEAST_NAMING * len(set(said.reviews[chosen[own]])):
            return None
        phrases = self._phrases(list(compress(remarks, naming)), topic)
        # A word that the fit had, such as "seat" for bedbugs, would claim old complaints too.
        words = [phrase for phrase in phrases if not self._had(self._sentences([phrase]).words).all()]
        if not words or self._is_known(phrases) or not self._are_unplaced(reviews, places, share):
            return None
        return NewProblem(self._unused((namer and namer(remarks)) or words[0]), words, topic)

    def _are_unplaced(self, reviews: Sequence[Review], places: Sequence[slice], share: float) -> bool:
        """Whether these are complaints, and not ones that would show as the rise of their own aspect."""
        model, negative, placed = self._model, 0, Counter[str]()
        for spans, place in zip(model.extract(reviews), places, strict=True):
            said = [span for span in spans if span.start < place.stop and place.start < span.end]
            negative += any(span.sentiment == "negative" for span in said)
            placed.update({span.aspect: span.confidence for span in said})
        earlier, _ = model.shown_as(*self._baseline.complaints.T[1:])
        homes = (
            placed[aspect.name] >= _SURE * len(places)
            for number, aspect in enumerate(model.aspects)
            if aspect.name not in (model.general_aspect, model.other_aspect)
            if (earlier == number).sum() < share * self._baseline.reviews / 2
        )
        return negative >= _LEAST_NEGATIVE * len(places) and not any(homes)

    def _had(self, words: np.ndarray) -> np.ndarray:
        """bool[n]: whether each word was usual in the fit, or is claimed by a theme."""
        claims = [" ".join(claim) for each in self._model.themes.patterns for claim in each.claims]
        usual = self._baseline.counts_of(words) >= max(2, _USUAL_SHARE * self._baseline.reviews)
        return usual | np.isin(words, self._sentences(claims).words)

    def _is_known(self, phrases: Sequence[str]) -> bool:
        """Whether a theme means what they all do. That is only a rise."""
        model, themes = self._model, self._model.themes
        centres = themes.centres[[n for n, each in enumerate(themes.patterns) if COMPLAINT in each.stances]]
        # Not the whole remarks, whose other words would tie bedbugs in seats to the theme of seats.
        return bool((centres @ model.space.of_texts([" ".join(phrases)], model.vocabulary)[0] > _KNOWN).any())

    def _without_verdicts(self, remarks: Sequence[str]) -> list[str]:
        """The remarks without the lexicon's strongest words, whose vectors don't show them for verdicts.

        The word just before one goes too, as in "an absolute disgrace".
        """
        batch, sentiment = self._model.vocabulary.batch(remarks), self._model.sentiment
        strong = sentiment.cues(batch).classes == sentiment.lexicon.number("awful")
        plain = np.flatnonzero(~(strong | np.roll(strong & (batch.shard.gaps == SPACE), -1)))
        spellings, places = batch.spellings(plain)
        rests = np.split(places, np.searchsorted(plain, batch.shard.review_start[1:-1]))
        return [" ".join(spellings[place] for place in rest) for rest in rests]

    def _are_naming(self, texts: Sequence[str]) -> np.ndarray:
        """bool[n]: whether each text names something, unlike "worst ever"."""
        batch = self._model.vocabulary.batch(texts)
        naming = np.diff(batch.shard.review_start) > 0
        naming[naming.copy()] = ~self._model.space.are_bare(batch, split_at(batch.shard, REVIEW))
        return naming

    def _sentences(self, texts: Sequence[str]) -> Sentences:
        return Sentences.of(texts, self._model.vocabulary.analyser)

    def _phrases(self, remarks: Sequence[str], topic: Topic) -> list[str]:
        """Words and pairs of words that several remarks share, the most telling first. No bare verdicts."""
        telling = self._novelty.excess**1.5 * topic.nearness
        belonging = dict(zip(self._said.words.tolist(), telling.tolist(), strict=True))
        spellings: dict[tuple[int, ...], Counter[str]] = defaultdict(Counter)
        for forms in map(forms_of, remarks):
            words = checksums(self._model.vocabulary.analyser.keys(forms)).tolist()
            runs = (slice(start, start + size) for size in (1, 2) for start in range(len(forms) - size + 1))
            for phrase, spelling in {tuple(words[run]): " ".join(forms[run]) for run in runs}.items():
                if all(belonging.get(word, 0) > 0 for word in phrase):
                    spellings[phrase][spelling] += 1
        merits = {
            phrase: uses.total() * sum(map(belonging.__getitem__, phrase)) ** 2
            for phrase, uses in spellings.items()
            if uses.total() >= LEAST_REVIEWS and self._are_naming([next(iter(uses))])[0]
        }
        chosen, least = list[tuple[int, ...]](), max(merits.values(), default=0) / 10
        for phrase in sorted(merits, key=merits.__getitem__, reverse=True):
            if merits[phrase] > least and not any({*other} <= {*phrase} for other in chosen):
                chosen.append(phrase)
        return [spellings[phrase].most_common(1)[0][0] for phrase in chosen[:_WORDS]]

    def _unused(self, name: str) -> str:
        taken = [aspect.name for aspect in self._model.aspects] + [each.name for each in self.problems]
        return self._unused(f"{name} (new)") if aspect_key(name) in map(aspect_key, taken) else name

    def _members(self, texts: Sequence[str]) -> list[tuple[int, int, int, int]]:
        """For each sentence on a new problem: its text's number, its start and end, and the problem."""
        sentences = self._sentences(texts)
        problems = self._novelty.members(sentences, [problem.topic for problem in self.problems])
        return np.column_stack([*sentences[:3], problems])[problems >= 0].tolist()

    def marked(self, reviews: Sequence[Review], found: Found) -> tuple[Sequence[Review], Found]:
        """With complaints of the new problems in place of whatever the model made of those words."""
        members = self._members([review.text for review in reviews])
        inside = [
            (member, span)
            for member, (row, start, end, _) in enumerate(members)
            for span in range(found.edges[row], found.edges[row + 1])
            if found.starts[span] < end and start < found.ends[span]
        ]
        # A sentence may hold an old complaint too, so only its spans on the problem go, if it has such spans.
        texts = [reviews[members[m][0]].text[found.starts[span] : found.ends[span]] for m, span in inside]
        own = [inside[number] for number, *_ in self._members(texts)] if texts else []
        narrowed = {member for member, _ in own}
        places = {(row, start, end): n for m, (row, start, end, n) in enumerate(members) if m not in narrowed}
        places |= {(members[m][0], found.starts[s], found.ends[s]): members[m][3] for m, s in own}
        kept = np.ones(len(found.starts), bool)
        kept[[span for member, span in inside if member not in narrowed] + [span for _, span in own]] = False

        spans: list[list[Span]] = [[] for _ in reviews]
        for (row, start, end), problem in places.items():
            spans[row].append(Span(start, end, self.problems[problem].name, "negative"))
        aspects = [*self._model.aspects, *(Aspect(problem.name, True) for problem in self.problems)]
        return reviews, _joined(found, kept, found_of(spans, aspects, []))


def _is_verdict(topic: Topic, sentences: Sentences) -> bool:
    generic = unit(static.word_vectors(word_lists()[static.LANGUAGE]["generic"].split()))
    own = unit(static.word_vectors(list(compress(sentences.spellings, topic.uses))))
    return bool(np.sort(generic @ unit(np.sqrt(topic.uses[topic.uses > 0]) @ own))[-3:].mean() > _VERDICT)


def _joined(found: Found, kept: np.ndarray, added: Found) -> Found:
    """Some of the reviews' spans, and others, in order."""
    rows = np.append(owners(found)[kept], owners(added))
    order = np.lexsort((np.append(found.starts[kept], added.starts), rows))
    parts = found.columns, added.columns
    columns: Any = [np.concatenate([old[kept], new])[order] for old, new in zip(*parts, strict=True)]
    return Found(np.searchsorted(rows[order], np.arange(len(found.edges))), found.answered, *columns)
