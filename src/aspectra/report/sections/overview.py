"""The first screen: the top things to fix, what is asked for and what is loved, and how sure that is.

Its sentences are plain text, so that the page, the terminal and the digest say the same.
"""

from collections.abc import Sequence
from functools import cached_property

from aspectra.report.checks import narrowing
from aspectra.report.correction import CORRECTED
from aspectra.report.counts import COMPLAINT, MENTION, PRAISE, REQUEST, column
from aspectra.report.estimates import CHECKED, COLUMNS, HELD, LANGUAGE_MODEL, MODEL, columns
from aspectra.report.movement import Movement
from aspectra.report.rounding import about, between
from aspectra.report.section import Section, Table
from aspectra.report.statistics import Share
from aspectra.wording import counted

# The problems that are shown unfolded, and the themes beside each.
ON_SCREEN, _DETAILS = 10, 3
_TO_CHECK = 100


class Overview(Section):
    name, title = "overview", "Overview"

    @cached_property
    def movement(self) -> Movement:
        return Movement(self.subject)

    def themes(self, problem: int) -> list[int]:
        """Its largest, but for one of its own name."""
        items = self.subject.items
        return [t for t in self.subject.themes(problem) if items[t].name != items[problem].name][:_DETAILS]

    def details(self, problem: int) -> list[str]:
        """Their names or, for a problem that the model lacks, what else the reviews call it."""
        if new := self.subject.new_problems.get(problem):
            return new.other_words[:_DETAILS]
        return [self.subject.items[theme].name for theme in self.themes(problem)]

    def found(self, problem: int) -> str:
        corrected = self.subject.estimates.basis[problem, COMPLAINT] == LANGUAGE_MODEL
        return f"{self.subject.counts[problem, COMPLAINT]:,} found{' · corrected' if corrected else ''}"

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

    @property
    def lists(self) -> dict[str, str]:
        """The lists below the problems, by heading. Each is a line of its first three entries."""
        subject = self.subject
        return {
            f"What people {verb}": ", ".join(
                f"{subject.items[item].name} ({about(subject.share(item, measure))})" for item in items[:3]
            )
            for verb, items, measure in (
                ("ask for", subject.requested, REQUEST),
                ("love", self.loved, PRAISE),
                ("mention most", [] if subject.knows_sentiment else subject.aspects, MENTION),
            )
            if items
        }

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
        reviews = (review for block in subject.blocks for review in block.reviews) if cited else ()
        numbers = {review.id: number for number, review in enumerate(reviews) if review.id in cited}
        return {
            item: [
                (subject.shown(sentence), found)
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
        complaining = f"About {about(complain)} of {subject.noun}s complain of something"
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

    @property
    def opening(self) -> str:
        return " ".join(filter(None, [self.lead, self.left_out, self.warning]))

    @cached_property
    def unplaced(self) -> str:
        rest = self.outside(self.subject.problems, COMPLAINT)
        complaining = self.subject.counts[self.subject.items.everything, COMPLAINT]
        if not rest:
            return ""
        share = about(Share.of(rest, complaining))
        return f"The complaints of {counted(rest, self.subject.noun)} fit no problem: {share} of those found."

    @property
    def trust(self) -> str:
        """What the shares rest on, and how often such ranges held. It goes wherever the figures go."""
        used = set(self.subject.estimates.basis[self.subject.problems, COMPLAINT])
        basis = next((best for best in (CHECKED, LANGUAGE_MODEL) if best in used), MODEL)
        labelled = counted(self.sample_sizes.get(basis, 0), "review")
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
        subject, problems = self.subject, []
        for item in subject.problems:
            figures = subject.reviews, subject.counts[item, COMPLAINT], *subject.share(item, COMPLAINT)
            basis = subject.estimates.basis[item, COMPLAINT]
            problems.append([*subject.names(item), *figures, basis, subject.quote(item)])
        header = ("aspect", "theme", "reviews", "complaints", *Share.columns("complaint"), "basis", "quote")
        tables = {"problems": Table(header, problems), "aspects": self._aspects(), "themes": self._themes()}
        if said := [
            (name, subject.shown(sentence), subject.shown_id(", ".join(ids)))
            for name, sentences in subject.summaries.items()
            for sentence, ids in sentences
        ]:
            tables["model_summaries"] = Table(("aspect", "sentence", "review_ids"), said)
        return tables | {"summary": self._summary()} | self.movement.tables()

    def _cells(self, item: int) -> list[object]:
        shares = [self.subject.share(item, measure) for measure in CORRECTED]
        return columns(self.subject.reviews, self.subject.counts[item], shares)

    def _aspects(self) -> Table:
        subject, items, estimates, rows = self.subject, self.subject.items, self.subject.estimates, []
        discovered = [aspect.discovered for aspect in subject.model.aspects] + [True] * len(items.aspects)
        for aspect in dict.fromkeys([*subject.aspects, *items.aspects]):
            (name, *_, general), basis = items[aspect], estimates.basis[aspect]
            row = [
                name,
                discovered[aspect],
                *self._cells(aspect),
                subject.counts[items.unthemed[aspect], COMPLAINT],
            ]
            own = [cell for measure in CORRECTED for cell in estimates.uncorrected(aspect, measure)]
            rows.append([*row, general, basis[COMPLAINT], any(basis != MODEL), *own * bool(subject.checked)])
        header = ["aspect", "discovered", *COLUMNS, "unthemed_complaints", "general", "basis", "checked"]
        shares = [f"model_{key}" for key in COLUMNS if key.endswith(("_share", "_low", "_high"))]
        return Table(header + shares * bool(subject.checked), rows)

    def _themes(self) -> Table:
        """Most complained of first, with general opinion last."""
        subject, counts, items, rows = self.subject, self.subject.counts, self.subject.items, []
        for theme in sorted(
            items.themes, key=lambda t: (items[t].general, *-counts[t, [COMPLAINT, MENTION]])
        ):
            fitting, checked = subject.theme_fits.get(theme, (0, 0))
            side = max((COMPLAINT, PRAISE, REQUEST), key=lambda measure: counts[theme, measure])
            quote = next(((each.text, each.review_id) for each in subject.quotes[theme, side]), (None, None))
            row = [*subject.names(theme), items[theme].general, *self._cells(theme)]
            rows.append(
                [*row, *subject.mean_ratings(theme, COMPLAINT), checked, *Share.of(fitting, checked), *quote]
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
