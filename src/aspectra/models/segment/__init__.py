"""The default model: Segmentation LDA, guided by a classifier. See docs/segment-model.md.

Read `model.py` for extraction and `fit.py` for fitting. They rest on `cuts.py` (where segments end),
`classifier.py`, `guide.py` (what labels teach), `topics.py` (the
sampler) and `discovery.py`.
"""
