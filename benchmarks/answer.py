"""The first screen against BERTopic's largest topics, on texts whose complaints people coded.

    pip install bertopic sentence-transformers
    python benchmarks/answer.py DATA [SET ...] [--only METHOD]

A method gives ten rows, each with its reviews and a count. The five commonest reasons are paired with five of
them, one to one. F1 is that of the rows' reviews, on every second review that no language model labelled, and
`off` is the factor between a row's count and the true one.
"""

import json
import warnings
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from themes import arguments, f1, members

from aspectra import AspectExtractor, read_annotations, read_aspects, read_reviews

ROWS, REASONS = 10, 5


def complaints_of(model, reviews, labels=None):
    found = model.extract(reviews, annotations=labels)
    return [[span for span in spans if span.sentiment == "negative"] for spans in found]


def ours(folder, reviews, codebook=False, taught=False, encoder=None):
    labels = read_annotations(folder / "taught.jsonl") if taught else None
    model = AspectExtractor(read_aspects(folder / "aspects.toml") if codebook else None, encoder=encoder)
    model.fit(reviews, annotations=labels)
    problems = model.report(reviews, annotations=labels).frame("aspects" if codebook else "problems")
    complaints, rows = complaints_of(model, reviews, labels), {}
    for row in problems.to_dicts()[: None if codebook else ROWS]:
        said = {
            number
            for number, spans in enumerate(complaints)
            if any(span.aspect == row["aspect"] and row.get("theme") in (None, span.theme) for span in spans)
        }
        rows[row.get("theme") or row["aspect"]] = said, (row["complaint_share"] or 0) * row["reviews"]
    yield "", rows


def bertopic(folder, reviews):
    """It has no notion of a complaint, so it is also given only the spans that aspectra calls negative."""
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    spans = complaints_of(AspectExtractor().fit(reviews), reviews)
    inputs = {
        "whole reviews": [(number, review.text) for number, review in enumerate(reviews)],
        "aspectra's complaints": [(number, span.text) for number, some in enumerate(spans) for span in some],
    }
    for name, pairs in inputs.items():
        owners, texts = map(list, zip(*pairs, strict=True))
        reduction = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
        model = BERTopic(embedding_model=encoder, umap_model=reduction).fit(texts)
        for setting in ("", ", merged into ten"):
            if setting:
                model.reduce_topics(texts, nr_topics=ROWS + 1)
            topics = model.reduce_outliers(texts, model.topics_) if -1 in model.topics_ else model.topics_
            groups = [{owners[place] for place in group} for group in members([topic] for topic in topics)]
            yield f", {name}{setting}", {n: (group, len(group)) for n, group in enumerate(groups[:ROWS])}


METHODS = {
    "no guidance": ours,
    "codebook": partial(ours, codebook=True),
    "taught": partial(ours, codebook=True, taught=True),
    "taught, minilm": partial(ours, codebook=True, taught=True, encoder="minilm"),
    "BERTopic": bertopic,
}


def judged(rows, reasons, scored):
    """The mean F1 and factor. Where the rows have the reasons' own names, they are paired by those."""
    names = [name for name, _ in Counter(name for some in reasons for name in some).most_common(REASONS)]
    true = [{number for number, some in enumerate(reasons) if name in some} for name in names]
    by_name = all(name in rows for name in names)
    given = [rows[name] for name in names] if by_name else [*rows.values(), *[(set(), 0)] * REASONS]
    table = np.array([[f1(said & scored, wanted & scored) for said, _ in given] for wanted in true])
    places = np.arange(REASONS) if by_name else linear_sum_assignment(table, maximize=True)[1]
    factors = [max(given[place][1], 1) / len(wanted) for wanted, place in zip(true, places, strict=True)]
    return table[np.arange(REASONS), places].mean(), np.exp(np.abs(np.log(factors)).mean())


def main():
    data, sets, methods = arguments(__doc__, METHODS)
    warnings.simplefilter("ignore")
    suite, results = data / "problems", defaultdict(list)
    folders = [suite / name for name in sets] or sorted(filter(Path.is_dir, suite.iterdir()))
    for folder in folders:
        records = list(map(json.loads, (folder / "reviews.jsonl").read_text(encoding="utf-8").splitlines()))
        reviews = list(read_reviews(folder / "reviews.jsonl", text_columns=["text"]))
        taught = {one.id for one in read_annotations(folder / "taught.jsonl")}
        reasons = {str(record["id"]): record["reasons"] for record in records}
        scored = {number for number, review in enumerate(reviews) if number % 2 and review.id not in taught}
        for method in methods:
            for setting, rows in METHODS[method](folder, reviews):
                results[method + setting].append(judged(rows, [reasons[r.id] for r in reviews], scored))
    print("| Method |", " | ".join(folder.name for folder in folders), "| Mean F1 | Off by |")
    for name, figures in results.items():
        scores, factors = np.array(figures).T
        print(f"| {name} |", *(f"{s:.1f} |" for s in (*scores, scores.mean())), f"{factors.mean():.2f} |")


if __name__ == "__main__":
    main()
