"""Where in the picture a clip's sound comes from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avsal.audio.levels import MARGIN, STEP
from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import between_keys, gaussian_profiles, smooth_in_time, unit_mass
from avsal.crossmodal.sources import BLOCK, SOURCE_CELL, SourceWeights, found_source, region_synchrony
from avsal.cues.flow import slow_flow
from avsal.cues.scene import scene_maps
from avsal.cues.steps import step_frames, step_levels, step_times
from avsal.vision.cell_motion import cell_motion

SHORTEST = 1.0  # seconds; in less, chance agreement cannot be told from a source
REGION_SIGMA = 6.0  # map cells over which a region's probability is spread
SOUND_SMOOTHING = 0.5  # sigma, in seconds
SILENT_TO_AUDIBLE = (-1.15, -0.7)  # on the scale of `sound_levels`


@dataclass(frozen=True)
class SourceFinder:
    """Finds the source of a sound by what moves with it."""

    weights: SourceWeights
    networks: Path | None = None  # a folder with another motion.onnx and sound.onnx than the shipped ones


@once_per_clip
def source_maps(clip: Clip, finder: SourceFinder, gaze_head: Path | None = None) -> np.ndarray:
    """(times of `slow_flow`, *coarse_shape), each summing to how far it is trusted, from 0 to 1. Needs sound."""
    times, steps = slow_flow(clip).times, step_times(clip)
    if clip.duration < SHORTEST:
        return np.zeros((len(times), *clip.coarse_shape), np.float32)
    motion = cell_motion(clip.grey[step_frames(clip)], SOURCE_CELL, steady=False)
    regions = found_source(region_synchrony(motion, step_levels(clip), finder.networks), finder.weights)
    regions = between_keys(regions, steps[::BLOCK] + STEP * (BLOCK - 1) / 2, times)

    level = smooth_in_time(step_levels(clip)[MARGIN:-MARGIN].mean(1), steps, SOUND_SMOOTHING, at=times)
    trust = regions.sum((1, 2)) * np.interp(level, SILENT_TO_AUDIBLE, (0, 1)).astype(np.float32)
    down, across = (_spread(*counts) for counts in zip(regions.shape[1:], clip.coarse_shape, strict=True))
    # People look at the thing that sounds, not at the air that it moves through.
    place = down @ unit_mass(regions) @ across.T * np.sqrt(scene_maps(clip, gaze_head))
    return unit_mass(place) * trust[:, None, None]


def _spread(regions: int, coarse_cells: int) -> np.ndarray:
    """(coarse_cells, regions) Gaussian weights along one axis. A coarse cell is two map cells."""
    centres = SOURCE_CELL * (np.arange(regions) + 1.0) / 2
    return gaussian_profiles(centres, np.full(regions, REGION_SIGMA / 2), coarse_cells).T
