"""What changes between a film's thumbnails, over 1 to 32 frames, as numbers that do not depend on their size."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

LAGS = (1, 2, 4, 8, 16, 32)  # frames between the two pictures of a comparison
HISTORY = FUTURE = LAGS[-1] // 2  # frames before and after its own that a row of features rests on
LONGEST_FLASH = 7  # frames
NOISE = 4.0  # grey levels; added to the contrast, so that grain in a blank picture is no change
MOTION_REACH = (1, 3)  # thumbnail pixels that a thing may move and still be matched
UNRELATED = 0.7  # one less the correlation of two pictures
PLAIN_CHANGE = 0.25  # mean difference over contrast
CALM, CALM_FRAMES = 0.15, 3  # of the change at a cut, for so many frames on each side
CALM_BESIDE_BLANK = 1 / 3  # no motion empties a picture at once, and the steps of a fade are more even than this
BLANK_CONTRAST = 1.0  # grey levels
# Columns: contrast, the change of luma and of pattern since the frame before, and `_least_change_across`.
_CONTRAST, _CHANGE, _PATTERN_CHANGE, _LASTING_CHANGE = 1, 3, 9, -1
_USUAL_BRIGHTNESS, _USUAL_CONTRAST, _USUAL_SHARPNESS = 128, 32, 8  # grey levels
_LOG_FLOOR = 0.02  # all features are ratios; smaller ones than this are alike


@dataclass(frozen=True)
class _Frames:
    """Each array has a row for each frame; pictures are flattened."""

    luma: np.ndarray
    chroma: np.ndarray
    pattern: np.ndarray  # luma less its mean, at unit length: the same in any light
    edges: np.ndarray  # likewise, of luma less its local mean
    lowest: np.ndarray  # (frames, reaches, pixels): the darkest luma within each of `MOTION_REACH`
    highest: np.ndarray
    histograms: np.ndarray  # cumulative, of Y, U and V in turn
    brightness: np.ndarray
    contrast: np.ndarray
    sharpness: np.ndarray

    def __getitem__(self, rows: slice) -> _Frames:
        return _Frames(*(getattr(self, field.name)[rows] for field in fields(self)))


def describe(thumbnails: np.ndarray) -> np.ndarray:
    """Features (frames, features) of thumbnails (frames, 3 * height, width), as in `Picture`.

    The first `HISTORY` and the last `FUTURE` thumbnails are only compared with, and get no row.
    """
    frames = _measure(thumbnails)

    def shifted(by: int) -> _Frames:
        return frames[HISTORY + by : len(thumbnails) - FUTURE + by]

    now = shifted(0)
    columns = [now.brightness / _USUAL_BRIGHTNESS, now.contrast / _USUAL_CONTRAST, now.sharpness / _USUAL_SHARPNESS]
    for lag in LAGS:
        # Each comparison is centred on its frame; that over one frame looks back.
        before, after = shifted(lag // 2 - lag), shifted(lag // 2)
        columns += _differences(before, after)
        if lag > 1:
            columns += _blending(before, now, after)
    columns.append(_least_change_across(frames))
    return np.log(np.column_stack(columns).clip(0) + _LOG_FLOOR).astype(np.float32)


def is_plain_change(features: np.ndarray) -> np.ndarray:
    """A flag for each row of `describe`: a calm picture gives way, for good, to an unrelated calm one or a blank."""
    values = np.exp(features)
    change = values[:, _CHANGE]
    nearby = [np.roll(change, frames) for frames in range(-CALM_FRAMES, CALM_FRAMES + 1) if frames]
    is_blank = (values[:, _CONTRAST] - _LOG_FLOOR) * _USUAL_CONTRAST < BLANK_CONTRAST
    calm = np.where(is_blank != np.roll(is_blank, 1), CALM_BESIDE_BLANK, CALM)
    is_calm = np.max(nearby, axis=0) < calm * change
    lasts = values[:, _LASTING_CHANGE] > np.maximum(change / 2, PLAIN_CHANGE)
    return (values[:, _PATTERN_CHANGE] > UNRELATED) & lasts & is_calm


def _differences(before: _Frames, after: _Frames) -> list[np.ndarray]:
    contrast = (before.contrast + after.contrast) / 2 + NOISE
    change = cv2.absdiff(before.luma, after.luma)
    # Motion only brings a pixel its neighbours' values. What lies outside their range is new.
    luma = np.tile(after.luma, len(MOTION_REACH))
    outside = cv2.add(cv2.subtract(before.lowest, luma), cv2.subtract(luma, before.highest))
    near, far = _row_means(outside.reshape(-1, change.shape[1])).reshape(-1, len(MOTION_REACH)).T
    return [
        _row_means(change) / contrast,
        _row_means(cv2.compare(change, NOISE, cv2.CMP_GT)) / 255,  # type: ignore[call-overload]
        near / contrast,
        far / contrast,
        _row_means(cv2.absdiff(before.chroma, after.chroma)) / contrast,
        np.abs(before.histograms - after.histograms).sum(1) / contrast,  # the earth mover's distance
        1 - np.vecdot(before.pattern, after.pattern),
        1 - np.vecdot(before.edges, after.edges),
    ]


def _blending(before: _Frames, middle: _Frames, after: _Frames) -> list[np.ndarray]:
    """How far the middle frame is from a mix of the other two. Each is low in a dissolve, and high in motion."""
    whole_change = _row_means(cv2.absdiff(before.luma, after.luma)) + 1
    from_mean = cv2.absdiff(middle.luma, cv2.addWeighted(before.luma, 0.5, after.luma, 0.5, 0))
    between = np.clip(middle.luma, np.minimum(before.luma, after.luma), np.maximum(before.luma, after.luma))
    return [
        _row_means(from_mean) / whole_change,
        _row_means(cv2.absdiff(middle.luma, between)) / whole_change,
        (2 * middle.sharpness + 1) / (before.sharpness + after.sharpness + 1),
    ]


def _least_change_across(frames: _Frames) -> np.ndarray:
    """Between any two near frames on either side of each frame's start. A flash leaves little."""
    count = len(frames.luma)
    least = np.full(count - HISTORY - FUTURE, np.inf)
    for lag in range(1, LONGEST_FLASH + 2):
        contrast = (frames.contrast[:-lag] + frames.contrast[lag:]) / 2 + NOISE
        change = _row_means(cv2.absdiff(frames.luma[:-lag], frames.luma[lag:])) / contrast
        for lead in range(1, lag + 1):
            first = HISTORY - lead
            least = np.minimum(least, change[first : first + len(least)])
    return least


