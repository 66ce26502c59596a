"""Making clean clips as poor as real ones. Sound is altered as mel power, which is far cheaper than as samples."""

import cv2
import numpy as np
from recordings import Footage, Spectra

from avsal.audio.levels import SPECTRA_PER_STEP, STEP
from avsal.audio.spectra import MEL_BANDS
from avsal.core.maps import nearest_keys

LOW_RATES = (5, 6, 8, 10, 10, 12, 12.5, 15, 15, 20, 24, 24, 24)  # frames a second
CROWD = 10  # voices
BANDS = np.arange(MEL_BANDS)


def excerpt(sounds: list[Spectra], spectra: int, random: np.random.Generator) -> np.ndarray:
    """(spectra, bands) power from anywhere in one of `sounds`, at a slightly altered pace. A short one repeats."""
    sound = sounds[random.integers(len(sounds))]
    times = np.arange(spectra) * STEP / SPECTRA_PER_STEP * np.exp(random.uniform(-0.2, 0.2))
    start = random.uniform(0, max(sound.duration - times[-1], 0))
    return sound.at(sound.start + (start + times) % sound.duration)


def loud_steps(power: np.ndarray) -> np.ndarray:
    """For each step of clean speech, whether the voice's bands stand out from the room."""
    level = power[:, 3:28].sum(1).reshape(-1, SPECTRA_PER_STEP).mean(1)
    room, voice = np.sort(level)[[len(level) // 20, -len(level) // 20]]
    return level > max(0.03 * voice, 2.5 * room)


def mix(power: np.ndarray, other: np.ndarray, decibels: float) -> np.ndarray:
    """Add `other`, that much fainter on average."""
    return power + other * np.float32(10 ** (-decibels / 10) * power.mean() / (other.mean() + 1e-12))


def crowd(voices: list[Spectra], spectra: int, random: np.random.Generator) -> np.ndarray:
    """(spectra, bands) power of many raised voices at once, which swells and fades as laughter and cheers do."""
    each = [other_voice(excerpt(voices, spectra, random), random, most=0.4) for _ in range(CROWD)]
    power = sum((voice / (voice.mean() + 1e-12)) ** 0.7 for voice in each)
    swell = np.interp(np.arange(spectra), np.linspace(0, spectra, 4), random.normal(0, 1, 4))
    return power * np.exp(swell, dtype=np.float32)[:, None]


def other_voice(power: np.ndarray, random: np.random.Generator, most: float = 0.15) -> np.ndarray:
    """Move the bands up or down, as a shorter or longer throat would."""
    positions = (BANDS * np.exp(random.uniform(-most, most)) + random.uniform(-1, 1)).clip(0, MEL_BANDS - 1)
    return power @ np.maximum(1 - np.abs(BANDS[:, None] - positions), 0).astype(np.float32)


def other_room(power: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Echo, hiss, a microphone's colour, a telephone's narrow band and a broadcaster's compression, each at times."""
    if random.random() < 0.35:
        tail = np.exp(-np.arange(25) / random.uniform(1, 6)) * random.uniform(0.05, 0.6)
        tail[0] = 1
        power = cv2.filter2D(power, -1, tail[::-1, None], anchor=(0, len(tail) - 1)).clip(0)
    if random.random() < 0.35:
        hiss = random.standard_gamma(3, power.shape, np.float32) * _colour(random, 1.5)
        power = mix(power, hiss, random.uniform(3, 30))
    if random.random() < 0.2:
        power = power * np.where(random.integers(24, MEL_BANDS) > BANDS, 1, 1e-4).astype(np.float32)
    if random.random() < 0.2:
        loudness = cv2.blur(power.mean(1, keepdims=True), (1, 9)).clip(0)
        power = power / (loudness + 0.03 * loudness.mean() + 1e-12) ** random.uniform(0.2, 0.6)
    return power * _colour(random, 0.8)


def _colour(random: np.random.Generator, nats: float) -> np.ndarray:
    return np.exp(np.interp(BANDS, np.linspace(0, MEL_BANDS, 6), random.normal(0, nats, 6))).astype(np.float32)


def frames_at(footage: Footage, times: np.ndarray, random: np.random.Generator, low_rate: float) -> np.ndarray:
    """The index of the frame for each time; with probability `low_rate`, as a slow camera would have it."""
    if random.random() < low_rate:
        rate, phase = random.choice(LOW_RATES), random.random()
        times = (np.rint(times * rate + phase) - phase) / rate
    return nearest_keys(footage.times, times)


def other_view(
    frames: np.ndarray, shape: tuple[int, int], random: np.random.Generator, zoom: float, drift: float
) -> np.ndarray:
    """Mirror, turn, squeeze, scale by up to e^zoom and shift the middle of uint8 frames. `drift` is in pixels."""
    angle, scale = random.normal(0, 0.13), np.exp(random.uniform(-zoom, zoom))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn @ [[random.choice((-1, 1)) * np.exp(random.normal(0, 0.1)), random.normal(0, 0.06)], [0, 1]]
    corner = (np.array(frames.shape[:0:-1]) - 1) / 2 - linear @ (np.array(shape[::-1]) - 1) / 2
    knots = random.normal(0, 2.2, 2) + random.normal(0, random.uniform(0, drift), (5, 2))
    shifts = cv2.resize(knots, (2, len(frames)), interpolation=cv2.INTER_CUBIC)
    matrices = np.concatenate([np.broadcast_to(linear, (len(frames), 2, 2)), (corner + shifts)[..., None]], 2)
    views = np.empty((len(frames), *shape), np.uint8)
    for view, frame, matrix in zip(views, frames, matrices, strict=True):
        cv2.warpAffine(frame, matrix, shape[::-1], view, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    return views


def other_camera(frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Few pixels, another tone curve, grain and something in the way, each at times."""
    count, height, width = frames.shape
    tall = frames.reshape(-1, width)
    tones = (np.arange(256) / 255) ** np.exp(random.normal(0, 0.35)) * 255 * random.uniform(0.4, 1)
    tall = cv2.LUT(tall, tones.astype(np.uint8))
    if random.random() < 0.4:
        grain = random.integers(0, random.integers(2, 8), tall.shape, np.uint8)
        tall = cv2.add(tall, grain)
    if random.random() < 0.4:
        tall = cv2.GaussianBlur(tall, (0, 0), random.uniform(0.5, 1.5))
    frames = tall.reshape(count, height, width)
    if random.random() < 0.25:
        top, left = random.integers(height), random.integers(width)
        frames[:, max(top - 7, 0) : top + 7, max(left - 7, 0) : left + 7] = random.integers(200)
    return frames
