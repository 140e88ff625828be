"""The sweep of collapsed Gibbs sampling for tokens that have classes."""

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.gibbs_state import NO_CLASS, UNSET, Counts, Priors, Tokens
from aspectra.kernels.random import pick


@kernel(error_model="numpy")
def sweep_classes(tokens: Tokens, counts: Counts, priors: Priors, uniforms: np.ndarray, live: bool) -> None:
    """Redraw each token that is not held, with its own count left out of every n and m:

        p(z = k) ∝ (n_dk + α_k) · (n_kw + η) / (n_k + Vη) · (m_kc + φ) / (m_k + Cφ)

    A token without a class has no last factor. Token i uses `uniforms[0, i]`. Where `uniforms` has a
    second row, the classes are hidden, and each is drawn together with its topic: z without the last factor,
    then p(c | z) ∝ m_zc + φ. Drawn in turn, the two would pin each other wherever γ is sharp.
    If `live`, the counts follow each draw and the chain is exact; if not, they are only read.
    """
    terms, topics, classes, doc_start, doc_held = tokens
    word_topic, topic, class_topic = counts
    alpha, eta, phi = priors
    n_topics, n_classes = len(alpha), len(class_topic)
    word_mass, class_mass = len(word_topic) * eta, n_classes * phi
    classed = np.zeros(n_topics)
    for c in range(n_classes):
        for k in range(n_topics):
            classed[k] += class_topic[c, k]
    in_doc, weights, class_weights = np.zeros(n_topics), np.zeros(n_topics), np.zeros(n_classes)
    for d in range(len(doc_held)):
        in_doc.fill(0)
        for i in range(doc_start[d], doc_start[d + 1]):
            if topics[i] != UNSET:
                in_doc[topics[i]] += 1
        for i in range(doc_start[d], doc_start[d + 1]):
            term, old = terms[i], int(np.int64(topics[i]))
            new, old_class = old, classes[i] if len(classes) else NO_CLASS
            if i < doc_held[d]:
                if old != UNSET:
                    in_doc[old] -= 1
                for k in range(n_topics):
                    word = (word_topic[term, k] - (k == old) + eta) / (topic[k] - (k == old) + word_mass)
                    weights[k] = (in_doc[k] + alpha[k]) * word
                if old_class != NO_CLASS and len(uniforms) == 1:
                    for k in range(n_topics):
                        same = class_topic[old_class, k] - (k == old) + phi
                        weights[k] *= same / (classed[k] - (k == old) + class_mass)
                new = pick(weights, uniforms[0, i] * weights.sum())
                topics[i] = new
                in_doc[new] += 1
            new_class = old_class
            if len(uniforms) > 1:
                for c in range(n_classes):
                    class_weights[c] = class_topic[c, new] - (new == old and c == old_class) + phi
                new_class = pick(class_weights, uniforms[1, i] * class_weights.sum())
                classes[i] = new_class
            if live:
                for k, c, step in ((old, old_class, -1), (new, new_class, 1)):
                    if k != UNSET:
                        word_topic[term, k] += step
                        topic[k] += step
                        if c != NO_CLASS:
                            class_topic[c, k] += step
                            classed[k] += step
