"""Predict where people look in a video with sound."""

import os

import lazy_loader

# ONNX Runtime reads this as it loads; no later call stops its device id or its first report. Children inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The names are in __init__.pyi. Each is imported on first use, so that `avsal --help` waits for no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
