"""The files of words that guide a fit: the aspects file and a list of stop words."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from aspectra.errors import AspectraError, near_matches
from aspectra.formats.annotations.checks import spellings
from aspectra.formats.codebook import is_codebook, read_codebook
from aspectra.formats.decoding import read_text
from aspectra.formats.files import StrPath, atomic_write
from aspectra.records import Guidance, aspect_key
from aspectra.text.marks import normalize

_TABLES = ("aspects", "centres", "constraints", "descriptions", "homes", "not", "themes")
_KINDS = ("must_link", "cannot_link")
_EXAMPLE = 'Under [aspects], write a line for each aspect, such as: food = ["dish", "wine list"]'


def read_aspects(path: str | Path) -> Guidance:
    """A spreadsheet of names, descriptions and seed words, or TOML, where every table is optional."""
    if not is_codebook(path):
        return _guidance(_source(path), path)
    codes = read_codebook(path)
    names = spellings(code.name for code in codes)
    seeds: dict[str, list[str]] = {}
    lines: dict[str, list[str]] = {}
    for name, description, words in codes:
        seeds.setdefault(names[name], []).extend(words)
        lines.setdefault(names[name], []).append(description)
    return Guidance(
        {name: tidy(words) for name, words in seeds.items()},
        descriptions={name: "; ".join(tidy(some)) for name, some in lines.items() if any(some)},
    )


def editable(path: Path, copy: Path) -> Path:
    """The file that a page saves its changes to: `path`, or for a spreadsheet a `copy` of it in TOML."""
    if not is_codebook(path):
        return path
    guidance = read_aspects(path)
    if copy.exists():
        if _stamp(guidance) in _source(copy):
            return copy
        if _stamp(read_aspects(copy)) not in _source(copy):
            raise AspectraError(
                f"{copy} holds changes to the aspects, and {path} is not what they were made to. "
                f"Give `aspects` the first to go on with it, or delete it to start from the second."
            )
    _write(guidance, f"{_stamp(guidance)}\n", copy)
    return copy


def _stamp(guidance: Guidance) -> str:
    said = [(name, list(seeds), guidance.descriptions.get(name)) for name, seeds in guidance.aspects.items()]
    rest = [list(part) for part in vars(replace(guidance, aspects={}, descriptions={})).values() if part]
    digest = hashlib.sha256(ascii([sorted(said), rest]).encode()).hexdigest()
    return f"# Started from a spreadsheet ({digest[:12]})"


def _guidance(source: str, path: str | Path) -> Guidance:
    tables = _pick(_parse(source, path), _TABLES, str(path))
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise AspectraError(
                f"{path}: {name} must be a table that starts with the line [{name}]. {_EXAMPLE}"
            )
    constraints = _pick(tables.get("constraints", {}), _KINDS, f"{path}, [constraints]")
    must, cannot = (_groups(constraints.get(kind, []), f"{path}, {kind}") for kind in _KINDS)
    descriptions = _descriptions(tables.get("descriptions", {}), path)
    themes = {
        name: _words([phrases] if isinstance(phrases, str) else phrases, f"{path}, theme {name!r}")
        for name, phrases in tables.get("themes", {}).items()
    }
    aspects, excluded = (_aspects(tables.get(name, {}), path) for name in ("aspects", "not"))
    listed = set(map(aspect_key, aspects))
    aspects |= {name: [] for name in descriptions if aspect_key(name) not in listed}
    centres = _centres(tables.get("centres", {}), path)
    homes = _homes(tables.get("homes", {}), [*themes, *centres], path)
    return Guidance(aspects, must, cannot, descriptions, excluded, themes, homes, centres)


def _centres(table: dict[str, Any], path: str | Path) -> dict[str, dict[str, float]]:
    for name, words in table.items():
        weights = words.values() if isinstance(words, dict) else [None]
        if not all(isinstance(weight, int | float) and math.isfinite(weight) for weight in weights):
            raise AspectraError(
                f"{path}, [centres]: {name} needs weighted words, as in {{ late = 5, van = 2 }}."
            )
    return table


def _homes(table: dict[str, Any], themes: Iterable[str], path: str | Path) -> dict[str, str]:
    known = {aspect_key(name): name for name in themes}
    for name, home in table.items():
        if aspect_key(name) not in known:
            raise AspectraError(f"{path}, [homes]: {name!r} is not under [themes]. Give it phrases there.")
        if not isinstance(home, str):
            raise AspectraError(f'{path}, [homes]: {name} needs the name of an aspect in quotes, or "".')
    return {known[aspect_key(name)]: " ".join(home.split()) for name, home in table.items()}


def _source(path: str | Path) -> str:
    # Text copied from a web page has no-break spaces, which TOML does not take for spaces.
    return re.sub(r"\r\n?", "\n", read_text(path)).replace("\xa0", " ")


def _parse(source: str, path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise AspectraError(
            f"{path} is not valid TOML: {error}. Put straight quotes around each word, and around an "
            f"aspect's name that has spaces or accents, and name each aspect once. {_EXAMPLE}"
        ) from None
    except RecursionError:
        raise AspectraError(f"{path} nests lists too deeply to be an aspects file. {_EXAMPLE}") from None


def _plain(key: str) -> str:
    return re.sub(r"[ -]", "_", aspect_key(key))


def _pick(table: dict[str, Any], known: Sequence[str], where: str) -> dict[str, Any]:
    """The table's values by their standard key. A misspelt key would be guidance silently ignored."""
    picked = {}
    for key, value in table.items():
        if _plain(key) in picked:
            raise AspectraError(f"{where}: {key!r} appears twice, in two spellings. Join the two.")
        if _plain(key) not in known:
            hint = near_matches(_plain(key), known) or (f" {_EXAMPLE}" if known is _TABLES else "")
            raise AspectraError(f"{where}: {key!r} is unknown here. Use one of {', '.join(known)}.{hint}")
        picked[_plain(key)] = value
    return picked


