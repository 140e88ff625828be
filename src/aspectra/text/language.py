"""What differs between languages: conjunctions, particles and stems."""

import math
import re
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import Stemmer

from aspectra.errors import AspectraError
from aspectra.text.boilerplate import without_boilerplate
from aspectra.text.markup import mask

# The words that most often open a new clause: "and", "but", "although", "because", "while".
_CONJUNCTIONS = {
    "ar": "لكن ولكن لأن بينما رغم",
    "ca": "i però encara perquè mentre",
    "cs": "a ale avšak ačkoli protože zatímco",
    "da": "og men selvom fordi mens",
    "de": "und aber jedoch obwohl weil während sondern allerdings trotz",
    "el": "και αλλά όμως επειδή ενώ",
    "en": "and but however although though because while whereas yet plus except despite",
    "es": "y pero aunque porque mientras sino pese",
    "fi": "ja mutta vaikka koska",
    "fr": "et mais cependant car pourtant tandis malgré",
    "he": "אבל אך למרות כי",
    "hi": "और लेकिन मगर परंतु क्योंकि",
    "hu": "és de bár mert viszont",
    "id": "dan tapi tetapi namun karena meskipun",
    "it": "e ma però perché mentre tuttavia nonostante",
    "ja": "しかし でも そして ただ",
    "ko": "그리고 하지만 그런데 근데 그러나",
    "nl": "en maar hoewel omdat terwijl want ondanks",
    "no": "og men selv fordi mens",
    "pl": "i ale jednak chociaż bo ponieważ natomiast",
    "pt": "e mas porém embora porque enquanto apesar",
    "ro": "și dar însă deși deoarece",
    "ru": "и но а однако хотя зато",
    "sv": "och men fast eftersom medan",
    "th": "และ แต่ เพราะ ส่วน",
    "tr": "ve ama fakat ancak çünkü",
    "uk": "і та але проте хоча бо",
    "vi": "và nhưng tuy vì còn",
    "zh": "但 但是 不过 而且 可是 虽然 因为 然而",
}

# ISO 639-2 codes, older codes and the two written forms of Norwegian, which the word lists know otherwise.
_CODES = """
af afr, ar ara, bg bul, bn ben, br bre, ca cat, cs ces cze, da dan, de deu ger, el ell gre, en eng, eo epo,
es spa, et est, eu eus baq, fa fas per, fi fin, fr fra fre, ga gle, gl glg, gu guj, ha hau, he heb iw, hi hin,
hr hrv, hu hun, hy hye arm, id ind in, it ita, ja jpn, km khm, ko kor, ku kur, la lat, lo lao, lt lit, lv lav,
mr mar, ms msa may, my mya bur, ne nep, nl nld dut, no nor nb nob nn nno, pl pol, pt por, ro ron rum, ru rus,
sk slk slo, sl slv, so som, sr srp, st sot, sv swe, sw swa, ta tam, th tha, tl tgl fil, tr tur, uk ukr,
ur urd, vi vie, yi yid, yo yor, zh zho chi cmn yue, zu zul
"""
_OTHER_CODES = {other: codes.split()[0] for codes in _CODES.split(",") for other in codes.split()[1:]}
_NAMED = """
ar Arabic, ca Catalan, cs Czech, da Danish, de German, el Greek, en English, es Spanish, fi Finnish,
fr French, he Hebrew, hi Hindi, hu Hungarian, id Indonesian, it Italian, ja Japanese, ko Korean,
nl Dutch, no Norwegian, pl Polish, pt Portuguese, ro Romanian, ru Russian, sv Swedish, sw Swahili,
th Thai, tr Turkish, uk Ukrainian, vi Vietnamese, zh Chinese
"""
_NAMES = dict(map(str.split, _NAMED.split(",")))

_ELISION = re.compile(r"^(?:\w{1,5}|\w+qu)'(?=\w)")
_ELIDING = ("ca", "fr", "it")
_QUANTITY = re.compile(r"^\d[\d.,]*(?=[^\W\d]{2,}$)")
_DETECTION_TEXTS = 200
MOST_LANGUAGES = 3
# A further language needs this share and this number of texts, each ahead of the others by these log odds.
_LEAST_SHARE, _LEAST_TEXTS, _CLEAR_LEAD = 0.05, 3, 15.0
# In log odds. It decides only where there are a few words to go by.
_ENGLISH_HEAD_START = 5.0

# Korean writes a noun's particle onto it. Some follow only a vowel, and some only a consonant.
_OPEN_SYLLABLES = "".join(map(chr, range(ord("가"), ord("힣") + 1, 28)))
_PARTICLE = re.compile(
    rf"(?:(?<=[{_OPEN_SYLLABLES}])[가는를]|(?<=[^{_OPEN_SYLLABLES}])(?:[이은을]|으로)"
    r"|(?<=.)(?:에서|에)[는도]?|(?<=..)[도의])$"
)


