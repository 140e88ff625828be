"""The files of words that guide a fit: the aspects file and a list of stop words."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from aspectra.errors import AspectraError, near_matches
from aspectra.formats.annotations.checks import spellings
from aspectra.formats.codebook import is_codebook, read_codebook
from aspectra.formats.decoding import read_text
from aspectra.formats.files import StrPath, atomic_write, extension
from aspectra.formats.reviews import workbook
from aspectra.records import Guidance, aspect_key
from aspectra.text.marks import normalize

_Tables = dict[str, dict[str, Any]]

_KINDS = ("must_link", "cannot_link")
_EXAMPLE = 'Under [aspects], write a line for each aspect, such as: food = ["dish", "wine list"]'


def tidy(words: Iterable[str]) -> list[str]:
    """Typed words, without stray spaces, blanks and repeats."""
    return list(dict.fromkeys(filter(None, (" ".join(normalize("NFC", word).split()) for word in words))))


def _words(value: Any, where: str) -> list[str]:
    words = value.split(",") if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise AspectraError(f'{where}: expected a list of words in quotes, such as ["waiter", "front desk"].')
    return tidy(words)


def _groups(value: Any, where: str) -> list[list[str]]:
    if not isinstance(value, list) or not all(isinstance(group, list) for group in value):
        raise AspectraError(f'{where}: expected groups in double brackets, such as [["waiter", "server"]].')
    groups = [_words(group, where) for group in value]
    for number, group in enumerate(groups, 1):
        if len(group) < 2:
            raise AspectraError(f"{where}: group {number}, {group}, needs at least two different words.")
    return groups


def _line(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise AspectraError(f'{where}: expected a line in quotes, such as "What it costs" or "price".')
    return " ".join(value.split())


def _weights(value: Any, where: str) -> dict[str, float]:
    weights = value.values() if isinstance(value, dict) else [None]
    if not all(isinstance(weight, int | float) and math.isfinite(weight) for weight in weights):
        raise AspectraError(f"{where}: expected weighted words, as in {{ late = 5, van = 2 }}.")
    return value


# Each table of the file, with what messages call one of its entries, and what reads that.
_TABLES: dict[str, tuple[str, Callable[[Any, str], Any]]] = {
    "aspects": ("aspect", _words),
    "centres": ("the centre of", _weights),
    "constraints": ("constraint", _groups),
    "descriptions": ("the description of", _line),
    "homes": ("the home of", _line),
    "not": ("[not]", _words),
    "themes": ("theme", lambda value, where: _words([value] if isinstance(value, str) else value, where)),
}


def read_aspects(path: str | Path) -> Guidance:
    """A spreadsheet of names, descriptions and seed words, or TOML, where every table is optional."""
    if not is_codebook(path):
        return _guidance(_tables(_source(path), path), path)
    codes = list(read_codebook(path))
    seeds = _merged([(name, words) for name, _, words in codes])
    lines = _merged([(name, [description]) for name, description, _ in codes])
    return Guidance(seeds, descriptions={name: "; ".join(some) for name, some in lines.items() if some})


def _merged(entries: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """The values under one spelling of each name. Its lists of words are joined."""
    names, merged = spellings(name for name, _ in entries), dict[str, Any]()
    for written, value in entries:
        name = names[written]
        merged[name] = tidy([*merged.get(name, ()), *value]) if isinstance(value, list) else value
    return merged


def _source(path: str | Path) -> str:
    # Text copied from a web page has no-break spaces, which TOML does not take for spaces.
    return re.sub(r"\r\n?", "\n", read_text(path)).replace("\xa0", " ")


def _tables(source: str, path: str | Path) -> _Tables:
    try:
        document = _pick(tomllib.loads(source), _TABLES, str(path))
    except tomllib.TOMLDecodeError as error:
        raise AspectraError(
            f"{path} is not valid TOML: {error}. Put straight quotes around each word, and around an "
            f"aspect's name that has spaces or accents, and name each aspect once. {_EXAMPLE}"
        ) from None
    except RecursionError:
        raise AspectraError(f"{path} nests lists too deeply to be an aspects file. {_EXAMPLE}") from None
    tables = {}
    for title, (noun, read) in _TABLES.items():
        if not isinstance(table := document.get(title, {}), dict):
            raise AspectraError(f"{path}: {title} must be a table, under the line [{title}]. {_EXAMPLE}")
        if not all(map(str.strip, table)):
            raise AspectraError(f"{path}: [{title}] has an empty name. {_EXAMPLE}")
        table = _pick(table, _KINDS, f"{path}, [{title}]") if title == "constraints" else table
        entries = [(name, read(value, f"{path}, {noun} {name!r}")) for name, value in table.items()]
        tables[title] = dict(entries) if title == "constraints" else _merged(entries)
    return tables


def _plain(key: str) -> str:
    return re.sub(r"[ -]", "_", aspect_key(key))


def _pick(table: dict[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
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


def _guidance(tables: _Tables, path: str | Path) -> Guidance:
    listed, descriptions = set(map(aspect_key, tables["aspects"])), tables["descriptions"]
    aspects = tables["aspects"] | {key: list[str]() for key in descriptions if aspect_key(key) not in listed}
    themes = {aspect_key(name): name for name in (*tables["themes"], *tables["centres"])}
    if lost := [name for name in tables["homes"] if aspect_key(name) not in themes]:
        raise AspectraError(f"{path}, [homes]: {lost[0]!r} is not under [themes]. Give it phrases there.")
    homes = {themes[aspect_key(name)]: home for name, home in tables["homes"].items()}
    must, cannot = (tables["constraints"].get(kind, []) for kind in _KINDS)
    excluded, centres = tables["not"], tables["centres"]
    return Guidance(aspects, must, cannot, descriptions, excluded, tables["themes"], homes, centres)


def editable(path: Path, copy: Path) -> Path:
    """The file that a page saves its changes to: `path`, or for a spreadsheet a `copy` of it in TOML."""
    if not is_codebook(path):
        return path
    guidance = read_aspects(path)
    if copy.exists() and _stamp(guidance) in _source(copy):
        return copy
    if copy.exists() and _stamp(read_aspects(copy)) not in _source(copy):
        raise AspectraError(
            f"{copy} holds changes to the aspects, and {path} is not what they were made to. "
            f"Give `aspects` the first to go on with it, or delete it to start from the second."
        )
    _write(guidance, f"{_stamp(guidance)}\n", copy)
    return copy


def _stamp(guidance: Guidance) -> str:
    digest = hashlib.sha256(json.dumps(vars(guidance), sort_keys=True).encode()).hexdigest()
    return f"# Started from a spreadsheet ({digest[:12]})"


def write_aspects(guidance: Guidance, path: str | Path) -> None:
    """Makes the file say `guidance`. Only changed values are touched, so an existing file's comments stay."""
    if is_codebook(path):
        raise AspectraError(f"{path}: aspects are saved as TOML, never to a spreadsheet. Name a .toml file.")
    _write(guidance, _source(path) if Path(path).exists() else "", path)


