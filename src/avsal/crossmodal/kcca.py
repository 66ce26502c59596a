"""Regularised kernel canonical correlation analysis (MMS Eq. 17-27). Features are rows; frames are columns."""

import numpy as np

READ_OUTS = ("visual", "weighted", "audio", "first")
VARIATES = 3  # the paper's
TINY = 1e-9  # a deviation, distance or eigenvalue under this is rounding noise
NEGLIGIBLE = 1e-4  # of eta: a direction with a smaller eigenvalue is shrunk to nearly nothing, and is left out


def standardise(rows: np.ndarray) -> np.ndarray:
    """Standard scores along the last axis; a constant row becomes 0."""
    centred = rows - rows.mean(-1, keepdims=True)
    return centred / (centred.std(-1, keepdims=True) + TINY)


def gram(features: np.ndarray, width: float) -> np.ndarray:
    """The centred Gaussian kernel matrix, (frames, frames), of (rows, frames) features (Eq. 19, 22).

    `width` is sigma over the median distance between frames.
    """
    products = features.T @ features
    squared_norms = products.diagonal()
    squared_distances = np.maximum(squared_norms[:, None] + squared_norms - 2 * products, 0)
    distinct = squared_distances[squared_distances > TINY]
    squared_sigma = width**2 * (np.median(distinct) if distinct.size else 1)
    kernel = np.exp(-squared_distances / (2 * squared_sigma))
    return kernel - kernel.mean(0) - kernel.mean(1, keepdims=True) + kernel.mean()


def canonical_variates(
    visual_gram: np.ndarray, audio_gram: np.ndarray, eta: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strongest variates K alpha and K beta, each (VARIATES, frames), and their regularised correlations.

    Eq. 26 is not symmetric. This solves its symmetric equal: the eigenproblem of the whitened cross product's square.
    """
    visual_basis, audio_basis = _whitened_basis(visual_gram, eta), _whitened_basis(audio_gram, eta)
    cross = visual_basis.T @ audio_basis
    squares, directions = np.linalg.eigh(cross.T @ cross)
    strongest = np.flatnonzero(squares > TINY)[::-1][:VARIATES]
    correlations, audio_weights = np.sqrt(squares[strongest]), directions[:, strongest]
    visual_weights = cross @ audio_weights / correlations
    return (visual_basis @ visual_weights).T, (audio_basis @ audio_weights).T, correlations


def _whitened_basis(kernel: np.ndarray, eta: float) -> np.ndarray:
    """(frames, directions): the kernel's eigenvectors, each shrunk as the regularisation asks."""
    values, vectors = np.linalg.eigh(kernel)
    kept = values > max(TINY, NEGLIGIBLE * eta)
    return vectors[:, kept] * np.sqrt(values[kept] / (values[kept] + eta))


def row_scores(
    visual: np.ndarray, audio: np.ndarray, *, width: float, regularisation: float, read_out: str
) -> np.ndarray:
    """(visual rows,): how closely each follows the sound (Eq. 27).

    Args:
        visual: (rows, frames).
        audio: (other rows, frames).
        width: as `gram` takes it.
        regularisation: eta over the number of frames.
        read_out: what the rows are correlated with: the three "visual" variates as printed, those "weighted" by their
            squared correlations, the three "audio" variates, or the "first" visual one.
    """
    frames = visual.shape[1]
    visual, audio = standardise(visual), standardise(audio)
    visual_variates, audio_variates, correlations = canonical_variates(
        gram(visual, width), gram(audio, width), regularisation * frames
    )
    variates = audio_variates if read_out == "audio" else visual_variates
    loadings = np.abs(visual @ standardise(variates).T) / frames
    if read_out == "weighted":
        return loadings @ correlations**2
    return (loadings[:, :1] if read_out == "first" else loadings).sum(1)
