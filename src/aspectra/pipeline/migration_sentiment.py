"""Turns the sentiment that 1.0 or 2.0 stored into today's. What it learnt is kept, over today's lexicon."""

from dataclasses import asdict
from typing import Any

import numpy as np

from aspectra.engine.base import State
from aspectra.models.sentiment.answers import always_idle
from aspectra.models.sentiment.clauses import HEADS, PRAISE
from aspectra.models.sentiment.lexicon import load_lexicon, stem
from aspectra.models.sentiment.model import SentimentConfig

# The log-odds of 1.0 count evidence several times over, and this brings them to today's scale.
_SCALE_1 = 0.6
# What 1.0 gave a negator, and the factor on a negated word's weight. Its negators had the roles 1 and 2.
_NEGATOR_1, _NEGATED_1 = -1.0, -0.6
# Today's kinds of evidence: the place of each among 2.0's, and the weight that it had before any label.
_EVIDENCE_2 = {
    "praise": [(0, 0.0), (1, 0.9), (2, 0.7), (3, 0.95), (4, 0.1), (5, 1.1), (7, 1.1)],
    "opinion": [(0, 0.6), (3, 0.9), (4, -3.8), (5, 0.5), (6, 1.0)],
}


def upgraded_sentiment(document: dict[str, Any], arrays: State) -> tuple[dict[str, Any], State]:
    """Takes a file of format 1 or 2, whose vocabulary is already in the form of format 2."""
    document, old = dict(document), document["sentiment"]
    configs = document["config"] = dict(document["config"])
    lexicon = load_lexicon([language["code"] for language in document["vocabulary"]["languages"]])
    forms, config = document["vocabulary"]["forms"], asdict(SentimentConfig.under(lexicon))
    # 2.0 saved a model of 1.0 with 1.0's sentiment, so the format's number can't tell.
    if "sentiment.words" in arrays:
        config["base_rate"], tokens = _SCALE_1 * old["bias"], _tokens_1(old["lexicon"], forms, arrays)
    else:
        # The rows after the words' held pairs of words, which add too little to keep.
        config["base_rate"], tokens = (
            configs["sentiment"]["base_rate"],
            arrays["sentiment.tokens"][: 3 * len(forms)],
        )
        for name, kinds in _EVIDENCE_2.items():
            moved = [configs["sentiment"][name][place] - usual for place, usual in kinds]
            config[name] = np.add(config[name], moved).tolist()

    keys, configs["sentiment"] = lexicon.keys(forms), config
    idle = always_idle(forms, keys, set(document["vocabulary"]["stop_words"]), lexicon)
    new = {"keys": keys, "idle": idle, "tokens": tokens}
    document["sentiment"] = {"lexicon": asdict(lexicon), "clauses": old["clauses"], "encoded": None}
    if encoder := document.pop("encoded_sentiment", None):
        document["sentiment"]["encoded"] = encoder
        blend = configs.pop("encoded_sentiment")
        new |= {name: arrays[f"encoded_sentiment.{name}"] for name in ("dense", "bias")}
        new["blend"] = np.array([blend["fast"], blend["encoded"]], float)
    others = {name: array for name, array in arrays.items() if not name.split(".")[0].endswith("sentiment")}
    return document, others | {f"sentiment.{name}": array for name, array in new.items()}


def _tokens_1(lexicon: dict[str, Any], forms: list[str], arrays: State) -> np.ndarray:
    """1.0 stored each word's weight, plain and negated, as one sum of its lexicon's and the learnt one."""
    listed = np.zeros((len(forms), 2))
    for row, (form, root) in enumerate(zip(forms, stem(forms, lexicon["language"]), strict=True)):
        openings = lexicon["stems"].get(root, {})
        fitting = (weight for opening, weight in openings.items() if form.startswith(opening))
        weight = next(fitting, lexicon["words"].get(form, 0.0))
        role = lexicon["roles"].get(form, 0)
        listed[row] = (_NEGATOR_1 * (role in (1, 2)), 0) if role else (weight, _NEGATED_1 * weight)
    tokens = np.zeros((len(forms), 3, len(HEADS)), np.float32)
    tokens[:, :2, PRAISE] = _SCALE_1 * (arrays["sentiment.words"] - listed)
    return tokens.reshape(-1, len(HEADS))
