"""A sample to try things on: reviews of five fictional restaurants, 20 annotated and 50 checked.

The reviews are model-written and the annotations model-labelled, so they measure nothing.
"""

from pathlib import Path

REVIEWS = Path(__file__).with_name("reviews.csv")
ANNOTATIONS = Path(__file__).with_name("annotations.jsonl")
CHECKED = Path(__file__).with_name("checked.jsonl")
ASPECTS = Path(__file__).with_name("aspects.toml")
