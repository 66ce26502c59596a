"""Streaming a soundtrack as mono windows on the container's clock."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from avsal.media.read.resampling import channel_names, fold_channels, resample_sound

SAMPLE_RATE = 16000
SILENCE = 2e-5  # root mean square, about the last bit of 16
OPPOSITE_PHASE = -0.3  # the correlation of left and right under which adding them would cancel the sound


@dataclass(frozen=True)
class Sound:
    samples: np.ndarray  # mono, float32, at SAMPLE_RATE
    start: float  # seconds on the container's clock

    def is_silent(self, start: float, end: float) -> bool:
        first, last = (max(0, round((time - self.start) * SAMPLE_RATE)) for time in (start, end))
        return last <= first or float(self.samples[first:last].std()) < SILENCE


class SoundReader:
    """Serves windows whose starts never go back, holding little more than the current one."""

    def __init__(self, frames: Iterator[av.AudioFrame], shift: float = 0.0) -> None:
        """`shift` is the seconds added to the frames' times."""
        # A chunk is the number of its first sample, and its left, right and centre rows.
        self._chunks = (
            (round((time + shift) * SAMPLE_RATE), fold_channels(channel_names(frame)) @ samples)
            for time, frame, samples in resample_sound(frames, None, SAMPLE_RATE, SAMPLE_RATE // 2)
        )
        self._held: deque[tuple[int, np.ndarray]] = deque()

    def window(self, start: float, end: float) -> Sound:
        """From `start` to `end` in seconds, with silence where the track has nothing."""
        first, last = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
        self._advance(first, last)
        channels = np.zeros((3, last - first), np.float32)
        for at, rows in self._held:
            begin, stop = max(at, first), min(at + rows.shape[1], last)
            if begin < stop:
                channels[:, begin - first : stop - first] = rows[:, begin - at : stop - at]
        return Sound(_mix_down(channels), first / SAMPLE_RATE)

    def _advance(self, first: int, last: int) -> None:
        while True:
            while self._held and self._held[0][0] + self._held[0][1].shape[1] <= first:
                self._held.popleft()
            has_enough = self._held and self._held[-1][0] >= last
            if has_enough or (chunk := next(self._chunks, None)) is None:
                return
            self._held.append(chunk)


def _mix_down(channels: np.ndarray) -> np.ndarray:
    """Keep the centre whole, and turn the right channel over if it would cancel the left."""
    left, right, centre = channels
    opposed = float(left @ right) < OPPOSITE_PHASE * np.sqrt(float(left @ left) * float(right @ right))
    return centre + (left - right if opposed else left + right) / 2
