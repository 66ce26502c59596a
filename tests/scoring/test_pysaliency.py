"""Agreement with pysaliency 0.2.22. benchmarks/metrics.py drives it, and says how to install it."""

import os
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from scoring.scenes import SHARED, blob_frames

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "metrics.py"))
PEER = os.environ.get("AVSAL_PYSALIENCY_PYTHON")
# What `ask_pysaliency` returns for `blob_frames`.
PYSALIENCY = {
    "nss": [1.649497053, 1.533660155, 1.241900299],
    "cc": [0.636305502, 0.218465615, 0.45077165],
    "sim": [0.710982131, 0.292047898, 0.620534116],
    "kl": [0.60336084, 4.634064688, 0.44485345],
    "auc": [0.764666667, 0.717037037, 0.8075],
    "auc_judd": [0.85461624, 0.843851358, 0.887081827],
    "sauc": [0.6, 0.395833333, 0.4375],
    "ig": [-0.232710152, -1.296603682, 2.186339096],
}


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_stored_values(kind):
    maps, points = blob_frames()
    ours = BENCHMARK["our_scores"](maps.astype(kind), points)
    for metric, values in PYSALIENCY.items():
        assert_allclose(ours[metric], values, rtol=0, atol=1e-6, err_msg=metric)


@pytest.mark.skipif(not (PEER and SHARED.is_dir()), reason="needs real clips and AVSAL_PYSALIENCY_PYTHON")
def test_real_maps():
    maps, points = BENCHMARK["real_frames"](SHARED / "data/conversation/011.mp4", "mms", 50)
    ours = BENCHMARK["our_scores"](maps, points)
    for metric, values in BENCHMARK["ask_pysaliency"](PEER, maps, points)["scores"].items():
        assert_allclose(ours[metric], values, rtol=0, atol=1e-6, err_msg=metric)
