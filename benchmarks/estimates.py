"""How far the report's shares are from people's own counts, and how often their ranges hold those.

    python benchmarks/estimates.py DATA [--models FOLDER] [--search]

`problems/` gives the five commonest complaints of each set: with no guidance, with a codebook, with a model
that learnt from a language model's labels, and with those labels at hand too. `tasks/` gives every aspect's
mentions and complaints, after 20 annotated reviews. Both are also corrected by 100 of people's own labels, 20
times over. With --search, each reach in `report/estimates.py` is chosen without one set and tried on it.
"""

import argparse
import json
import random
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from aspectra import Review, read_annotations, read_aspects
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Guidance
from aspectra.report import estimates
from aspectra.report.counts import COMPLAINT, MENTION, column
from aspectra.report.section import Subject
from aspectra.report.sections.overview import ON_SCREEN

TASKS, ANNOTATED, COMMONEST = ("hotels", "phones-vi", "restaurants"), 20, 5
CHECKED, SAMPLES, WANTED = 100, 20, 85
# The kinds of case that each reach is measured on.
REACHES = {
    "UNTAUGHT": ["no guidance", "codebook"],
    "TAUGHT": ["learnt"],
    "VALIDATED": ["mentions", "complaints"],
    "LANGUAGE_MODEL_ERROR": ["labelled"],
}


class Case(NamedTuple):
    """`truth` is the number of reviews that people counted, by aspect."""

    kind: str
    name: str
    subjects: list[Subject]
    measure: int
    truth: dict[str, int]

    def rows(self):
        """The true share, the estimate and the ends of its range, for each aspect."""
        rows = []
        for subject in self.subjects:
            shares = estimates.Estimates(subject).shares[:, self.measure]
            items = subject.items
            places = {items[item].name: item for item in (*items.themes, *items.aspects)}
            rows += [[count / subject.reviews, *shares[places[name]]] for name, count in self.truth.items()]
        return np.array(rows)


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def as_reviews(rows):
    return [Review(row["id"], row["text"], row.get("rating"), question=row.get("question")) for row in rows]


def fitted(path, reviews, annotations, guidance):
    if not path.exists():
        fit(reviews, annotations, guidance, threads=1).save(path)
    return FittedModel.load(path)


def counted(model, reviews, annotations=()):
    subject = Subject(model, annotations=annotations)
    subject.read(subject.model.stream_found(reviews, threads=1))
    assert not subject.cautions, subject.cautions
    return subject


def checked(model, reviews, labels):
    """The reviews, with each of some random samples of their true labels."""
    extracted = list(model.stream_found(reviews, threads=1))
    for seed in range(SAMPLES):
        subject = Subject(model, checked=random.Random(seed).sample(labels, CHECKED))
        subject.read(extracted)
        yield subject


def paired(subject, rows, truth):
    """The truth by the names of the first screen's rows, each paired with the reason that it fits best."""
    reasons = {row["id"]: row["reasons"] for row in rows}
    problems = subject.problems[:ON_SCREEN]
    both = sum(
        np.array([[name in reasons[each.id] for each in block.reviews] for name in truth], int)
        @ block.marks[:, [column(item, COMPLAINT) for item in problems]]
        for block in subject.blocks
    )
    counts = np.array(list(truth.values()))
    pairs = linear_sum_assignment(
        both / (counts[:, None] + subject.counts[problems, COMPLAINT]), maximize=True
    )
    return {subject.items[problems[row]].name: counts[reason] for reason, row in zip(*pairs, strict=True)}


