"""What words and spans mean, as vectors. Aspects and themes are both found, matched and named in this space.

`space.py` reads a span as a point, and `fit.py` learns how, from `usage.py` and from pretrained models.
`clusters.py` groups points, and `names.py` names a group by a phrase from its spans.
"""
