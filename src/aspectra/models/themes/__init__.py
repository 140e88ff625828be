"""The details under each aspect: `model.py` gives spans their themes, and `fit.py` finds them."""
