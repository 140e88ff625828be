"""Time the samplers of aspectra, tomotopy and MALLET on the Yelp corpus. docs/speed.md gives the method.

python benchmarks/lda_speed.py DATA                               all the timings
python benchmarks/lda_speed.py DATA --peer-sweeps 40              project the peers' slowest runs
python benchmarks/lda_speed.py DATA --only aspectra --topics 60   rerun a part, and keep the rest
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

PEER_SWEEPS = 300
HEADLINE_TOPICS = 60
PARTS = ("tomotopy", "aspectra", "mallet", "scaling", "commands", "starts")
STARTS = list(product((100, 300), (True, False)))
CONTENDERS = Path(__file__).with_name("lda_contenders.py")
WHOLE = ["--unit", "review", "--topics", HEADLINE_TOPICS, "--iterations", 500]


def measured(*command):
    """A process's output, seconds and peak resident megabytes."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return output, {"seconds": time.perf_counter() - started, "megabytes": megabytes}


def contend(name, **job):
    output, used = measured(CONTENDERS, name, json.dumps(job, default=str))
    return used | json.loads(output.splitlines()[-1])


def samplers(args, corpus, folder, results):
    """Yields each run's key and result. tomotopy on the most threads goes first: it sets the target."""
    names = [name for name in PARTS[:3] if name in args.only]
    if not names:
        return
    contend("tokens", corpus=corpus, folder=folder)
    for topics, name, threads in product(args.topics, names, sorted(args.threads, reverse=True)):
        job = {"folder": folder, "topics": topics, "threads": threads}
        target = results.get(f"target {topics}")
        sets_target = name == "tomotopy" and (threads == os.cpu_count() or target is None)
        if name == "aspectra":
            if target is None:
                sys.exit(f"There is no target for K={topics} yet. Run tomotopy first.")
            job |= {"corpus": corpus, "target": target, "seed": args.seed}
        else:
            job["sweeps"] = PEER_SWEEPS if sets_target else min(args.peer_sweeps, PEER_SWEEPS)
            if name == "mallet":
                job["program"] = args.mallet
        result = contend(name, **job)
        if sets_target:
            yield f"target {topics}", result["log_joint"]
        yield f"{name} {topics} {threads}", result


def commands(args, corpus, folder):
    labels, model = folder / "labels.jsonl", folder / "model.aspectra"
    with (args.data / "tasks/restaurants/pool.jsonl").open(encoding="utf-8") as pool:
        labels.write_text("".join(islice(pool, 20)), encoding="utf-8")
    guided = ["--annotations", labels]
    fits = {"lda": ["--model", "lda", *WHOLE], "sslda": ["--model", "sslda", *WHOLE, *guided]}
    small = args.data / "tasks/restaurants/reviews.jsonl"
    for name in fits:
        # A short run first, so that compiling the kernels, which happens once, is not timed.
        measured("-m", "aspectra", "fit", small, *fits[name], "--iterations", 2, "-o", model)
        yield name, measured("-m", "aspectra", "fit", corpus, *fits[name], "-o", model)[1]


def scaling(args, corpus):
    for topics in args.topics:
        yield f"scaling {topics}", contend("scaling", corpus=corpus, topics=topics, threads=max(args.threads))


def scaling_table(results):
    yield "| K | One thread, ms a sweep | All threads, ms | Speed-up | Separate chains |"
    yield "|---|---|---|---|---|"
    for topics in sorted(int(key.split()[1]) for key in results if key.startswith("scaling ")):
        one, every, separate = (results[f"scaling {topics}"][name] for name in ("one", "all", "separate"))
        times = f"{1e3 / one:.0f} | {1e3 / every:.0f}"
        yield f"| {topics} | {times} | {every / one:.2f}× | {separate / one:.2f}× |"


