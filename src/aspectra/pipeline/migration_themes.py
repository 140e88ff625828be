"""Turns the themes, their space and the encoder that 1.0 or 2.0 stored into today's.

2.0 matched a theme by cues and by a centre. The centre stays, and each cue becomes a claim of its words.
"""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from aspectra.engine.base import State
from aspectra.kernels.meaning import unit

# 2.0's least role of a word that may name something, and the sides of a span.
# It counted a request as a complaint.
_SPECIFIC, _STANCES = 5, ([0, 3], [1], [2])
# What 2.0 multiplied a cosine with an aspect's region by.
_SHARPNESS = 10.0
# What 2.0 took off a bar, on average, for a span that is much of its review.
_SLACK = 0.15


def upgraded_themes(document: dict[str, Any], arrays: State) -> tuple[dict[str, Any], State]:
    """Takes a file of format 2, and changes it in place."""
    configs, naming = document["config"], document["naming"]
    document.pop("breaks", None)
    configs.pop("breaks", None)
    old, config = document.pop("themes", None), configs.pop("themes", {})
    _add_space(document, arrays, old, config)
    width, none = (
        len(arrays["space.centre"]) + len(arrays.get("space.encoder_axes", ())),
        len(naming["classes"]),
    )
    entries, patterns, regions = [], [], np.zeros((0, width), np.float32)
    centres, naming["general"] = regions, -1
    if old:
        entries, regions, centres = old["entries"], arrays["themes.regions"], arrays["themes.centres"]
        patterns = _patterns(old, arrays, document["vocabulary"]["forms"])
    if document["settings"]["model"] == "segment":
        configs["model"] |= {"sharpness": _SHARPNESS, "bar": 0.0}
        arrays["model.dense"] = np.pad(arrays["model.dense"], ((len(arrays["space.centre"]), 0), (0, 0)))
        if missing := len(arrays.get("space.encoder_centre", ())) - len(arrays["model.centre"]):
            arrays["model.dense"] = np.pad(arrays["model.dense"], ((0, missing), (0, 0)))
        del arrays["model.centre"]
        arrays |= {"model.centres": regions[:0], "model.centre_classes": np.zeros(0, np.int32)}

    numbers = np.append(np.arange(len(naming["shown"])), -1)
    if len(regions):
        numbers = _make_classes(document, arrays, regions)
    elif old and (other := old["other"]) >= 0:
        naming["shown"][none], naming["shown"][other], numbers[other] = naming["shown"][other], None, none
    for number, entry in enumerate(entries):
        stances = {
            stance for pattern in patterns if pattern["theme"] == number for stance in pattern["stances"]
        }
        entry["kind"] = (
            "any" if (0 in stances) == (2 in stances) else "complaint" if 0 in stances else "praise"
        )
        entry["owner"] = int(numbers[entry["owner"]])
    for pattern in patterns:
        pattern["home"] = int(numbers[pattern["home"]])
    if entries and entries[-1]["origin"] == "general":
        naming["general"] = entries[-1]["owner"]
        theme = len(entries) - 1 if naming["shown"][naming["general"]] else -1
        patterns.append({"theme": theme, "home": naming["general"], "stances": [0, 1, 2, 3], "bar": -1.0})
        entries, centres = entries[: len(entries) - (theme < 0)], np.pad(centres, ((0, 1), (0, 0)))
    document["themes"] = {
        "entries": entries,
        "patterns": patterns,
        "sampled": old["sampled"] if old else [0, 0],
    }
    kept = {name: array for name, array in arrays.items() if not name.startswith(("themes.", "breaks."))}
    return document, kept | {"themes.centres": centres}


