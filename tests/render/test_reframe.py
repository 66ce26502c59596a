import av
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.render import camera

HEADER = "time,left,top,width,height\n"


def people(*places_and_weights):
    """Attention over 160 cells, from the place and the weight of each person at each step."""
    bells = [
        np.asarray(w)[..., None] * np.exp(-0.5 * ((np.arange(160) - np.asarray(x)[..., None]) / 3) ** 2)
        for x, w in places_and_weights
    ]
    return sum(bells) / sum(bells).sum(1, keepdims=True)


def centres(attention):
    return camera.follow(attention, 50, np.arange(len(attention) * 2.5) / 25) + 25


def test_the_camera_rests_on_a_fidgeting_person():
    assert np.ptp(centres(people((100 + 3 * np.sin(np.arange(100)), 1)))) == approx(0, abs=1e-9)


def test_it_pans_smoothly_after_a_walker():
    path = centres(people((np.linspace(30, 130, 100), 1)))
    assert np.abs(path - np.linspace(30, 130, 250)).max() < 20
    assert np.abs(np.diff(path)).max() < 1.6 and np.abs(np.diff(path, 2)).max() < 0.45


@pytest.mark.parametrize("apart", [46, 52, 90])
def test_it_never_rests_between_two_people(apart):
    path = centres(people((80 - apart / 2, np.ones(50)), (80 + apart / 2, np.ones(50))))
    assert np.abs(np.abs(path - 80) - apart / 2).max() < 6


@pytest.mark.parametrize(("turn", "least", "most"), [(30, 3, 3), (4, 0, 10)])
def test_it_jumps_to_a_new_speaker_but_never_twice_in_a_second(turn, least, most):
    first = np.arange(120) // turn % 2 == 0
    steps = np.abs(np.diff(centres(people((30, 0.2 + first), (120, 1.2 - first)))))
    jumps = np.flatnonzero(steps > 1e-6)
    assert least <= len(jumps) <= most and (steps[jumps] > 70).all() and (np.diff(jumps) > 25).all()


def test_the_crop_follows_the_sound_and_can_be_edited_and_rendered(drum_video, tmp_path):
    avsal.reframe(drum_video, path=tmp_path / "a.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    assert (tmp_path / "a.csv").read_text().startswith(HEADER + "0.000000,")
    rows = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1)
    assert rows[:, 2:].tolist() == [[0, 102, 180]] * 75
    assert rows[40, 1] + 51 == approx(95, abs=25)

    (tmp_path / "b.csv").write_text("My edit\nTime;Left;Top;Width;Height\n0;201;0;102;180\n\n1,0;7;0;102;180\n")
    avsal.reframe(drum_video, tmp_path / "b.mp4", from_path=tmp_path / "b.csv")
    (times, frames), (_, original) = videos.decoded(tmp_path / "b.mp4"), videos.decoded(drum_video)
    assert times == approx(np.arange(75) / 25)
    for frame, left in ((24, 201), (25, 7)):
        assert np.abs(frames[frame] - original[frame, :, left : left + 102].astype(float)).mean() < 2.5


def test_sound_is_copied_and_depth_and_colour_tags_are_kept(tmp_path):
    tags = {"color_primaries": 9, "color_trc": 16, "colorspace": 9, "color_range": 1}
    path = videos.write(
        tmp_path / "a.mp4", videos.still(25), pixels="yuv420p10le", tags=tags, sounds=[videos.click(0.5, 1.5)]
    )
    avsal.reframe(path, tmp_path / "b.mp4", "center", aspect="1:1")
    packets = []
    for name in ("a.mp4", "b.mp4"):
        with av.open(tmp_path / name) as container:
            context = container.streams.video[0].codec_context
            assert {tag: getattr(context, tag) for tag in tags} == tags and context.pix_fmt == "yuv420p10le"
            packets.append([(packet.pts, bytes(packet)) for packet in container.demux(audio=0)])
    assert packets[0] == packets[1]


def test_the_crop_stays_inside_letterbox_bars_and_moves_down_a_tall_picture():
    boxes = avsal.reframe(
        np.pad(videos.still(5, height=240, width=640), ((0, 0), (60, 60), (0, 0), (0, 0))), fps=25
    ).boxes
    assert (boxes[:, 1] >= 60).all() and (boxes[:, 1] + boxes[:, 3] <= 300).all() and (boxes[:, 3] > 225).all()
    tall = np.full((1200, 512, 3), 100, np.uint8)
    tall[600:] = videos.portrait()
    _, top, width, height = avsal.reframe(tall, aspect="1:1").boxes[0]
    assert (width, height, top + 256) == (512, 512, approx(810, abs=90))


@pytest.mark.parametrize("aspect", ["tall", "0:1", "9:0", "-9:-16", "1:2:3", "nan", "1:5000", "inf:1"])
def test_an_impossible_aspect_is_refused(aspect):
    with pytest.raises(AvsalError, match="aspect"):
        avsal.reframe(videos.still(1), aspect=aspect)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no rows"),
        ("0,300,0,100,180", "leaves the 320 x 180"),
        ("0,0,0,0,180", "has no area"),
        ("1,0,0,90,160\n0,0,0,90,160", "not later"),
        ("0,0,0,90,160\n1,0,0,160,90", "another aspect"),
        ("0,left,0,90,160", "line 2"),
        ("5000,0,0,90,160\n5040,0,0,90,160", "outside"),
    ],
)
def test_a_bad_path_is_refused(drum_video, tmp_path, rows, cause):
    (tmp_path / "a.csv").write_text(HEADER + rows)
    with pytest.raises(AvsalError, match=cause):
        avsal.reframe(drum_video, tmp_path / "a.mp4", from_path=tmp_path / "a.csv")
    assert not (tmp_path / "a.mp4").exists()


def crop_sizes(*shots):
    boxes = avsal.reframe(np.concatenate(shots), model="center", fps=25).boxes
    return sorted({tuple(size) for size in boxes[:, 2:].tolist()})


def letterboxed(seed):
    return np.pad(videos.still(25, seed, 136, 320), ((0, 0), (22, 22), (0, 0), (0, 0)))


@pytest.mark.parametrize("card", [np.s_[60:120, 100:220], np.s_[70:110]])
def test_a_title_card_is_no_letterbox(card):
    title = np.zeros((100, 180, 320, 3), np.uint8)
    title[(slice(None), *np.index_exp[card])] = 255
    assert crop_sizes(title, videos.still(25, 0, 180, 320)) == [(102, 180)]


def test_bars_belong_to_the_film():
    subtitled, with_logo, dark = letterboxed(1), letterboxed(2), letterboxed(3)
    subtitled[:, 164:172, 60:260], with_logo[:, 6:16, 290:310], dark[:, :70] = 255, 255, 0
    ((_, height),) = crop_sizes(letterboxed(0), subtitled, with_logo, dark)
    assert 128 <= height <= 136 and crop_sizes(with_logo) == crop_sizes(letterboxed(0))


def test_a_path_of_another_aspect_than_the_one_asked_for_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("time,left,top,width,height\n0,0,0,50,90\n")
    options = {"fps": 25, "from_path": tmp_path / "a.csv"}
    assert avsal.reframe(videos.still(3), aspect="9:16", **options).boxes.tolist() == [[0, 0, 50, 90]]
    with pytest.raises(AvsalError, match="its crops are not 1:1"):
        avsal.reframe(videos.still(3), aspect="1:1", **options)
