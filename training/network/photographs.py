"""The training photographs with their fixations and faces, and the augmented examples drawn from them.

Early, long fixations count most. The crowds' head boxes vouch for weak detections, and mark heads to ignore. Examples
vary in scale, roll, stretch, blur, compression, light, colour and noise. Close-ups without faces are hard negatives.
"""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

HEIGHT, WIDTH, STRIDE = 224, 320, 8
SMALLEST_FACE = 9  # pixels; smaller faces are neither positives nor negatives
GAZE_BLUR = 7  # pixels


@dataclass
class Photograph:
    rgb: np.ndarray
    fixations: np.ndarray  # x, y, weight
    faces: np.ndarray  # centre x, y, width, height, mouth x, y, mid-eye x, y
    doubtful: np.ndarray  # centre x, y, width, height of heads that are neither face nor background


def load(folder: Path, label_faces: Callable[[np.ndarray, np.ndarray | None], tuple]) -> list[Photograph]:
    """One data set. `label_faces` takes a picture and its labelled heads, if any, and gives `faces` and `doubtful`."""
    fixations = _rows_by_image(folder / "fixations.csv")
    heads = _rows_by_image(folder / "faces.csv") if (folder / "faces.csv").exists() else None
    photographs = []
    for path in sorted(folder.glob("*.jpg")):
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        _, order, duration, x, y = np.array(fixations[path.name]).T
        # Gaze on video resembles the first, long looks at a photograph more than the later search.
        weight = (order > 0) * np.minimum(duration, 0.8) * 0.8**order
        labelled = None if heads is None else np.array(heads[path.name]).reshape(-1, 4)
        photographs.append(Photograph(rgb, np.column_stack([x, y, weight]), *label_faces(rgb, labelled)))
    return photographs


def _rows_by_image(path: Path) -> dict[str, list[list[float]]]:
    rows = defaultdict(list)
    with path.open() as file:
        for name, *values in list(csv.reader(file))[1:]:
            rows[name].append([float(value) for value in values])
    return rows


