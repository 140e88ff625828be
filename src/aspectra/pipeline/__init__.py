"""One fit, update or extraction from start to end, and the model file. Start with `fit.py` and `model.py`."""
