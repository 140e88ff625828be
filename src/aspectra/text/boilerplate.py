"""Finds what a mail program or a translator put around a person's words, by its shape.

`footers.py` learns the rest from repeats. The libraries for quoted mail give no offsets, and their patterns
take quadratic time, so each pattern here is bounded. The phrases are in `boilerplate.toml`.
"""

import re
import tomllib
from collections.abc import Iterator
from importlib import resources
from itertools import islice

from aspectra.text.markup import FILLER

Ranges = Iterator[tuple[int, int]]

_PHRASES = tomllib.loads(resources.files(__package__).joinpath("boilerplate.toml").read_text("utf-8"))


def _any(name: str) -> str:
    return f"(?:{'|'.join(phrase.strip() for phrase in _PHRASES[name].split(','))})"


_WORD = re.compile(r"\w")
_LINE = re.compile(r"\S[^\n]*")
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t\r]*\n))*+")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_FIRST_PERSON = re.compile(rf"\b{_any('first_person')}\b")

_TRANSLATED = re.compile(
    rf"(?i)\((?=[^()\n]{{0,25}}Google)[^()\n]{{0,25}}?{_any('translated')}[^()\n]{{0,25}}\)"
)
_ORIGINAL = re.compile(rf"(?i)\([^()\n]{{0,12}}{_any('original')}[^()\n]{{0,12}}\)")

# ">3 hours" and ">:(" quote nothing.
_QUOTED = re.compile(rf"(?m)^[ \t]{{0,8}}(>){FILLER}*+(?![:=<.]|_<| ?\d)[^\n]*")
_HEADING = re.compile(r"(?m)^\w{1,20}:\s*?$")
# "On Monday, 4 March 2024, Ann <ann@example.com> wrote:" ends so, and opens a line or a sentence.
_WROTE = re.compile(rf"(?:{_any('wrote')}[^\n:]{{0,80}}|@[\w.-]{{1,60}}>{FILLER}*\s?)[:：]")
_DATED = re.compile(rf"(?:(?<=\n)|(?<=[.!?] )|(?<=  )|^){_any('on')} [^\n]{{0,25}}\d")
_TIME = re.compile(r"\b(?:\d\d?:\d\d|20\d\d)\b")
_LONGEST_INTRODUCTION = 200

_HEADER = rf"\s{{1,4}}\*?{_any('header')} ?[:：]"
# "From: London To: Paris" is a journey, so a mail's headers must have an address or a time.
_EARLIER_MAIL = re.compile(
    rf"(?i:(?<![-#])[-#]{{2,40}} ?{_any('earlier_mail')} ?[-#]{{2,40}}|Begin forwarded message:)"
    rf"|(?<!\S)\*?{_any('sender')} ?[:：](?=[^@]{{0,100}}@|.{{0,200}}?(?:\d:\d\d|\n{_any('subject')} ?:))"
    rf"[^\n]{{1,100}}?{_HEADER}",
    re.DOTALL,
)
_HEADER_LINES = re.compile(rf"(?:[^\n]{{0,200}}(?=\n){_HEADER})*+")
_SUBJECT = re.compile(_any("subject"))

_THIS_MAIL = re.compile(rf"(?i)\b{_any('this')} (?:electronic )?{_any('mail')}\b|intended recipient")
_LEGAL = re.compile(rf"(?i){_any('legal')}")

_CLOSING = re.compile(
    rf"(?im)(?:\n[ \t]{{0,8}}(?:(?P<formal>{_any('formal')})|{_any('casual')}|--)"
    rf"|(?<=[.!?] ){_any('formal')})"
    r"(?:[,.!]?[ \t\r]*+|(?:,|(?<=regards) )(?P<name>[^\n]{1,60}))$"
)
_DEVICE = re.compile(
    rf"(?m){_any('device')}(?: [\w-]{{1,20}})?"
    rf"(?: (?:i?[A-Z\d]\w{{0,20}}|{_any('of_device')})){{0,6}}"
    rf"(?:\W{{1,3}}{_any('excuse')}[^\n]{{0,40}})?\.?[ \t\r]*$"
)


def without_boilerplate(text: str, kinds: int = -1) -> str:
    """A text of the same length, with line feeds in place of all that the writer didn't say.

    `kinds` has a bit for each kind of boilerplate to look for, as `CUES` and `signs` give them.
    """
    for find in (find for place, find in enumerate(_FINDERS.values()) if kinds >> place & 1):
        parts, done = [], 0
        for start, end in find(text):
            if end > (start := max(start, done)):
                parts += [text[done:start], "\n" * (end - start)]
                done = end
        text = "".join([*parts, text[done:]])
    return text


def signs(text: str) -> int:
    """The kinds of boilerplate that it may have without any cue."""
    kinds = _BITS["quotation"] if ">" in text else 0
    if "@" in text and (":" in text or "：" in text):
        kinds |= _BITS["quotation"] | _BITS["earlier_mail"]
    if "-" in text and ("\n--" in text or "---" in text or "#-" in text):
        kinds |= _BITS["earlier_mail"] | _BITS["signature"]
    return kinds


def is_personal(text: str) -> bool:
    """Whether it says "I" or "my", as a company's standard text does not."""
    return bool(_FIRST_PERSON.search(text))


def _translation(text: str) -> Ranges:
    """Google gives a review twice, in either order. The translation is read."""
    if not (marker := _TRANSLATED.search(text)):
        return
    if original := _ORIGINAL.search(text, marker.end()):
        yield from (marker.span(), (original.start(), len(text)))
    else:
        yield 0 if _WORD.search(text, marker.end()) else marker.start(), marker.end()


