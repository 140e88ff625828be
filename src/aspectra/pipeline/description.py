"""A model's aspects, topics and constraints as plain values, and its parameters as tables."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from aspectra.errors import AspectraError
from aspectra.pipeline.parts import Parts
from aspectra.pipeline.seeds import suggest_seeds

Table = tuple[Sequence[str], Iterable[Sequence[Any]]]

_WORDS = 12
# λ of Sievert and Shirley's relevance: 1 ranks words by probability alone, 0 by lift alone.
_RELEVANCE = 0.6


def describe(fitted: Parts) -> dict[str, Any]:
    """Shares are fractions of the corpus's tokens."""
    from aspectra.models.constraints import divergences  # it loads SciPy, which extraction can do without

    topics, labels, origin = fitted.model.topics, fitted.vocabulary.labels, fitted.origin
    sizes, overall = (topics.counts.sum(axis=axis, dtype=np.float64) for axis in (0, 1))
    owners = np.where(topics.classes == len(fitted.naming.classes), -1, fitted.naming.numbers(topics.classes))
    by_size = np.argsort(-sizes, kind="stable")

    def summary(members: np.ndarray) -> dict[str, Any]:
        counts = topics.counts[:, members].sum(axis=1, dtype=np.float64)
        present = np.flatnonzero(counts > 0)
        relevance = np.log(counts[present]) - (1 - _RELEVANCE) * np.log(overall[present] + 1)
        best = present[np.argsort(-relevance, kind="stable")[:_WORDS]]
        share = sizes[members].sum() / max(sizes.sum(), 1)
        return {"share": round(float(share), 6), "words": [labels[term] for term in best]}

    def each(members: np.ndarray) -> list[dict[str, Any]]:
        return [{"id": topic, **summary(np.array([topic]))} for topic in members.tolist()]

    aspects, seeds = [], suggest_seeds(fitted)
    for number, aspect in enumerate(fitted.aspects):
        members = by_size[owners[by_size] == number]
        found = {"suggested_seeds": seeds.get(aspect.name, []), "topics": each(members)}
        aspects.append(aspect._asdict() | summary(members) | found)
    held = zip(fitted.factors, divergences(topics.counts, fitted.factors), strict=True)
    return {
        "aspects": sorted(aspects, key=lambda aspect: (aspect["discovered"], -aspect["share"])),
        "unassigned": each(by_size[owners[by_size] < 0]),
        "themes": _themes(fitted),
        "unthemed_complaint_share": _share(fitted, fitted.themes.sampled[1]) if fitted.theme_names else None,
        "constraints": [
            {"kind": f.kind, "words": list(f.words), "divergence": float(value)} for f, value in held
        ],
        "estimate": fitted.model.estimate,
        "trace": [[int(sweep), float(value)] for sweep, value in topics.trace],
        "settings": asdict(fitted.settings),
        "corpus": {
            "reviews": origin.unannotated + len(origin.annotated),
            "annotated": len(origin.annotated),
            "skipped": dict(origin.skipped),
            "language": fitted.vocabulary.language,
            "terms": len(labels),
            "topics": len(sizes),
            "sweeps": int(topics.trace[-1][0]) if topics.trace else 0,
        },
        "version": origin.version,
        "hashes": origin.hashes,
    }


def _themes(fitted: Parts) -> list[dict[str, Any]]:
    """The most complained of come first. Shares are fractions of the reviews that the fit sampled."""
    themes = [
        theme._asdict()
        | {"phrases": list(theme.phrases), "share": _share(fitted, entry.reviews)}
        | {"complaint_share": _share(fitted, entry.complaints)}
        for theme, entry in zip(fitted.theme_list, fitted.themes.entries, strict=True)
    ]
    return sorted(themes, key=lambda theme: (theme["general"], -theme["complaint_share"], -theme["share"]))


def _share(fitted: Parts, reviews: int) -> float:
    return round(reviews / max(fitted.themes.sampled[0], 1), 6)


def export_tables(fitted: Parts, target: Path) -> list[Path]:
    """Write them as the sheets of a workbook, or as CSV files in a folder. Returns the files."""
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.formats.output import write_table, write_workbook

    tables = _tables(fitted)
    if target.suffix.lower() == ".xlsx":
        check_output(target, "topics", [])
        write_workbook(target, tables)
        mark_output(target, "topics")
        return [target]
    if not target.is_dir() and (target.exists() or target.suffix.lower() in (".csv", ".tsv", ".parquet")):
        raise AspectraError(
            f"{target}: there are {len(tables)} tables. Name a folder or an .xlsx file for them."
        )
    target.mkdir(parents=True, exist_ok=True)
    paths = [target / f"{name}.csv" for name in tables]
    for path in paths:
        check_output(path, "topics", [])
    for path, table in zip(paths, tables.values(), strict=True):
        write_table(path, *table)
        mark_output(path, "topics")
    return paths


def _tables(fitted: Parts) -> dict[str, Table]:
    topics, naming = fitted.model.topics, fitted.naming
    names = [f"topic_{topic}" for topic in range(len(topics.alpha))]
    owners = (naming.shown[number] if number != len(naming.classes) else None for number in topics.classes)

    def labelled(labels: Sequence[str], rows: np.ndarray) -> Iterable[Sequence[Any]]:
        return ([label, *row.tolist()] for label, row in zip(labels, rows, strict=True))

    summary = zip(names, (owner and owner.name for owner in owners), topics.alpha.tolist(), strict=True)
    return {
        "counts": (["word", *names], labelled(fitted.vocabulary.labels, topics.counts)),
        "beta": (["word", *names], labelled(fitted.vocabulary.labels, topics.beta)),
        "gamma": (["topic", *naming.classes, "(no aspect)"], labelled(names, topics.gamma)),
        "topics": (["topic", "aspect", "alpha"], summary),
    }
