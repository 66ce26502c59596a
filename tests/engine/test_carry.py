import time

import numpy as np
import pytest
import videos

from avsal.core.carry import FADING
from avsal.core.context import Context
from avsal.engine.runner import run
from avsal.media.source import open_source
from avsal.models import ClipResult


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_each_clip_is_handed_all_earlier_evidence_whatever_the_threads(threads):
    def analysis(clip):
        number = round(clip.times[0] / 0.4)
        time.sleep(0.05 * (number % 3 == 0))  # so that later clips overtake it
        handed = None if number == 2 else clip.carry.exchange("clips", np.ones(1))
        return {"": ClipResult(series={"handed": np.zeros(len(clip.times)) + (0 if handed is None else handed)})}

    frames = np.concatenate([videos.still(10, seed) for seed in range(7)])
    stretches = run(open_source(frames, fps=25), analysis, Context(threads))
    handed = [stretch.results[""].series["handed"][0] for stretch in stretches]
    sums = np.cumsum(FADING ** np.arange(5))
    assert handed == pytest.approx([0, sums[0], 0, *sums[1:]])
