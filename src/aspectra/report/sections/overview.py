"""The first screen: aspects ranked by mentions, with the main complaints and praise."""

import datetime

from aspectra.report.periods import Period
from aspectra.report.section import Finding, Section, Subject, Table
from aspectra.report.tally import NEGATIVE, POSITIVE, SPLIT_COLUMNS, UNMENTIONED, Block
from aspectra.report.wording import percent

CAVEAT = "The 95% intervals cover only chance in who wrote a review. They leave out the model's own errors."


class Overview(Section):
    name = "overview"
    title = "Overview"

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.unmarked = 0
        self.dates: list[datetime.date] = []

    def add(self, block: Block) -> None:
        self.unmarked += int((block.verdicts == UNMENTIONED).all(axis=1).sum())
        if dates := self.dates + [review.date for review in block.reviews if review.date]:
            self.dates = [min(dates), max(dates)]

    @property
    def date_range(self) -> str:
        return " to ".join(dict.fromkeys(Period.holding(date, "month").label for date in self.dates))

    def findings(self) -> list[Finding]:
        tally, findings = self.subject.tally, []
        for label, side in (("Most praised", POSITIVE), ("Most criticised", NEGATIVE)):
            if ranking := tally.ranking(side):
                counts = tally.counts[ranking, side]
                tied = len(ranking) > 1 and counts[0] == counts[1]
                tie = f", tied with {self.subject.names[ranking[1]]}" if tied else ""
                findings.append(
                    Finding(label, ranking[0], f"In {percent(counts[0] / tally.reviews)} of reviews{tie}")
                )
        return findings

    def tables(self) -> dict[str, Table]:
        tally, aspects = self.subject.tally, self.subject.model.aspects
        mentioned = tally.ranking()
        order = mentioned + [aspect for aspect in range(len(aspects)) if aspect not in mentioned]
        first, last = [date.isoformat() for date in self.dates] or (None, None)
        summary = {
            "source": self.subject.source,
            "reviews": tally.reviews,
            "reviews_without_aspect": self.unmarked,
            "rated_reviews": tally.rated,
            "mean_rating": tally.mean_rating,
            "first_date": first,
            "last_date": last,
            "note": CAVEAT,
        }
        return {
            "aspects": Table(
                ("aspect", "discovered", *SPLIT_COLUMNS),
                [(aspects[a].name, aspects[a].discovered, *tally.split(a).cells()) for a in order],
            ),
            "summary": Table(list(summary), [list(summary.values())]),
        }
