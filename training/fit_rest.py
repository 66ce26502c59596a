"""Fit the change of a mouth's shape under which it counts as at rest.

The mouths that move are those of the talkers. Those that rest are photographs of the same people, filmed by a camera
that stands, pans, zooms, turns and shakes, with grain and compression, and in boxes that jitter as a user's may.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import av
import corpus
import cv2
import numpy as np
import recordings
from scipy.optimize import minimize

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.core.library_threads import single_threaded_libraries
from avsal.cues.faces import face_tracks
from avsal.cues.mouths import mouths
from avsal.cues.steps import step_times
from avsal.media.source import open_source
from avsal.vision.faces import MOUTH, Tracks
from avsal.vision.mouth_shape import shape_change

TALKING_SECONDS, PHOTOGRAPH_SECONDS = 6, 2
PHOTOGRAPHS = 6  # of each person. The first stands still, and the others move more and more
FRAME_RATES = (12, 25, 25, 30)
MOST_PAN, MOST_ZOOM, MOST_TURN = 0.08, 0.15, 0.1  # widths, shares and radians, each a second
MOST_SHAKE = 0.003  # widths, from frame to frame
MOST_GRAIN = 8  # grey levels
QUALITIES = (18, 38)  # the range of x264's CRF
KEY_INTERVALS = (1, 12, 12, 250)  # frames; compression noise changes at each key frame
MOST_JITTER = 0.03  # of a face's size
LEAST_CHANGE = 1e-3  # added before the logarithm


def filmed(photograph: np.ndarray, rate: int, movement: float, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Grey frames. `movement` runs from 0, for a camera that stands, to 1."""
    height, width = photograph.shape
    pan, zoom, turn = (movement * random.uniform(-most, most, 2) for most in (MOST_PAN, MOST_ZOOM, MOST_TURN))
    shake, grain = (random.integers(2) * random.uniform(0, most) for most in (movement * MOST_SHAKE, MOST_GRAIN))
    for time in np.arange(-PHOTOGRAPH_SECONDS / 2, PHOTOGRAPH_SECONDS / 2, 1 / rate):
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), np.degrees(turn[0] * time), 1 + zoom[0] * time)
        matrix[:, 2] += width * random.normal(pan * time, shake)
        frame = cv2.warpAffine(photograph, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        yield (frame + grain * random.standard_normal(frame.shape, np.float32)).clip(0, 255).astype(np.uint8)


def photograph_clips(photograph: np.ndarray, movement: float, random: np.random.Generator) -> list[Clip]:
    rate = int(random.choice(FRAME_RATES))
    options = {"crf": str(random.integers(*QUALITIES)), "g": str(random.choice(KEY_INTERVALS)), "preset": "veryfast"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photograph.mp4")
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate, options | {"threads": "1"})
            stream.codec_context.height, stream.codec_context.width = photograph.shape
            for frame in filmed(photograph, rate, movement, random):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            container.mux(stream.encode())
        return list(split(open_source(path)))


def jittered(tracks: Tracks, random: np.random.Generator) -> Tracks:
    faces, sigma = tracks.faces.copy(), random.integers(2) * random.uniform(0, MOST_JITTER)
    faces[..., MOUTH] += random.normal(0, sigma, faces[..., MOUTH].shape) * tracks.sizes[..., None]
    return replace(tracks, faces=faces)


class Person(NamedTuple):
    """`shape_change` in each frame of one person's video, and of the photographs of them."""

    talking: np.ndarray
    resting: np.ndarray


def measure(video: Path, start: float, random: np.random.Generator) -> Person:
    talking, resting, end = [], [], start + TALKING_SECONDS
    clips = list(split(open_source(video, start=start, end=end, mute=True)))
    for clip in clips:
        for mouth in mouths(clip, face_tracks(clip))[:1]:  # the largest
            times = step_times(clip)[mouth.steps]
            talking.extend(shape_change(mouth.patches)[(times >= start) & (times < end)])
    frames = [(clip, index) for clip in clips for index, time in enumerate(clip.times) if start <= time < end]
    for movement in np.linspace(0, 1, PHOTOGRAPHS):
        clip, index = frames[random.integers(len(frames))]
        for shot in photograph_clips(np.ascontiguousarray(clip.luma(index)), movement, random):
            for mouth in mouths(shot, jittered(face_tracks(shot), random))[:1]:
                resting.extend(shape_change(mouth.patches))
    return Person(np.array(talking), np.array(resting))


def best_level(people: list[Person]) -> dict[str, float]:
    """Where a logistic regression on the change's logarithm makes talking and rest equally likely.

    The level with the fewest errors would hang on the one or two faintest talkers.
    """
    talking, resting = (np.log(np.concatenate(kind) + LEAST_CHANGE) for kind in zip(*people, strict=True))

    def loss(values: np.ndarray) -> float:
        middle, slope = values
        return np.logaddexp(0, slope * (middle - talking)).mean() + np.logaddexp(0, slope * (resting - middle)).mean()

    middle, _ = minimize(loss, (np.median(resting), 1)).x
    return {"level": round(float(np.exp(middle)) - LEAST_CHANGE, 4)}


def main() -> None:
    data, random = corpus.data_folder(__doc__), np.random.default_rng(0)
    starts = recordings.windows(data)
    people = {name: measure(data / "talkers" / f"{name}.mp4", start, random) for name, start in starts.items()}
    held_out = {}
    for fold in recordings.talker_folds(data):
        level = best_level([person for name, person in people.items() if name not in fold])
        held_out |= {f"talkers/{name}": level for name in fold}
    corpus.write_fit("rest", best_level(list(people.values())), held_out)

    tests = [(person, held_out[f"talkers/{name}"]["level"]) for name, person in people.items()]
    missed = np.concatenate([person.talking <= level for person, level in tests]).mean()
    false = np.concatenate([person.resting > level for person, level in tests]).mean()
    print(f"Held out by person: {missed:.1%} of talking rests, and {false:.1%} of photographs moves")


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