def _measure(thumbnails: np.ndarray) -> _Frames:
    count, rows, width = thumbnails.shape
    planes = thumbnails.reshape(count, 3, rows // 3, width)
    # One tall image holds all frames, each with a border, so that a filter is one call.
    border = max(MOTION_REACH)
    padded = np.pad(planes[:, 0], ((0, 0), (border, border), (0, 0)), mode="edge")
    tall = padded.reshape(-1, width)

    def by_frame(filtered: np.ndarray) -> np.ndarray:
        return filtered.reshape(padded.shape)[:, border:-border].reshape(count, -1)

    luma, squares = by_frame(tall), [np.ones((2 * reach + 1,) * 2, np.uint8) for reach in MOTION_REACH]
    brightness = _row_means(luma)
    pattern, contrast = _unit_length(luma - brightness[:, None])
    edges, sharpness = _unit_length(luma - by_frame(cv2.boxFilter(tall, cv2.CV_32F, (3, 3))))
    return _Frames(
        luma=luma,
        chroma=planes[:, 1:].reshape(count, -1),
        pattern=pattern,
        edges=edges,
        lowest=np.hstack([by_frame(cv2.erode(tall, square)) for square in squares]),
        highest=np.hstack([by_frame(cv2.dilate(tall, square)) for square in squares]),
        histograms=_cumulative_histograms(planes[:, :, ::2, ::2]),
        brightness=brightness,
        contrast=contrast,
        sharpness=sharpness,
    )


def _cumulative_histograms(planes: np.ndarray) -> np.ndarray:
    values = planes.reshape(3 * len(planes), -1)
    bins = values + 256 * np.arange(len(values))[:, None]
    counts = np.bincount(bins.ravel(), minlength=256 * len(values)).reshape(-1, 256)
    return (counts.cumsum(1).astype(np.float32) / values.shape[1]).reshape(len(planes), -1)


def _unit_length(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at unit length, and their root mean squares."""
    lengths = np.sqrt(np.vecdot(rows, rows))
    return rows / (lengths[:, None] + 1e-3), lengths / rows.shape[1] ** 0.5


def _row_means(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", rows, dtype=np.uint32).astype(np.float32) / rows.shape[1]
