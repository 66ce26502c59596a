import numpy as np
import pytest
import videos

import avsal
from avsal import AvsalError, Deep


def message(number, content):
    """One field of a protocol buffer, shorter than 128 bytes."""
    if isinstance(content, int):
        return bytes([number << 3, content])
    return bytes([number << 3 | 2, len(content)]) + content


def brightness_network(path):
    """ONNX for the mean over the channels of a (1, 3, 32, 48) image."""

    def tensor(name, shape):
        sides = b"".join(message(1, message(1, side)) for side in shape)
        return message(1, name) + message(2, message(1, message(1, 1) + message(2, sides)))

    axes = message(1, b"axes") + message(8, 1) + b"\xa0\x01\x07"
    node = message(1, b"x") + message(2, b"y") + message(4, b"ReduceMean") + message(5, axes)
    graph = (
        message(1, node)
        + message(2, b"g")
        + message(11, tensor(b"x", (1, 3, 32, 48)))
        + message(12, tensor(b"y", (1, 1, 32, 48)))
    )
    path.write_bytes(message(1, 8) + message(7, graph) + message(8, message(2, 13)))
    return str(path)


def test_deep_runs_a_users_network(tmp_path):
    image = np.full((90, 160, 3), 50, np.uint8)
    image[:, :80] = 200
    network = brightness_network(tmp_path / "own.onnx")
    share = videos.left_share(avsal.predict(image, Deep(network=network, network_input="unit")))
    assert share == pytest.approx(0.8, abs=0.01)
    with pytest.raises(AvsalError, match="network_output=log"):
        np.asarray(avsal.predict(image, Deep(network=network)))
    assert videos.left_share(avsal.predict(image, Deep(network=network, network_output="log"))) == pytest.approx(
        0.93, abs=0.02
    )


def test_a_file_that_is_no_network_is_refused(tmp_path):
    (tmp_path / "own.onnx").write_text("no")
    with pytest.raises(AvsalError, match=r"own\.onnx: is not a network"):
        np.asarray(avsal.predict(videos.still(1), Deep(network=str(tmp_path / "own.onnx"))))
