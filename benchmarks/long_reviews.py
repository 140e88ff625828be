"""Time and memory of `fit` and `extract` when one review is very long, with and without punctuation.

python benchmarks/long_reviews.py DATA
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from aspectra import limits
from aspectra.formats.reviews import ReadOptions, ReviewFiles

ASPECTRA = [sys.executable, "-m", "aspectra"]


def texts_in(path):
    return (review.text for review in ReviewFiles(path, ReadOptions(ids=False, ratings=False)))


def measure(*arguments):
    """One command's CPU seconds and peak resident megabytes."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*ASPECTRA, *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte


def run_case(texts, task, model):
    with tempfile.TemporaryDirectory() as folder:
        reviews, labels, fitted, spans = (Path(folder, n) for n in ("r.jsonl", "a.jsonl", "model", "s.jsonl"))
        reviews.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        labels.write_bytes(b"\n".join((task / "pool.jsonl").read_bytes().splitlines()[:20]))
        fit = measure("fit", reviews, "--annotations", labels, "--model", model, "-o", fitted)
        return fit, measure("extract", fitted, reviews, "-o", spans)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="segment")
    options = parser.parse_args()

    longest = max(map(len, texts_in(options.data / "corpora")))
    task = options.data / "tasks" / "restaurants"
    texts = list(texts_in(task / "reviews.jsonl"))
    ordinary, prose = texts[:500], " ".join(texts)
    words = " ".join(re.findall(r"\w+", prose.lower()))
    cases = {"none": ""}
    for size in (longest, 10 * longest, limits.MAX_REVIEW_CHARS):
        for kind, source in {"prose": prose, "no punctuation": words}.items():
            cases[f"{size:,} characters, {kind}"] = (source * (size // len(source) + 1))[:size]

    run_case(ordinary, task, options.model)  # Compiles the kernels.
    print("| Added review | `fit`, CPU s | `fit`, MB | `extract`, CPU s | `extract`, MB |")
    print("|---|--:|--:|--:|--:|")
    for name, text in cases.items():
        results = run_case([*ordinary, text], task, options.model)
        print(f"| {name} |", *(f"{seconds:.1f} | {peak:.0f} |" for seconds, peak in results), flush=True)


if __name__ == "__main__":
    main()
