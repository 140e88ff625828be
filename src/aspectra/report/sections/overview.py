"""The first screen: the top things to fix, what is asked for and what is loved, and how sure that is.

Its sentences are plain text, so that the page, the terminal and the digest say the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from aspectra.report.checks import narrowing
from aspectra.report.correction import CORRECTED
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE, REQUEST, column
from aspectra.report.estimates import CHECKED, COLUMNS, HELD, LANGUAGE_MODEL, MODEL, columns
from aspectra.report.rounding import about, between
from aspectra.report.section import Section, Table
from aspectra.report.statistics import Share
from aspectra.wording import counted

# The problems that are shown unfolded, and the themes beside each.
ON_SCREEN, _DETAILS = 10, 3
_TO_CHECK = 100


@dataclass(frozen=True)
class Problem:
    """A row of the first screen. `details` names its largest `themes`, and `count` is the reviews found."""

    item: int
    name: str
    share: Share
    basis: str
    count: int
    themes: list[int]
    details: list[str]
    quote: str | None

    @property
    def found(self) -> str:
        return f"{self.count:,} found{' · corrected' if self.basis == LANGUAGE_MODEL else ''}"


class Overview(Section):
    name = "overview"
    title = "Overview"

    @cached_property
    def problems(self) -> list[Problem]:
        subject, items, rows = self.subject, self.subject.items, []
        for item in subject.problems:
            themes = [t for t in subject.themes(item) if items[t].name != items[item].name][:_DETAILS]
            figures = subject.share(item, COMPLAINT), subject.estimates.basis[item, COMPLAINT]
            count, details = int(subject.counts[item, COMPLAINT]), [items[theme].name for theme in themes]
            details = details or subject.new_words(item)[:_DETAILS]
            rows.append(
                Problem(item, items[item].name, *figures, count, themes, details, subject.quote(item))
            )
        return rows

    @cached_property
    def loved(self) -> list[int]:
        """What is praised most: an aspect or, where that would mislead, those of its themes that don't."""
        subject = self.subject

        def praised(item: int) -> bool:
            # Praise of something that most people complain of is often sarcasm.
            praise, complaints = subject.counts[item, [PRAISE, COMPLAINT]]
            name, general = subject.items[item].name, subject.items[item].general
            return praise > complaints and not general and not subject.model.states_fault(name)

        chosen = ([a] if praised(a) else filter(praised, subject.themes(a, PRAISE)) for a in subject.aspects)
        return subject.ranking((item for some in chosen for item in some), PRAISE)

    def outside(self, listed: Sequence[int], measure: int) -> int:
        """The reviews that complain or ask for something, but for nothing that is listed."""
        subject, wanted = self.subject, [column(item, measure) for item in listed]
        inside = sum((block.by_person()[1][:, wanted].sum(axis=1) > 0).sum() for block in subject.blocks)
        return int(subject.counts[subject.items.everything, measure] - inside)

    @cached_property
    def summaries(self) -> dict[int, list[tuple[str, list[int]]]]:
        """A language model's sentences on a problem, each with the numbers of its reviews."""
        subject = self.subject
        cited = {each for said in subject.summaries.values() for _, ids in said for each in ids}
        blocks = subject.blocks if cited else ()
        numbers = {
            each: n for block in blocks for n, each in enumerate(block.ids, block.first) if each in cited
        }
        return {
            item: [
                (subject.hidden(sentence), found)
                for sentence, ids in subject.summaries.get(subject.items[item].name, ())
                if (found := [numbers[each] for each in ids if each in numbers])
            ]
            for item in subject.problems
        }

    @property
    def sample_sizes(self) -> dict[str, int]:
        """The reviews in the random sample of each basis."""
        samples = (sample.labels for sample in self.subject.estimates.evidence.samples)
        sizes = {LANGUAGE_MODEL if each.by_model else CHECKED: len(each.numbers) for each in samples}
        return {CHECKED: 0, LANGUAGE_MODEL: 0} | sizes

    @property
    def lead(self) -> str:
        subject = self.subject
        complain, praise = (subject.share(subject.items.everything, side) for side in (COMPLAINT, PRAISE))
        if complain.value is None or not subject.aspects:
            return ""
        praising = f"about {about(praise)} praise something" if praise.value else "no praise was found"
        if not complain.value:
            return f"No complaint was found, and {praising}."
        complaining = f"About {about(complain)} of {subject.nouns} complain of something"
        return f"{complaining} ({between(complain)}), and {praising}."

    @property
    def left_out(self) -> str:
        subject = self.subject
        counts = [
            (subject.ratings_alone, "rating", " with no text"),
            (subject.non_answers, "non-answer", ""),
            (subject.duplicates, "repeat", ""),
        ]
        parts = ", ".join(counted(count, noun) + rest for count, noun, rest in counts if count)
        return parts and f"Left out: {parts}."

    @property
    def warning(self) -> str:
        subject = self.subject
        if not subject.knows_sentiment:
            return (
                "Sentiment can't be measured in these reviews, so only what they mention is counted. To tell "
                "complaints from praise, fit the model on an export with ratings, label some reviews with "
                "`aspectra annotate`, or have a language model read them with --llm."
            )
        complaining = subject.counts[subject.items.everything, COMPLAINT]
        if subject.ranked or not complaining:
            return ""
        found = counted(complaining, subject.noun)
        return f"The complaints come from only {found}, which is too few to rank."

    @cached_property
    def unplaced(self) -> str:
        rest = self.outside(self.subject.problems, COMPLAINT)
        complaining = self.subject.counts[self.subject.items.everything, COMPLAINT]
        if not rest:
            return ""
        share = about(Share.of(rest, complaining))
        return f"The complaints of {counted(rest, self.subject.noun)} fit no problem: {share} of those found."

    @property
    def _basis(self) -> str:
        """The best that any problem has."""
        used = {problem.basis for problem in self.problems}
        return next((basis for basis in (CHECKED, LANGUAGE_MODEL) if basis in used), MODEL)

    @property
    def trust(self) -> str:
        """What the shares rest on, and how often such ranges held. It goes wherever the figures go."""
        basis, labelled = self._basis, counted(self.sample_sizes.get(self._basis, 0), "review")
        source = {
            MODEL: "Shares are a model's estimates.",
            LANGUAGE_MODEL: f"Shares marked “corrected” rest on a language model's reading of {labelled}.",
            CHECKED: f"Shares with a ✓ are corrected by {labelled} that a person checked.",
        }[basis]
        held = f"{HELD[basis]} in 10 such ranges held people's own count"
        return f"{source} For the commonest problems in public data sets, {held}."

    @property
    def advice(self) -> str:
        """What would narrow the ranges."""
        checked, answers = self.sample_sizes[CHECKED], self.subject.answers
        more = counted(min(_TO_CHECK, answers - checked), "more review" if checked else "random review")
        if not checked:
            which = more if answers > _TO_CHECK else "these reviews yourself"
            return f"Checking {which} would narrow the widest."
        gain = narrowing(checked, answers, _TO_CHECK)
        return f"Checking {more} would make them about {gain:.0%} narrower." if gain else ""

    def tables(self) -> dict[str, Table]:
        subject = self.subject
        problems = [
            [*subject.names(each.item), subject.reviews, each.count, *each.share, each.basis, each.quote]
            for each in self.problems
        ]
        header = ("aspect", "theme", "reviews", "complaints", *Share.columns("complaint"), "basis", "quote")
        tables = {"problems": Table(header, problems), "aspects": self._aspects(), "themes": self._themes()}
        if said := [
            (name, text, ", ".join(ids)) for name, all in subject.summaries.items() for text, ids in all
        ]:
            rows = [
                (name, subject.hidden(text), subject.hidden(ids) if "@" in ids else ids)
                for name, text, ids in said
            ]
            tables["model_summaries"] = Table(("aspect", "sentence", "review_ids"), rows)
        return tables | {"summary": self._summary()}

    def _cells(self, item: int) -> list[object]:
        shares = [self.subject.share(item, measure) for measure in CORRECTED]
        return columns(self.subject.reviews, self.subject.counts[item], shares)

    def _aspects(self) -> Table:
        subject, items, estimates, rows = self.subject, self.subject.items, self.subject.estimates, []
        discovered = [aspect.discovered for aspect in subject.model.aspects] + [True] * len(items.aspects)
        for aspect in dict.fromkeys([*subject.aspects, *items.aspects]):
            own = [cell for measure in CORRECTED for cell in estimates.uncorrected(aspect, measure)]
            rows.append(
                [
                    *(items[aspect].name, discovered[aspect], *self._cells(aspect)),
                    *(subject.counts[items.unthemed[aspect], COMPLAINT], items[aspect].general),
                    *(estimates.basis[aspect, COMPLAINT], any(estimates.basis[aspect] != MODEL)),
                    *(own if subject.checked else ()),
                ]
            )
        header = ["aspect", "discovered", *COLUMNS, "unthemed_complaints", "general", "basis", "checked"]
        shares = [
            key for name in ("mention", "complaint", "praise") for key in Share.columns(f"model_{name}")
        ]
        return Table(header + shares * bool(subject.checked), rows)

    def _themes(self) -> Table:
        """Most complained of first, with general opinion last."""
        subject, rows = self.subject, []
        counts, items = subject.counts, subject.items
        for theme in sorted(
            items.themes, key=lambda t: (items[t].general, -counts[t, COMPLAINT], -counts[t, MENTION])
        ):
            fitting, checked = subject.theme_fits[0].get(theme, (0, 0))
            side = max((COMPLAINT, PRAISE, REQUEST), key=lambda measure: counts[theme, measure])
            quotes = [(quote.text, quote.review_id) for quote in subject.quotes[theme, side]]
            rows.append(
                [
                    *(*subject.names(theme), items[theme].general, *self._cells(theme)),
                    *subject.mean_ratings(theme, COMPLAINT),
                    *(checked, *Share.of(fitting, checked)),
                    *(quotes[0] if quotes else (None, None)),
                ]
            )
        header = ("aspect", "theme", "general", *COLUMNS, "complaint_mean_rating", "other_mean_rating")
        return Table((*header, "checked_spans", *Share.columns("fit"), "quote", "review_id"), rows)

    def _summary(self) -> Table:
        subject, everything = self.subject, self.subject.items.everything
        samples, days = subject.estimates.evidence.samples, subject.calendar.days
        summary = {
            "source": subject.source,
            "reviews": subject.reviews,
            "unit": subject.noun,
            "answers": subject.answers,
            "ratings_alone": subject.ratings_alone,
            "non_answers": subject.non_answers,
            "reviews_without_aspect": subject.reviews - subject.counts[everything, MENTION],
            **dict(zip(("rated_reviews", "mean_rating"), subject.all_ratings, strict=True)),
            "first_date": days[0].isoformat() if days else None,
            "last_date": days[-1].isoformat() if days else None,
            "note": " ".join(filter(None, [self.warning, self.trust])),
            "complaints": subject.counts[everything, COMPLAINT],
            **dict(zip(Share.columns("complaint"), subject.share(everything, COMPLAINT), strict=True)),
            "complaints_without_problem": self.outside(subject.problems, COMPLAINT),
            "unthemed_complaints": subject.counts[subject.items.all_unthemed, COMPLAINT],
            "ranked": subject.ranked,
            "selection": subject.selection or None,
            "duplicates": subject.duplicates,
            "checked_reviews": len(samples[-1].labels.numbers) if samples else 0,
            "checked_by_model": samples[-1].labels.by_model if samples else 0,
        }
        return Table(list(summary), [list(summary.values())])
