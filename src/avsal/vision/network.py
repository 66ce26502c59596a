"""Running our network, or a user's, in ONNX Runtime. docs/model-card.md describes ours."""

from pathlib import Path

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.maps import Shape
from avsal.core.memory import raise_if_out_of_memory
from avsal.core.sessions import session

SHIPPED = Path(__file__).with_name("network.onnx")
GAZE_HEAD = Path(__file__).with_name("gaze_head.onnx")
FEATURES = ("fine", "middle", "coarse")  # what the network gives its gaze head
STRIDE = 8  # input pixels for each output cell
INPUT_PIXELS = 416 * 224
SIDE_STEP = 32  # pixels; the network halves its input five times
SCALINGS = {  # what to subtract from each channel's bytes, and to divide by
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "unit": ((0, 0, 0), (255, 255, 255)),
    "bytes": ((0, 0, 0), (1, 1, 1)),
}


def input_shape(shape: Shape) -> Shape:
    """Height and width in pixels: about `INPUT_PIXELS` in about the aspect of `shape`, in whole `SIDE_STEP`s."""
    scale = (INPUT_PIXELS / (shape[0] * shape[1])) ** 0.5
    height, width = (SIDE_STEP * max(2, round(side * scale / SIDE_STEP)) for side in shape)
    return height, width


def run_features(rgb: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The face head (9, rows, columns) of (*input_shape, 3) RGB from 0 to 255, and the gaze head's inputs."""
    image = rgb.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    faces, *features = session(SHIPPED).run(["faces", *FEATURES], {"image": image})
    return faces[0], dict(zip(FEATURES, features, strict=True))


def run_gaze_head(features: dict[str, np.ndarray], head: Path | None = None) -> np.ndarray:
    """Log saliency (rows, columns), by the shipped head or another."""
    return session(head or GAZE_HEAD).run(None, features)[0][0, 0]


def users_input_shape(path: Path, shape: Shape) -> Shape:
    """The height and width in pixels that a user's network fixes, or ours where it leaves that open."""
    inputs = session(path).get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].shape[1] != 3:
        raise AvsalError(f"{path}: does not take one input of (1, 3, height, width); export it that way")
    height, width = (
        given if isinstance(given, int) else ours
        for given, ours in zip(inputs[0].shape[2:], input_shape(shape), strict=True)
    )
    return height, width


def run_users_network(path: Path, rgb: np.ndarray, scaling: str) -> np.ndarray:
    """The first output of a user's network, as one (rows, columns) map, for uint8 (height, width, 3) RGB."""
    offset, scale = np.array(SCALINGS[scaling], np.float32)
    image = ((rgb.astype(np.float32) - offset) / scale).transpose(2, 0, 1)[None]
    network = session(path)
    try:
        output = np.squeeze(network.run(None, {network.get_inputs()[0].name: image})[0]).astype(np.float32)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise_if_out_of_memory(error)
        raise AvsalError(f"{path}: does not run on a float32 image of {image.shape}; export it for one") from error
    if output.ndim != 2 or not np.isfinite(output).all():
        raise AvsalError(f"{path}: its first output is not one finite map, but {output.shape}; export it as one")
    return output
