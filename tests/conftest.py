import pytest
import videos
from hypothesis import settings

import avsal  # noqa: F401 (turns off ONNX Runtime's telemetry before any test can load it)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drum_scene():
    return videos.drums()


@pytest.fixture(scope="session")
def drum_video(tmp_path_factory, drum_scene):
    frames, sounds = drum_scene
    path = tmp_path_factory.mktemp("drums") / "drums.mp4"
    return videos.write(path, frames[:75, ::2, ::2], sounds=[sounds[0][: 3 * videos.RATE]], rate=videos.RATE)
