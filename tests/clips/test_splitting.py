import numpy as np
import pytest
import videos
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from avsal.clips.clip import Clip
from avsal.clips.splitting import LONGEST_CLIP, pieces
from avsal.clips.thinning import AnalysedFrame, ShownFrame
from avsal.engine.stitcher import Stitcher
from avsal.models import ClipResult
from avsal.shot_detection.transitions import NO_TRANSITION


def stitch(results):
    stitcher = Stitcher()
    for span, named in results:
        stretch = stitcher.add(Clip(span, [], None, (1, 1)), {"model": ClipResult(parts=named)})
        yield stretch.times, stretch.only.parts


def marked(samples):
    """Each sample's picture is the number of its shot."""
    shots = [None, *(sample.picture for sample in samples)]
    return [(sample, NO_TRANSITION if sample.picture != shots[at] else None) for at, sample in enumerate(samples)]


def shot_lengths(frames, fps=25):
    return [len(clip.span.shown_times) for clip in videos.clips(frames, fps=fps)]


@pytest.mark.parametrize("brightness", [1, 0.06])
def test_cuts_are_found_in_the_light_and_in_the_dark(brightness):
    frames = np.concatenate([videos.still(count, seed) for seed, count in enumerate((12, 5, 20))])
    assert shot_lengths((frames * brightness + 4).astype(np.uint8)) == [12, 5, 20]


@pytest.mark.parametrize("first", [20, 21])
def test_a_cut_between_analysed_frames_is_exact(first):
    assert shot_lengths(np.concatenate([videos.still(first), videos.still(20, 1)]), fps=60) == [first, 20]


def test_flashes_pans_and_fades_are_not_cuts():
    flash, wide = videos.still(20), videos.texture(0, width=600)
    flash[10] = 255
    pan = np.array([wide[:, 14 * index :][:, :160] for index in range(25)])
    fade = (videos.still(20) * np.linspace(1, 0.1, 20)[:, None, None, None]).astype(np.uint8)
    assert [shot_lengths(frames) for frames in (flash, pan, fade)] == [[20], [25], [20]]


@given(st.lists(st.tuples(st.integers(1, 700), st.floats(0.028, 2), st.integers(1, 3)), min_size=1, max_size=4))
def test_clips_are_bounded_stay_in_their_shot_and_stitch_to_one_map_a_frame(shots):
    samples, time = [], 0.0
    for shot, (count, step, repeats) in enumerate(shots):
        for _ in range(count):
            samples.append(AnalysedFrame(time, shot, [ShownFrame(time + 0.001 * r) for r in range(repeats)]))
            time += step
    results = []
    for span, held in pieces(marked(samples), 0):
        assert len({sample.picture for sample in held}) == 1
        assert np.ptp(span.times) <= LONGEST_CLIP
        assert (span.shared_before > 0) == (span.times[0] > span.shot_start)
        results.append((span, {"time": span.times.reshape(-1, 1, 1).copy()}))
    times, maps = zip(*((times, named["time"].ravel()) for times, named in stitch(results)), strict=True)
    assert np.concatenate(times).tolist() == [shown.time for sample in samples for shown in sample.shown]
    assert np.allclose(np.concatenate(maps), [sample.time for sample in samples for _ in sample.shown])


def test_pieces_of_a_long_shot_cross_fade():
    samples = [AnalysedFrame(index / 25, 0, [ShownFrame(index / 25)]) for index in range(300)]
    spans = [span for span, _ in pieces(marked(samples), 0)]
    results = [(span, {"a": np.full((len(span.times), 1, 1), float(n))}) for n, span in enumerate(spans)]
    values = np.concatenate([named["a"].ravel() for _, named in stitch(results)])
    assert (values[0], values[-1], np.abs(np.diff(values)).max()) == (0, 1, approx(1 / 20, abs=0.004))
