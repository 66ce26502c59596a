"""Each format on a small file written here, on the same file damaged at random, and on real exports."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest
import videos
from numpy.testing import assert_allclose
from scipy.io import savemat

from avsal.core.errors import AvsalError
from avsal.gaze import read_gaze
from avsal.media.source import open_source

REAL = videos.DATA / "trackers"
real = pytest.mark.skipif(not REAL.is_dir(), reason="needs the real tracker exports")


def lines(template, count=100):
    """A sample every 20 ms. The eye is on video pixel (100 + i, 60) at sample i, and the video starts at sample 10."""
    return "".join(template(i) + "\n" for i in range(count))


TOBII = (
    "Recording timestamp [μs]\tSensor\tParticipant name\tEvent\tGaze point X [DACS px]\tGaze point Y [DACS px]\t"
    "Presented Media name\tPresented Media position X [DACS px]\tPresented Media position Y [DACS px]\t"
    "Presented Media width [px]\tPresented Media height [px]\n"
    "195000\t\tann\tVideoStimulusStart\n400000\tMouse\tann\t\t5\t5\tframes.mp4\t40\t30\t640\t360\n"
) + lines(
    lambda i: (
        f"{20000 * i}\tEye Tracker\tann\t\t{240 + 2 * i}\t150\t{'cross.png' if i < 10 else 'frames.mp4'}"
        "\t40\t30\t640\t360"
    )
)
STUDIO = (
    "ParticipantName\tMediaName\tMediaPosX (ADCSpx)\tMediaPosY (ADCSpx)\tMediaWidth\tMediaHeight\t"
    "RecordingTimestamp\tGazePointX (ADCSpx)\tGazePointY (ADCSpx)\n"
) + lines(lambda i: f"ann\t{'' if i < 10 else 'frames.avi'}\t40\t30\t320\t180\t{20 * i}\t{140 + i}\t90")
SMI = (
    "## Subject:\tann  \n## Calibration Area:\t320\t180\n"
    "Time\tType\tTrial\tL POR X [px]\tL POR Y [px]\tR POR X [px]\tR POR Y [px]\n"
    "200000\tMSG\t1\t# Message: frames.avi\n"
) + lines(lambda i: f"{20000 * i}\tSMP\t1\t0.00\t0.00\t{100 + i}\t60")
EYELINK = (
    "** CONVERTED FROM a.edf\nMSG\t0 GAZE_COORDS 0 0 799 599\nSTART\t0 \tLEFT\tRIGHT\tSAMPLES\tEVENTS\n"
    "SAMPLES\tGAZE\tLEFT\tRIGHT\tRATE\t50\nMSG\t205 5 video starts\nMSG\t1990 video ends\n"
    + lines(lambda i: f"{20 * i}\t   .\t   .\t 0.0\t {340 + i}\t 270\t 9.0\t.....")
    + "END\t2000\n"
)
VFRAMES = lines(lambda i: f"MSG\t{203 + 40 * i} 3 !V VFRAME {i + 1} 240 210 ../library/frames.xvd", 45)
GAZEPOINT = "MEDIA_NAME,TIME(2024/01/02 10:00:00.000),BPOGX,BPOGY,BPOGV,\n" + lines(
    lambda i: f"{'cross' if i < 10 else 'frames'},{(i if i < 10 else i - 10) / 50},{(100 + i) / 320},{1 / 3},1,"
)
CORE = "gaze_timestamp,x_norm,y_norm,on_surf,confidence\n" + lines(
    lambda i: f"{900 + i / 50},{(100 + i) / 320},{2 / 3},True,{0.1 if i == 50 else 0.9}"
)
NEON = (
    "timestamp [ns],gaze detected on surface,gaze position on surface x [normalized],"
    "gaze position on surface y [normalized]\n"
) + lines(lambda i: f"{17 * 10**17 + 2 * 10**7 * i},True,{(100 + i) / 320},{1 / 3}")
DIEM = lines(lambda i: f"{i + 1}\t9.0\t9.0\t0.0\t0\t{590 + i / 30 * 50:.1f}\t450.0\t900.0\t1", 60)

FORMATS = {
    "tobii.tsv": (TOBII, {}),
    "studio.tsv": (STUDIO, {}),
    "smi.txt": (SMI, {}),
    "message.asc": (EYELINK, {"stimulus": "starts", "placement": "center"}),
    "vframe.asc": (EYELINK + VFRAMES, {}),
    "gazepoint.csv": (GAZEPOINT, {"placement": "stretch"}),
    "core.csv": (CORE, {"onset": 900.2, "placement": "stretch"}),
    "neon.csv": (NEON, {"onset": 17 * 10**17 + 2 * 10**8, "placement": "stretch"}),
    "p1.asc_2_frames_320x180.txt": (DIEM, {}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_lands_on_the_same_pixels(read, name):
    text, options = FORMATS[name]
    gaze = read(text, name, **options)
    for time, x in ((0.41, 130), (1.21, 170)):
        assert_allclose(gaze.at(time)[0], [[x, 60]])


@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_are_read_or_refused_in_one_line(tmp_path, video, name):
    text, options = FORMATS[name]
    chance, data = random.Random(name), "".join(text.splitlines(True)[:22] + text.splitlines(True)[-3:]).encode()
    junk = [b"", b"\n", b"\t", b",", b'"', b"\0", b"\xff", b"-", b".", b"nan", b"e308", b"9" * 30, b"#", b" "]
    for _ in range(20):
        damaged = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(damaged) + 1)
            damaged[at : at + chance.choice([0, 1, 1, 5, 60, 9999])] = chance.choice(junk)
        (tmp_path / name).write_bytes(damaged)
        try:
            gaze = read_gaze(tmp_path / name, video, **options)
        except AvsalError as error:
            assert name in str(error) and "\n" not in str(error)
        else:
            assert ((gaze.x >= 0) & (gaze.x < 320) & (gaze.y >= 0) & (gaze.y < 180)).all()


def test_tobii_onset_is_the_event_not_the_first_sample(read):
    gaze = read(TOBII, "t.tsv")
    assert gaze.observers == ("ann",)
    assert gaze.time[0] == pytest.approx(0.005)


def test_vframe_follows_a_player_that_stalls(read):
    stalled = lines(lambda i: f"MSG\t{200 + 40 * i + 400 * (i >= 5)} !V VFRAME {i + 1} 240 210 frames.avi", 30)
    assert read(EYELINK + stalled, "e.asc").at(0.41)[0].tolist() == [[150, 60]]


def test_eyelink_fixations_come_from_one_eye(read):
    text = "MSG 0 GAZE_COORDS 0 0 319 179\nEFIX L 100 599 500 10 20 9\nEFIX R 102 599 498 12 22 9\n"
    assert read(text, "e.asc", onset=0).at(0.3)[0].tolist() == [[10, 20]]
    assert read(text, "e.asc", onset=0, eye="right").at(0.3)[0].tolist() == [[12, 22]]


@pytest.mark.parametrize(
    ("name", "text", "options", "remedy"),
    [
        ("e.asc", EYELINK, {}, "does not say when frames began; give --onset"),
        ("e.asc", EYELINK, {"onset": 200}, "320x180 video was on the 800x600 screen; give --placement"),
        ("e.asc", EYELINK, {"stimulus": "video"}, "'video starts', 'video ends' all hold"),
        ("e.asc", EYELINK.replace("\t 345\t", "\t 3x5\t"), {}, "damaged near '100"),
        ("e.asc", EYELINK.replace("SAMPLES\tGAZE", "SAMPLES\tHREF"), {}, "not on the screen"),
        ("e.edf", "SR_RESEARCH", {}, "edf2asc"),
        ("g.csv", GAZEPOINT, {}, "--screen WIDTH HEIGHT"),
        ("t.tsv", TOBII, {"stimulus": "film"}, "does not show 'film', but 'cross.png', 'frames.mp4'"),
        ("n.csv", "timestamp [ns],gaze x [px],gaze y [px],worn\n1,2,3,1", {}, "scene camera"),
        ("m.mat", "text", {}, "not a readable MATLAB file"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_refusals(read, name, text, options, remedy):
    with pytest.raises(AvsalError, match=remedy):
        read(text, name, **options)


def test_bids_with_two_eyes_events_and_a_central_origin(tmp_path, video):
    (tmp_path / "dataset_description.json").write_text("{}")
    screen = {"ScreenResolution": [320, 180], "ScreenOrigin": ["center", "center"]}
    (tmp_path / "task-a_events.json").write_text(json.dumps({"StimulusPresentation": screen}))
    (folder := tmp_path / "sub-1" / "beh").mkdir(parents=True)
    (folder / "sub-1_task-a_events.tsv").write_text("onset\tduration\tstim_file\n0\t1\tn/a\n1.2\t2\tclips/frames.mp4")
    for number, eye, offset in ((1, "left", -62), (2, "right", -58)):
        about = {
            "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
            "SampleCoordinateSystem": "gaze-on-screen",
            "RecordedEye": eye,
            "SamplingFrequency": 50,
            "StartTime": 1.0,
            "x_coordinate": {"Units": "pixel"},
        }
        stem = f"sub-1_task-a_recording-eye{number}_physio"
        (folder / f"{stem}.json").write_text(json.dumps(about))
        text = lines(lambda i, offset=offset: f"{5000 + 20 * i}\t{offset + i}\t30")
        (folder / f"{stem}.tsv.gz").write_bytes(gzip.compress(text.encode()))
    files = sorted(folder.glob("*.gz"))
    assert_allclose(read_gaze(files, video).at(0.41)[0], [[130, 60]])
    assert_allclose(read_gaze(files[0], video, eye="right").at(0.41)[0], [[132, 60]])
    (folder / f"{stem}.json").write_text("[1")
    with pytest.raises(AvsalError, match="BIDS validator"):
        read_gaze(files, video)


def test_coutrot_needs_its_condition(tmp_path, video):
    info = {"fps": 25, "nframe": 50, "vidwidth": 640, "vidheight": 360}
    data = np.stack([np.arange(100.0).reshape(50, 2), np.full((50, 2), 40)])
    data[:, 3, 1] = np.nan
    conditions = {name: {"clip_4": {"data": data + shift, "info": info}} for name, shift in (("A", 0), ("V", 100))}
    savemat(tmp_path / "db.mat", {"Coutrot_Database2": {"Header": "text", **conditions}})
    with pytest.raises(AvsalError, match="holds the conditions A, V; choose one with --condition"):
        read_gaze(tmp_path / "db.mat", video, stimulus="clip_4")
    gaze = read_gaze(tmp_path / "db.mat", video, stimulus="clip4", condition="V")
    assert gaze.at(0.08)[0].tolist() == [[52, 70], [52.5, 70]]
    assert gaze.at(0.12)[0].tolist() == [[53, 70]]


@real
@pytest.mark.parametrize("clip", ["26af9fe3ff870f853786bc2b2a74ff27", "52f41291d4b384dce8632a3a1929f62c"])
def test_real_smi_gives_the_expected_samples(clip):
    gaze = read_gaze(REAL / "smi/10_20_01-eye_data Samples.txt", REAL / f"smi/{clip}_1024x768.avi")
    expected = pd.read_csv(REAL / f"smi/{clip}_1024x768.expected.csv")
    assert gaze.observers == ("10_20_01",)
    assert_allclose(gaze.time, expected["time"], atol=5.1e-5)
    assert_allclose([gaze.x, gaze.y], [expected["x"], expected["y"]], atol=0.051)


@real
@pytest.mark.parametrize(
    ("name", "columns", "valid", "tick"),
    [
        ("tobii-studio/Testing_Data_Export.tsv", [24, 56, 57], None, 1e-3),
        ("tobii-prolab/chimps_35.tsv", [0, 33, 34], None, 1e-6),
        ("gazepoint/User 1_all_gaze.csv", [3, 11, 12], "BPOGV == 1", 1),
    ],
)
def test_real_tables_match_their_raw_rows(name, columns, valid, tick):
    raw = pd.read_csv(REAL / name, sep="\t" if name.endswith("tsv") else ",", low_memory=False)
    raw = (raw.query(valid) if valid else raw).iloc[:, columns].dropna().to_numpy()
    gaze = read_gaze(REAL / name)
    assert_allclose(np.column_stack([gaze.time / tick, gaze.x, gaze.y]), raw)


@real
def test_real_tobii_stimulus_matches_its_media_coordinates():
    name = "s6_25_cajotask_move_1_joint_up_con_B_06_top_20s"
    raw = pd.read_csv(REAL / "tobii-prolab/chimps_35.tsv", sep="\t", low_memory=False)
    onset = raw[raw["Event.value"] == name]["Recording.timestamp"].min()
    raw = raw[(raw["Presented.Stimulus.name"] == name) & raw["Gaze.point.X..MCSnorm."].notna()]
    video = open_source(np.zeros((20, 108, 192), np.uint8), fps=1)
    gaze = read_gaze(REAL / "tobii-prolab/chimps_35.tsv", video, stimulus=name)
    assert_allclose(gaze.time, (raw["Recording.timestamp"] - onset) / 1e6)
    assert_allclose(gaze.x, raw["Gaze.point.X..MCSnorm."] * 192, atol=0.1)


@real
@pytest.mark.parametrize("name", ["binocular", "monocular", "monocular_2khz"])
def test_real_eyelink_matches_its_raw_rows(name):
    path = REAL / f"eyelink/eyelink_{name}_example.asc"
    raw = [line.split()[:3] for line in path.read_text().splitlines() if line[:1].isdigit()]
    gaze = read_gaze(path, eye="left")
    assert_allclose(
        np.column_stack([gaze.time * 1000, gaze.x, gaze.y]), np.array([r for r in raw if r[1] != "."], float)
    )


@real
def test_real_diem_bids_and_pupil():
    for path in (REAL / "diem").iterdir():
        raw, gaze = pd.read_csv(path, sep="\t", header=None).to_numpy(), read_gaze(path, eye="right")
        assert_allclose(np.column_stack([gaze.time * 30 + 1, gaze.x, gaze.y]), raw[raw[:, 8] > 0][:, [0, 5, 6]])
    path = next((REAL / "bids").glob("*_physio.tsv.gz"))
    gaze = read_gaze(path)
    assert_allclose(np.column_stack([gaze.time, gaze.x, gaze.y]), pd.read_csv(path, sep="\t", header=None).iloc[:, :3])
    with pytest.raises(AvsalError, match="scene camera"):
        read_gaze(REAL / "pupil-core/gaze_positions.csv")
