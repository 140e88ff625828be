"""Brings a model file of an older format up to the current one. The numbers here never change."""

from dataclasses import asdict
from typing import Any

import numpy as np

from aspectra.engine.base import State
from aspectra.pipeline.migration_sentiment import upgraded_sentiment
from aspectra.pipeline.migration_themes import upgraded_themes
from aspectra.text.language import conjunctions
from aspectra.text.words import TextConfig

Stored = tuple[dict[str, Any], State]

# Format 1 holds no config. These are the constants of aspectra 1.0.
_SEGMENT_1 = {
    "short_clause": 10,
    "stride": 4,
    "longest_piece": 12,
    "longest_segment": 6,
    "neighbours": 0.6,
    "short_piece": 0.5,
    "scorer_weight": 2.0,
    "least_evidence": 1e-6,
    "shares_in_scores": 0.5,
    "background": 0.2,
    "caution": 1000.0,
    "least_discovered": 0.4,
    "sentence_share": 0.5,
}
_WORD_MODEL_1 = {"rounds": 10, "sentence_votes": 2.0}


def upgraded(document: dict[str, Any], arrays: State, number: int) -> Stored:
    if number < 2:
        document, arrays = _from_format_1(document, arrays)
    if number < 3:
        document["config"]["vocabulary"].pop("emoji", None)
        document, arrays = upgraded_themes(*upgraded_sentiment(document, arrays))
        if document["settings"]["model"] == "segment":
            _fold_numbers(document, arrays)
        arrays["origin.held"] = np.empty(0, np.int64)
    return document, arrays


def _from_format_1(document: dict[str, Any], arrays: State) -> Stored:
    segment = document["settings"]["model"] == "segment"
    config = {"model": dict(_SEGMENT_1 if segment else _WORD_MODEL_1)}
    config["vocabulary"] = asdict(TextConfig())
    code = document["vocabulary"]["language"]
    language = {"code": code, "share": 1.0, "conjunctions": sorted(conjunctions(code))}
    vocabulary = document["vocabulary"] | {"languages": [language], "homes": {}, "renamed": {}}
    changed = {"config": config, "vocabulary": vocabulary}
    if segment:
        table = arrays["model.table"]
        arrays = arrays | {"model.wider": table[None][:0], "model.layout": table[:0]}
    return document | changed, arrays


def _fold_numbers(document: dict[str, Any], arrays: State) -> None:
    """Two numbers of the old config do their work as part of the smoothing and of the classifier's bias."""
    config, bias = document["config"]["model"], arrays["model.bias"]
    document["topics"]["eta"] += config.pop("caution") / len(arrays["topics.counts"])
    owners = np.minimum(arrays["topics.classes"], len(bias) - 1)
    shares = np.bincount(owners, arrays["topics.alpha"], len(bias)).clip(1e-3)
    shift = config.pop("shares_in_scores") / config["scorer_weight"] * np.log(shares)
    config["least_nearness"] = 0.0
    arrays["model.subjects"] = np.zeros((len(owners), len(arrays["space.centre"])), np.float32)
    arrays["model.bias"] = (bias - shift).astype(np.float32)
