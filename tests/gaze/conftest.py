import numpy as np
import pytest

from avsal.gaze import read_gaze
from avsal.media.source import open_source


@pytest.fixture(scope="session")
def video():
    """Two seconds of 320x180 at 25 frames a second, named "frames"."""
    return open_source(np.zeros((50, 180, 320), np.uint8), fps=25)


@pytest.fixture
def read(tmp_path, video):
    def read_text(text, name="gaze.csv", *, on=video, **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_gaze(tmp_path / name, on, **options)

    return read_text