def cases(data, models):
    for folder in sorted(path for path in (data / "problems").iterdir() if path.is_dir()):
        rows, guidance = records(folder / "reviews.jsonl"), read_aspects(folder / "aspects.toml")
        reviews, labels = as_reviews(rows), read_annotations(folder / "taught.jsonl")
        truth = dict(Counter(reason for row in rows for reason in row["reasons"]).most_common(COMMONEST))
        plain = fitted(models / f"{folder.name}-codebook", reviews, (), guidance)
        taught = fitted(models / f"{folder.name}-taught", reviews, labels, guidance)
        unguided = counted(fitted(models / f"{folder.name}-unguided", reviews, (), Guidance()), reviews)
        yield Case("no guidance", folder.name, [unguided], COMPLAINT, paired(unguided, rows, truth))
        yield Case("codebook", folder.name, [counted(plain, reviews)], COMPLAINT, truth)
        yield Case("learnt", folder.name, [counted(taught, reviews)], COMPLAINT, truth)
        yield Case("labelled", folder.name, [counted(taught, reviews, labels)], COMPLAINT, truth)
        codes = [
            Annotation(
                row["id"],
                row["text"],
                review_labels=dict.fromkeys(row["reasons"], "negative"),
                asked=list(truth),
            )
            for row in rows
        ]
        yield Case("checked", folder.name, list(checked(plain, reviews, codes)), COMPLAINT, truth)
    for name in TASKS:
        folder = data / "tasks" / name
        pool, corpus = read_annotations(folder / "pool.jsonl"), as_reviews(records(folder / "reviews.jsonl"))
        given, export = pool[:ANNOTATED], pool[ANNOTATED:]
        model = fitted(models / f"{name}-task", corpus, given, Guidance())
        reviews = [Review(each.id, each.text) for each in export]
        alone, sampled = [counted(model, reviews)], list(checked(model, reviews, export))
        aspects = sorted({span.aspect for each in given for span in each.spans})
        for kind, measure in (("mentions", MENTION), ("complaints", COMPLAINT)):
            said = [
                {s.aspect for s in each.spans if measure == MENTION or s.sentiment == "negative"}
                for each in export
            ]
            truth = {aspect: sum(aspect in some for some in said) for aspect in aspects}
            yield Case(kind, name, alone, measure, truth)
            yield Case(f"checked {kind}", name, sampled, measure, truth)


def figures(rows):
    """The columns of the table."""
    truth, value, low, high = np.maximum(rows, 1e-3).T
    off, width = np.exp(np.abs(np.log(value / truth)).mean()), 50 * (high - low).mean()
    held = 100 * ((low <= truth) & (truth <= high)).mean()
    return off, 100 * np.abs(value - truth).mean(), width, np.median(high / low), held


def print_row(label, tables):
    means = np.mean([figures(rows) for rows in tables], axis=0)
    print(
        f"| {label} |",
        *(f"{value:.{digits}f} |" for value, digits in zip(means, (2, 1, 1, 1, 0), strict=True)),
    )


def search(name, chosen):
    """Print the narrowest reach that holds often enough, and how each set does with that of the others."""
    usual, values, tables = getattr(estimates, name), np.arange(0.1, 1.51, 0.05), []
    for value in values:
        setattr(estimates, name, value)
        tables.append([case.rows() for case in chosen])
    setattr(estimates, name, usual)

    def best(left_out):
        kept = [number for number, case in enumerate(chosen) if case.name != left_out]
        held = np.array([np.mean([figures(rows[number])[-1] for number in kept]) for rows in tables])
        return int(np.minimum(held, WANTED).argmax())

    tried = [tables[best(case.name)][number] for number, case in enumerate(chosen)]
    print_row(f"{name}: best {values[best(None)]:.2f}, now {usual}; each set left out", tried)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, help="keep the fitted models here, and use those that are")
    parser.add_argument("--search", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        models = options.models or Path(scratch)
        models.mkdir(exist_ok=True)
        found = list(cases(options.data, models))
    print(
        "| Case | Off by a factor of | Error | Half-width | Top / bottom | Held |\n|---|--:|--:|--:|--:|--:|"
    )
    for kind in dict.fromkeys(case.kind for case in found):
        tables = {case.name: case.rows() for case in found if case.kind == kind}
        for name, rows in tables.items():
            print_row(f"{kind}, {name}", [rows])
        print_row(f"**{kind}**", tables.values())
    if options.search:
        for name, kinds in REACHES.items():
            search(name, [case for case in found if case.kind in kinds])


if __name__ == "__main__":
    main()
