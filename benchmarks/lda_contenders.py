"""One run of one sampler, in a process of its own. lda_speed.py starts it, and reads the JSON it prints."""

import gzip
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from lda_speed import PEER_SWEEPS
from scipy.special import gammaln

ALPHA, ETA = 0.1, 0.01
CHECK_EVERY = 3
MOST_SWEEPS = 300
HELD_OUT = 100
TURNS, TURN_SWEEPS = 10, 3


def log_joint(terms, topics, doc_start, n_topics):
    """log p(words, topics) a token, with θ and β integrated out. Every contender is judged by it."""

    def draws(owners, outcomes, size, prior):
        cells = np.unique(owners.astype(np.int32) * size + outcomes, return_counts=True)[1]
        inside = (gammaln(cells + prior) - gammaln(prior)).sum()
        return inside + (gammaln(size * prior) - gammaln(np.bincount(owners) + size * prior)).sum()

    docs = np.repeat(np.arange(len(doc_start) - 1, dtype=np.int32), np.diff(doc_start))
    return (draws(docs, topics, n_topics, ALPHA) + draws(topics, terms, int(terms.max()) + 1, ETA)) / len(
        terms
    )


def streamed(corpus):
    # aspectra is imported only where it is used, so that it adds nothing to a peer's memory.
    from aspectra.formats.reviews import ReadOptions, ReviewFiles

    return iter(ReviewFiles([Path(corpus)], ReadOptions()))


def prepared(reviews, threads=None, **choices):
    from aspectra.pipeline.fit import prepare
    from aspectra.records import Guidance
    from aspectra.settings import Settings

    settings = Settings(model="lda", unit="review", alpha=ALPHA, eta=ETA, **choices)
    return prepare(reviews, [], Guidance(), settings, threads)


def tokens(corpus, folder):
    """Write aspectra's terms for the peers, a review a line."""
    with prepared(streamed(corpus)) as training, Path(folder, "tokens.txt").open("w") as file:
        for shard, *_ in training.engine.parts:
            for start, stop in pairwise(shard.review_start):
                if terms := [term for term in shard.terms[start:stop].tolist() if term >= 0]:
                    print("review", "none", *terms, file=file)
    return {}


def documents(folder):
    with Path(folder, "tokens.txt").open() as lines:
        yield from (line.split()[2:] for line in lines)


def projected(times):
    """From the seconds at every tenth sweep: sweeps that were not run go at the pace of the last ten."""
    sweeps = 10 * (len(times) - 1)
    seconds = times[-1] - times[0] + (PEER_SWEEPS - sweeps) * (times[-1] - times[-2]) / 10
    return {"seconds": seconds, "sweeps": sweeps, "projected": sweeps < PEER_SWEEPS}


class ReachedError(Exception):
    """Ends a fit that has reached its target."""


def aspectra(corpus, folder, topics, threads, target, seed):
    """One fit finds the sweep that reaches the target. The same fit is then timed with no scoring in it."""
    from aspectra.models.lda.fit import fit as fit_words
    from aspectra.models.lda.gibbs import warm_start

    scores = {}

    def score(stage, done, total):
        if stage != "Sampling" or done % CHECK_EVERY:
            return
        states = [part.state for part in training.engine.parts]
        terms, drawn = (np.concatenate([state[name] for state in states]) for name in ("terms", "topics"))
        doc_start = np.cumsum(np.concatenate([[0], *(np.diff(state["doc_start"]) for state in states)]))
        scores[done] = log_joint(terms, drawn, doc_start, topics)
        if scores[done] >= target:
            raise ReachedError

    def stop(stage, done, total):
        if stage == "Sampling" and done == last:
            raise ReachedError

    with prepared(streamed(corpus), threads, n_topics=topics, iterations=MOST_SWEEPS, seed=seed) as training:
        with suppress(ReachedError):
            fit_words(replace(training, progress=score))
        last, started = max(scores), time.perf_counter()
        with suppress(ReachedError):
            fit_words(replace(training, progress=stop))
        seconds = time.perf_counter() - started
        warm = sum(1 / stride for _, stride in warm_start(training, topics))
    return {"seconds": seconds, "sweeps": warm + last, "log_joint": scores[last]}


