"""Regularised kernel canonical correlation analysis (MMS Eq. 17-27). Features are rows; frames are columns."""

import numpy as np

READ_OUTS = ("visual", "weighted", "audio", "first")


def standardise(rows: np.ndarray) -> np.ndarray:
    """Mean 0 and deviation 1 along the last axis; a constant row becomes 0."""
    centred = rows - rows.mean(-1, keepdims=True)
    return centred / (centred.std(-1, keepdims=True) + 1e-9)


def gram(features: np.ndarray, width: float) -> np.ndarray:
    """The centred Gaussian kernel matrix (Eq. 19, 22). `width` is sigma over the median distance between frames."""
    products = features.T @ features
    distances = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0)
    apart = distances[distances > 1e-9]
    kernel = np.exp(-distances / (2 * width**2 * (np.median(apart) if apart.size else 1)))
    return kernel - kernel.mean(0) - kernel.mean(1, keepdims=True) + kernel.mean()


def canonical_variates(
    visual_gram: np.ndarray, audio_gram: np.ndarray, eta: float, count: int = 3
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strongest `count` variates K alpha and K beta as rows, and their regularised correlations.

    This solves Eq. 26 by the SVD of the whitened cross product, which is symmetric in its inputs and stable.
    """
    bases = []
    for kernel in (visual_gram, audio_gram):
        values, vectors = np.linalg.eigh(kernel)
        kept = values > max(1e-9, 1e-4 * eta)
        bases.append(vectors[:, kept] * np.sqrt(values[kept] / (values[kept] + eta)))
    left, correlations, right = np.linalg.svd(bases[0].T @ bases[1], full_matrices=False)
    return left.T[:count] @ bases[0].T, right[:count] @ bases[1].T, correlations[:count]


def row_scores(
    visual: np.ndarray, audio: np.ndarray, *, width: float, regularisation: float, read_out: str
) -> np.ndarray:
    """How closely each visual row follows the sound (Eq. 27).

    `regularisation` is eta over the number of frames. `read_out` says what the rows are correlated with: the three
    "visual" variates as printed, those "weighted" by their squared correlations, the three "audio" variates, or
    the "first" visual one.
    """
    visual, audio, frames = standardise(visual), standardise(audio), visual.shape[1]
    seen, heard, correlations = canonical_variates(gram(visual, width), gram(audio, width), regularisation * frames)
    loadings = np.abs(visual @ standardise(heard if read_out == "audio" else seen).T) / frames
    weights = {"weighted": correlations**2, "first": np.arange(len(correlations)) == 0}
    return loadings @ weights.get(read_out, np.ones(len(correlations)))
