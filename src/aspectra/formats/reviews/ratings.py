"""Ratings as exports write them: 4,5 or 4/5 or "4.0 out of 5 stars" or ★★★★☆ or FOUR or 40."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aspectra.errors import AspectraError, warn
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.table import Table, is_missing, label_key, quoted
from aspectra.text.marks import normalize

_NUMBER = re.compile(r"(?:(?<![\w.,])-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d\d?\b)?")
_WORDS = {word: float(n) for n, word in enumerate(["one", "two", "three", "four", "five"], 1)}
# Japanese, Chinese and Korean give the top of the scale first.
_SCALE_FIRST = re.compile("のうち|点中|段階中|满分.*[,，]|만점에|개 중")
_OUT_OF = re.compile(r"/|\b(?:of|von|sur|de|su|van|av|af|na|z|из)\b|最多", re.IGNORECASE)
_STARS = re.compile("[★⭐*]+[☆]*")
_YES = "yes|y|true|1|1.0|recommended|👍|thumbs up|ja|oui|si|sim|tak|evet|ya|да|是|推荐|はい"
_NO = "no|n|false|0|0.0|not recommended|👎|thumbs down|nein|nee|non|nao|nie|hayir|tidak|нет|否|不推荐|いいえ"
_VERDICTS = dict.fromkeys(_YES.split("|"), 1.0) | dict.fromkeys(_NO.split("|"), 0.0)
_UNDECIDED = re.compile(r"maybe|perhaps|unsure|not sure|don.t know|no opinion|vielleicht|peut-etre|tal vez")
# "Rating (1-10)", "Score out of 100"
_NAMED_TOP = re.compile(r"(?:\b[01] ?(?:-|–|to) ?|out of |/ ?)(\d{1,3})\b")
# Fewer ratings than this, all of them low, could as well be on a longer scale.
_TELLING = 5
_UNREADABLE = "no rating could be read from {}, so it is left out. Write a number."
_TOO_HIGH = (
    "the rating {} is above the scale of those before it. If scales are mixed, write ratings as 8/10, or "
    "give each scale a file of its own."
)


class Rating(NamedTuple):
    value: float
    out_of: float | None = None


@functools.lru_cache(maxsize=256)
def parse_rating(text: str) -> Rating | None:
    if len(text) > 60 or text.lstrip().startswith(("#", "Err:")):  # A spreadsheet's error, such as #DIV/0!
        return None
    text = normalize("NFKC", text.replace("½", ".5").replace("−", "-")).strip()
    numbers = [float(number.replace(",", ".")) for number in _NUMBER.findall(text)]
    if len(numbers) == 1:
        return Rating(numbers[0], 100.0 if text.endswith("%") else None)
    if len(numbers) == 2:
        scale_first = _SCALE_FIRST.search(text)
        value, top = reversed(numbers) if scale_first else numbers
        return Rating(value, top) if (scale_first or _OUT_OF.search(text)) and 0 < top >= value else None
    plain = re.sub(r"[\s_\ufe0f]|stars?", "", text.lower())
    if _STARS.fullmatch(plain):
        return Rating(float(len(plain.rstrip("☆"))))
    return Rating(_WORDS[plain]) if plain in _WORDS else None


def parse_verdict(text: str) -> float | None:
    """1 for yes and 0 for no."""
    return _VERDICTS.get(fold(text)) if len(text) <= 20 else None


def is_undecided(text: str) -> bool:
    """Whether it is the third answer to a question of yes or no."""
    return len(text) <= 20 and bool(_UNDECIDED.fullmatch(fold(text)))


class Scale(NamedTuple):
    """The best rating, whether there is enough to go by, and the file that it was told from."""

    top: float
    is_sure: bool
    name: str


class Ratings:
    """Reads a column's ratings onto one scale: that of `earlier` files, or else its own commonest.

    `sample` has the first cells, each with the site that it is from if the file says so. A rating is bare
    if its cell names no scale, and `given` is what the user says that those are out of.
    """

    def __init__(
        self,
        table: Table,
        column: str,
        sample: Sequence[tuple[str, str]],
        given: float | None,
        earlier: Scale | None,
    ) -> None:
        self._table = table
        cells = [text for text, _ in sample if not (is_missing(text) or is_undecided(text))]
        verdicts = sum(parse_verdict(text) is not None and not parse_rating(text) for text in cells)
        self._parse = _verdict_rating if 2 * verdicts > len(cells) else parse_rating
        parsed = [(rating, label_key(site)) for text, site in sample if (rating := self._parse(text))]
        tops = Counter(rating.out_of for rating, _ in parsed if rating.out_of)
        bare = [rating.value for rating, _ in parsed if not rating.out_of]
        if not given and (named := _NAMED_TOP.search(column)) and max(bare, default=0) <= int(named[1]):
            given = float(named[1])
        # TripAdvisor and others store stars times ten.
        tenfold = not (tops or given) and set(bare) <= set(range(10, 51, 5)) and max(bare, default=0) > 10
        self._divisor = 10 if tenfold else 1
        self._bare_top = 5.0 if tenfold else given or _bare_top(bare, tops)
        self._site_tops = {} if given or tenfold else self._shorter_scales(parsed)
        if len(tops) > 1 and not given and any(value <= sorted(tops)[-2] for value in bare):
            warn(
                f"{table.name}: the ratings are on several scales, and those that name none are taken to be "
                f"out of {self._bare_top or max(tops):g}. If that is wrong, give `rating_scale`."
            )
        if self._bare_top:
            tops[self._bare_top] += len(bare)
        is_sure = bool(given) or len(bare) < len(parsed) or len(bare) >= _TELLING
        own = Scale(tops.most_common(1)[0][0], is_sure, table.name) if tops else None
        if earlier and own and earlier.top != own.top:
            _announce(earlier, own)
        self.scale = earlier or own

    def _shorter_scales(self, parsed: list[tuple[Rating, str]]) -> dict[str, float]:
        """Of the sites whose bare ratings are on a shorter scale than the others'."""
        shorter = {}
        for site in dict.fromkeys(site for _, site in parsed if site):
            values = [rating.value for rating, other in parsed if other == site and not rating.out_of]
            if len(values) >= 2 * _TELLING and (top := _usual_top(values)) and top < (self._bare_top or 0):
                shorter[site] = top
                warn(
                    f"{self._table.name}: the ratings from {quoted(site)} seem to be out of {top:g}, and are "
                    f"put on the others' scale of {self._bare_top:g}. If they are on it already, give "
                    "`rating_scale`."
                )
        return shorter

    def read(self, text: str, site: str, line: int) -> float | None:
        if (rating := self._parse(text)) is None:
            if not (is_missing(text) or is_undecided(text)):
                self._table.fault(line, _UNREADABLE, text)
            return None
        value, top = rating
        if not top:
            value, top = value / self._divisor, self._site_tops.get(label_key(site), self._bare_top)
            if top and value > top:
                self._table.fault(line, _TOO_HIGH, text)
        return value * self.scale.top / top if top and self.scale and top != self.scale.top else value


def _verdict_rating(text: str) -> Rating | None:
    return None if (verdict := parse_verdict(text)) is None else Rating(verdict, 1.0)


def _usual_top(values: Sequence[float]) -> float | None:
    fitting = (top for top in (5.0, 10.0, 100.0) if values and min(values) >= 0 and max(values) <= top)
    return next(fitting, None)


def _bare_top(bare: list[float], tops: Counter[float]) -> float | None:
    """What numbers without a scale are out of. A few among cells such as 7/10 are on the scale of those."""
    are_few = tops and len(bare) < min(_TELLING, tops.total() + 1)
    return top if are_few and max(bare, default=0) <= (top := tops.most_common(1)[0][0]) else _usual_top(bare)


def _announce(earlier: Scale, own: Scale) -> None:
    found = (
        f"{own.name}: the ratings seem to be out of {own.top:g}, "
        f"and those in {earlier.name} out of {earlier.top:g}"
    )
    if not min(earlier, own).is_sure:
        raise AspectraError(
            f"{found}, but they are too few to tell. Write them as 4/5 and 8/10, or give `rating_scale` if "
            "they are all on one scale."
        )
    warn(f"{found}, so all are put on that scale. If they are on it already, give `rating_scale`.")
