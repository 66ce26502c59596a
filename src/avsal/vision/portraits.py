"""Portraits of a head and shoulders, and our network that reads them. docs/model-card.md describes it."""

from pathlib import Path

import cv2
import numpy as np

from avsal.core.sessions import session
from avsal.vision.faces import CENTRE, SIZE

SHIPPED = Path(__file__).with_name("portrait.onnx")
PORTRAIT_SHAPE = (128, 96)
FACE_PIXELS = 48  # the side of the face's box in a portrait
FACE_CENTRE = (48, 43)
OUTSIDE = 112  # the grey of what lies beyond the picture
NO_HEAD = 3  # the network's class after the three `FACINGS`
EMBEDDING_SHAPE = (2, 64)  # one vector for the head, and one for the clothes
BATCH = 4  # portraits; more would not fit in the processor's cache


def cut_portrait(picture: np.ndarray, face: np.ndarray, outside: int | None = OUTSIDE) -> np.ndarray:
    """`PORTRAIT_SHAPE` of a picture or a plane, around a face in its pixels. With no `outside`, its edges repeat."""
    step, centre = np.sqrt(face[SIZE].prod()) / FACE_PIXELS, face[CENTRE]
    while step >= 2 and min(picture.shape[:2]) >= 2:  # against aliasing
        picture, step, centre = cv2.resize(picture, None, fx=0.5, fy=0.5), step / 2, centre / 2
    first_pixel = centre + step * (0.5 - np.array(FACE_CENTRE)) - 0.5
    return cv2.warpAffine(
        picture,
        np.column_stack([step * np.eye(2), first_pixel]),
        PORTRAIT_SHAPE[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
        borderValue=(outside or 0,) * 3,
    )


def read_portraits(portraits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From uint8 (count, *PORTRAIT_SHAPE, 3) RGB to two arrays.

    Returns:
        (count, 4) probabilities of the three `FACINGS` and of `NO_HEAD`.
        (count, *EMBEDDING_SHAPE) vectors no longer than 1. The product of two is how alike the people look.
    """
    batches = (portraits[first : first + BATCH] for first in range(0, len(portraits), BATCH))
    outputs = [session(SHIPPED).run(None, {"portraits": batch}) for batch in batches]
    classes, embeddings = map(np.concatenate, zip(*outputs, strict=True))
    return classes, embeddings
