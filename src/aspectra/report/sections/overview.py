"""The first screen: the top things to fix, what is growing, what is asked for and what is loved."""

from aspectra.report.correction import CORRECTED
from aspectra.report.counts import (
    ASPECT_COLUMNS,
    COMPLAINT,
    MENTION,
    PRAISE,
    REQUEST,
    THEME_COLUMNS,
    aspect_cells,
    theme_cells,
)
from aspectra.report.section import Section, Subject, Table
from aspectra.report.statistics import Share

_NAMES = {MENTION: "mention", COMPLAINT: "complaint", PRAISE: "praise"}


def caveat(subject: Subject) -> str:
    """What the intervals leave out, which goes wherever the figures go."""
    chance = "cover only chance in who wrote a review. They leave out the model's own errors."
    if not subject.correction.shares:
        return f"The 95% intervals {chance}"
    checker = "a language model" if subject.correction.by_model else "a person"
    return (
        f"The aspects' overall shares are corrected by {subject.correction.reviews:,} reviews that {checker} "
        f"checked, and their 95% intervals include the model's errors. All other intervals {chance}"
    )


class Overview(Section):
    name = "overview"
    title = "Overview"

    @property
    def loved(self) -> list[int]:
        """What is praised most. Praise of something that most people complain of is often sarcasm."""
        counts = self.subject.counts
        return [
            item for item in self.subject.things(PRAISE) if counts[item, PRAISE] > counts[item, COMPLAINT]
        ]

    def tables(self) -> dict[str, Table]:
        return {
            "problems": self._problems(),
            "aspects": self._aspects(),
            "themes": self._themes(),
            "summary": self._summary(),
        }

    def _problems(self) -> Table:
        subject = self.subject
        rows = [
            [
                *subject.names(item),
                subject.reviews,
                subject.counts[item, COMPLAINT],
                *subject.share(item, COMPLAINT),
                "checked" if (item, COMPLAINT) in subject.correction.shares else "model",
                next((quote.text for quote in subject.voices[item, COMPLAINT].quotes), None),
            ]
            for item in subject.problems
        ]
        return Table(
            ("aspect", "theme", "reviews", "complaints", *Share.columns("complaint"), "basis", "quote"), rows
        )

    def _aspects(self) -> Table:
        subject, rows = self.subject, []
        unmentioned = [aspect for aspect in subject.items.aspects if aspect not in subject.aspects]
        for aspect in subject.aspects + unmentioned:
            row = {
                **subject.model.aspects[aspect]._asdict(),
                **dict(
                    zip(ASPECT_COLUMNS, aspect_cells(subject.reviews, subject.counts[aspect]), strict=True)
                ),
                "unthemed_complaints": subject.counts[subject.items.unthemed[aspect], COMPLAINT],
                "general": subject.items[aspect].general,
                "checked": (aspect, MENTION) in subject.correction.shares,
            }
            for measure in CORRECTED if subject.checked else ():
                keys = Share.columns(_NAMES[measure])
                row |= {f"model_{key}": row[key] for key in keys}
                row |= zip(keys, subject.share(aspect, measure), strict=True)
            rows.append(row)
        header = list(rows[0])[1:] if rows else ["discovered", *ASPECT_COLUMNS]
        return Table(["aspect", *header], [list(row.values()) for row in rows])

    def _themes(self) -> Table:
        """Most complained of first, with general opinion last."""
        subject, rows = self.subject, []
        counts, items = subject.counts, subject.items
        for theme in sorted(
            items.themes, key=lambda t: (items[t].general, -counts[t, COMPLAINT], -counts[t, MENTION])
        ):
            fitting, checked = subject.correction.themes.get(theme, (0, 0))
            side = max((COMPLAINT, PRAISE, REQUEST), key=lambda measure: counts[theme, measure])
            quotes = [(quote.text, quote.review_id) for quote in subject.voices[theme, side].quotes]
            rows.append(
                [
                    *(*subject.names(theme), items[theme].general),
                    *theme_cells(subject.reviews, counts[theme]),
                    *subject.mean_ratings(theme, COMPLAINT),
                    *(checked, *Share.of(fitting, checked)),
                    *(quotes[0] if quotes else (None, None)),
                ]
            )
        header = ("aspect", "theme", "general", *THEME_COLUMNS, "complaint_mean_rating", "other_mean_rating")
        return Table((*header, "checked_spans", *Share.columns("fit"), "quote", "review_id"), rows)

    def _summary(self) -> Table:
        subject = self.subject
        everything, days = subject.counts[subject.items.everything], subject.calendar.days
        summary = {
            "source": subject.source,
            "reviews": subject.reviews,
            "reviews_without_aspect": subject.reviews - everything[MENTION],
            "rated_reviews": subject.rated_reviews,
            "mean_rating": subject.mean_rating,
            "first_date": days[0].isoformat() if days else None,
            "last_date": days[-1].isoformat() if days else None,
            "note": caveat(subject),
            "complaints": everything[COMPLAINT],
            "unthemed_complaints": subject.counts[subject.items.all_unthemed, COMPLAINT],
            "selection": subject.selection or None,
            "duplicates": subject.duplicates,
            "checked_reviews": subject.correction.reviews,
            "checked_by_model": subject.correction.by_model,
        }
        return Table(list(summary), [list(summary.values())])
