"""Brings a model file of an older format up to the current one, in place. The numbers here never change."""

from collections import defaultdict
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from aspectra.engine.base import State
from aspectra.kernels.meaning import unit
from aspectra.models.sentiment.answers import always_idle
from aspectra.models.sentiment.clauses import HEADS, PRAISE
from aspectra.models.sentiment.lexicon import load_lexicon, stem
from aspectra.models.sentiment.model import SentimentConfig
from aspectra.models.themes.model import Pattern
from aspectra.text.language import conjunctions
from aspectra.text.shard import CONJUNCTION, GAPS
from aspectra.text.words import TextConfig

Values = dict[str, Any]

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
# The log-odds of 1.0 count evidence several times over, and this brings them to today's scale.
_SCALE_1 = 0.6
# What 1.0 gave a negator, and the factor on a negated word's weight. Its negators had the roles 1 and 2.
_NEGATOR_1, _NEGATED_1 = -1.0, -0.6
# Today's kinds of evidence: the place of each among 2.0's, and the weight that it had before any label.
_EVIDENCE_2 = {
    "praise": [(0, 0.0), (1, 0.9), (2, 0.7), (3, 0.95), (5, 1.1), (7, 1.1)],
    "opinion": [(0, 0.6), (3, 0.9), (4, -3.8), (5, 0.5), (6, 1.0)],
}
# The least role of a word that may name something, and the stances of each side: a request was a complaint.
_SPECIFIC_2, _STANCES_2 = 5, ([0, 3], [1], [2])
# The factor on a cosine with an aspect's region, and the mean slack of a span that is much of its review.
_SHARPNESS_2, _SLACK_2 = 10.0, 0.15


def upgrade(document: Values, arrays: State, number: int) -> None:
    """From the format with this number, 1 or 2. Each step reads what the ones before it wrote."""
    is_segment = document["settings"]["model"] == "segment"
    if number == 1:
        _to_format_2(document, arrays, is_segment)
    document["config"]["vocabulary"].pop("emoji", None)
    arrays["origin.held"] = np.empty(0, np.int64)
    _take(document, arrays, "breaks")
    _sentiment(document, arrays)
    themes, config, tables = _take(document, arrays, "themes")
    _space(document, arrays, themes, config, tables)
    if is_segment:
        _classifier(document, arrays)
    _themes(document, arrays, themes, tables)
    if is_segment:
        _fold_numbers(document, arrays)


def _take(document: Values, arrays: State, part: str) -> tuple[Values, Values, State]:
    """Remove a part, and return its values, its config and its arrays. They are empty if there is none."""
    names = [name for name in arrays if name.startswith(f"{part}.")]
    tables = {name.removeprefix(f"{part}."): arrays.pop(name) for name in names}
    return document.pop(part, None) or {}, document["config"].pop(part, {}), tables


def _put(arrays: State, part: str, **tables: np.ndarray) -> None:
    arrays |= {f"{part}.{name}": table for name, table in tables.items()}


def _to_format_2(document: Values, arrays: State, is_segment: bool) -> None:
    model, code = _SEGMENT_1 if is_segment else _WORD_MODEL_1, document["vocabulary"]["language"]
    document["config"] = {"model": dict(model), "vocabulary": asdict(TextConfig())}
    language = {"code": code, "share": 1.0, "conjunctions": sorted(conjunctions(code))}
    document["vocabulary"] |= {"languages": [language], "homes": {}, "renamed": {}}
    if is_segment:
        _put(arrays, "model", wider=arrays["model.table"][None][:0], layout=arrays["model.table"][:0])