def scaling(corpus, topics, threads):
    """One thread, all threads, and as many separate chains take turns, so that drift hits them alike."""
    from aspectra.engine.threads import Engine
    from aspectra.models.lda.gibbs import Chain, warm_start
    from aspectra.models.lda.problem import pose

    def chain_on(count):
        engine = stack.enter_context(closing(Engine(count)))
        for part in training.engine.parts:
            engine.add(part.shard)
        return Chain(replace(training, engine=engine), pose(training))

    def rate(chain, turn):
        started = time.perf_counter()
        for sweep in range(TURN_SWEEPS):
            chain.sweep(turn * TURN_SWEEPS + sweep + 1, 0)
        return TURN_SWEEPS / (time.perf_counter() - started)

    with prepared(streamed(corpus), n_topics=topics) as training, ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        one, every, *separate = map(chain_on, [1, threads, *[1] * threads])
        for number, stage in enumerate(warm_start(training, topics)):
            every.warm(-number, *stage)
        for chain in (one, *separate):
            chain.restore(every.state())
            for shard in range(every.engine.n_shards):
                chain.engine.set_state(shard, every.engine.changed_state(shard))
        rates = [
            (rate(one, turn), rate(every, turn), sum(pool.map(rate, separate, [turn] * threads)))
            for turn in range(TURNS + 1)
        ]
    # The first turn still places the tokens that the warm start left out.
    return dict(zip(("one", "all", "separate"), np.mean(rates[1:], axis=0).tolist(), strict=True))


def start(corpus, topics, sweeps, warm):
    """What the warm start does for the last sample's fit to reviews that it never saw."""
    from aspectra.evaluation.perplexity import perplexity
    from aspectra.models.base import Topics
    from aspectra.models.lda import gibbs
    from aspectra.models.lda.gibbs import Chain
    from aspectra.models.lda.problem import pose
    from aspectra.settings import InferenceOptions

    reviews = list(streamed(corpus))
    unseen = [review.text for review in reviews[::HELD_OUT]]
    del reviews[::HELD_OUT]
    with prepared(reviews, n_topics=topics) as training:
        plan = gibbs.warm_start(training, topics) if warm else []
        full = sweeps - round(sum(1 / stride for _, stride in plan))
        settings = replace(training.settings, iterations=full, inference=InferenceOptions(burn_in=full - 1))
        training = replace(training, settings=settings)
        counts, _, priors, trace = gibbs.run(training, Chain(training, pose(training)), plan)
    fitted = Topics(counts, priors.alpha, ETA, np.ones((topics, 1)), np.zeros(topics, np.int32))
    held_out = perplexity(fitted, training.vocabulary.batch(unseen).shard, unit="review")
    return {"log_joint": trace[-1][1], "perplexity": held_out}


def tomotopy_model(folder, topics, threads):
    from tomotopy import LDAModel

    model = LDAModel(k=topics, alpha=ALPHA, eta=ETA, seed=0)
    model.optim_interval = 0
    for words in documents(folder):
        model.add_doc(words)
    model.train(0, workers=threads)
    return model


def tomotopy(folder, topics, threads, sweeps):
    model = tomotopy_model(folder, topics, threads)
    times = [time.perf_counter()]
    for _ in range(sweeps // 10):
        model.train(10, workers=threads)
        times.append(time.perf_counter())
    terms = np.concatenate([np.asarray(doc.words, np.int32) for doc in model.docs])
    drawn = np.concatenate([np.asarray(doc.topics, np.uint16) for doc in model.docs])
    doc_start = np.cumsum([0, *map(len, model.docs)])
    return projected(times) | {"log_joint": log_joint(terms, drawn, doc_start, topics)}


def mallet(folder, topics, threads, sweeps, program):
    """Its log gives the times, which leaves out the start of Java and the writing of the state."""
    imported, state = Path(folder, "tokens.mallet"), Path(folder, "state.gz")
    if not imported.exists():
        source = ["--input", Path(folder, "tokens.txt"), "--token-regex", r"\d+", "--keep-sequence"]
        subprocess.run([program, "import-file", *source, "--output", imported], check=True)
    options = {"input": imported, "output-state": state, "num-topics": topics, "num-threads": threads}
    options |= {"alpha": ALPHA * topics, "beta": ETA, "optimize-interval": 0, "num-iterations": sweeps}
    options |= {"show-topics-interval": 0, "random-seed": 1}
    flags = [text for name, value in options.items() for text in (f"--{name}", str(value))]
    with subprocess.Popen([program, "train-topics", *flags], stderr=subprocess.PIPE, text=True) as process:
        times = [
            time.perf_counter() for line in process.stderr if "total tokens" in line or "LL/token" in line
        ]
    if process.returncode:
        sys.exit("MALLET failed")
    with gzip.open(state, "rt") as lines:
        docs, terms, drawn = np.loadtxt(lines, np.int32, usecols=(0, 3, 5), unpack=True)
    doc_start = np.append(0, np.bincount(docs).cumsum())
    return projected(times) | {"log_joint": log_joint(terms, drawn, doc_start, topics)}


if __name__ == "__main__":
    run = {job.__name__: job for job in (tokens, aspectra, scaling, start, tomotopy, mallet)}[sys.argv[1]]
    print(json.dumps(run(**json.loads(sys.argv[2]))))
