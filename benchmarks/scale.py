"""Time and memory as the corpus grows, on threads and on a cluster. Needs Linux, for its memory figures.

python benchmarks/scale.py DATA [PART ...] [--model NAME] [--iterations N]

Each part prints a Markdown table and can run alone. Parts that are named together share their runs.
"""

import argparse
import gzip
import io
import itertools
import random
import re
import socket
import string
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import orjson
import polars as pl
import psutil

from aspectra import Guidance, read_annotations, read_reviews
from aspectra.engine import connect
from aspectra.engine.sites import Sites
from aspectra.evaluation.f1 import score
from aspectra.formats.annotations import write_annotations
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.results import Records, SpanRows
from aspectra.settings import Settings

LABELS = 20
# Copies alone would have no new words, which would flatter the memory. This share of them gets a made-up one.
NEW_WORDS = 0.4
LDA_SWEEPS = 30


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: Path


def measure(*arguments, output, program=("-m", "aspectra")):
    """A whole command's time, and the peak of its anonymous memory, added to that of its child processes."""
    command = [sys.executable, *program, *map(str, arguments), "-o", output]
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        while process.poll() is None:
            with suppress(OSError):
                family = [
                    process.pid,
                    *Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split(),
                ]
                status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in family)
                peak = max(peak, sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status))))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    return Run(time.perf_counter() - start, peak / 1024, output)


