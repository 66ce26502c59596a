"""Scoring maps against gaze, and fitting the weight of each cue."""

import lazy_loader

# The names are in __init__.pyi. Whoever wants only the metrics does not wait for the decoder and pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
