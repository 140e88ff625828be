"""Ratings as exports write them: 4,5 or 4/5 or "4.0 out of 5 stars" or ★★★★☆ or FOUR or 40."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aspectra.errors import AspectraError, warn
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import ReadOptions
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


class Rating(NamedTuple):
    value: float
    out_of: float | None = None


def parse_rating(text: str) -> Rating | None:
    return _parse(text) if len(text) <= 60 else None


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> Rating | None:
    text = normalize("NFKC", text.replace("½", ".5").replace("−", "-")).strip()
    if text.startswith(("#", "Err:")):  # A spreadsheet's error, such as #DIV/0!
        return None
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


def _usual_top(values: Sequence[float]) -> float | None:
    fitting = (top for top in (5.0, 10.0, 100.0) if values and min(values) >= 0 and max(values) <= top)
    return next(fitting, None)


class Ratings:
    """Reads a column's ratings onto one scale: that of earlier files, or else its own commonest.

    `sample` has the first cells, each with the site that it is from if the file says so.
    """

    def __init__(
        self,
        table: Table,
        column: str,
        sample: Sequence[tuple[str, str]],
        options: ReadOptions,
        earlier: Scale | None,
    ) -> None:
        self.column = column
        self._unreadable, self._beyond = table.faults(), table.faults()
        cells = [(text, site) for text, site in sample if not (is_missing(text) or is_undecided(text))]
        self._are_verdicts = 2 * sum(
            parse_verdict(text) is not None and not parse_rating(text) for text, _ in cells
        ) > len(cells)
        parsed = [(rating, site) for text, site in cells if (rating := self._parse(text))]
        tops = Counter(rating.out_of for rating, _ in parsed if rating.out_of)
        bare = [rating.value for rating, _ in parsed if not rating.out_of]
        named = _NAMED_TOP.search(column)
        given = options.rating_scale or (
            float(named[1]) if named and max(bare, default=0) <= int(named[1]) else None
        )
        # TripAdvisor and others store stars times ten.
        tenfold = not (tops or given) and set(bare) <= set(range(10, 51, 5)) and max(bare, default=0) > 10
        self._divisor = 10 if tenfold else 1
        self._bare_top = given or _bare_top([value / self._divisor for value in bare], tops)
        self._site_tops = {} if given or tenfold else self._by_site(table.name, parsed)
        if len(tops) > 1 and not given and any(value <= sorted(tops)[-2] for value in bare):
            warn(
                f"{table.name}: the ratings are on several scales, and those that name none are taken to be "
                f"out of {self._bare_top or max(tops):g}. If that is wrong, give `rating_scale`."
            )
        if self._bare_top:
            tops[self._bare_top] += len(bare)
        self.scale = None
        if tops:
            top = tops.most_common(1)[0][0]
            is_sure = bool(given) or len(bare) < len(parsed) or len(bare) >= _TELLING
            self.scale = Scale(top, is_sure, table.name)
        if earlier and self.scale and earlier.top != self.scale.top:
            _announce(earlier, self.scale)
        self._top = target.top if (target := earlier or self.scale) else None

    def _by_site(self, name: str, parsed: list[tuple[Rating, str]]) -> dict[str, float]:
        """The sites whose bare ratings are on a shorter scale than the others'."""
        values: dict[str, list[float]] = {}
        for rating, site in parsed:
            if not rating.out_of and label_key(site):
                values.setdefault(label_key(site), []).append(rating.value)
        tops = {site: _usual_top(each) for site, each in values.items() if len(each) >= 2 * _TELLING}
        shorter = {site: top for site, top in tops.items() if top and top < (self._bare_top or 0)}
        for site, top in shorter.items():
            warn(
                f"{name}: the ratings from {quoted(site)} seem to be out of {top:g}, and are put on the "
                f"others' scale of {self._bare_top:g}. If they are on it already, give `rating_scale`."
            )
        return shorter

    def _parse(self, text: str) -> Rating | None:
        if not self._are_verdicts:
            return parse_rating(text)
        return None if (verdict := parse_verdict(text)) is None else Rating(verdict, 1.0)

    def read(self, text: str, site: str, line: int) -> float | None:
        rating = self._parse(text)
        if rating is None:
            if not (is_missing(text) or is_undecided(text)):
                self._unreadable.add(line, text)
            return None
        value, top = rating
        if not top:
            value /= self._divisor
            top = self._site_tops.get(label_key(site), self._bare_top) if self._site_tops else self._bare_top
            if top and value > top:
                self._beyond.add(line, text)
        return value * self._top / top if top and self._top and top != self._top else value

    def warn(self) -> None:
        self._unreadable.warn(
            f"no rating could be read from {quoted(self._unreadable.example)}, so it is left out. "
            "Write a number."
        )
        self._beyond.warn(
            f"the rating {quoted(self._beyond.example)} is above the scale of those before it. If scales are "
            "mixed, write ratings as 8/10, or give each scale a file of its own."
        )


def _bare_top(bare: list[float], tops: Counter[float]) -> float | None:
    """What numbers without a scale are out of. A few among cells such as 7/10 are on the scale of those."""
    if tops and len(bare) < min(_TELLING, tops.total() + 1):
        written = tops.most_common(1)[0][0]
        if max(bare, default=0) <= written:
            return written
    return _usual_top(bare)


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
