"""Quick fits on the bundled sample."""

from functools import cache

from aspectra import Guidance, demo, read_annotations, read_reviews
from aspectra.engine import checkpoints
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings

MODELS = ["segment", "sslda", "lda"]
LINKED = Guidance({"parking": ["parking"]}, [["waiter", "waitress"]], [["cheap", "loud"]])


@cache
def reviews():
    return read_reviews(demo.REVIEWS)


@cache
def annotations():
    return read_annotations(demo.ANNOTATIONS)


def texts():
    return [review.text for review in reviews()]


def quick_fit(model="sslda", source=None, guidance=None, options=None, **running):
    settings = Settings(**{"model": model, "n_topics": 10, "iterations": 12, **(options or {})})
    source = reviews() if source is None else source
    return fit(source, annotations(), guidance or Guidance(), settings, **running)


def after_checkpoints(monkeypatch, count, action):
    """Make every offer of a checkpoint save one, and call `action` once, after that many."""
    monkeypatch.setattr(checkpoints, "LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "PATIENCE", 0)
    offer, offers = checkpoints.CheckpointFile.offer, []

    def counted(self, arrays):
        offer(self, arrays)
        offers.append(self)
        if len(offers) == count:
            action()

    monkeypatch.setattr(checkpoints.CheckpointFile, "offer", counted)
    return offers


def press_ctrl_c():
    raise KeyboardInterrupt
