"""The faces in a clip: from the user's table, or from a face detector."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from avsal.clips.clip import Clip, once_per_clip
from avsal.core.maps import between_keys, nearest_keys
from avsal.cues.flow import follow_flow
from avsal.cues.heads import examine_heads
from avsal.cues.scene import network_frames, network_outputs
from avsal.media.face_table import FaceTable
from avsal.vision import faces, network
from avsal.vision.faces import Tracks

ROW_REACH = 0.55  # of the time between a table's rows: each stands for a little over half of it, on both sides
ROUNDING = 0.25  # of a frame, by which a row's time may fall before the start of the frame that it means
KNOWN_UNCUT = 3.0  # seconds for which a shot is known to go on after a piece that does not end it


@runtime_checkable
class FaceDetector(Protocol):
    """A frozen dataclass that finds faces. Equal detectors share their work on a clip."""

    def find_faces(self, clip: Clip) -> Tracks:
        """Tracks over `clip.times`, in the cells of `clip.shape`."""
        ...


@dataclass(frozen=True, kw_only=True)
class NetworkFaces:
    """The face head of our network, on its key frames."""

    weakest: float = faces.WEAKEST  # confidence that can continue a track
    sure: float = faces.SURE  # confidence that the better half of a track must average

    def find_faces(self, clip: Clip) -> Tracks:
        cells_per_pixel = np.divide(clip.shape, network.input_shape(clip.shape))[::-1]
        heads = network_outputs(clip, None).face_heads
        detections = [faces.scaled(faces.detect(head, self.weakest), cells_per_pixel) for head in heads]
        return faces.link(
            detections, clip.times[network_frames(clip)], clip.times, self.sure, partial(follow_flow, clip)
        )


NETWORK_FACES = NetworkFaces()


def face_tracks(clip: Clip, detector: FaceDetector = NETWORK_FACES) -> Tracks:
    """The user's faces if there is a table, and otherwise the detector's, in the cells of `clip.shape`."""
    return _detected(clip, detector) if clip.face_table is None else _given(clip)[0]


def given_speakers(clip: Clip) -> np.ndarray | None:
    """Who speaks by the user's table, as 0 or 1 for (tracks, frames). None if there is none, or it does not say."""
    return None if clip.face_table is None else _given(clip)[1]


@once_per_clip
def _detected(clip: Clip, detector: FaceDetector) -> Tracks:
    return examine_heads(clip, detector.find_faces(clip))


@once_per_clip
def _given(clip: Clip) -> tuple[Tracks, np.ndarray | None]:
    """One track for each face that the table names in this clip's shot, and who speaks if it says."""
    table = clip.face_table
    assert table is not None
    reach = ROW_REACH * max(table.step, 1 / clip.rate)
    rows, times = _rows_in_shot(clip, table, reach)
    row_times, owners = table.times[rows], table.faces[rows]
    row_faces = faces.from_corners(clip.from_display(table.boxes[rows].reshape(-1, 2, 2)).reshape(-1, 4))
    eyes, mouths = clip.from_display(table.landmarks[rows].reshape(-1, 2, 2)).swapaxes(0, 1)
    for columns, given in ((faces.EYES, eyes), (faces.MOUTH, mouths)):
        np.copyto(row_faces[:, columns], given, where=~np.isnan(given))

    numbers = np.unique(owners)
    tracks = np.zeros((len(numbers), len(times), faces.FIELDS), np.float32)
    present, speaking = np.zeros(tracks.shape[:2], bool), np.zeros(tracks.shape[:2])
    facing = np.zeros(present.shape, np.int8)
    for track, number in enumerate(numbers):
        own = np.flatnonzero(owners == number)
        nearest = own[nearest_keys(row_times[own], times)]
        tracks[track] = between_keys(row_faces[own], row_times[own], times)
        present[track] = np.abs(times - row_times[nearest]) <= reach
        facing[track] = table.facing[rows][nearest]
        if table.speaking is not None:
            speaking[track] = table.speaking[rows][nearest] * present[track]
    names = tuple(table.names[number] for number in numbers)
    return Tracks(tracks, present, names, facing), None if table.speaking is None else speaking


def _rows_in_shot(clip: Clip, table: FaceTable, reach: float) -> tuple[slice, np.ndarray]:
    """The rows within `reach` seconds of the clip and on its side of any cut, and the time to look each frame up at."""
    span = clip.span
    frame = float(np.median(np.diff(span.shown_times))) if len(span.shown_times) > 1 else 1 / clip.rate
    shot_end = span.shown_times[-1] + (KNOWN_UNCUT if span.shared_after else frame)
    cut_before, cut_after = span.shot_start - ROUNDING * frame, shot_end - ROUNDING * frame
    earliest, latest = max(clip.times[0] - reach, cut_before), min(clip.times[-1] + reach, cut_after)
    first, end = np.searchsorted(table.times, (earliest, latest))
    if first >= end:
        return slice(0, 0), clip.times

    # A frame next to a cut may have its nearest row on the far side. It takes the nearest on its own side instead.
    first_time, last_time = table.times[first], table.times[end - 1]
    times = clip.times
    if first_time - table.step < cut_before:
        times = np.maximum(times, first_time)
    if last_time + table.step >= cut_after:
        times = np.minimum(times, last_time)
    return slice(first, end), times
