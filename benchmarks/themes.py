"""aspectra's themes against BERTopic's topics, on texts for which people gave the reasons.

    pip install bertopic sentence-transformers
    python benchmarks/themes.py DATA [SET ...]

Half of a set's texts choose, for each reason, the large themes that match it best. The score is the mean F1
of those choices on the other half. Times are for fitting and labelling, with the models already loaded.
"""

import argparse
import json
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

from aspectra import AspectExtractor

LISTED, SMALLEST_TOPICS = 30, (5, 10, 20)


def f1(found, true):
    return 200 * len(found & true) / max(len(found) + len(true), 1)


def members(labels):
    """The numbers of the texts that have each label, the commonest label first."""
    groups = defaultdict(set)
    for number, some in enumerate(labels):
        for label in some:
            groups[label].add(number)
    return sorted(groups.values(), key=len, reverse=True)


def agreement(reasons, rankings):
    room = max(LISTED, round(1.3 * len(members(reasons))))
    offered = [group for labels in rankings for group in members(labels)[:room]]
    choosing, scores = set(range(0, len(reasons), 2)), []
    for true in members(reasons):
        chosen, reached = set(), 0
        while True:
            gains = [f1((chosen | group) & choosing, true & choosing) for group in offered]
            if max(gains) <= reached:
                break
            reached = max(gains)
            chosen |= offered[gains.index(reached)]
        scores.append(f1(chosen - choosing, true - choosing))
    return fmean(scores)


def ours(texts, encoder=None):
    """Themes by all their spans, and by their complaints. A span with no theme counts under its aspect."""
    found = AspectExtractor(encoder=encoder).fit(texts).extract(texts)
    return [
        [{(span.aspect, span.theme) for span in spans if span.sentiment in kept} for spans in found]
        for kept in (("negative", "neutral", "positive", None), ("negative",))
    ]


def bertopic_rows(texts, reasons):
    """Its best score over the smallest size of a topic, with and without its outliers reassigned."""
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    started = time.perf_counter()
    vectors = encoder.encode(texts)
    encoding = time.perf_counter() - started
    for smallest in SMALLEST_TOPICS:
        started = time.perf_counter()
        reduction = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
        model = BERTopic(embedding_model=encoder, umap_model=reduction, min_topic_size=smallest)
        topics, _ = model.fit_transform(texts, vectors)
        seconds = encoding + time.perf_counter() - started
        whole = model.reduce_outliers(texts, topics) if -1 in topics else topics
        for setting, labels in (("", topics), (", no outliers", whole)):
            yield (
                f"BERTopic, topics of {smallest}{setting}",
                agreement(reasons, [[{t} for t in labels]]),
                seconds,
            )


def our_rows(texts, reasons, encoder=None):
    started = time.perf_counter()
    rankings = ours(texts, encoder)
    seconds = time.perf_counter() - started
    yield f"aspectra, {encoder or 'no download'}", agreement(reasons, rankings), seconds


METHODS = {"default": our_rows, "minilm": partial(our_rows, encoder="minilm"), "bertopic": bertopic_rows}


def arguments(description, methods):
    """The data folder, the names of the chosen sets (none for all), and the chosen methods."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--only", choices=methods, action="append")
    args = parser.parse_args()
    return args.data, args.sets, args.only or list(methods)


def main():
    data, sets, methods = arguments(__doc__, METHODS)
    warnings.simplefilter("ignore")
    folder, results = data / "themes", defaultdict(list)
    paths = [folder / f"{name}.jsonl" for name in sets] or sorted(folder.glob("*.jsonl"))
    for path in paths:
        rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
        for method in methods:
            for name, *figures in METHODS[method]([r["text"] for r in rows], [r["reasons"] for r in rows]):
                results[name].append(figures)
    print("| Method |", " | ".join(path.stem for path in paths), "| Mean F1 | Mean seconds |")
    for name, figures in results.items():
        scores, seconds = zip(*figures, strict=True)
        print(f"| {name} |", *(f"{s:.1f} |" for s in (*scores, fmean(scores))), f"{fmean(seconds):.0f} |")


if __name__ == "__main__":
    main()
