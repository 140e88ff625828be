"""`--encoder minilm` against sentence-transformers, on the same model and sentences, on one thread.

    python benchmarks/encoder.py REVIEWS

The two take turns, and each one's least CPU time counts. Neither's loading is timed.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

from aspectra import read_reviews
from aspectra.teachers.encoder import SMALL, load_encoder
from aspectra.teachers.reading import use_threads
from aspectra.text.words import sentences


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--sentences", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    reviews = islice(read_reviews(options.reviews), options.sentences)
    # Without repeats, which aspectra would read only once.
    distinct = dict.fromkeys(one.text[start:end] for one in reviews for start, end in sentences(one.text))
    texts = list(distinct)[: options.sentences]

    torch.set_num_threads(1)
    use_threads(1)
    repository, _, revision = SMALL.partition("@")
    theirs = SentenceTransformer(repository, revision=revision, device="cpu")
    contenders = {"aspectra": load_encoder("minilm").encode, "sentence-transformers": theirs.encode}
    seconds, vectors = dict.fromkeys(contenders, float("inf")), {}
    for _ in range(options.rounds):
        for name, encode in contenders.items():
            start = time.process_time()
            vectors[name] = encode(texts)
            seconds[name] = min(seconds[name], time.process_time() - start)

    for name, taken in seconds.items():
        print(f"{name}: {len(texts) / taken:,.0f} sentences a second")
    cosines = (vectors["aspectra"] * vectors["sentence-transformers"]).sum(axis=1)
    print(
        f"{seconds['sentence-transformers'] / seconds['aspectra']:.2f} times as fast on {len(texts):,} "
        f"sentences. The cosine of the two vectors is {cosines.mean():.4f}, and {cosines.min():.4f} at least."
    )


if __name__ == "__main__":
    main()
