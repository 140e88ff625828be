"""Reviews of an app, made of remarks whose themes are known."""

import random
from collections import Counter
from functools import cache

from aspectra import Guidance
from aspectra.pipeline.fit import fit
from aspectra.records import Review
from aspectra.settings import Settings

COMPLAINTS = {
    "crash": ["It keeps crashing on startup", "Constant crashes on startup", "Crashes on startup every time"],
    "ads": ["There are too many ads", "Too many ads between videos", "Too many adverts, so annoying"],
    "battery": ["It drains my battery", "Drains the battery badly", "The battery drains overnight"],
    "price": ["The subscription is too expensive", "Premium is overpriced", "The plan is too expensive"],
    "login": ["I can't login with my password", "Cannot login to my account", "I can't login at all"],
    "support": ["The support agent was rude", "Rude support on the chat", "Their support is very rude"],
}
PRAISE = {
    "design": ["Beautiful design and colours", "I love the beautiful design", "Such a beautiful design"],
    "playlists": ["The playlists are excellent", "Excellent playlists for running", "Great playlists daily"],
}
GENERAL = ["Good app", "Worst app ever", "I love this app", "This app is terrible"]
NEW = {"sync": ["Calendar sync fails", "The calendar sync is broken", "Calendar sync fails on my watch"]}
REMARKS = COMPLAINTS | PRAISE


def reviews(remarks=REMARKS, size=400, seed=0):
    """Each has one remark or two. The tail keeps reviews from being copies of each other."""
    rng, made = random.Random(seed), []
    for number in range(size):
        kinds = rng.sample(sorted(remarks), rng.choice([1, 1, 2]))
        sentences = [rng.choice(remarks[kind]) for kind in kinds]
        if number % 8 == 0:
            sentences = [rng.choice(GENERAL)]
        made.append(Review(str(number), ". ".join(sentences) + "!" * (1 + number % 5)))
    return made


def fitted(source=None, guidance=None, previous=None, threads=1, **options):
    settings = Settings(**{"iterations": 20} | options)
    return fit(source or reviews(), (), guidance or Guidance(), settings, previous=previous, threads=threads)


@cache
def model():
    return fitted()


def span(model, text):
    return max(model.extract([text])[0], key=lambda span: span.end - span.start)


def theme_of(model, kind):
    """The theme that most wordings of a planted remark get."""
    return Counter(span(model, text).theme for text in (REMARKS | NEW)[kind]).most_common(1)[0][0]