def _add_space(
    document: dict[str, Any], arrays: State, old: dict[str, Any] | None, config: dict[str, Any]
) -> None:
    """The themes' words, and one encoder for aspects and themes. With no themes, it has no dimensions."""
    n_forms, n_terms = (len(document["vocabulary"][name]) for name in ("forms", "terms"))
    rows, of_term = np.zeros(n_forms, np.int32), np.full(n_terms, -1, np.int32)
    codes, scales, roles = np.zeros((1, 0), np.int8), np.zeros(1, np.float32), np.full(1, _SPECIFIC)
    if old:
        rows, codes, scales, roles = (
            arrays[f"themes.{name}"] for name in ("of_form", "codes", "scales", "roles")
        )
        terms = arrays["vocabulary.form_terms"]
        of_term[terms[terms >= 0]] = np.flatnonzero(terms >= 0)
    nothing = np.zeros((0, codes.shape[1]), np.float32)
    space: State = {
        "codes": codes[rows],
        "scales": scales[rows],
        "specific": roles[rows] >= _SPECIFIC,
        "of_term": of_term,
    }
    space |= {"axes": nothing.T, "centre": nothing.sum(axis=0), "verdicts": nothing}

    encoder = document["model"].pop("encoder", None)
    if encoder:
        space |= {"encoder_centre": arrays["model.centre"]}
        space |= {"encoder_axes": np.zeros((0, len(arrays["model.centre"])), np.float32)}
        for name in [name for name in arrays if name.startswith("model.adapter.")]:
            space[name.removeprefix("model.")] = arrays.pop(name)
    if old and old["encoder"]:
        encoder = encoder or {"name": old["encoder"][0], "fingerprint": old["encoder"][1], "scale": 1.0}
        space = (
            {"encoder_centre": arrays["themes.centre"]} | space | {"encoder_axes": arrays["themes.basis"].T}
        )
    arrays |= {f"space.{name}": array for name, array in space.items()}
    document["space"] = {"encoder": encoder}
    document["config"]["space"] = {
        # 2.0 read joined spans, which a piece with its sentence stands in for.
        "sentence": 1.0,
        "context_words": 2 * config.get("context_words", 25.0),
        "most_context": 2 * config.get("most_context", 1.5),
        "usual_length": 14.0,
        "heaviest": 1.6,
        "verdict": 1.0,
        "encoder_share": config.get("encoder_share", 0.7),
        "sentence_share": document["config"]["model"].pop("sentence_share", 0.25),
    }


def _patterns(old: dict[str, Any], arrays: State, forms: list[str]) -> list[dict[str, Any]]:
    # A key is twice a word's row, plus 1 if it is negated. A row holds a word's inflections and synonyms.
    spellings: dict[int, dict[int, str]] = defaultdict(dict)
    for row, term, form in zip(arrays["themes.of_form"], arrays["vocabulary.form_terms"], forms, strict=True):
        spellings[row].setdefault(term, form)
    patterns = []
    for pattern in old["patterns"]:
        cues = [[spellings[key // 2].values() for key in cue] for cue in pattern["cues"] if cue]
        stances = [stance for side in pattern["sides"] for stance in _STANCES[side]]
        kept = {name: pattern[name] for name in ("theme", "home")} | {"bar": pattern["bar"] - _SLACK}
        patterns.append(
            kept | {"stances": stances, "claims": [list(words) for cue in cues for words in product(*cue)]}
        )
    return patterns


def _make_classes(document: dict[str, Any], arrays: State, regions: np.ndarray) -> np.ndarray:
    """2.0's unguided aspects were regions of the space. Each becomes a class with that centre, and a topic.

    Returns each old class's new number, and then -1.
    """
    shown, old = document["naming"]["shown"], np.flatnonzero(regions.any(axis=1))
    order = [*old.tolist(), *(number for number in range(len(shown)) if number not in old)]
    numbers, size = np.append(np.argsort(order), -1), len(old) + 1
    names = [shown[n][0] if shown[n] and shown[n] not in shown[:n] else f"class {n}" for n in old.tolist()]
    document["naming"] |= {"classes": names, "shown": [shown[number] for number in order]}

    classes = numbers[arrays["topics.classes"]]
    classes = np.append(classes, np.setdiff1d(np.arange(len(old)), classes)).astype(np.int32)
    added = len(classes) - len(arrays["topics.alpha"])
    arrays |= {
        "topics.classes": classes,
        "topics.counts": np.pad(arrays["topics.counts"], ((0, 0), (0, added))),
        "topics.alpha": np.pad(arrays["topics.alpha"], (0, added), "mean"),
        "topics.gamma": np.eye(size)[classes],
        "model.segments": np.pad(arrays["model.segments"], (0, added)),
        "model.centres": unit(regions[old]),
        "model.centre_classes": np.arange(len(old), dtype=np.int32),
    }
    for name in ("table", "dense", "bias", "wider", "layout"):
        arrays[f"model.{name}"] = np.zeros((*arrays[f"model.{name}"].shape[:-1], size), np.float32)
    return numbers
