"""Whole commands against tomotopy, in one run on the Yelp corpus. Needs Linux, and an idle machine.

python benchmarks/speed.py DATA                   the table of docs/speed.md
python benchmarks/speed.py DATA extract memory    some of its rows
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from lda_speed import HEADLINE_TOPICS, contend
from scale import Benchmark, measure, print_table

COPIES = 5
# Memory does not depend on the number of sweeps, so the largest fit makes few.
FEW_SWEEPS = 4
OUTPUTS = {
    "CSV": ("spans.csv",),
    "Parquet": ("spans.parquet",),
    "`--per-review`, CSV": ("reviews.csv", "--per-review"),
}


class Speed(Benchmark):
    def __init__(self, options, folder):
        super().__init__(options, folder)
        self.many, self.peer = COPIES * self.small, cache(self.peer)

    def peer(self):
        contend("tokens", corpus=self.corpus(self.small), folder=self.folder)
        return contend("whole", folder=self.folder, topics=HEADLINE_TOPICS, sweeps=self.options.peer_sweeps)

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
        yield "`extract` to JSON Lines", rate(two), against
        yield (
            "The same on one thread",
            rate(one),
            f"two are {one / two:.2f}× (`infer` {peer['infer_gain']:.2f}×)",
        )
        for title, output in OUTPUTS.items():
            seconds = self.extract(self.many, 2, *output).seconds
            yield f"`extract` to {title}", rate(seconds), f"{two / seconds:.2f}× JSON Lines"
        model = self.fit(self.small, 2).output
        seconds = contend("extractor", model=model, corpus=self.corpus(self.many))["seconds"]
        yield "`AspectExtractor.extract`", rate(seconds), f"{two / seconds:.2f}× JSON Lines"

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


PARTS = {"fit": Speed.fitting, "extract": Speed.extraction, "memory": Speed.memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument("--reviews", type=int, help="use only so many of the Yelp reviews, for a quick look")
    parser.add_argument("--peer-sweeps", type=int, default=500, help="fewer are scaled up to 500")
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
