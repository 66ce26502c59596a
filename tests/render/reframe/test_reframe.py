import av
import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.cli import main

HEADER = "time,left,top,width,height\n"


def test_the_crop_follows_the_sound_and_can_be_edited_and_rendered(drum_video, tmp_path):
    avsal.reframe(drum_video, path=tmp_path / "a.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    assert (tmp_path / "a.csv").read_text().startswith("time,left,top,width,height,shot,pane\n0.000000,")
    rows = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1)
    assert rows[:, 2:].tolist() == [[0, 102, 180, 0, 0]] * 75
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
        ("0,10,10,320,568", "leaves the 320 x 180"),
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


def test_a_padded_path_renders_again_and_its_fill_covers_the_bars(tmp_path):
    video = videos.write(tmp_path / "in.mp4", letterboxed(0)[:5])
    crops = avsal.reframe(video, tmp_path / "a.mp4", "center", fit="pad", size="180x320", path=tmp_path / "a.csv")
    avsal.reframe(video, tmp_path / "b.mp4", from_path=tmp_path / "a.csv")
    assert crops.boxes[0].tolist() == [0, approx(-195, abs=1), 320, approx(569, abs=1)]
    first, again = (videos.decoded(tmp_path / name)[1] for name in ("a.mp4", "b.mp4"))
    assert first.shape == (5, 320, 180, 3) and np.array_equal(first, again)
    detail = np.abs(np.diff(first[0].astype(float), axis=1)).mean((1, 2))
    assert first[0].mean((1, 2)).min() > 40 and detail[:115].max() < 3 < 8 < detail[128:192].min()
    expected = cv2.resize(letterboxed(0)[0, 30:150], (180, 68), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(first[0, 126:194].ravel(), expected.ravel())[0, 1] > 0.9


def test_stored_maps_are_followed_in_an_excerpt_too():
    maps = np.zeros((100, 9, 16))
    maps[:50, 4, 2] = maps[50:, 4, 13] = 1
    frames = videos.still(100, 0, 180, 320)
    assert (avsal.reframe(frames, fps=25, maps=maps).boxes[[49, 50], 0] + 51).tolist() == approx([50, 270], abs=8)
    assert avsal.reframe(frames, fps=25, maps=maps, start=3).boxes[:, 0] + 51 == approx(270, abs=8)


def test_a_dissolve_has_no_jump_and_a_cut_has_one():
    old, new = videos.still(100, 0, 180, 320), videos.still(100, 1, 180, 320) // 2
    maps = np.zeros((100, 9, 16))
    maps[:50, 4, 2] = maps[50:, 4, 13] = 1
    for length, largest_step in ((25, approx(13, abs=4)), (1e-3, approx(218, abs=8))):
        mix = ((np.arange(100) - 49.5) / length + 0.5).clip(0, 1)[:, None, None, None]
        crops = avsal.reframe((old * (1 - mix) + new * mix).astype(np.uint8), fps=25, maps=maps)
        assert crops.shots[[0, -1]].tolist() == [0, 1] and np.diff(crops.boxes[:, 0]).max() == largest_step


def test_auto_shows_a_line_of_text_whole_and_crops_the_next_shot(tmp_path):
    card = np.full((360, 640, 3), 240, np.uint8)
    cv2.putText(
        card, "Results of the second quarter", (40, 150), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2, cv2.LINE_AA
    )
    frames = np.concatenate([[card] * 10, videos.still(10, 0, 360, 640)])
    crops = avsal.reframe(frames, tmp_path / "a.mp4", "center", fps=25, fit="auto")
    assert crops.boxes[:, 2].tolist() == [640] * 10 + [202] * 10
    assert videos.decoded(tmp_path / "a.mp4")[1].shape == (20, 360, 202, 3)


def test_hevc_and_quality(tmp_path):
    frames, sizes = np.array([videos.texture(seed) for seed in range(12)]), []
    for crf in ("15", "40"):
        video, output = videos.write(tmp_path / "in.mp4", frames), tmp_path / f"{crf}.mp4"
        assert main(["reframe", str(video), "-m", "center", "--codec", "hevc", "--crf", crf, "-o", str(output)]) == 0
        with av.open(output) as container:
            assert (container.streams.video[0].codec_context.codec_tag, container.duration) == ("hvc1", 480000)
        assert videos.decoded(output)[0] == approx(np.arange(12) / 25)
        sizes.append(output.stat().st_size)
    assert sizes[0] > 2 * sizes[1]


@pytest.mark.parametrize(("transfer", "written", "grey"), [(1, 1, 148), (16, 1, 232)])
def test_eight_bits_on_request_and_hdr_is_tone_mapped(tmp_path, transfer, written, grey):
    reference_white = np.full((3, 90, 160, 3), 148, np.uint8)  # in PQ
    video = videos.write(tmp_path / "a.mp4", reference_white, pixels="yuv420p10le", tags={"color_trc": transfer})
    avsal.reframe(video, tmp_path / "b.mp4", "center", depth=8)
    with av.open(tmp_path / "b.mp4") as container:
        stream = container.streams.video[0].codec_context
        assert (stream.pix_fmt, stream.color_trc) == ("yuv420p", written)
    assert videos.decoded(tmp_path / "b.mp4")[1].mean() == approx(grey, abs=4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": "1080"}, "is not a size"),
        ({"size": (1081, 1920)}, "give even sides"),
        ({"size": "1080x1920", "aspect": "1:1"}, "is not of --aspect"),
        ({"fit": "wide"}, "choose crop or auto or stack or pad"),
        ({"hold": float("nan")}, "out of range"),
        ({"fit": "pad", "hold": 2}, "never moves"),
        ({"fit": "pad", "follow": 0}, "never moves"),
        ({"zoom": 0.5}, "out of range"),
        ({"zoom": 2, "model": "center"}, "center finds none"),
        ({"follow": "Ann"}, "shows no person Ann"),
        ({"captions": "a.srt"}, "without -o"),
        ({"crf": 60}, "out of range"),
        ({"crf": 20}, "without -o"),
        ({"from_path": "a.csv", "fit": "auto"}, "--fit cannot be used with --from-path"),
    ],
)
def test_options_that_are_wrong_or_would_do_nothing_are_refused(options, cause):
    with pytest.raises(AvsalError, match=cause):
        avsal.reframe(videos.still(1), **options)


def test_a_batch_reframes_and_does_not_take_its_results_for_videos(tmp_path):
    videos.write(tmp_path / "a.mp4", videos.still(5))

    def batch(size):
        return avsal.batch(tmp_path, tmp_path, "center", reframe=avsal.Reframing(size=size), threads=1)

    assert batch("64x64").written == batch("64x64").skipped == {tmp_path / "a.mp4": tmp_path / "a.reframed.mp4"}
    assert main(["batch", str(tmp_path), "-o", str(tmp_path), "-m", "center", "--reframe", "--size", "32x64"]) == 0
    assert sorted(path.name for path in tmp_path.glob("*.mp4")) == ["a.mp4", "a.reframed.mp4"]
    assert videos.decoded(tmp_path / "a.reframed.mp4")[1].shape == (5, 64, 32, 3)
    assert main(["batch", str(tmp_path), "-o", str(tmp_path), "--fit", "pad"]) == 1
