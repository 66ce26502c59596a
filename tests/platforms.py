"""Marks for the tests that one kind of system cannot run, each with its reason."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

windows = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows' rules about open files")
dask_cluster = pytest.mark.skipif(IS_WINE, reason="a Dask cluster hangs under Wine")
