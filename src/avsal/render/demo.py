"""A drawn scene for trying avsal: two balls bounce on two drums. First one drum is heard, and then the other."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from avsal.core.context import Context
from avsal.core.outputs import atomic_output, make_folder
from avsal.media.planes import upright_planes
from avsal.media.source import open_source
from avsal.media.write.video import write_video
from avsal.render.overlay import overlay
from avsal.render.report.page import report

WIDTH, HEIGHT, FPS, SECONDS, SAMPLE_RATE = 640, 360, 25, 14, 22050
DRUMS = ((190, (235, 110, 70), 150.0), (450, (70, 160, 235), 220.0))  # x, colour, pitch in hertz
DRUM_TOP, BALL = 250, 20


def hit_times(seed: int, seconds: float) -> np.ndarray:
    """An uneven rhythm, so that no shift of one drum's sound fits the other's ball."""
    return np.cumsum(np.random.default_rng(seed).uniform(0.3, 0.7, round(seconds / 0.3) + 5)) - 1


def draw_frames(hits: list[np.ndarray], seconds: float) -> np.ndarray:
    """RGB (frames, HEIGHT, WIDTH, 3)."""
    wall = np.linspace((36, 42, 62), (84, 90, 116), HEIGHT)[:, None] + np.zeros((WIDTH, 1))
    stage = wall.astype(np.uint8)
    stage[305:] = (58, 48, 50)
    for x, colour, _ in DRUMS:
        shade = [0.7 * channel for channel in colour]
        cv2.ellipse(stage, (x, 312), (56, 14), 0, 0, 360, shade, cv2.FILLED, cv2.LINE_AA)
        cv2.rectangle(stage, (x - 56, DRUM_TOP), (x + 56, 312), shade, cv2.FILLED)
        cv2.ellipse(stage, (x, DRUM_TOP), (56, 14), 0, 0, 360, (236, 226, 204), cv2.FILLED, cv2.LINE_AA)
    frames = np.repeat(stage[None], round(seconds * FPS), 0)
    for index, frame in enumerate(frames):
        for (x, colour, _), times in zip(DRUMS, hits, strict=True):
            last, coming = times[np.searchsorted(times, index / FPS) - 1 :][:2]
            y = round(DRUM_TOP - BALL - 1100 * (index / FPS - last) * (coming - index / FPS))
            cv2.circle(frame, (x, y), BALL, colour, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(frame, (x - 6, y - 7), 5, (255, 245, 235), cv2.FILLED, cv2.LINE_AA)
    return frames


def drum_sound(times: np.ndarray, pitch: float, seconds: float) -> np.ndarray:
    clock = np.arange(round(0.3 * SAMPLE_RATE)) / SAMPLE_RATE
    crack = np.random.default_rng(0).normal(0, 0.25, len(clock)) * np.exp(-60 * clock)
    beat = 0.5 * (np.sin(2 * np.pi * pitch * clock) * np.exp(-18 * clock) + crack)
    sound = np.zeros(round(seconds * SAMPLE_RATE) + len(beat))
    for start in np.round(times[(times >= 0) & (times < seconds)] * SAMPLE_RATE).astype(int):
        sound[start : start + len(beat)] += beat
    return sound[: -len(beat)]


def write_scene(path: Path) -> None:
    hits = [hit_times(seed, SECONDS) for seed in (1, 2)]
    heard = hits[0][hits[0] < SECONDS / 2], hits[1][hits[1] >= SECONDS / 2]
    sound = sum(drum_sound(times, pitch, SECONDS) for times, (_, _, pitch) in zip(heard, DRUMS, strict=True))
    samples = np.clip(sound, -1, 1)
    source = open_source(draw_frames(hits, SECONDS), fps=FPS, audio=samples, sample_rate=SAMPLE_RATE)
    context = Context.of()
    with atomic_output(path) as temporary:
        write_video(temporary, upright_planes(source, context), context, source)


def demo(folder: Path, done: Callable[[Path], None]) -> None:
    """Write the scene, its overlay and its report into `folder`, and tell `done` of each."""
    make_folder(folder)
    scene = folder / "demo.mp4"
    write_scene(scene)
    done(scene)
    done(overlay(scene, folder / "demo.overlay.mp4"))
    done(report(scene, folder / "demo.report.html", ("full", "deep", "mms")))
