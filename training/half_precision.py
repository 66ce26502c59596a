"""Halving the size of an ONNX file."""

from pathlib import Path

import numpy as np
import onnx

MOST_VALUES_KEPT_WIDE = 1000  # smaller tensors, such as biases and shapes, would save next to nothing


def store_in_half_precision(path: Path) -> None:
    """Rewrite the file with its larger weights as float16. They are widened when it loads."""
    model = onnx.load(path)
    for weight in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.size > MOST_VALUES_KEPT_WIDE:
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
