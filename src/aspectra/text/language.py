"""What differs between languages: conjunctions, particles and stems."""

import re
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import Stemmer

from aspectra.errors import AspectraError
from aspectra.text.markup import mask

# The words that most often open a new clause: "and", "but", "although", "because", "while".
_CONJUNCTIONS = {
    "ar": "لكن ولكن لأن بينما رغم",
    "ca": "i però encara perquè mentre",
    "cs": "a ale avšak ačkoli protože zatímco",
    "da": "og men selvom fordi mens",
    "de": "und aber jedoch obwohl weil während sondern allerdings",
    "el": "και αλλά όμως επειδή ενώ",
    "en": "and but however although though because while whereas yet plus except",
    "es": "y pero aunque porque mientras sino",
    "fi": "ja mutta vaikka koska",
    "fr": "et mais cependant car pourtant tandis",
    "he": "אבל אך למרות כי",
    "hi": "और लेकिन मगर परंतु क्योंकि",
    "hu": "és de bár mert viszont",
    "id": "dan tapi tetapi namun karena meskipun",
    "it": "e ma però perché mentre tuttavia",
    "ja": "しかし でも そして ただ",
    "ko": "그리고 하지만 그런데 근데 그러나",
    "nl": "en maar hoewel omdat terwijl want",
    "no": "og men selv fordi mens",
    "pl": "i ale jednak chociaż bo ponieważ natomiast",
    "pt": "e mas porém embora porque enquanto",
    "ro": "și dar însă deși deoarece",
    "ru": "и но а однако хотя зато",
    "sv": "och men fast eftersom medan",
    "th": "และ แต่ เพราะ ส่วน",
    "tr": "ve ama fakat ancak çünkü",
    "uk": "і та але проте хоча бо",
    "vi": "và nhưng tuy vì còn",
    "zh": "但 但是 不过 而且 可是 虽然 因为 然而",
}

_ELISION = re.compile(r"^(?:\w{1,5}|\w+qu)'(?=\w)")
_ELIDING = ("ca", "fr", "it")
_QUANTITY = re.compile(r"^\d[\d.,]*(?=[^\W\d]{2,}$)")
_DETECTION_TEXTS = 100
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

    def load(self) -> None:
        with self._lock:
            if self._identifier is None:
                from py3langid.langid import MODEL_FILE, LanguageIdentifier

                self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE)

    def rank(self, text: str) -> list[tuple[str, float]]:
        with self._lock:
            self.load()
            return self._identifier.rank(text.encode(errors="replace"))

    def unload(self) -> None:
        with self._lock:
            self._identifier = None


DETECTOR = _Detector()


def detect_language(texts: Sequence[str]) -> str:
    """The ISO 639-1 code of the language that most of an even sample of the texts is written in."""
    # Each text has its own vote, since in one joined sample a minority language can outweigh the rest.
    votes = Counter({"en": 0})
    for text in texts[:: max(1, len(texts) // _DETECTION_TEXTS)]:
        opening = mask(text[:1000]).strip()[:200].lower()
        votes[_language_of(opening)] += sum(map(str.isalpha, opening))
    return votes.most_common(1)[0][0]


def _language_of(text: str) -> str:
    ranked = DETECTOR.rank(text)
    # Dialects have three letters and no word lists, so Cantonese counts as Chinese and Pidgin as English.
    code, score = next((code, score) for code, score in ranked if len(code) == 2)
    return code if score > dict(ranked)["en"] + _ENGLISH_HEAD_START else "en"


def language_code(name: str) -> str:
    """`de` for `de`, `DE` or `de-AT`."""
    code = re.split("[-_]", name.strip().lower())[0]
    if not re.fullmatch("[a-z]{2,3}", code):
        raise AspectraError(f"{name!r} is not a language code. Give an ISO 639 code, such as en, de or vi.")
    return code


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