def starts(corpus):
    for sweeps, warm in STARTS:
        yield (
            f"start {sweeps} {warm}",
            contend("start", corpus=corpus, topics=HEADLINE_TOPICS, sweeps=sweeps, warm=warm),
        )


def start_table(results):
    yield "| Start | Cost in sweeps | Log joint a token | Held-out perplexity |"
    yield "|---|---|---|---|"
    for sweeps, warm in STARTS:
        if run := results.get(f"start {sweeps} {warm}"):
            start = "warm" if warm else "cold"
            yield f"| {start} | {sweeps} | {run['log_joint']:.3f} | {run['perplexity']:.0f} |"


def sampler_table(results):
    yield "| K | Threads | Sampler | Seconds | Against tomotopy | Sweeps | Log joint a token | Peak MB |"
    yield "|---|---|---|---|---|---|---|---|"
    runs = [key.split() for key in results if key.split()[0] in PARTS and key.count(" ") == 2]
    for name, topics, threads in sorted(runs, key=lambda run: (int(run[1]), int(run[2]), run[0])):
        run, peer = results[f"{name} {topics} {threads}"], results.get(f"tomotopy {topics} {threads}")
        short = name != "tomotopy" and run["log_joint"] < results.get(f"target {topics}", -float("inf"))
        mark = "≈ " if run.get("projected") else "> " if short else ""
        ratio = f"{peer['seconds'] / run['seconds']:.1f}×" if peer else ""
        yield (
            f"| {topics} | {threads} | {name} | {mark}{run['seconds']:.1f} | {ratio} | {run['sweeps']:.0f} "
            f"| {run['log_joint']:.3f} | {run['megabytes']:.0f} |"
        )


def command_table(results):
    yield "| Command | Seconds | Peak MB | Compared |"
    yield "|---|---|---|---|"
    peer = results.get(f"tomotopy {HEADLINE_TOPICS} {os.cpu_count()}")
    whole = " ".join(map(str, WHOLE))
    titles = {"lda": f"`fit --model lda {whole}`", "sslda": "the same as `sslda`, with 20 annotated reviews"}
    for name, title in titles.items():
        if run := results.get(name):
            compared = f"{peer['seconds'] * 500 / PEER_SWEEPS / run['seconds']:.1f}× tomotopy" if peer else ""
            yield f"| {title} | {run['seconds']:.1f} | {run['megabytes']:.0f} | {compared} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", type=Path, help="other reviews than the Yelp corpus")
    parser.add_argument(
        "--only", nargs="*", choices=PARTS, default=PARTS[:-1], help="none: just print the tables"
    )
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 60, 200])
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, os.cpu_count()}))
    parser.add_argument("--peer-sweeps", type=int, default=PEER_SWEEPS, help="a multiple of 10")
    parser.add_argument("--seed", type=int, default=0, help="aspectra's")
    parser.add_argument("--mallet", default=shutil.which("mallet"))
    parser.add_argument("--results", type=Path, default=Path("lda_speed.json"))
    args = parser.parse_args()
    if "mallet" in args.only and not args.mallet:
        parser.error("mallet is not on PATH: give --mallet, or leave it out with --only")

    corpus = args.corpus or args.data / "corpora/yelp-restaurants.jsonl.gz"
    results = json.loads(args.results.read_text()) if args.results.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        whole = commands(args, corpus, Path(scratch)) if "commands" in args.only else ()
        scaled = scaling(args, corpus) if "scaling" in args.only else ()
        compared = starts(corpus) if "starts" in args.only else ()
        for runs in (samplers(args, corpus, Path(scratch), results), scaled, whole, compared):
            for key, result in runs:
                results[key] = result
                args.results.write_text(json.dumps(results, indent=1))
                print(key, result, file=sys.stderr)
    for table in (sampler_table, scaling_table, command_table, start_table):
        header, rule, *rows = table(results)
        if rows:
            print(header, rule, *rows, "", sep="\n")


if __name__ == "__main__":
    main()
