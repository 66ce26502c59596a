"""One made-up study, written in each layout that we read, gives one `Gaze`."""

import csv
import gzip
import io
import json
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from avsal.gaze import read_gaze

OBSERVERS, VIDEOS = ("01", "1", "Zoë"), ("one.mp4", "frames.mp4", "two.mp4")
STEP, SAMPLES, PER_FIXATION = 20, 100, 10  # 2 s at 50 Hz
SCREEN, CORNER, SIZE = np.array([800, 600]), np.array([80, 120]), np.array([320, 180])  # shown at twice its size
RECT = {"video_rect": (*CORNER, *2 * SIZE)}
PLACED = RECT | {"screen": tuple(SCREEN)}


@dataclass
class Trial:
    observer: str
    number: int
    video: str
    onset: int  # ms on the tracker's clock
    eyes: np.ndarray  # (samples, 2 eyes, x and y) in video pixels; NaN where lost

    @property
    def gaze(self):
        left, right = self.eyes[:, 0], self.eyes[:, 1]
        return np.where(np.isnan(left), right, np.where(np.isnan(right), left, (left + right) / 2))

    def samples(self, lost="", on_screen=True):
        """Milliseconds since the onset, then x and y of the left eye, the right eye and both."""
        points = np.concatenate([self.eyes, self.gaze[:, None]], axis=1)
        for index, row in enumerate(2 * points + CORNER if on_screen else points):
            yield STEP * index, *([lost, lost] if np.isnan(xy[0]) else xy.tolist() for xy in row)

    def fixations(self):
        """Number, milliseconds since the onset, duration, and x and y on the screen."""
        for index, xy in enumerate(2 * self.gaze[::PER_FIXATION] + CORNER):
            if not np.isnan(xy[0]):
                yield index, index * PER_FIXATION * STEP, PER_FIXATION * STEP, *xy.tolist()


