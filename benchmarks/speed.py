"""Whole commands against tomotopy, in one run, mostly on the Yelp corpus. Needs Linux, and an idle machine.

python benchmarks/speed.py DATA                   the table of docs/speed.md
python benchmarks/speed.py DATA extract memory    some of its rows
"""

import argparse
import tempfile
import time
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median

from lda_contenders import documents, tokens, tomotopy_model
from lda_speed import HEADLINE_TOPICS
from scale import Benchmark, measure, print_table

COPIES = TURNS = 5
# Memory does not depend on the number of sweeps, so the largest fit makes few.
FEW_SWEEPS = 2
# tomotopy's sweeps on one thread, and the reviews that its `infer` is timed on.
GAIN_SWEEPS, INFERRED = 8, 1000
OUTPUTS = {
    "CSV": ("spans.csv",),
    "Parquet": ("spans.parquet",),
    "`--per-review`, CSV": ("reviews.csv", "--per-review"),
}
SCRIPT = """import pathlib, sys, aspectra
aspectra.AspectExtractor.load(sys.argv[1]).set_params(n_jobs=2).extract(pathlib.Path(sys.argv[2]))"""


def timed(work, *args, **options):
    started = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - started


class Speed(Benchmark):
    def __init__(self, options, folder):
        super().__init__(options, folder)
        self.many, self.peer = COPIES * self.small, cache(self.peer)

    def peer(self):
        """tomotopy's seconds for 500 sweeps, its `infer` in reviews a second, and what two threads gain."""
        tokens(self.corpus(self.small), self.folder)
        sweep = {}
        for threads, sweeps in ((1, GAIN_SWEEPS), (2, self.options.peer_sweeps)):
            model = tomotopy_model(self.folder, HEADLINE_TOPICS, threads)
            model.train(2, workers=threads)  # The first sweeps are the slowest.
            sweep[threads] = timed(model.train, sweeps, workers=threads) / sweeps
        unseen = [model.make_doc(words) for words in islice(documents(self.folder), INFERRED)]
        infer = {threads: timed(model.infer, unseen, workers=threads) for threads in (1, 2)}
        gains = {"gain": sweep[1] / sweep[2], "infer_gain": infer[1] / infer[2]}
        return {"seconds": 500 * sweep[2], "infer": len(unseen) / infer[2]} | gains

    def fitting(self):
        one, two, peer = self.fit(self.small, 1).seconds, self.fit(self.small, 2).seconds, self.peer()
        yield (
            "Default `fit`",
            f"{two:.1f} s",
            f"{peer['seconds'] / two:.1f}× tomotopy ({peer['seconds']:.1f} s)",
        )
        yield (
            "The same on one thread",
            f"{one:.1f} s",
            f"two are {one / two:.2f}× (tomotopy {peer['gain']:.2f}×)",
        )

    def extraction(self):
        def rate(seconds):
            return f"{self.many / seconds:,.0f} reviews a second"

        one, two, peer = self.extract(self.many, 1).seconds, self.extract(self.many, 2).seconds, self.peer()
        against = f"{self.many / two / peer['infer']:.0f}× `infer` ({peer['infer']:.0f} a second)"
        yield "`extract` to JSON Lines, five copies", rate(two), against
        yield (
            "The same on one thread",
            rate(one),
            f"two are {one / two:.2f}× (`infer` {peer['infer_gain']:.2f}×)",
        )

    def everyday(self):
        """Commands that are short enough to time several times."""
        shops = self.options.data / "problems" / "shops" / "reviews.jsonl"
        model, output = self.fit(self.small, 2).output, self.folder / "shops.html"
        tokens(shops, self.folder)
        turns = [
            (
                measure("report", shops, "--threads", 2, output=output).seconds,
                timed(tomotopy_model(self.folder, HEADLINE_TOPICS, 2).train, 500, workers=2),
                measure("extract", model, self.corpus(1), output=self.folder / "one.jsonl").seconds,
            )
            for _ in range(TURNS)
        ]
        report, peer, one = map(median, zip(*turns, strict=True))
        yield (
            "`report` of the shops, no model",
            f"{report:.1f} s",
            f"{peer / report:.2f}× tomotopy ({peer:.1f} s)",
        )
        yield "`extract` of one review", f"{one:.2f} s", ""

    def outputs(self):
        model, lines = self.fit(self.small, 2).output, self.extract(self.small, 2).seconds
        runs = {
            f"`extract` to {name}": self.extract(self.small, 2, *flags) for name, flags in OUTPUTS.items()
        }
        script = measure(model, self.corpus(self.small), output="-", program=("-c", SCRIPT))
        for title, run in (runs | {"`AspectExtractor.extract`": script}).items():
            against = f"{lines / run.seconds:.2f}× JSON Lines ({lines:.1f} s)"
            yield f"{title}, one copy", f"{run.seconds:.1f} s", against

    def report(self, size):
        model, output = self.fit(self.small, 2).output, self.folder / "report.html"
        return measure("report", model, self.corpus(size), "--threads", 2, output=output)

    def memory(self):
        runs = {
            "fit": (self.fit(self.small, 2), self.fit(self.large, 2, "--iterations", FEW_SWEEPS)),
            "extract": (self.extract(self.small, 2), self.extract(self.large, 2)),
            "report": (self.report(self.small), self.report(self.large)),
        }
        for name, (small, large) in runs.items():
            against = f"{large.megabytes / small.megabytes:.2f}× one copy ({small.megabytes:.0f} MB)"
            yield f"Memory of `{name}`, ten copies", f"{large.megabytes:.0f} MB", against


PARTS = {
    "everyday": Speed.everyday,
    "fit": Speed.fitting,
    "extract": Speed.extraction,
    "outputs": Speed.outputs,
    "memory": Speed.memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument("--reviews", type=int, help="use only so many of the Yelp reviews, for a quick look")
    parser.add_argument("--peer-sweeps", type=int, default=30, help="their time is scaled up to 500")
    parser.set_defaults(model="segment", iterations=None)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        speed = Speed(options, Path(folder))
        speed.compile_kernels()
        rows = (row for part in options.parts or PARTS for row in PARTS[part](speed))
        print_table(["Work", "Measured", "Compared"], rows)


if __name__ == "__main__":
    main()
