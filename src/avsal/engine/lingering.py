"""Gaze that lingers over a cut: for a moment, a shot's maps are mixed with the last map of the shot before.

No cue crosses the cut. A model says only how much of the gaze lingers, in `ClipResult.lingering`.
"""

from typing import NamedTuple

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import NOTHING, centre_gaussian, resample, unit_mass
from avsal.models import ClipResult

OPENING_SIGMA = 0.2  # of each side: how gaze is spread around the centre as a film begins
CENTER_PART = "center"  # the part that has that gaze


class LastFrame(NamedTuple):
    """Densities over the whole picture, bars included, since those may change at a cut."""

    map: np.ndarray | None
    parts: dict[str, np.ndarray]
    shares: dict[str, float]


def add_lingering_gaze(result: ClipResult, clip: Clip) -> None:
    """Mix the last frame of the shot before into the result's arrays, and leave its own in the clip's memory."""
    if result.lingering is None:
        return
    assert clip.memory is not None
    if count := np.count_nonzero(result.lingering):
        before = clip.memory.get(LastFrame) or _opening(result, clip)
        _mix(result, before, result.lingering[:count].astype(np.float32), clip)
    if not clip.span.shared_after:
        clip.memory[LastFrame] = _last_frame(result, clip)


def _mix(result: ClipResult, before: LastFrame, lingering: np.ndarray, clip: Clip) -> None:
    """`lingering` is for the first frames. Parts are weighted by their shares, so that they still make the map."""
    first = slice(len(lingering))
    if result.maps is not None and before.map is not None:
        _blend(result.maps[first], before.map[clip.area], lingering)
    for name, part in result.parts.items():
        if name not in result.shares:
            _blend(part[first], before.parts[name][clip.area], lingering)
            continue
        shares, old_share = result.shares[name][first], lingering * before.shares[name]
        shares[:] = (1 - lingering) * shares + old_share
        _blend(part[first], before.parts[name][clip.area], old_share / np.maximum(shares, NOTHING))
        part[first] *= shares[:, None, None]


def _blend(maps: np.ndarray, old_map: np.ndarray, old_shares: np.ndarray) -> None:
    """Make (frames, height, width) `maps` densities, of which (frames,) `old_shares` are `old_map`, at any size."""
    old_density = unit_mass(resample(old_map, maps.shape[-2:]))
    old_shares = old_shares[:, None, None]
    maps[:] = (1 - old_shares) * unit_mass(maps) + old_shares * old_density


def _last_frame(result: ClipResult, clip: Clip) -> LastFrame:
    def with_bars(maps: np.ndarray) -> np.ndarray:
        whole = np.zeros(clip.whole_shape, np.float32)
        whole[clip.area] = resample(maps[-1], clip.shape)
        return whole

    return LastFrame(
        map=None if result.maps is None else with_bars(result.maps),
        parts={name: with_bars(part) for name, part in result.parts.items()},
        shares={name: float(shares[-1]) for name, shares in result.shares.items()},
    )


def _opening(result: ClipResult, clip: Clip) -> LastFrame:
    """What stands for the shot before a film's first."""
    centre = centre_gaussian(clip.whole_shape, OPENING_SIGMA)
    shares = {name: float(name == CENTER_PART) for name in result.shares}
    return LastFrame(centre, dict.fromkeys(result.parts, centre), shares)