@contextmanager
def two_workers():
    """The address of a cluster on loopback, started as the manual says."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    worker = f"worker {address} {local} --nthreads 1 --no-nanny --memory-limit 0"
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command.split()], stderr=subprocess.DEVNULL)
        for command in (f"scheduler --port {port} {local}", worker, worker)
    ]
    try:
        with connect(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def print_table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)


class Benchmark:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        with gzip.open(options.data / "corpora" / "yelp-restaurants.jsonl.gz") as file:
            self.records = list(map(orjson.loads, itertools.islice(file, options.reviews)))
        self.small, self.large = len(self.records), 10 * len(self.records)
        self.numbers = itertools.count()
        self.labels = folder / "labels.jsonl"
        write_annotations(self.draw(options.data / "tasks" / "restaurants", 0), self.labels)
        self.corpus, self.fit, self.extract = cache(self.corpus), cache(self.fit), cache(self.extract)

    def draw(self, task, seed):
        return random.Random(seed).sample(read_annotations(task / "pool.jsonl"), LABELS)

    def corpus(self, size):
        path, rng = self.folder / f"{size}.jsonl", random.Random(0)
        with path.open("wb") as file:
            for number, record in zip(range(size), itertools.cycle(self.records), strict=False):
                text = record["text"]
                if number >= self.small and rng.random() < NEW_WORDS:
                    text += " " + "".join(rng.choices(string.ascii_lowercase, k=8))
                file.write(orjson.dumps(record | {"id": str(number), "text": text}) + b"\n")
        return path

    def fit(self, size, threads, *flags):
        settings = ["--model", self.options.model, "--annotations", self.labels, "--threads", threads]
        if self.options.iterations:
            settings += ["--iterations", self.options.iterations]
        output = self.folder / f"{next(self.numbers)}.aspectra"
        return measure("fit", self.corpus(size), *settings, *flags, output=output)

    def extract(self, size, threads, name="spans.jsonl", *flags):
        model = self.fit(min(size, self.small), 2).output
        run = measure(
            "extract", model, self.corpus(size), "--threads", threads, *flags, output=self.folder / name
        )
        run.output.unlink()
        return run

    def compile_kernels(self):
        """That happens once after an install, and is no part of any timing."""
        self.extract(500, 2)

    def encoders(self):
        """JSON Lines for one block of reviews, by the kernel and by two libraries."""
        model = FittedModel.load(self.fit(min(self.small, 5000), 2).output)
        reviews, found = next(model.stream_found(read_reviews(self.corpus(min(self.small, 5000))), threads=1))
        names = model.aspects, model.theme_names
        rows, edges = SpanRows(*names, explain=False), list(itertools.pairwise(found.edges.tolist()))
        keys = [name for name, _ in rows.header]

        def by_orjson():
            columns = [c.tolist() if hasattr(c, "tolist") else c for c in rows(reviews, found)]
            spans = [dict(zip(keys[1:], row, strict=False)) for row in zip(*columns[1:], strict=True)]
            for review, (low, high) in zip(reviews, edges, strict=True):
                orjson.dumps({"id": review.id, "text": review.text, "spans": spans[low:high]})

        def by_polars():
            spans = pl.DataFrame(dict(zip(keys, rows(reviews, found), strict=True)))
            spans = spans.group_by("id").agg(pl.struct(keys[1:]).alias("spans"))
            frame = pl.DataFrame({"id": [r.id for r in reviews], "text": [r.text for r in reviews]})
            frame.join(spans, "id", "left", maintain_order="left").write_ndjson(io.BytesIO())

        works = {
            "The kernel": partial(Records(*names), reviews, found),
            "orjson": by_orjson,
            "polars": by_polars,
            "(finding the spans)": lambda: list(model.stream_found(reviews, threads=1)),
        }
        least = {name: min(timeit.repeat(w, timer=time.process_time, number=1)) for name, w in works.items()}
        print_table(
            ["Writer", "CPU µs a review"], ([n, f"{1e6 * s / len(reviews):.0f}"] for n, s in least.items())
        )

    def million(self):
        rows = []
        for name, command in (("fit", self.fit), ("extract", self.extract)):
            for size in (self.small, 1_000_000):
                run = command(size, 2)
                rows.append([f"`{name}`", f"{size:,}", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"])
        print_table(["Command", "Reviews", "Seconds", "Peak anonymous MB"], rows)

    def calls(self):
        """An empty round on two workers, through the engine's actors and through Dask's futures."""
        with two_workers() as address, connect(address) as client:
            sites, workers = Sites(client, 1), list(client.nthreads())

            def cpu():
                others = [client.run_on_scheduler(time.process_time), *client.run(time.process_time).values()]
                return time.process_time() + sum(others)

            clocks = time.perf_counter, cpu
            rounds = {
                "Actors": lambda: sites.call_all(bool),
                "Futures": lambda: client.gather(
                    [client.submit(bool, pure=False, workers=[w]) for w in workers]
                ),
            }
            rows = [
                [
                    name,
                    *(f"{10 * min(timeit.repeat(one, timer=t, repeat=3, number=100)):.1f}" for t in clocks),
                ]
                for name, one in rounds.items()
            ]
        print_table(["Calls through", "A round, ms", "CPU ms in all four processes"], rows)

    def cluster(self):
        fits = {self.options.model: ()}
        fits.setdefault("lda", ("--model", "lda", "--iterations", LDA_SWEEPS))
        rows = []
        for model, flags in fits.items():
            here = self.fit(self.large, 2, *flags)
            with two_workers() as address:
                there = self.fit(self.large, 1, *flags, "--scheduler", address)
            same = here.output.read_bytes() == there.output.read_bytes()
            times = [f"{here.seconds:.1f}", f"{there.seconds:.1f}", f"{there.seconds / here.seconds:.2f}×"]
            rows.append([f"`{model}`", f"{self.large:,}", *times, "yes" if same else "NO"])
        print_table(
            ["Model", "Reviews", "Two threads, s", "Two workers, s", "Ratio", "Same model file"], rows
        )

    def sweep(self):
        """What each stage of a fit on two workers costs: the inputs of the manual's estimate."""
        marks = []
        files = ReviewFiles([self.corpus(self.small)], ReadOptions(ids=False))
        labels, settings = read_annotations(self.labels), Settings(self.options.model, iterations=20)
        with two_workers() as address, connect(address) as client:

            def mark(stage, done, total):
                traffic = psutil.net_io_counters(pernic=True)["lo"].bytes_sent / 1e6
                workers = sum(client.run(time.process_time).values())
                marks.append((stage, workers, time.process_time(), traffic))

            model = fit(files, labels, settings=settings, client=client, progress=mark)
            mark("end", 0, None)
        stages = {}
        for (stage, *before), (_, *after) in itertools.pairwise(marks):
            stages.setdefault(stage, []).append([b - a for a, b in zip(before, after, strict=True)])
        rows = [
            [stage, len(steps), *(f"{sum(column):.2f}" for column in zip(*steps, strict=True))]
            for stage, steps in stages.items()
        ]
        n_terms, n_topics = model.model.topics.counts.shape
        print(f"{self.small:,} reviews, V = {n_terms:,}, K = {n_topics}, 20 sweeps\n")
        print_table(["Stage", "Steps", "Workers' CPU s", "Coordinator's CPU s", "MB over loopback"], rows)

    def update(self):
        """Fit half of each task's reviews, add the other half, and score both models on the test file."""
        settings, rows = Settings(self.options.model, iterations=self.options.iterations), []
        for task in sorted((self.options.data / "tasks").iterdir()):
            reviews, gold = read_reviews(task / "reviews.jsonl"), read_annotations(task / "test.jsonl")
            half, figures, kept = len(reviews) // 2, [], True
            for seed in range(self.options.draws):
                labels = self.draw(task, seed)
                old = FittedModel.from_bytes(fit(reviews[:half], labels, Guidance(), settings).to_bytes())
                new = fit(reviews[half:], labels, Guidance(), settings, previous=old)
                scores = [score(gold, model.extract([one.text for one in gold])) for model in (old, new)]
                figures.append([figure for one in scores for figure in (one.micro, one.macro)])
                kept &= set(old.aspects) <= set(new.aspects)
            means = [f"{fmean(column):.1f}" for column in zip(*figures, strict=True)]
            rows.append([task.name, " / ".join(means[:2]), " / ".join(means[2:]), "yes" if kept else "NO"])
        print_table(["Task", "F1 before, micro / macro", "F1 after", "Every name kept"], rows)


PARTS = ("cluster", "calls", "encoders", "sweep", "update", "million")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument("--model", default="segment")
    parser.add_argument("--iterations", type=int, help="default: each fit stops when it has settled")
    parser.add_argument("--reviews", type=int, help="use only so many of the Yelp reviews, for a quick look")
    parser.add_argument("--draws", type=int, default=3, help="draws of annotations for `update`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        if {"cluster", "million"} & set(options.parts or PARTS):
            benchmark.compile_kernels()
            benchmark.fit(500, 2, "--model", "lda", "--iterations", 20)
        for part in options.parts or PARTS:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
