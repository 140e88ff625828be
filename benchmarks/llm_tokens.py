"""The tokens that `teach` sends and gets, as a multiple of the reviews' own, by real tokenisers.

    python benchmarks/llm_tokens.py REVIEWS.jsonl...

A stand-in gives the longest replies that a model could: twelve aspects with full descriptions, and a label
of its own for every clause. It never finds a complaint that fits nothing.
"""

import argparse
import re
import warnings
from pathlib import Path

from tokenizers import Tokenizer

from aspectra import Guidance, read_reviews
from aspectra.pipeline.teaching import Course, Teacher
from aspectra.teachers.chat import Chat
from aspectra.teachers.labelling import Labels

# The first makes a token of a whole number, as OpenAI's and Meta's models do, and the second of each digit.
TOKENISERS = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
DESCRIPTION = "Late, lost or incomplete deliveries, the choice of slots, and news of where an order is"
# What a chat template and the reply's schema add to a request.
FRAME = 50


class StandIn(Chat):
    def __init__(self):
        super().__init__("http://localhost", "stand-in")
        self.said = []

    def send(self, question, shape):
        if shape is Labels:
            numbers = re.findall(r"(?m)^\d+", question.user)
            code = re.search(r"(?m)^[A-Z]+(?= late delivery 0)", question.system)[0]
            reply = Labels(labels=",".join(["1A+", *(f"{number}{code}-" for number in numbers[1:])]))
        else:
            reply = shape(
                aspects=[{"name": f"late delivery {n}", "description": DESCRIPTION} for n in range(12)]
            )
        self.said.append((f"{question.system}\n{question.user}", reply.model_dump_json()))
        return reply


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    for path in parser.parse_args().files:
        with StandIn() as chat:
            course = Course(
                Teacher(chat, threads=1, note=str), read_reviews(path, text_columns=["text"]), [], Guidance()
            )
            expected = course.preview().usage
            course.run()
        for name in TOKENISERS:
            encode = Tokenizer.from_pretrained(name).encode_batch
            sides = ([review.text for review in course.sample], *map(list, zip(*chat.said, strict=True)))
            own, sent, got = (sum(map(len, encode(texts))) for texts in sides)
            sent += FRAME * len(chat.said)
            print(
                f"{path} by {name}: {len(course.sample):,} reviews, {own:,} tokens; "
                f"{len(chat.said)} requests, {sent:,} in (expected {expected['input_tokens']:,}), "
                f"{got:,} out (expected {expected['output_tokens']:,}); {(sent + got) / own:.2f} times"
            )


if __name__ == "__main__":
    main()
