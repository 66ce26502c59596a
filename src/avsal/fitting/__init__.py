"""Fitting a model to gaze by likelihood. `avsal fit` and the scripts in training/ both use this."""
