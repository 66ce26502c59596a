"""Decoding side by side from key frames gives what one exact decoder does."""

import numpy as np
import pytest
import videos

from avsal.core.context import Context
from avsal.media import key_runs
from avsal.media.container import open_container
from avsal.media.picture import Picture, Shrinker
from avsal.media.picture_packets import PicturePackets
from avsal.media.source import open_source

WIDE = videos.texture(0, 48, 400)
PAN = np.array([WIDE[:, 2 * index :][:, :64] for index in range(150)])
FIXED = {"g": "30", "bf": "3", "b_strategy": "0"}


@pytest.mark.parametrize("fps", [25, 60])
@pytest.mark.parametrize(
    ("ending", "codec", "options", "divides"),
    [
        ("mp4", "libx264", FIXED, True),
        ("ts", "libx264", FIXED, True),
        ("avi", "libx264", FIXED, True),
        ("h264", "libx264", FIXED, False),
        ("mkv", "libx264", {"x264-params": "open-gop=1:keyint=30"}, False),
        ("mp4", "libx264", {"x264-params": "intra-refresh=1:keyint=30"}, False),
        ("mp4", "libx265", {"x265-params": "keyint=30:log-level=none"}, True),
        ("mpg", "mpeg2video", {"g": "15", "bf": "2"}, True),
        ("avi", "mpeg4", {"g": "15"}, True),
        ("webm", "libvpx-vp9", {"g": "30", "deadline": "realtime"}, True),
        ("mov", "mjpeg", {}, True),
    ],
)
def test_any_number_of_lanes_gives_the_exact_pictures(tmp_path, monkeypatch, ending, codec, options, divides, fps):
    monkeypatch.setattr(key_runs, "LONGEST_PACKETS", 70)
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    path = videos.write(tmp_path / f"a.{ending}", PAN, fps=fps, codec=codec, options=options, pixels=pixels)
    with open_container(path) as container:
        fresh = [run for run in key_runs.key_runs(PicturePackets(container, path)) if not run.continues]
    assert (len(fresh) > 2) == divides

    source = open_source(path)
    shrink = Shrinker(source.map_shape, source.info.orientation)
    exact = {time: shrink(frame).luma for time, frame in source.frames(Context())}
    for threads in (1, 4):
        glimpses = dict(source.glimpses(Context(threads)))
        analysed = [time for time, glimpse in glimpses.items() if isinstance(glimpse, Picture)]
        assert list(glimpses) == list(exact) and len(exact) == 150
        assert all(np.array_equal(glimpses[time].luma, exact[time]) for time in analysed)
        assert len(analysed) == pytest.approx(150 if fps == 25 else 75, abs=3)


def test_frames_that_are_neither_analysed_nor_referred_to_are_not_decoded(tmp_path):
    source = open_source(videos.write(tmp_path / "a.mp4", PAN, fps=60, options=FIXED))
    assert sum(glimpse is None for _, glimpse in source.glimpses(Context())) > 50