def _quotation(text: str) -> Ranges:
    """Lines after ">", and what introduces them. Without such marks, an earlier mail runs to the end."""
    quoted = {line.start(1): line.end() for line in _QUOTED.finditer(text)}
    introductions = []
    for wrote in _WROTE.finditer(text):
        low = max(wrote.start() - _LONGEST_INTRODUCTION, 0)
        line = max(text.rfind("\n", low, wrote.start()) + 1, low)
        # A mail program may have wrapped it, and an export may have dropped the line ends.
        before = max(text.rfind("\n", low, max(line - 1, low)), low)
        start = max((dated.start() for dated in _DATED.finditer(text, before, wrote.start())), default=None)
        if start is None or (start < line and _SENTENCE_END.search(text, start, line - 1)):
            start = line
        following = _WORD.search(text, wrote.end(), wrote.end() + 20)
        mark = text.find(">", wrote.end(), following.start() if following else wrote.end() + 20)
        if mark in quoted:
            introductions.append((start, wrote.end()))
        elif _is_stamped(text[start : wrote.end() + 1], mark >= 0):
            introductions.append((start, len(text)))
            break
    # Such lines are a list if there is nothing else, or only headings such as "Pros:".
    if introductions or (quoted and _WORD.search(_HEADING.sub("", _QUOTED.sub("", text)))):
        yield from sorted([*introductions, *quoted.items()])


def _is_stamped(introduction: str, is_marked: bool) -> bool:
    """Whether a mail program wrote it, unlike "On 3 March the seller wrote:" in a person's story."""
    timed = _TIME.search(introduction) and introduction.endswith(("\n", "\r"))
    addressed = "@" in introduction and any(map(str.isdigit, introduction))
    return bool(is_marked or timed or addressed) and not is_personal(introduction)


def _earlier_mail(text: str) -> Ranges:
    """From the headers of an earlier mail to the end. Headers at the very start are the mail's own."""
    done = 0
    while found := _EARLIER_MAIL.search(text, done):
        if _WORD.search(text, done, found.start()):
            yield found.start(), len(text)
            return
        done = headers.end() if (headers := _HEADER_LINES.match(text, found.end())) else found.end()
        # A subject is the writer's own, unlike the value of any other header.
        if text[done - 1] in ":：" and not _SUBJECT.search(text, max(done - 12, 0), done):
            done = max(text.find("\n", done, done + 200), done)
        yield found.start(), done


def _disclaimer(text: str) -> Ranges:
    """It speaks of the mail that it is in, and uses several of the law's phrases. More may follow."""
    goes_on = False
    for paragraph in _PARAGRAPH.finditer(text) if _THIS_MAIL.search(text) else ():
        start, end = paragraph.span()
        if goes_on and _LEGAL.search(paragraph[0]) and not is_personal(paragraph[0]):
            yield start, end
            continue
        owns = islice(_THIS_MAIL.finditer(text, start, end), 3)
        found = next(filter(None, (_legal_passage(text, start, own.start(), end) for own in owns)), None)
        goes_on = bool(found and found[0])
        if found:
            yield found


def _legal_passage(text: str, start: int, at: int, end: int) -> tuple[int, int] | None:
    """From the sentence at this place in a paragraph, if a disclaimer opens with it."""
    opening = max((stop.end() for stop in _SENTENCE_END.finditer(text, start, at)), default=start)
    phrases = list(_LEGAL.finditer(text, opening, end))
    if len({phrase[0].lower() for phrase in phrases}) < 2 or is_personal(text[opening : phrases[-1].end()]):
        return None
    # A warning may stand before the writer's words, with no empty line.
    stop = _SENTENCE_END.search(text, phrases[-1].end(), end) if opening == 0 else None
    return opening, stop.end() if stop else end


def _device(text: str) -> Ranges:
    return (found.span() for found in _DEVICE.finditer(text))


def _signature(text: str) -> Ranges:
    """A closing such as "Kind regards,", and the lines after it that give a name, a post or an address."""
    end = 0
    for closing in _CLOSING.finditer(text):
        name = (closing["name"] or "").strip()
        if closing.start() < end or not _is_label(name, 0):
            continue
        # After a mere "Thanks", only a name shows that the mail is over.
        end, is_over = closing.end(), bool(name or closing["formal"] or closing[0][0] != "\n")
        for line in _LINE.finditer(text, end):
            if not _is_label(line[0], 3 if is_over else 1):
                break
            end, is_over = line.end(), True
        if is_over:
            yield closing.start(), end


def _is_label(line: str, most_plain: int) -> bool:
    """Whether it is no sentence or postscript, and has no more than so many words in lower case."""
    words = line.split()
    plain = sum(word.strip(".,!?").isalpha() and not word[0].isupper() for word in words)
    said = line.rstrip().endswith(("!", "?", "。", "！")) or (
        2 * plain >= len(words) and line.rstrip().endswith(".")
    )
    shouted = line.isupper() and len(words) > 3 and line.replace(" ", "").isalpha()
    return plain <= most_plain and not (said or shouted or line.upper().startswith(("PS:", "PS ", "P.S")))


_FINDERS = {
    "translation": _translation,
    "quotation": _quotation,
    "earlier_mail": _earlier_mail,
    "disclaimer": _disclaimer,
    "device": _device,
    "signature": _signature,
}
_BITS = {kind: 1 << place for place, kind in enumerate(_FINDERS)}
CUES, LINE_CUES = (
    {word: _BITS[kind] for kind, words in _PHRASES[table].items() for word in words.split()}
    for table in ("cues", "line_cues")
)
