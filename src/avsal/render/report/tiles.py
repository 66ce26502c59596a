"""What a report shows of one clip: each model's map and cues as small grey tiles, and what the gaze says of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from avsal.clips.clip import Clip
from avsal.core.maps import NOTHING, resample, to_bytes
from avsal.cues.notices import NO_FACES, SPEAKERS_GUESSED
from avsal.cues.speech import speech_series
from avsal.engine.analysis import ask, to_densities
from avsal.engine.runner import Answers
from avsal.gaze import Gaze
from avsal.models import ClipResult, Model, Request
from avsal.models.full import Full
from avsal.models.words import ModelWords, words_for
from avsal.scoring.metrics import nss
from avsal.scoring.scorer import to_cells

FAINT = 0.03  # a cue with a smaller share of the map fades from view
KEPT_FLOOR = 0.001  # of a map's lowest value, so that a flat map is not stretched into noise
POINTS_A_FRAME, POINTS_A_STILL = 8, 50_000  # in the fit of each model's cue weights
LONGEST_PAUSE = 1.0  # seconds from any speech within which a speaker's pull still counts as heard
FRAMES_AT_ONCE = 16  # that are held as floats; so few stay in the processor's cache

# Answers are named by their model's place in the list, and this one, which no model gives, by a word.
SOUND = "sound"
# The names of series.
AUDIBLE, SPEECH, SCORE, SOUND_WEIGHT, LIKELIHOOD = "audible", "speech", "score", "sound weight", "likelihood of "
GUESSED = "speakers guessed"  # 1 in a clip whose speakers came from the picture alone


def report_clip(models: Sequence[Model], gaze: Gaze | None, clip: Clip) -> Answers:
    """Maps become uint8 (frames, *clip.whole_shape), and parts uint8 at half that size."""
    answers = {}
    for place, model in enumerate(models):
        request = Request(maps=True, parts=True, tracks=model.finds_speakers)
        answers[str(place)] = ask(model, clip, request, partial(_as_tiles, model, gaze))
    speech = speech_series(clip, Full.speech_detector)
    return {**answers, SOUND: ClipResult(series={SPEECH: speech, AUDIBLE: _audible(clip)})}


def _as_tiles(model: Model, gaze: Gaze | None, clip: Clip, result: ClipResult) -> ClipResult:
    assert result.maps is not None
    gaze_points = [gaze.on_frame(time)[0] for time in clip.times] if gaze else None  # (n, 2) displayed pixels
    tiles, scores = _map_tiles(result.maps, clip, gaze_points)
    series = {SCORE: scores} if gaze_points else {}
    series[GUESSED] = np.full(len(clip.times), float(SPEAKERS_GUESSED in result.notices_if_any))
    if (weight := _sound_weight(result, words_for(model), clip)) is not None:
        series[SOUND_WEIGHT] = weight
    parts = result.parts if len(result.parts) > 1 else {}  # a lone part is the map itself
    if gaze_points and parts:
        points = _sampled_points(gaze_points, POINTS_A_STILL if gaze and gaze.still else POINTS_A_FRAME, clip)
        series |= {LIKELIHOOD + cue: _likelihoods(part, points) for cue, part in parts.items()}
    part_tiles = {cue: _part_tiles(part, result.shares.get(cue), clip) for cue, part in parts.items()}
    notices = result.notices - {NO_FACES}  # the page says so, and most videos without faces are meant to have none
    return replace(result, maps=tiles, parts=part_tiles, series=series, notices=notices)


def _frame_batches(count: int) -> list[slice]:
    return [slice(first, first + FRAMES_AT_ONCE) for first in range(0, count, FRAMES_AT_ONCE)]


def _map_tiles(maps: np.ndarray, clip: Clip, gaze_points: list[np.ndarray] | None) -> tuple[np.ndarray, np.ndarray]:
    """The tiles, and the NSS of each frame, which is NaN where there is no gaze."""
    tiles, scores = np.empty((len(maps), *clip.whole_shape), np.uint8), np.full(len(maps), np.nan)
    for frames in _frame_batches(len(maps)):
        densities = to_densities(clip, maps[frames])
        if gaze_points:
            cells = (to_cells(points, clip.display_size, clip.whole_shape) for points in gaze_points[frames])
            scores[frames] = [nss(density, points) for density, points in zip(densities, cells, strict=True)]
        densities -= (1 - KEPT_FLOOR) * densities.min((1, 2), keepdims=True)
        tiles[frames] = to_bytes(densities)
    return tiles, scores


def _part_tiles(part: np.ndarray, share: np.ndarray | None, clip: Clip) -> np.ndarray:
    """Most parts come on the coarse grid, and stay there: the browser enlarges them."""
    tiles = np.zeros((len(part), clip.whole_shape[0] // 2, clip.whole_shape[1] // 2), np.uint8)
    top, left = (side.start // 2 for side in clip.area)
    height, width = clip.coarse_shape
    brightest = np.full(len(part), 255, np.float32) if share is None else 255 * np.minimum(share / FAINT, 1)
    for frames in _frame_batches(len(part)):
        coarse = resample(part[frames], (height, width))
        gain = brightest[frames] / np.maximum(coarse.max((1, 2)), NOTHING)
        tiles[frames, top : top + height, left : left + width] = coarse * gain[:, None, None] + 0.5
    return tiles


def _sound_weight(result: ClipResult, words: ModelWords, clip: Clip) -> np.ndarray | None:
    """(frames,): the share of the map in the cues that listen. None unless the map is a sum with such cues.

    A face that only seems to speak also draws the eye, which owes nothing to the sound and so does not count.
    """
    listening = {cue: hears for cue in result.shares if (hears := words.cue(cue).hears)}
    if not listening:
        return None
    audible = {
        "speech": speech_series(clip, Full.speech_detector, LONGEST_PAUSE),
        "any sound": _audible(clip),
    }
    return np.sum([result.shares[cue] * audible[hears] for cue, hears in listening.items()], axis=0)


def _audible(clip: Clip) -> np.ndarray:
    """(frames,): 1, or 0 for a clip that is silent."""
    return np.full(len(clip.times), float(clip.sound is not None))


def _sampled_points(gaze_points: list[np.ndarray], count: int, clip: Clip) -> np.ndarray:
    """(frames, count, 2): x and y, from 0 to 1 inside any bars; -1 where a frame has fewer points."""
    table = np.full((len(gaze_points), count, 2), -1.0)
    for row, points, time in zip(table, gaze_points, clip.times, strict=True):
        # Seeded by the time, so that two clips choose alike in a frame that they share.
        chosen = np.random.default_rng(abs(round(1000 * time))).permutation(points)[:count]
        row[: len(chosen)] = clip.from_display(chosen) / clip.shape[::-1]
    return table


def _likelihoods(part: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(frames, count): the part's density at the points over a uniform one's, or 0 off the picture."""
    from scipy.ndimage import map_coordinates  # slow to load, and only gaze needs it

    x, y = np.moveaxis(points * part.shape[:0:-1] - 0.5, -1, 0)
    frame = np.broadcast_to(np.arange(len(part))[:, None], x.shape)
    values = map_coordinates(part, [frame, y, x], order=1, mode="nearest")
    on_picture = ((points >= 0) & (points <= 1)).all(-1)
    return np.where(on_picture, values, 0) / np.maximum(part.mean((1, 2)), NOTHING)[:, None]