def _sentiment(document: Values, arrays: State) -> None:
    """What it learnt is kept, over today's lexicon."""
    (old, numbers, tables), vocabulary = _take(document, arrays, "sentiment"), document["vocabulary"]
    lexicon = load_lexicon([language["code"] for language in vocabulary["languages"]])
    forms, config = vocabulary["forms"], asdict(SentimentConfig.under(lexicon))
    # 2.0 saved a model of 1.0 with 1.0's sentiment, so the format's number can't tell.
    if "words" in tables:
        config["base_rate"] = _SCALE_1 * old["bias"]
        tokens = _tokens_1(old["lexicon"], forms, tables["words"])
    else:
        # The rows after the words' held pairs of words, which add too little to keep.
        config["base_rate"], tokens = numbers["base_rate"], tables["tokens"][: 3 * len(forms)]
        for name, kinds in _EVIDENCE_2.items():
            config[name] = np.add(config[name], [numbers[name][n] - usual for n, usual in kinds]).tolist()
    keys = lexicon.keys(forms)
    idle = always_idle(forms, keys, set(vocabulary["stop_words"]), lexicon)
    _put(arrays, "sentiment", keys=keys, idle=idle, tokens=tokens)
    encoder, shares, head = _take(document, arrays, "encoded_sentiment")
    document["sentiment"] = {"lexicon": asdict(lexicon), "clauses": old["clauses"], "encoded": None}
    if encoder:
        document["sentiment"]["encoded"] = encoder
        blend = np.array([shares["fast"], shares["encoded"]], float)
        _put(arrays, "sentiment", dense=head["dense"], bias=head["bias"], blend=blend)
    document["config"]["sentiment"] = config


def _tokens_1(lexicon: Values, forms: list[str], weights: np.ndarray) -> np.ndarray:
    """1.0 stored each word's weight, plain and negated, as one sum of its lexicon's and the learnt one."""
    listed = np.zeros((len(forms), 2))
    for row, (form, root) in enumerate(zip(forms, stem(forms, lexicon["language"]), strict=True)):
        openings = lexicon["stems"].get(root, {})
        fitting = (weight for opening, weight in openings.items() if form.startswith(opening))
        weight = next(fitting, lexicon["words"].get(form, 0.0))
        role = lexicon["roles"].get(form, 0)
        listed[row] = (_NEGATOR_1 * (role in (1, 2)), 0) if role else (weight, _NEGATED_1 * weight)
    tokens = np.zeros((len(forms), 3, len(HEADS)), np.float32)
    tokens[:, :2, PRAISE] = _SCALE_1 * (weights - listed)
    return tokens.reshape(-1, len(HEADS))


def _space(document: Values, arrays: State, themes: Values, config: Values, tables: State) -> None:
    """The themes' words, and one encoder for aspects and themes. With no themes, it has no dimensions."""
    terms, of_term = arrays["vocabulary.form_terms"], np.full(len(document["vocabulary"]["terms"]), -1, "i4")
    codes, scales = np.zeros((len(terms), 0), np.int8), np.zeros(len(terms), np.float32)
    specific = np.ones(len(terms), bool)
    if themes:
        codes, scales, roles = (tables[name][tables["of_form"]] for name in ("codes", "scales", "roles"))
        specific, of_term[terms[terms >= 0]] = roles >= _SPECIFIC_2, np.flatnonzero(terms >= 0)
    nothing = np.zeros((0, codes.shape[1]), np.float32)
    _put(arrays, "space", codes=codes, scales=scales, specific=specific, of_term=of_term)
    _put(arrays, "space", axes=nothing.T, centre=nothing.sum(axis=0), verdicts=nothing)
    if encoder := document["model"].pop("encoder", None):
        centre, adapters = arrays["model.centre"], _take(document, arrays, "model.adapter")[2]
        _put(arrays, "space", encoder_centre=centre, encoder_axes=np.zeros((0, len(centre)), np.float32))
        _put(arrays, "space.adapter", **adapters)
    if themes.get("encoder"):
        name, fingerprint = themes["encoder"][:2]
        encoder = encoder or {"name": name, "fingerprint": fingerprint, "scale": 1.0}
        arrays.setdefault("space.encoder_centre", tables["centre"])
        arrays["space.encoder_axes"] = tables["basis"].T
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


def _classifier(document: Values, arrays: State) -> None:
    """It gives no weight to the dimensions that are new to it, and has no centres."""
    document["config"]["model"] |= {"sharpness": _SHARPNESS_2, "bar": 0.0, "least_nearness": 0.0}
    # The old discount on neighbours beyond a conjunction is now part of the carry.
    discount = document["config"]["model"].pop("neighbours")
    arrays["model.carry"] = arrays["model.carry"] * np.where(np.less(GAPS, CONJUNCTION), 1, discount)
    unread = len(arrays.get("space.encoder_centre", ())) - len(arrays.pop("model.centre"))
    dense = np.pad(arrays["model.dense"], ((len(arrays["space.centre"]), unread), (0, 0)))
    _put(arrays, "model", dense=dense, centres=_no_points(arrays), centre_classes=np.zeros(0, np.int32))


