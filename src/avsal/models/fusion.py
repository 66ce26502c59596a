"""The ways in which Min et al. join maps (Eq. 29-36).

Maps are (frames, height, width), of one shape and each from 0 to 1. Weights are (frames, 1, 1).
"""

import numpy as np

from avsal.core.maps import logistic, rescale

PLAIN_FUSIONS = {"product": np.multiply, "max": np.maximum, "sum": np.add}  # Eq. 29, 30, 31
PEAK_LEVEL = 0.5  # the audio map's peak is where it is over this
PRODUCT_NOISE = 1e-15  # a product of two densities with a smaller range is flat


def compactness_weight(maps: np.ndarray, tau: float) -> np.ndarray:
    """Eq. 33: a map weighs more the less of the picture it covers."""
    return logistic(tau - maps.mean((1, 2), keepdims=True))


def fuse_visual(spatial: np.ndarray, temporal: np.ndarray, spatial_tau: float, temporal_tau: float) -> np.ndarray:
    """Eq. 32: both maps and their product, with more of the more compact one. It reaches 3."""
    spatial_lead = compactness_weight(spatial, spatial_tau) - compactness_weight(temporal, temporal_tau)
    return (1 + spatial_lead + temporal) * spatial + (1 - spatial_lead) * temporal


def audio_weight(temporal: np.ndarray, audio: np.ndarray, tau: float) -> np.ndarray:
    """Eq. 35: the audio map weighs more where its peak is moving, and nothing if it has no peak."""
    peak = audio > PEAK_LEVEL
    cells = np.count_nonzero(peak, axis=(1, 2), keepdims=True).astype(np.float32)
    motion_at_peak = (temporal * peak).sum((1, 2), keepdims=True) / np.maximum(cells, 1)
    return np.where(cells > 0, logistic(motion_at_peak - tau), 0)


def fuse_audio(visual: np.ndarray, audio: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Eq. 34: the weighted mean of the two maps, and half their product."""
    return (1 - weight + audio / 2) * visual + weight * audio


def fuse_late(deep: np.ndarray, mms: np.ndarray, rho: float) -> np.ndarray:
    """Eq. 36, on maps of any scale. Where the product is flat, the deep map stands."""
    fused = rescale(deep * mms, noise=PRODUCT_NOISE)
    flat = fused.max((1, 2), keepdims=True) < 0.5
    return np.where(flat, deep, fused**rho)