def draw_example(photographs: list[Photograph], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A random view of a random photograph, with its targets on the network's output grid."""
    photo = photographs[rng.integers(len(photographs))]
    size = np.array(photo.rgb.shape[1::-1], float)
    scale = np.exp(rng.uniform(np.log(0.6), np.log(1.1)))
    centre = size / 2 + rng.uniform(-1, 1, 2) * (np.abs(size - np.array([WIDTH, HEIGHT]) / scale) / 2 + 10)
    if rng.random() < 0.35:  # a close-up; those without a face are hard negatives
        if len(photo.faces) and rng.random() < 0.8:
            face = photo.faces[rng.choice(len(photo.faces), p=photo.faces[:, 3] ** 2 / (photo.faces[:, 3] ** 2).sum())]
            scale = np.clip(np.exp(rng.uniform(np.log(45), np.log(260))) / face[3], 0.7, 6)
            centre = face[:2]
        else:
            scale = rng.uniform(1.1, 2.5)
            centre = photo.fixations[rng.integers(len(photo.fixations)), :2]
        centre = centre + rng.uniform(-0.35, 0.35, 2) * (WIDTH, HEIGHT) / scale
    stretch = np.exp(rng.normal(0, 0.09))
    axes = scale * np.array([stretch * rng.choice([-1, 1]), 1 / stretch])
    roll = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 12 if rng.random() < 0.25 else 2), 1)[:, :2]
    linear = roll * axes
    offset = np.array([WIDTH, HEIGHT]) / 2 - linear @ centre
    matrix = np.column_stack([linear, offset + linear @ (0.5, 0.5) - 0.5])
    source = cv2.GaussianBlur(photo.rgb, (3, 3), 0.4 / scale) if scale < 0.8 else photo.rgb
    border = rng.integers(256, size=3) * (rng.random() < 0.4)
    image = cv2.warpAffine(source, matrix, (WIDTH, HEIGHT), borderValue=border.tolist())

    def move(rows: np.ndarray) -> np.ndarray:
        moved = (rows.reshape(len(rows), rows.shape[1] // 2, 2) @ linear.T + offset).reshape(rows.shape)
        moved[:, 2:4] = rows[:, 2:4] * np.abs(axes)
        return moved

    cells = (np.stack(np.meshgrid(np.arange(WIDTH // STRIDE), np.arange(HEIGHT // STRIDE)), -1) + 0.5) * STRIDE
    points = photo.fixations[:, :2] @ linear.T + offset
    across, down = (
        np.exp(-0.5 * ((c - p[:, None]) / GAZE_BLUR) ** 2)
        for c, p in zip((cells[0, :, 0], cells[:, 0, 1]), points.T, strict=True)
    )
    gaze = (down.T * photo.fixations[:, 2]) @ across
    seen = gaze.sum() * STRIDE**2 / (2 * np.pi * GAZE_BLUR**2) / photo.fixations[:, 2].sum()
    example = {
        "image": _degrade(image, rng).transpose(2, 0, 1),
        "gaze": gaze / (gaze.sum() + 1e-9),
        # Magnified views magnify the tracker's error too.
        "gaze_weight": np.array(min(1, 2 * seen) / max(1, scale)),
        "off_centre": ((((cells - offset) @ np.linalg.inv(linear).T) / size - 0.5) ** 2).transpose(2, 0, 1),
        **_face_targets(move(photo.faces), move(photo.doubtful), cells),
    }
    return {name: values.astype(np.float32) for name, values in example.items()}


def _face_targets(faces: np.ndarray, doubtful: np.ndarray, cells: np.ndarray) -> dict[str, np.ndarray]:
    heat, shape_weight = np.zeros((2, *cells.shape[:2]))
    counted, shape = np.ones_like(heat), np.zeros((8, *heat.shape))
    usable = (faces[:, 2] >= SMALLEST_FACE) & (faces[:, :2] >= 0).all(1) & (faces[:, :2] < (WIDTH, HEIGHT)).all(1)
    for box in np.vstack([doubtful, faces[~usable, :4]]):
        counted[(np.abs(cells - box[:2]) <= box[2:] / 2 + STRIDE / 2).all(2)] = 0
    for face in faces[usable]:
        size = np.sqrt(face[2] * face[3])
        bump = np.exp(-0.5 * ((cells - face[:2]) ** 2).sum(2) / max(size / 7, 4) ** 2)
        bump /= bump.max()
        near = (bump > heat) & (bump > 0.15)
        heat = np.maximum(heat, bump)
        counted[near] = 1
        shape[:2, near] = ((face[:2] - cells[near]) / size).T
        shape[2:, near] = np.r_[np.log(face[2:4] / 32), (face[4:] - np.tile(face[:2], 2)) / size][:, None]
        shape_weight[near] = bump[near] / bump[near].sum() * min(size / 32, 2)
    return {"heat": heat, "counted": counted, "shape": shape, "shape_weight": shape_weight}


def _degrade(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What video does to pictures: blur, compression, darkness, colour casts, grey and noise."""
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.6))
    elif rng.random() < 0.08:
        image = cv2.blur(image, (int(rng.integers(3, 8)), 1))
    if rng.random() < 0.25:
        image = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))])[1], 1)
    saturation = 0 if rng.random() < 0.08 else rng.uniform(0.6, 1.3)
    gain = rng.uniform(0.2, 0.6) if rng.random() < 0.15 else rng.uniform(0.75, 1.2)
    cast = np.exp(rng.normal(0, 0.06, (3, 1))) if saturation else 1
    colours = gain * cast * (saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11]))
    curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.2))
    image = cv2.transform(cv2.LUT(image, curve.astype(np.uint8)), colours)
    if rng.random() < 0.1:
        return np.clip(image + rng.normal(0, rng.uniform(2, 8), (HEIGHT, WIDTH, 1)), 0, 255)
    return image
