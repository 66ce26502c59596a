import re

import cv2
import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError, Conversation
from avsal.cues.notices import SPEAKERS_GUESSED
from avsal.models.conversation import face_weights

FIRST, SECOND, THIRD = (videos.syllables(seed, 6) for seed in range(3))


def options(table, opening, **more):
    return {"fps": 25, "faces": table, "audio": videos.voice(opening), "sample_rate": videos.RATE, **more}


def speaking_shares(frames, model="full", **inputs):
    rows = np.array(list(avsal.speakers(frames, model, **inputs)))
    return [rows[rows[:, 1] == face, 6].mean() for face in (0, 1)]


@pytest.fixture(scope="module")
def duet(tmp_path_factory):
    table = tmp_path_factory.mktemp("duet") / "faces.csv"
    return videos.talkers([FIRST, SECOND], table), table


@pytest.mark.parametrize("shift", [-0.15, 0, 0.15])
def test_of_two_moving_mouths_the_one_that_is_heard_speaks(duet, shift):
    frames, table = duet
    assert speaking_shares(frames, **options(table, FIRST, sound_shift=shift)) == approx([1, 0], abs=0.1)
    assert speaking_shares(frames, **options(table, SECOND, sound_shift=shift)) == approx([0, 1], abs=0.1)


def test_the_speaker_draws_the_gaze_and_the_shares_add_up(duet):
    frames, table = duet
    left, right = (videos.left_share(avsal.predict(frames, **options(table, heard))) for heard in (FIRST, SECOND))
    assert left > 0.6 and right < 0.4
    (clip,) = videos.clips(frames, **options(table, FIRST))
    cues = avsal.Full().cues(clip)
    assert sum(cue.sum((1, 2)) for cue in cues.values()) == approx(1, abs=1e-4)
    assert videos.left_share(sum(cues.values())) == approx(left, abs=0.03)  # the map also has the lingering gaze
    assert videos.left_share(cues["speaker"]) > 0.8  # the rest is the chance that both speak
    assert cues["center"][0].sum() > 5 * cues["center"][50].sum()  # the return to the centre after a cut


def test_a_voice_over_goes_to_no_one(duet, tmp_path):
    frames, table = duet
    assert speaking_shares(frames, **options(table, THIRD)) == approx([0, 0], abs=0.1)
    listeners = videos.talkers([0 * FIRST] * 2, tmp_path / "faces.csv")
    assert speaking_shares(listeners, **options(table, THIRD)) == [0, 0]


def test_without_sound_the_moving_mouth_speaks_and_that_is_called_a_guess(tmp_path, caplog):
    frames = videos.talkers([0 * FIRST, SECOND], tmp_path / "faces.csv")
    speaking_shares(frames, **options(tmp_path / "faces.csv", SECOND))
    assert SPEAKERS_GUESSED not in caplog.text
    assert speaking_shares(frames, fps=25, faces=tmp_path / "faces.csv") == approx([0, 1], abs=0.05)
    assert caplog.text.count(SPEAKERS_GUESSED) == 1


def filmed_photograph(path, camera, sounds):
    """Three seconds of a portrait, and a table of boxes that jitter around its face."""
    rng, frames, rows = np.random.default_rng(0), [], ["time,face,left,top,right,bottom"]
    portrait = cv2.resize(videos.portrait()[:512], (256, 256), interpolation=cv2.INTER_AREA)
    moves, grain = camera == "moving", 0 if camera == "frozen" else 5
    for time in np.arange(75) / 25:
        matrix = cv2.getRotationMatrix2D((128, 128), moves * 3 * time, 1 + moves * 0.08 * time)
        matrix[:, 2] += moves * rng.normal(6 * time, 0.7, 2)
        frame = cv2.warpAffine(portrait, matrix, (256, 256), borderMode=cv2.BORDER_REPLICATE)
        frames.append(rng.normal(frame, grain).clip(0, 255).astype(np.uint8))
        corners = np.array([[88, 52, 1], [178, 162, 1]]) @ matrix.T + rng.normal(0, 1.5, (2, 2))
        rows.append(f"{time},0," + ",".join(map(str, corners.ravel())))
    path.with_suffix(".csv").write_text("\n".join(rows))
    return videos.write(path, frames, sounds=sounds, rate=videos.RATE, options={"crf": "30", "g": "12"})


@pytest.mark.parametrize("camera", ["frozen", "grainy", "moving"])
def test_a_photograph_never_speaks(tmp_path, camera):
    video = filmed_photograph(tmp_path / "photograph.mp4", camera, [videos.voice(FIRST[:300])])
    for faces in (None, video.with_suffix(".csv")):
        for model, mute in (("full", True), ("full", False), ("conversation", False)):
            rows = list(avsal.speakers(video, model, faces=faces, mute=mute))
            assert len(rows) >= 75 and not any(row.speaking for row in rows), (faces, model, mute)