class _Detector:
    """py3langid's model, which takes most of a second to unpack, and 70 MB to hold."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._identifier: Any = None

    def start(self, threads: int | None) -> None:
        """Unpack it on another thread, if there may be one."""
        if threads != 1 and self._identifier is None:
            import py3langid  # noqa: F401 (two threads must not import NumPy at once)

            threading.Thread(target=self._load, name="aspectra").start()

    def _load(self) -> None:
        with self._lock:
            if self._identifier is None:
                from py3langid.langid import MODEL_FILE, LanguageIdentifier

                self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE)

    def rank(self, text: str) -> list[tuple[str, float]]:
        with self._lock:
            self._load()
            return self._identifier.rank(text.encode(errors="replace"))

    def unload(self) -> None:
        with self._lock:
            self._identifier = None


DETECTOR = _Detector()


def detect_language(texts: Sequence[str]) -> str:
    """The ISO 639-1 code of the language that most of an even sample of the texts is written in."""
    return detect_languages(texts)[0]


def detect_languages(texts: Sequence[str]) -> list[str]:
    """The main language, then any that a fair share of the texts is clearly written in."""
    # A prime stride falls into step with no order that the languages may take turns in.
    sample = [_opening(texts[n * 104_729 % len(texts)]) for n in range(min(len(texts), _DETECTION_TEXTS))]
    scores = list(map(_scores, sample))
    best = [max(each, key=each.__getitem__) for each in scores]
    # Each text has its own vote, since in one joined sample a minority language can outweigh the rest.
    votes = Counter({"en": 0})
    for code, text in zip(best, sample, strict=True):
        votes[code] += sum(map(str.isalpha, text))
    found = [votes.most_common(1)[0][0]]
    while len(found) < MOST_LANGUAGES:
        leads = (
            each[code] - max(map(each.__getitem__, found)) for code, each in zip(best, scores, strict=True)
        )
        clear = Counter(code for code, lead in zip(best, leads, strict=True) if lead > _CLEAR_LEAD)
        if max(clear.values(), default=0) < max(_LEAST_TEXTS, _LEAST_SHARE * len(sample)):
            break
        found.append(clear.most_common(1)[0][0])
    return found


def other_language(texts: Sequence[str], codes: Sequence[str]) -> str | None:
    """The language that most of the texts' letters are clearly in, if it is none of `codes`."""
    sample = list(map(_opening, texts[:: 1 + len(texts) // _DETECTION_TEXTS]))
    votes: Counter[str] = Counter()
    for text, scores in zip(sample, map(_scores, sample), strict=True):
        # The detector can't speak for a language that it doesn't know.
        if not set(codes) <= set(scores):
            return None
        best = max(scores, key=scores.__getitem__)
        if scores[best] - max(map(scores.__getitem__, codes)) > _CLEAR_LEAD:
            votes[best] += sum(map(str.isalpha, text))
    letters = sum(map(str.isalpha, "".join(sample)))
    return next((code for code, count in votes.items() if 2 * count > letters), None)


def language_name(code: str) -> str:
    return _NAMES.get(code, f"the language {code!r}")


def languages_among(texts: Sequence[str], codes: Sequence[str]) -> list[int]:
    """The place in `codes` of each text's language."""
    places = range(len(codes))
    scores = (_scores(_opening(text)) for text in texts)
    return [max(places, key=[each.get(code, -math.inf) for code in codes].__getitem__) for each in scores]


def _opening(text: str) -> str:
    return without_boilerplate(mask(text[:1000])).strip()[:200].lower()


def _scores(text: str) -> dict[str, float]:
    # Dialects have three letters and no word lists, so Cantonese counts as Chinese and Pidgin as English.
    ranked = reversed(DETECTOR.rank(text))
    scores = {_OTHER_CODES.get(code, code): score for code, score in ranked if len(code) == 2}
    scores["en"] += _ENGLISH_HEAD_START
    return scores


def language_code(name: str) -> str:
    """`de` for `de`, `DE`, `deu` or `de-AT`. Several have commas between them, the main one first."""
    codes = [re.split("[-_]", part.strip().lower())[0] for part in name.split(",")]
    if not all(re.fullmatch("[a-z]{2,3}", code) for code in codes):
        raise AspectraError(f"{name!r} is not a language code. Give an ISO 639 code, such as en, de or vi.")
    if len(codes) > MOST_LANGUAGES:
        raise AspectraError(f"`language` is {name!r}. Give at most {MOST_LANGUAGES} languages.")
    return ",".join(dict.fromkeys(_OTHER_CODES.get(code, code) for code in codes))


def conjunctions(language: str) -> frozenset[str]:
    return frozenset(_CONJUNCTIONS.get(language, "").split())


def bare(forms: Sequence[str], language: str) -> list[str]:
    """Without an elided article, a particle or a quantity: "hôtel" for "l'hôtel", "gb" for "64gb"."""
    if language in _ELIDING:
        forms = [_ELISION.sub("", form) for form in forms]
    elif language == "ko":
        forms = [_PARTICLE.sub("", form) for form in forms]
    return [_QUANTITY.sub("", form) if form[:1].isdigit() else form for form in forms]


def stems(forms: Sequence[str], language: str) -> list[str]:
    """Snowball stems, or the words themselves in a language that it doesn't cover."""
    try:
        # A stemmer is not safe to share between threads, and a new one is cheap.
        stemmer = Stemmer.Stemmer(language, 0)
    except KeyError:
        return list(forms)
    found = [stem or form for stem, form in zip(stemmer.stemWords(forms), forms, strict=True)]
    # Words are put in lower case before the language is known, which gives a Turkish I a dot.
    return [stem.replace("ı", "i") for stem in found] if language == "tr" else found