def make_study(seed):
    chance, trials = np.random.default_rng(seed), []
    for observer in OBSERVERS:
        clock = int(chance.integers(1000, 9000))
        for number, video in enumerate(chance.permutation(VIDEOS), 1):
            looks = chance.integers(10, SIZE - 10, (SAMPLES // PER_FIXATION, 1, 2)) + np.array([[-2.0, 0], [2, 0]])
            blink, left_lost, right_lost = 1 + chance.choice(len(looks) - 2, 3, replace=False)
            looks[blink] = looks[left_lost, 0] = looks[right_lost, 1] = np.nan
            trials.append(Trial(observer, number, str(video), clock, looks.repeat(PER_FIXATION, axis=0)))
            clock += STEP * (SAMPLES + int(chance.integers(0, 50)))
    return trials


def text(header, rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(
        [*([header.split(",")] if header else []), *rows]
    )
    return file.getvalue()


def each_observer(study):
    return [(observer, [trial for trial in study if trial.observer == observer]) for observer in OBSERVERS]


def fractions(xy, upwards=False):
    if isinstance(xy[0], str):
        return xy
    x, y = (xy / SCREEN).tolist()
    return x, 1 - y if upwards else y


def onset_table(study, tick=1, zero=0):
    return text("observer,video,onset", [(t.observer, t.video, zero + t.onset * tick) for t in study])


def plain_with_codes(study):
    rows = [
        (t.observer, t.number, t.video, ms / 1000, *left, *right)
        for t in study
        for ms, left, right, _ in t.samples(lost=-(t.number % 2), on_screen=False)
    ]
    return {"all.csv": text("subject,trial,shown,time,left_x,left_y,right_x,right_y", rows).encode("cp1252")}, {}


def plain_with_a_row_for_each_eye(study):
    rows = [
        (t.observer, t.video, eye, ms, *(xy if xy[0] != "" else (7, 9)), int(xy[0] != ""))
        for t in study
        for ms, *eyes in t.samples(on_screen=False)
        for eye, xy in zip("LR", eyes, strict=False)
    ]
    return {"all.txt": text("observer,video,eye,time_ms,x,y,valid", rows, "\t").encode("utf-16")}, {}


def psychopy_with_an_onset_table(study):
    def heights(xy):
        return xy if xy[0] == "" else ((xy - SCREEN / 2) * (1, -1) / SCREEN[1]).tolist()

    rows = [(t.observer, t.onset + ms, *heights(both)) for t in study for ms, _, _, both in t.samples()]
    files = {"all.csv": text("participant,time_ms,x,y", rows), "onsets.csv": onset_table(study)}
    return files, PLACED | {"units": "height"}


def eyelink(study, before, after, events=False, **options):
    files = {}
    for observer, trials in each_observer(study):
        lines = ["** CONVERTED FROM a.edf", "MSG\t1 DISPLAY_COORDS 0 0 799 599"]
        for t in trials:
            end = t.onset + STEP * SAMPLES
            lines += [f"MSG\t{t.onset} {message}" for message in before(t)]
            lines += [f"START\t{t.onset}\tLEFT\tRIGHT\tSAMPLES\tEVENTS"]
            if events:
                lines += [f"EFIX R {t.onset + ms} 0 {length} {x} {y} 9" for _, ms, length, x, y in t.fixations()]
            else:
                rows = [(t.onset + ms, *left, 9, *right, 9, ".....") for ms, left, right, _ in t.samples(lost=".")]
                lines += text("", rows, "\t").splitlines()
            lines += [f"END\t{end}", *(f"MSG\t{end} {message}" for message in after(t))]
        files[f"{observer}.asc"] = "\n".join(lines)
    return files, RECT | options


def eyelink_variables(study, events=False, marker="GO"):
    def before(t):
        return f"TRIALID {t.number}", marker

    def after(t):
        return f"!V TRIAL_VAR shown {t.video}", "TRIAL_RESULT 0"

    return eyelink(study, before, after, events, **({"start_message": marker} if marker == "GO" else {}))


def eyelink_fixations(study):
    return eyelink_variables(study, events=True, marker="VIDEO_ONSET")


def eyelink_start_and_stop(study):
    return eyelink(study, lambda t: [f"start C:\\my films\\{t.video}"], lambda t: ["stop"])


def eyelink_frames(study):
    files, _ = eyelink(study, lambda t: [], lambda t: [])
    for t in study:
        frames = (f"\nMSG\t{t.onset + 40 * i} !V VFRAME {i + 1} 80 120 {t.video}" for i in range(50))
        files[f"{t.observer}.asc"] += "".join(frames)
    return files, {}


def eyelink_samples_alone(study):
    files, options = eyelink(study, lambda t: [], lambda t: [])
    files = {
        name: "".join(filter(lambda line: line[0].isdigit(), each.splitlines(True))) for name, each in files.items()
    }
    return files | {"onsets.csv": onset_table(study)}, options


def data_viewer(study):
    header = "RECORDING_SESSION_LABEL,TRIAL_INDEX,CURRENT_FIX_START,CURRENT_FIX_DURATION,CURRENT_FIX_X,CURRENT_FIX_Y,v"
    rows = [(t.observer, t.number, *fixation[1:], t.video) for t in study for fixation in t.fixations()]
    return {"report.xls": text(header, rows, "\t").encode("utf-16")}, RECT | {"onset": 0}


def tobii_pro_lab(study):
    header = "Recording timestamp [ms],Participant name,Sensor,Event,Gaze point X,Gaze point Y,Presented Media name"
    rows = []
    for t in study:
        rows += [(t.onset, t.observer, "", "VideoStimulusStart"), (t.onset, t.observer, "Mouse", "", 5, 6, t.video)]
        rows += [(t.onset + ms, t.observer, "Eye Tracker", "", *both, t.video) for ms, _, _, both in t.samples()]
    return {"all.tsv": text(header, rows, "\t")}, RECT


def tobii_studio(study):
    header = "ParticipantName,MediaName,RecordingTimestamp,GazePointX (MCSpx),GazePointY (MCSpx)"
    rows = [(t.observer, t.video, t.onset + ms, *both) for t in study for ms, _, _, both in t.samples(on_screen=False)]
    return {"all.tsv": text(header, rows, "\t")}, {}


def smi(study):
    files = {}
    for observer, trials in each_observer(study):
        rows = []
        for t in trials:
            rows += [(1000 * t.onset, "MSG", 1, f"# Message: {t.video}")]
            rows += [(1000 * (t.onset + ms), "SMP", 1, *left, *right) for ms, left, right, _ in t.samples(lost=0)]
        header = "Time,Type,Trial,L POR X [px],L POR Y [px],R POR X [px],R POR Y [px]"
        files[f"{observer} Samples.txt"] = f"## Subject:\t{observer}\n" + text(header, rows, "\t")
    return files, RECT


def imotions(study):
    files, names = (
        {},
        "Timestamp,EventSource,SlideEvent,SourceStimuliName,ET_GazeLeftx,ET_GazeLefty,ET_GazeRightx,ET_GazeRighty",
    )
    for observer, trials in each_observer(study):
        rows = []
        for t in trials:
            rows += [(t.onset, 1, "StartMedia", t.video)]
            for ms, left, right, _ in t.samples(lost=-1):
                rows += [(t.onset + ms, "", "", t.video, *left, *right), (t.onset + ms + 5, "", "", t.video)]
        files[f"00_{observer}.csv"] = f"#Respondent Name,{observer},,\n#Channel,{names}\n" + text(names, rows)
    return files, RECT


def gazepoint(study):
    files = {}
    for observer, trials in each_observer(study):
        rows = [
            ((t.onset + ms) / 1000, *fractions(both if both[0] else [400, 9]), int(bool(both[0])), f"start {t.video}")
            for t in trials
            for ms, _, _, both in t.samples()
        ]
        files[f"{observer}.tsv"] = text("TIME,BPOGX,BPOGY,BPOGV,USER", rows, "\t")
    return files, PLACED


def gazepoint_fixations(study):
    files = {}
    for observer, trials in each_observer(study):
        rows = [
            (t.video, (ms + length) / 1000, *fractions(xy), ms / 1000, length / 1000, number, 1, 0.5, 0.4, 1)
            for t in trials
            for number, ms, length, *xy in t.fixations()
        ]
        files[f"{observer}.csv"] = text("MEDIA_NAME,TIME,FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,BPOGX,BPOGY,BPOGV", rows)
    return files, PLACED


def pupil(study, header, rows, tick, zero=0):
    files = {
        f"{observer}.csv": text(header, [row for t in trials for row in rows(t)])
        for observer, trials in each_observer(study)
    }
    return files | {"onsets.csv": onset_table(study, tick, zero)}, PLACED


def pupil_core(study):
    def rows(t):
        for ms, _, _, both in t.samples():
            yield (t.onset + ms) * 0.001, *fractions(both if both[0] else [400, 9], True), 0.9 if both[0] else 0.1

    return pupil(study, "gaze_timestamp,x_norm,y_norm,confidence", rows, 0.001)


def pupil_core_fixations(study):
    def rows(t):
        for number, ms, length, *xy in t.fixations():
            yield from [(number, (t.onset + ms) * 0.001, length, *fractions(xy, True), True)] * 3

    return pupil(study, "fixation_id,start_timestamp,duration,norm_pos_x,norm_pos_y,on_surf", rows, 0.001)


def neon(study):
    def rows(t):
        return [(10**18 + (t.onset + ms) * 10**6, bool(both[0]), *fractions(both)) for ms, _, _, both in t.samples()]

    position = "gaze position on surface {} [normalized]"
    header = f"timestamp [ns],gaze detected on surface,{position.format('x')},{position.format('y')}"
    return pupil(study, header, rows, 10**6, 10**18)


def neon_fixations(study):
    def rows(t):
        return [(10**18 + (t.onset + ms) * 10**6, length, *fractions(xy)) for _, ms, length, *xy in t.fixations()]

    header = "start timestamp [ns],duration [ms],fixation x [normalized],fixation y [normalized]"
    return pupil(study, header, rows, 10**6, 10**18)


def gorilla(study):
    rows = []
    for t in study:
        rows += [(t.observer, t.number, t.video, 0, "zone", 0.3, 0.2)]
        rows += [
            (t.observer, t.number, t.video, ms, "prediction", *fractions(both, True)) for ms, _, _, both in t.samples()
        ]
    header = "participant_id,spreadsheet_row,film,time_elapsed,type,x_pred_normalised,y_pred_normalised"
    return {"all.csv": text(header, rows)}, PLACED | {"onset": 0}


def jspsych(study):
    targets = json.dumps({"#video": {"x": 80, "y": 120, "width": 640, "height": 360}})
    rows = [("1", 0, "<p>Welcome,\nand look</p>", "", "")]
    for t in study:
        samples = [{"x": both[0], "y": both[1], "t": ms} for ms, _, _, both in t.samples(lost=None)]
        rows += [(t.observer, t.number, json.dumps([f"video/{t.video}"]), json.dumps(samples), targets)]
    return {"all.csv": text("subject,trial_index,stimulus,webgazer_data,webgazer_targets", rows)}, {}


def bids(study):
    screen = {"ScreenResolution": SCREEN.tolist(), "ScreenOrigin": ["bottom", "right"]}
    files = {}
    for observer, trials in each_observer(study):
        run = f"sub-{observer}_task-a"
        files[f"{run}_events.json"] = json.dumps({"StimulusPresentation": screen})
        events = [((t.onset - trials[0].onset) / 1000, 2, t.video) for t in trials]
        files[f"{run}_events.tsv"] = text("onset,duration,stim_file", events, "\t")
        for side, eye in enumerate(("Left", "RIGHT")):
            files[f"{run}_recording-{eye}_physio.json"] = json.dumps(
                {
                    "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
                    "SampleCoordinateSystem": "gaze-on-screen",
                    "RecordedEye": eye,
                    "SamplingFrequency": 50,
                    "x_coordinate": {"Units": "pixel"},
                }
            )
            rows = [
                (t.onset + ms, *(SCREEN - eyes[side]).tolist()) for t in trials for ms, *eyes in t.samples(lost=np.nan)
            ]
            files[f"{run}_recording-{eye}_physio.tsv.gz"] = gzip.compress(text("", rows, "\t").encode())
    return files, RECT


OF_SAMPLES = (
    *(plain_with_codes, plain_with_a_row_for_each_eye, psychopy_with_an_onset_table),
    *(eyelink_variables, eyelink_start_and_stop, eyelink_frames, eyelink_samples_alone),
    *(tobii_pro_lab, tobii_studio, smi, imotions, gazepoint, pupil_core, neon, gorilla, jspsych, bids),
)
OF_FIXATIONS = (eyelink_fixations, data_viewer, gazepoint_fixations, pupil_core_fixations, neon_fixations)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", OF_SAMPLES + OF_FIXATIONS)
def test_every_layout_gives_the_same_gaze(tmp_path, video, layout, seed):
    study = make_study(seed)
    files, options = layout(study)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    paths = [tmp_path / name for name in files if not name.endswith(("onsets.csv", ".json", "events.tsv"))]
    gaze = read_gaze(paths, video, onsets=tmp_path / "onsets.csv" if "onsets.csv" in files else None, **options)

    assert [name.removeprefix("sub-") for name in gaze.observers] == list(OBSERVERS)
    assert [trial.fixations for trial in gaze.trials] == [layout in OF_FIXATIONS] * len(OBSERVERS)
    assert_allclose([(*trial.shown, trial.picture_share) for trial in gaze.trials], [(0, 2, 1)] * 3, atol=1e-4)
    assert_allclose([trial.tracked for trial in gaze.trials], 0.9, atol=1e-4)
    stride = PER_FIXATION if layout in OF_FIXATIONS else 1
    for index, trial in enumerate(each for each in study if each.video == "frames.mp4"):
        rows = np.column_stack([np.arange(SAMPLES) * STEP / 1000, np.full(SAMPLES, stride * STEP / 1000), trial.gaze])
        expected = rows[::stride][~np.isnan(rows[::stride, 2])]
        found = np.column_stack([gaze.time, gaze.duration, gaze.x, gaze.y])[gaze.trial == index]
        assert_allclose(found, expected, atol=1e-5)
