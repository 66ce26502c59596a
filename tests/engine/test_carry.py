import numpy as np
import pytest
import videos

from avsal.core.context import Context
from avsal.engine.carry import FADING
from avsal.engine.runner import MOST_CLIPS_AT_ONCE, run
from avsal.media.source import open_source
from avsal.models import ClipResult


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_what_a_clip_is_handed_does_not_depend_on_the_threads(threads):
    def analysis(clip):
        clip.to_carry["clips"] = np.ones(1)
        return {"": ClipResult(series={"handed": clip.carried.get("clips", 0) + np.zeros(len(clip.times))})}

    frames = np.concatenate([videos.still(10, seed) for seed in range(MOST_CLIPS_AT_ONCE + 3)])
    stretches = run(open_source(frames, fps=25), analysis, Context(threads))
    handed = [stretch.results[""].series["handed"][0] for stretch in stretches]
    assert handed == pytest.approx([0] * (MOST_CLIPS_AT_ONCE + 1) + [1, 1 + FADING])
