"""Layouts of several panes: choosing them, saving them and rendering them."""

import cv2
import numpy as np
import pytest
import videos
from described_shots import exchange, planned, shot
from pytest import approx

import avsal
from avsal import AvsalError
from avsal.render.reframe.boxes import contains, share_inside, with_corners
from avsal.vision.borders import enclosing_rectangle, lasting_edges, parted

HEADER = "time,left,top,width,height,pane\n"


def panes_of(path, number=0):
    """(panes, 4) corners in a shot, which must not move."""
    rows = [(path.shots == number) & (path.panes == pane) for pane in range(path.panes[path.shots == number].max() + 1)]
    assert all(np.ptp(path.boxes[own], axis=0).max() == 0 for own in rows)
    return with_corners(np.array([path.boxes[own][0] for own in rows]))


def faces_at(*xs, side=60, y=150):
    return np.array([[x - side / 2, y - side / 2, x + side / 2, y + side / 2] for x in xs])


@pytest.mark.parametrize(("ratio", "pane_ratio"), [(9 / 16, 9 / 8), (4 / 5, 8 / 5), (1, 1 / 2)])
@pytest.mark.parametrize("xs", [(140, 500), (60, 420)])
def test_two_who_talk_get_a_pane_each(ratio, pane_ratio, xs):
    path = planned(exchange(3, xs=xs), fit="auto", ratio=ratio)
    assert share_inside(panes_of(path)[:, None], faces_at(*xs)).tolist() == [[1, 0], [0, 1]]
    assert path.boxes[:, 2] / path.boxes[:, 3] == approx(pane_ratio, rel=0.02) and not path.is_filled.any()


def test_only_stack_gives_a_listener_a_pane():
    monologue = shot([(200, 1), (480, 0.2)], turns=[(0, 0, 10)], face=60)
    assert [len(panes_of(planned(monologue, fit=fit))) for fit in ("crop", "auto", "stack")] == [1, 1, 2]


@pytest.mark.parametrize(("xs", "ratio"), [((300, 350), 9 / 16), ((200, 440), 1)])
def test_two_who_fit_in_the_crop_stay_in_it(xs, ratio):
    (crop,) = panes_of(planned(exchange(3, xs=xs, face=30), fit="auto", ratio=ratio))
    assert contains(crop, faces_at(*xs, side=30)).all()


def test_panes_stay_inside_the_tiles_of_a_split_screen():
    tiles = np.array([(90, 0, 310, 360), (330, 20, 550, 360)])
    split = shot([(250, 1), (390, 0.2)], turns=[(0, 0, 10)], face=80, tiles=tiles)
    assert contains(tiles, panes_of(planned(split, fit="auto"))).all()


def test_a_person_keeps_their_pane_when_the_camera_changes_sides():
    path = planned(exchange(2, 4), exchange(2, 4, xs=(480, 200), start=4), fit="auto")
    assert contains(panes_of(path, 0), faces_at(200, 480)).all()
    assert contains(panes_of(path, 1), faces_at(480, 200)).all()


def test_three_who_talk_share_two_panes():
    talk = shot([(90, 1), (400, 1), (520, 1)], 9, [(0, 0, 3), (1, 3, 6), (2, 6, 9)], face=50)
    shown = share_inside(panes_of(planned(talk, fit="auto"))[:, None], faces_at(90, 400, 520, side=50))
    assert shown.tolist() == [[1, 0, 0], [0, 1, 1]]


def test_two_who_keep_changing_places_are_not_stacked():
    sway = 130 * np.sin(np.arange(120) / 4)
    assert not planned(exchange(1.5, xs=(320 - sway, 320 + sway)), fit="stack").panes.any()


def test_a_quick_exchange_of_faces_too_large_for_panes_is_shown_wide():
    path = planned(exchange(1.5, xs=(230, 410), face=150), fit="auto", ratio=0.9)
    assert contains(panes_of(path), faces_at(230, 410, side=150)).all() and path.is_filled.all()


