import time

import numpy as np
import pytest
import videos

from avsal.core.context import Context
from avsal.engine.runner import run_models
from avsal.media.source import open_source
from avsal.models import ClipResult, Request


class Counter:
    """Tells how many clips came before."""

    name, finds_speakers = "counter", False

    def prepare(self, clip, request):
        assert clip.memory is None
        time.sleep(0.05 * (round(clip.times[0] / 0.4) % 3 == 0))  # so that later clips overtake it

    def analyse(self, clip, request):
        before = clip.memory.get("clips", 0)
        clip.memory["clips"] = before + 1
        return ClipResult(series={"before": np.full(len(clip.times), before)})


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_each_clip_finds_what_all_earlier_ones_left_whatever_the_threads(threads):
    frames = np.concatenate([videos.still(10, seed) for seed in range(7)])
    segments = run_models(open_source(frames, fps=25), {"": Counter()}, Request(series=True), Context(threads))
    assert [segment.only.series["before"][0] for segment in segments] == list(range(7))
