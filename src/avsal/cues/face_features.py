"""What makes one face draw more gaze than another. Each feature is (tracks, frames), and near 0 for a usual face."""

from pathlib import Path

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import gaussian_profiles, smooth_in_time
from avsal.cues.mouths import mouths
from avsal.cues.scene import network_frames, network_outputs
from avsal.cues.steps import step_times
from avsal.vision.faces import CENTRE, CONFIDENCE, SIZE, Tracks
from avsal.vision.mouth import lip_change

USUAL_NETWORK_MASS = 0.1  # of the network's map, on one face
USUAL_SIZE = 0.1  # long sides
LARGEST_SIZE = 0.25  # long sides; a face that is larger still draws no more
USUAL_CONFIDENCE = 0.8
USUAL_LIP_CHANGE = 0.03  # between rest and lively speech, on the scale of `lip_change`
STILL_LIPS = 0.001  # likewise: a photograph's, or those of a face too small to read
NOTICEABLE_SPEED = 0.03  # long sides a second
LOG_FLOOR = 0.01  # added before a logarithm of what may be 0

# Sigmas of the smoothing in time, in seconds.
NETWORK_SMOOTHING = 0.4
CONFIDENCE_SMOOTHING = 0.5
SYLLABLE_SMOOTHING = 0.12
MOUTH_SMOOTHING = 0.3
SPEED_SMOOTHING = 0.3
IN_VIEW_SMOOTHING = 1.0


def log_network_mass(clip: Clip, tracks: Tracks, gaze_head: Path | None) -> np.ndarray:
    """How much of the network's map falls on the face, through a Gaussian window of the face's size."""
    keys, maps = network_frames(clip), network_outputs(clip, gaze_head).maps
    rows, columns = maps.shape[1:]
    to_grid = np.divide((columns, rows), clip.shape[::-1])
    centres = tracks.faces[:, keys, CENTRE] * to_grid
    sigmas = np.maximum(tracks.faces[:, keys, SIZE] * to_grid / 2, 1)
    across = gaussian_profiles(centres[..., 0], sigmas[..., 0], columns)
    down = gaussian_profiles(centres[..., 1], sigmas[..., 1], rows)
    mean_density = np.einsum("tkh,khw,tkw->tk", down, maps, across, optimize=True)
    window_area = 2 * np.pi * sigmas.prod(-1)
    log_mass = np.log(mean_density * window_area / USUAL_NETWORK_MASS + LOG_FLOOR)
    return smooth_tracks(log_mass, clip.times[keys], NETWORK_SMOOTHING, at=clip.times)


def log_size(clip: Clip, tracks: Tracks) -> np.ndarray:
    """The logarithm of the face's size, over a usual one."""
    return np.log(np.minimum(tracks.sizes / max(clip.shape), LARGEST_SIZE) / USUAL_SIZE)


def centrality(clip: Clip, tracks: Tracks) -> np.ndarray:
    """Minus the squared distance from the picture's centre, in shares of each side."""
    offsets = tracks.faces[..., CENTRE] / clip.shape[::-1] - 0.5
    return -(offsets**2).sum(-1)


def log_confidence(clip: Clip, tracks: Tracks) -> np.ndarray:
    """The logarithm of the detector's confidence, over a usual one."""
    return smooth_tracks(np.log(tracks.faces[..., CONFIDENCE] / USUAL_CONFIDENCE), clip.times, CONFIDENCE_SMOOTHING)


def log_mouth_motion(clip: Clip, tracks: Tracks, delay: float) -> np.ndarray:
    """The logarithm of how much the mouth moved, `delay` seconds ago."""
    change, steps = np.zeros((len(tracks), len(step_times(clip)))), step_times(clip)
    for mouth in mouths(clip, tracks):
        change[mouth.track, mouth.steps] = lip_change(mouth.motion)
    log_change = np.log((smooth_tracks(change, steps, SYLLABLE_SMOOTHING) + STILL_LIPS) / USUAL_LIP_CHANGE) / 2
    return smooth_tracks(log_change, steps, MOUTH_SMOOTHING, at=clip.times - delay)


def speed(clip: Clip, tracks: Tracks) -> np.ndarray:
    """How fast the face moves over the picture, in long sides a second."""
    centres = tracks.faces[..., CENTRE]
    steps = np.linalg.norm(np.diff(centres, axis=1, prepend=centres[:, :1]), axis=2)
    return smooth_tracks(steps * clip.rate / max(clip.shape), clip.times, SPEED_SMOOTHING)


def log_speed(speeds: np.ndarray) -> np.ndarray:
    """`speed` on a logarithmic scale that is 0 at rest."""
    return np.log1p(speeds / NOTICEABLE_SPEED)


def log_time_in_view(clip: Clip, tracks: Tracks) -> np.ndarray:
    """The logarithm of the share of the seconds around each frame in which the face is seen."""
    return np.log(smooth_tracks(tracks.present, clip.times, IN_VIEW_SMOOTHING) + LOG_FLOOR)


def smooth_tracks(values: np.ndarray, times: np.ndarray, seconds: float, at: np.ndarray | None = None) -> np.ndarray:
    """`smooth_in_time` for (tracks, times) values."""
    return smooth_in_time(values.T, times, seconds, at).T