def test_a_slide_goes_above_its_presenter():
    text = np.array([30, 40, 400, 300])
    path = planned(shot([(540, 1)], turns=[(0, 0, 10)], face=50, text=text), fit="auto")
    slide, presenter = panes_of(path)
    assert contains(slide, text) and share_inside(np.array([slide, presenter]), faces_at(540, side=50)).tolist() == [
        0,
        1,
    ]
    assert presenter[0] >= slide[2] and np.sum(path.boxes[:2, 3] / path.boxes[:2, 2]) == approx(16 / 9, rel=0.01)


def subtitled(count=50):
    frames = cv2.GaussianBlur(videos.still(1, 0, 360, 640)[0] // 2, (0, 0), 3)[None].repeat(count, 0)
    words, style = "We came here for the first time", (cv2.FONT_HERSHEY_SIMPLEX, 0.9)
    width = cv2.getTextSize(words, *style, 2)[0][0]
    for frame in frames:
        cv2.putText(frame, words, (320 - width // 2, 335), *style, (255, 255, 255), 2, cv2.LINE_AA)
    rows, columns = np.nonzero(frames[0, ..., 0] > 200)
    return frames, np.array([columns.min(), rows.min(), columns.max(), rows.max()])


def test_a_logo_in_the_row_of_a_subtitle_does_not_hide_it():
    frames, words = subtitled()
    for frame in frames:
        cv2.putText(frame, "NEWS 24", (2, 333), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2, cv2.LINE_AA)
    assert contains(panes_of(avsal.reframe(frames, model="center", fps=25, fit="auto"))[-1], words)


def test_lettering_that_runs_off_the_picture_is_no_subtitle():
    frames, words = subtitled()
    assert not avsal.reframe(frames[:, : words[3] // 2 * 2], model="center", fps=25, fit="auto").panes.any()


def test_one_short_credit_is_no_subtitle():
    credit = shot([(320, 1)], 3, subtitle=np.array([200, 300, 440, 320]))
    assert not planned(credit, shot([(320, 1)], start=3), fit="auto").panes.any()


def test_burnt_in_subtitles_are_shown_whole_under_the_crop_or_else_reported(tmp_path, caplog):
    frames, words = subtitled()
    path = avsal.reframe(frames, tmp_path / "a.mp4", "center", fps=25, fit="auto", path=tmp_path / "a.csv")
    assert share_inside(panes_of(path), words).tolist() == [0, 1] and not path.is_filled.any() and not caplog.text
    avsal.reframe(frames, tmp_path / "b.mp4", fps=25, from_path=tmp_path / "a.csv")
    first, again = (videos.decoded(tmp_path / name)[1] for name in ("a.mp4", "b.mp4"))
    assert first.shape == (50, 360, 202, 3) and np.array_equal(first, again)
    assert first[0, :330].max() < 150 and first[0, 330:].max() > 200
    avsal.reframe(frames, model="center", fps=25)
    assert "cuts what look like subtitles" in caplog.text


@pytest.mark.parametrize(
    ("rows", "shape", "second"),
    [
        ("0,0,0,144,128,0\n0,176,0,90,80,1", (180, 102), np.s_[92:]),
        ("0,160,0,160,180,1\n0,0,0,80,90,0", (180, 320), np.s_[:, 162:]),
    ],
)
def test_panes_written_by_hand_are_set_above_or_beside_each_other(tmp_path, rows, shape, second):
    frames = np.zeros((2, 180, 320, 3), np.uint8)
    frames[:, :, 160:] = 200
    (tmp_path / "a.csv").write_text(HEADER + rows)
    avsal.reframe(frames, tmp_path / "a.mp4", fps=25, from_path=tmp_path / "a.csv")
    frame = videos.decoded(tmp_path / "a.mp4")[1][1, ..., 0].astype(int)
    assert frame.shape == shape and frame[second] == approx(200, abs=4) and frame.mean() == approx(100, abs=3)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,0,0,90,80,1", "pane out of turn"),
        ("0,0,0,90,80,0\n1,0,0,90,80,1", "pane out of turn"),
        ("0,0,0,90,80,0\n0,0,0,90,80,0", "not later"),
        ("0,0,0,90,160,0\n1,0,0,90,160,0\n1,0,0,90,160,1", "at 1.000 s has another aspect"),
    ],
)
def test_bad_panes_are_refused(drum_video, tmp_path, rows, cause):
    (tmp_path / "a.csv").write_text(HEADER + rows)
    with pytest.raises(AvsalError, match=cause):
        avsal.reframe(drum_video, from_path=tmp_path / "a.csv")


@pytest.fixture
def talk(tmp_path):
    """Ann, on the left, speaks for 2 s, and then Bo."""
    frames = videos.talkers([np.zeros(400), np.zeros(400)], tmp_path / "faces.csv")
    rows = [
        f"{frame / 25},{face},{x - 12},70,{x + 12},100,{int((frame < 50) == (face == 0))},{name}"
        for frame in range(100)
        for face, (x, name) in enumerate([(80, "Ann"), (240, "Bo")])
    ]
    (tmp_path / "faces.csv").write_text("\n".join(["time,face,left,top,right,bottom,speaking,person", *rows]))
    return {"video": videos.write(tmp_path / "talk.mp4", frames), "faces": tmp_path / "faces.csv"}


@pytest.mark.parametrize("options", [{"fit": "auto", "aspect": "9:19.5"}, {"fit": "stack", "aspect": 1}, {"zoom": 1.2}])
def test_a_saved_path_renders_as_it_was_planned(talk, tmp_path, options):
    path = avsal.reframe(**talk, output=tmp_path / "a.mp4", path=tmp_path / "a.csv", **options)
    avsal.reframe(talk["video"], tmp_path / "b.mp4", from_path=tmp_path / "a.csv")
    assert path.panes.max() == ("fit" in options) and path.size[1] == 180
    assert np.array_equal(*(videos.decoded(tmp_path / name)[1] for name in ("a.mp4", "b.mp4")))


def test_a_person_is_followed_by_name_in_any_letter_case(talk):
    boxes = avsal.reframe(**talk, follow="bo", start=1).boxes
    assert len(boxes) == 75 and boxes[:, 0] + boxes[:, 2] / 2 == approx(240, abs=4)


def test_a_number_means_the_same_person_in_an_excerpt():
    face = cv2.resize(videos.portrait(), (128, 150))
    frames = np.full((50, 180, 480, 3), 60, np.uint8)
    frames[:25, 15:165, 20:148], frames[25:] = face, 170
    frames[25:, 15:165, 20:148] = frames[25:, 15:165, 330:458] = face
    last = max(row.person for row in avsal.speakers(frames, fps=25))
    whole, part = (avsal.reframe(frames, fps=25, follow=last, start=start) for start in (None, 1.2))
    assert last > 0 and np.array_equal(part.times, whole.times[30:]) and np.array_equal(part.boxes, whole.boxes[30:])


def test_a_photograph_of_a_face_does_not_beat_a_thing_that_moves_and_sounds(drum_scene, tmp_path):
    drums, sounds = drum_scene[0][:75, ::2, ::2], [drum_scene[1][0][: 3 * videos.RATE]]
    poster = cv2.resize(videos.portrait(), (154, 180))[None].repeat(len(drums), 0)
    video = videos.write(tmp_path / "a.mp4", np.concatenate([drums, poster], 2), sounds=sounds, rate=videos.RATE)
    boxes = avsal.reframe(video).boxes
    assert (boxes[:, 0] + boxes[:, 2] / 2 < drums.shape[2]).all()


def test_a_tile_is_found_by_its_borders():
    frame = cv2.GaussianBlur(videos.texture(0, 360, 640)[..., 0], (0, 0), 6)
    face = np.array([400, 100, 460, 170])
    assert enclosing_rectangle(lasting_edges([frame]), face).tolist() == [0, 0, 640, 360]
    frame[40:300, 330:600] //= 2
    assert enclosing_rectangle(lasting_edges([frame]), face) == approx([330, 40, 600, 300], abs=1)


def test_a_border_that_a_graphic_covers_in_part_still_parts_two_faces():
    frame = np.full((360, 640), 60, np.uint8)
    frame[180:, :300] = 120
    upper, lower, whole = np.array([100, 50, 150, 110]), np.array([120, 230, 170, 290]), np.array([0, 0, 640, 360])
    assert parted(lasting_edges([frame]), whole, upper, lower) == approx([0, 0, 640, 180], abs=1)
    assert parted(lasting_edges([frame]), whole, lower, upper) == approx([0, 180, 640, 360], abs=1)