def _write(guidance: Guidance, source: str, path: str | Path) -> None:
    import tomlkit  # Slow to import, and few commands write.

    # Where one name goes and another comes, the line stays, with its comment and its place in the order.
    names = _guidance(_tables(source, path), path).aspects
    for before, after in zip(names, guidance.aspects, strict=False):
        is_renamed = before not in guidance.aspects and after not in names and _plain(before) not in _KINDS
        line = re.search(rf"""(?m)^([ \t]*)(["']?){re.escape(before)}\2(?=[ \t]*=)""", source)
        if is_renamed and line:
            source = source[: line.end(1)] + tomlkit.key(after).as_string() + source[line.end() :]
    document, old = tomlkit.parse(source), _tables(source, path)
    new = json.loads(json.dumps(vars(guidance), default=dict))  # In plain lists and dicts.
    new["not"] = new.pop("excluded")
    new["constraints"] = {kind: groups for kind in _KINDS if (groups := new.pop(kind))}
    for name in guidance.descriptions:  # A description is enough to list an aspect.
        if new["aspects"].get(name) == [] and aspect_key(name) not in map(aspect_key, old["aspects"]):
            del new["aspects"][name]
    titles = {_plain(written): written for written in document}
    for title, wanted in new.items():
        for name in [name for name in old[title] | wanted if old[title].get(name) != wanted.get(name)]:
            table = document.setdefault(titles.get(title, title), tomlkit.table())
            for written in [each for each in table if _plain(each) == _plain(name) and each not in wanted]:
                del table[written]
            if isinstance(value := wanted.get(name), dict):
                table[name] = tomlkit.inline_table()
                table[name].update(value)
            elif name in wanted and not _edit_list(table.get(name), value):
                table[name] = value
    with atomic_write(path) as file:
        file.write(tomlkit.dumps(document).encode())


def _edit_list(current: Any, wanted: Any) -> bool:
    """Whether an edit in place, which keeps the comments between the items, has made one list the other."""
    if not isinstance(current, list):
        return False
    for index in reversed(range(len(current))):
        if current[index] not in wanted:
            del current[index]
    current.extend(wanted[len(current) :])
    return current == wanted


def read_stop_words(path: StrPath) -> tuple[str, ...]:
    """Words separated by spaces, commas or lines. `#` starts a comment."""
    if extension(path) in workbook.EXTENSIONS:
        raise AspectraError(f"{path}: stop words are not read from a workbook. Save it as CSV or text.")
    lines = (line.partition("#")[0] for line in read_text(path).splitlines())
    return tuple(word for line in lines for word in re.findall(r"""[^\s,;"]+""", line))