@pytest.mark.parametrize(("model", "mute"), [("full", True), ("full", False), ("conversation", False)])
def test_a_talker_stops_speaking_when_the_picture_freezes(tmp_path, model, mute):
    frames = videos.talkers([0 * FIRST, FIRST], tmp_path / "faces.csv")
    frames[75:] = frames[75]
    inputs = {"fps": 25, "faces": tmp_path / "faces.csv"} if mute else options(tmp_path / "faces.csv", FIRST)
    rows = np.array(list(avsal.speakers(frames, model, **inputs)))
    assert not rows[rows[:, 1] == 0, 6].any()
    speaking = rows[rows[:, 1] == 1, 6]
    assert speaking[:70].mean() > 0.8 and not speaking[90:].any()


@pytest.mark.parametrize("model", ["full", "conversation"])
def test_turns_survive_the_seam_between_pieces(tmp_path, model):
    talk, clock = videos.syllables(4, 14), np.arange(1400) / 100
    openings = [talk * (clock > 0.5) * (clock < 9.5), talk * (clock > 10.5) * (clock < 13.5)]
    frames = videos.talkers(openings, tmp_path / "faces.csv")
    avsal.speakers(frames, model, **options(tmp_path / "faces.csv", np.sqrt(sum(openings)))).save(tmp_path / "a.rttm")
    lines = [line.split() for line in (tmp_path / "a.rttm").read_text().splitlines()]
    assert [line[:3] + line[5:] for line in lines] == [
        ["SPEAKER", "frames", "1", "<NA>", "<NA>", f"person_{n}", "<NA>", "<NA>"] for n in (0, 1)
    ]
    assert [(float(line[3]), float(line[3]) + float(line[4])) for line in lines] == [
        approx((0.5, 9.5), abs=0.7),
        approx((10.5, 13.5), abs=0.7),
    ]


def test_a_corrected_table_is_taken_back_however_it_was_saved(duet, tmp_path):
    frames, table = duet
    text = avsal.speakers(frames[:50], **options(table, FIRST)).save(tmp_path / "a.csv").read_text()
    assert text.startswith("time,face,left,top,right,bottom,speaking,eyes_x,eyes_y,mouth_x,mouth_y,person,facing\n")
    header, *rows = (line.rsplit(",", 6)[0] for line in text.splitlines())
    assert rows[0] == "0.000000,0,50.0,50.0,110.0,130.0,1"
    swapped = [row[:-1] + str(1 - int(row[-1])) for row in rows]
    (tmp_path / "b.csv").write_text(
        "\n".join(["Corrected", header.upper(), *swapped, ""]).replace(",", ";").replace(".", ",")
    )
    model = Conversation(center_weight=0, low_level_weight=0)
    shares = [
        videos.left_share(avsal.predict(frames[:50], model, fps=25, faces=tmp_path / n)) for n in ("a.csv", "b.csv")
    ]
    assert shares == approx([2 / 3, 1 / 3], abs=1e-3)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,0,50,9,20,30,0", "has no area"),
        ("40,0,9,9,20,30,0\n80,0,9,9,20,30,0", "outside the video"),
        ("0,0,9,9,20,30,2", "not 0 or 1"),
        ("0,0,900,9,920,30,0", "do not fit"),
        ("0,0,0.1,0.1,0.2,0.3,0", "do not fit"),
    ],
)
def test_a_bad_face_table_is_refused(tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(f"time,face,left,top,right,bottom,speaking\n{row}\n")
    with pytest.raises(AvsalError, match=cause):
        avsal.predict(videos.still(1), faces=tmp_path / "a.csv")


@pytest.mark.parametrize("count", range(6))
def test_the_papers_face_weights_for_any_number_of_faces_and_talkers(count):
    for talkers in range(count + 1):
        weights = face_weights(np.ones((count, 1), bool), np.arange(count)[:, None] < talkers, 0.5, 0.25)[:, 0]
        assert weights.sum() == approx(0.75 * (count > 0))
        if talkers in (0, count):
            assert weights * count == approx([0.75] * count)
        elif talkers == 1:
            assert weights == approx([0.5] + [0.25 / (count - 1)] * (count - 1))
        else:
            assert weights[0] / weights[-1] == approx(2 * (count - 1))


def test_with_no_faces_the_other_weights_are_renormalised_and_a_notice_is_given(caplog):
    mixed, centre, low = (
        np.asarray(avsal.predict(videos.still(3), Conversation(**weights), fps=25))
        for weights in ({}, {"low_level_weight": 0}, {"center_weight": 0})
    )
    assert mixed == approx(0.2 * centre + 0.8 * low, rel=0.01)
    assert "shows no faces" in caplog.text


def test_sound_that_is_far_off_is_allowed_for_and_stated_with_its_remedy(duet, caplog):
    frames, table = duet
    for shift in (0.6, -0.6, 0):
        first, second = speaking_shares(frames, **options(table, FIRST, sound_shift=shift))
        assert first > 0.85 and second < 0.1
    late, early = re.findall(r"about (\S+) s (\w+),.* --sound-shift (\S+)", caplog.text)
    assert (late[1], early[1]) == ("late", "early")
    assert float(late[0]) + float(early[0]) == approx(1.2, abs=0.08)
    assert float(late[2]) == approx(float(early[2]), abs=0.08)  # the made-up talker has a small offset of its own