def _no_points(arrays: State) -> np.ndarray:
    return np.zeros((0, len(arrays["space.centre"]) + len(arrays.get("space.encoder_axes", ()))), np.float32)


def _themes(document: Values, arrays: State, old: Values, tables: State) -> None:
    """2.0 matched a theme by cues and by a centre. The centre stays, and each cue becomes a claim."""
    naming, centres = document["naming"], tables.get("centres", _no_points(arrays))
    numbers, none = np.append(np.arange(len(naming["shown"])), -1), len(naming["classes"])
    if len(tables.get("regions", ())):
        numbers = _make_classes(document, arrays, tables["regions"])
    elif (other := old.get("other", -1)) >= 0:
        naming["shown"][none], naming["shown"][other], numbers[other] = naming["shown"][other], None, none
    entries, patterns = old.get("entries", []), []
    # A cue's key is twice a word's row, plus 1 if it is negated. A row holds its inflections and synonyms.
    spellings: dict[int, dict[int, str]] = defaultdict(dict)
    forms, terms = document["vocabulary"]["forms"], arrays["vocabulary.form_terms"]
    for row, term, form in zip(tables.get("of_form", ()), terms, forms, strict=bool(old)):
        spellings[row].setdefault(term, form)
    for pattern in old.get("patterns", ()):
        cues = [[spellings[key // 2].values() for key in cue] for cue in pattern["cues"] if cue]
        claims = [list(words) for cue in cues for words in product(*cue)]
        taken = [stance for side in pattern["sides"] for stance in _STANCES_2[side]]
        home, bar = int(numbers[pattern["home"]]), pattern["bar"] - _SLACK_2
        patterns.append(Pattern(pattern["theme"], home, taken, bar, claims))
    for number, entry in enumerate(entries):
        stances = {stance for each in patterns if each.theme == number for stance in each.stances}
        kind = "any" if (0 in stances) == (2 in stances) else "complaint" if 0 in stances else "praise"
        entry |= {"kind": kind, "owner": int(numbers[entry["owner"]])}
    naming["general"] = entries[-1]["owner"] if entries and entries[-1]["origin"] == "general" else -1
    if naming["general"] >= 0:
        theme = len(entries) - 1 if naming["shown"][naming["general"]] else -1
        patterns.append(Pattern(theme, naming["general"], [0, 1, 2, 3], -1.0))
        entries, centres = entries[: len(entries) - (theme < 0)], np.pad(centres, ((0, 1), (0, 0)))
    stored = [pattern._asdict() for pattern in patterns]
    document["themes"] = {"entries": entries, "patterns": stored, "sampled": old.get("sampled", [0, 0])}
    arrays["themes.centres"] = centres


def _make_classes(document: Values, arrays: State, regions: np.ndarray) -> np.ndarray:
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
    added = (0, len(classes) - len(arrays["topics.alpha"]))
    counts = np.pad(arrays["topics.counts"], ((0, 0), added))
    alpha = np.pad(arrays["topics.alpha"], added, "mean")
    _put(arrays, "topics", classes=classes, counts=counts, alpha=alpha, gamma=np.eye(size)[classes])
    _put(arrays, "model", centres=unit(regions[old]), centre_classes=np.arange(len(old), dtype=np.int32))
    arrays["model.segments"] = np.pad(arrays["model.segments"], added)
    for name in ("table", "dense", "bias", "wider", "layout"):
        arrays[f"model.{name}"] = np.zeros((*arrays[f"model.{name}"].shape[:-1], size), np.float32)
    return numbers


def _fold_numbers(document: Values, arrays: State) -> None:
    """Two numbers of the old config do their work as part of the smoothing and of the classifier's bias."""
    config, bias = document["config"]["model"], arrays["model.bias"]
    document["topics"]["eta"] += config.pop("caution") / len(arrays["topics.counts"])
    owners = np.minimum(arrays["topics.classes"], len(bias) - 1)
    shares = np.bincount(owners, arrays["topics.alpha"], len(bias)).clip(1e-3)
    shift = config.pop("shares_in_scores") / config["scorer_weight"] * np.log(shares)
    subjects = np.zeros((len(owners), len(arrays["space.centre"])), np.float32)
    _put(arrays, "model", subjects=subjects, bias=(bias - shift).astype(np.float32))
