"""Many readers, one type: `read_gaze` gives a `Gaze`, in video pixels and seconds on the container's clock."""

import lazy_loader

# The names are in __init__.pyi. The command line builds its options from Reading, and its help must not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
