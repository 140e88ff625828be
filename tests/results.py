"""Writes spans that a test made up, as `extract` writes a model's."""

from types import SimpleNamespace

import numpy as np

from aspectra.pipeline import results
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.spans import found_of


def write_results(pairs, path, *, aspects, themes=(), **options):
    def stream_found(pairs, finish, explain=False):
        for review, spans in pairs:
            found = found_of([spans], model.aspects, themes)
            sure = np.array([span.sentiment_confidence or 0 for span in spans], np.float32)
            found = found._replace(
                confidence=np.array([span.confidence or 1 for span in spans], float),
                sentiment_probabilities=found.sentiment_probabilities * sure[:, None],
                explanations=[span.explanation for span in spans],
            )
            yield finish([review], found)

    known = [span for _, spans in pairs for span in spans] if isinstance(pairs, list) else []
    discovered = dict.fromkeys(aspects, False) | {span.aspect: span.discovered for span in known}
    listed = [Aspect(*pair) for pair in discovered.items()]
    model = SimpleNamespace(aspects=listed, theme_names=themes, stream_found=stream_found)
    results.write_results(model, pairs, path, **options)