def _aspects(table: dict[str, Any], path: str | Path) -> dict[str, list[str]]:
    aspects: dict[str, list[str]] = {}
    for written, name in spellings(list(table)).items():
        if not name:
            raise AspectraError(f"{path}: an aspect has an empty name. {_EXAMPLE}")
        seeds = _words(table[written], f"{path}, aspect {name!r}")
        aspects[name] = list(dict.fromkeys([*aspects.get(name, []), *seeds]))
    return aspects


def _descriptions(table: dict[str, Any], path: str | Path) -> dict[str, str]:
    for name, line in table.items():
        if not isinstance(line, str):
            raise AspectraError(
                f'{path}, [descriptions]: {name} needs a line in quotes, such as "What it costs".'
            )
    return {name: " ".join(table[written].split()) for written, name in spellings(list(table)).items()}


def tidy(words: Iterable[str]) -> list[str]:
    """Typed words, without stray spaces, blanks and repeats."""
    spaced = (" ".join(normalize("NFC", word).split()) for word in words)
    return list(dict.fromkeys(filter(None, spaced)))


def _words(value: Any, where: str) -> list[str]:
    words = value.split(",") if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise AspectraError(f'{where}: expected a list of words in quotes, such as ["waiter", "front desk"].')
    return tidy(words)


def _groups(value: Any, where: str) -> list[list[str]]:
    if not isinstance(value, list) or not all(isinstance(group, list) for group in value):
        raise AspectraError(
            f'{where}: expected a list of groups, in double brackets: [["waiter", "server"]].'
        )
    groups = [_words(group, where) for group in value]
    for number, group in enumerate(groups, 1):
        if len(group) < 2:
            raise AspectraError(f"{where}: group {number}, {group}, needs at least two different words.")
    return groups


def write_aspects(guidance: Guidance, path: str | Path) -> None:
    """Makes the file say `guidance`. Only changed values are touched, so an existing file's comments stay."""
    if is_codebook(path):
        raise AspectraError(f"{path}: aspects are saved as TOML, never to a spreadsheet. Name a .toml file.")
    _write(guidance, _source(path) if Path(path).exists() else "", path)


def _write(guidance: Guidance, source: str, path: str | Path) -> None:
    import tomlkit  # Slow to import, and few commands write.

    source = _rename(source, list(_guidance(source, path).aspects), list(guidance.aspects))
    document, old, new = tomlkit.parse(source), _tables(_guidance(source, path)), _tables(guidance)
    old["aspects"] = _aspects(_pick(_parse(source, path), _TABLES, str(path)).get("aspects", {}), path)
    for name in guidance.descriptions:  # A description is enough to list an aspect.
        if new["aspects"].get(name) == [] and aspect_key(name) not in map(aspect_key, old["aspects"]):
            del new["aspects"][name]
    for title, wanted in new.items():
        for name in [name for name in old[title] | wanted if old[title].get(name) != wanted.get(name)]:
            table = document.setdefault(_as_written(document, title), tomlkit.table())
            for written in list(table):
                if aspect_key(written) == aspect_key(name) and written not in wanted:
                    del table[written]
            if name in wanted:
                _assign(table, _as_written(table, name) if title == "constraints" else name, wanted[name])
    with atomic_write(path) as file:
        file.write(tomlkit.dumps(document).encode())


def _tables(guidance: Guidance) -> dict[str, dict[str, Any]]:
    """What its file says, in plain lists and dicts."""
    tables = json.loads(json.dumps(vars(guidance), default=dict))
    tables["not"] = tables.pop("excluded")
    tables["constraints"] = {kind: tables.pop(kind) for kind in _KINDS}
    return tables


def _as_written(table: Any, key: str) -> str:
    return next((written for written in table if _plain(written) == key), key)


def _rename(source: str, old: Sequence[str], new: Sequence[str]) -> str:
    """Where one name goes and another comes, the line stays, with its comment and its place in the order."""
    import tomlkit

    for before, after in zip(old, new, strict=False):
        if before not in new and after not in old and _plain(before) not in _KINDS:
            line = re.compile(rf"""^([ \t]*)(["']?){re.escape(before)}\2(?=[ \t]*=)""", re.MULTILINE)
            if found := line.search(source):
                source = source[: found.end(1)] + tomlkit.key(after).as_string() + source[found.end() :]
    return source


def _assign(table: Any, key: str, value: Any) -> None:
    """Edits a list in place where that gives the wanted order, which keeps the comments between its items."""
    import tomlkit

    if isinstance(current := table.get(key), list) and isinstance(value, list):
        for index in reversed(range(len(current))):
            if current[index] not in value:
                del current[index]
        if current == value[: len(current)]:
            current.extend(value[len(current) :])
            return
    if isinstance(value, dict):
        value, words = tomlkit.inline_table(), value
        value.update(words)
    table[key] = value


def read_stop_words(path: StrPath) -> tuple[str, ...]:
    """Words separated by spaces, commas or lines. `#` starts a comment."""
    lines = (line.partition("#")[0] for line in read_text(path).splitlines())
    return tuple(word for line in lines for word in re.findall(r"""[^\s,;"]+""", line))
