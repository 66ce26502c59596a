"""Pupil size, saccades, and the tracker's own fixations."""

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal.gaze import Reading

TIMES = np.arange(400) / 100
AREAS = "area,time,left,top,right,bottom\na,0,0,0,100,100\nb,0,150,100,250,170"


def table(header, *columns, separator=","):
    rows = zip(*np.broadcast_arrays(*columns), strict=True)
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)])


def test_pupil_size_leaves_out_blinks_and_is_timed_from_its_baseline(run):
    true = 3 + np.sin(2 * TIMES)
    is_blink, is_near = (np.abs(TIMES + 0.005 - 2.6) < reach for reach in (0.1, 0.2))
    written = np.select([is_blink, is_near], [0, true / 2], true)
    gaze = table("observer,time,x,y,Pupil size (mm)", "p1", TIMES, 50, 50, written)
    result = run(gaze=gaze, events="event,time\nword,0\nword,1\nword,2", window=(-0.2, 1), step=0.1)

    def mean(start, end):
        own = true[~is_near & (start < TIMES + 0.005) & (end > TIMES + 0.005)]
        return own.mean() if len(own) else np.nan

    assert result.observers["pupil"].tolist() == approx([mean(0, 4)])
    changes = [[mean(at + lag, at + lag + 0.1) - mean(at - 0.5, at) for lag in result.bins["lag"]] for at in (1, 2)]
    assert result.bins["pupil"].tolist() == approx(np.nanmean(changes, 0))
    assert "pupil" in set(result.courses["measure"])


@pytest.mark.parametrize("has_row_for_each_eye", [False, True])
def test_losing_one_eye_does_not_change_the_pupil(clip, tmp_path, has_row_for_each_eye):
    left = np.where((TIMES > 1) & (TIMES < 2), -1, 3)
    text = table("observer,time,x,y,pupil_left,pupil_right", "p1", TIMES, 50, 50, left, 4)
    if has_row_for_each_eye:
        sizes = np.append(left, np.full(400, 4))
        text = table("observer,time,x,y,eye,pupil", "p1", np.tile(TIMES, 2), 50, 50, np.repeat(["L", "R"], 400), sizes)
    (tmp_path / "g.csv").write_text(text)
    assert avsal.read_gaze(tmp_path / "g.csv", clip).pupil == approx(np.full(400, 3.5))


def test_without_a_pupil_there_is_no_such_measure(run):
    result = run(gaze=table("observer,time,x,y,pupil", "p1", TIMES, 50, 50, "Ann"))
    assert result.observers["pupil"].isna().all() and "pupil" not in result.measures


def test_a_saccade_joins_two_fixations_unless_a_blink_lies_between(run):
    x, y = (
        np.interp(TIMES, [0, 0.99, 1.04, 2.95, 3], path) for path in ([50, 50, 210, 210, 20], [30, 30, 150, 150, 20])
    )
    seen = (TIMES < 2.9) | (TIMES >= 3)
    gaze = table("observer,time,x,y", "p1", TIMES[seen], x[seen], y[seen])
    result = run(gaze=gaze, areas=AREAS, dispersion="10px", screen_width=32, distance=57.3)
    (saccade,) = result.saccades.itertuples()
    assert (saccade.time, saccade.duration, saccade.amplitude, saccade.amplitude_deg) == approx(
        (1, 0.04, 200, 20), 1e-3
    )
    assert (saccade.from_area, saccade.to_area, len(result.fixations)) == ("a", "b", 3)


def test_no_saccade_joins_two_trials_or_leaves_an_excerpt(run):
    rows = [f"{who},{time},0.95,{50 + 50 * time},50" for who in ("p1", "p2") for time in range(4)]
    saccades = run(gaze="\n".join(["observer,time,duration,x,y", *rows]), start=1).saccades
    assert saccades["time"].tolist() == [1.95, 2.95] * 2 and saccades["amplitude_deg"].isna().all()


NUMBER = np.select([TIMES < 1.5, TIMES < 1.6], [1, 0], 2)  # the eye never moves, so only the tracker sees two
LATEST = np.maximum(NUMBER, 1)
MS, KIND = (1000 * TIMES).round().astype(int), np.where(NUMBER, "Fixation", "Saccade")
EXPORTS = {
    "p1.asc": "MSG 0 DISPLAY_COORDS 0 0 639 359\nSTART 0 LEFT SAMPLES EVENTS\n"
    + table("SAMPLES GAZE LEFT RATE 100", MS, 100, 100, 3.5, "...", separator="\t")
    + "\nEFIX L 0 1490 1500 102 100 3.5\nEFIX L 1600 3990 2400 104 100 3.5\nEND 4000",
    "tobii.csv": table(
        "Recording timestamp;Gaze point X;Gaze point Y;Pupil diameter left;Eye movement type;Eye movement type index;"
        "Fixation point X;Fixation point Y",
        MS, 100, 100, "3,5", KIND, LATEST, 100 + 2 * NUMBER, 100, separator=";",
    ),
    "gazepoint.csv": table(
        "TIME,BPOGX,BPOGY,BPOGV,FPOGX,FPOGY,FPOGID,FPOGV,LPMM",
        TIMES, 100 / 640, 100 / 360, 1, (100 + 2 * NUMBER) / 640, 100 / 360, LATEST, np.sign(NUMBER), 3.5,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPORTS)
def test_the_trackers_own_fixations_by_option(run, tmp_path, name):
    (tmp_path / name).write_text(EXPORTS[name])
    options = {"gaze": tmp_path / name, "reading": Reading(onset=0, screen=(640, 360), placement="fit")}
    assert len(run(**options).fixations) == 1
    result = run(tracker_fixations=True, **options)
    expected = np.array([(0, 1.5, 51, 50), (1.6, 2.4, 52, 50)])
    assert result.fixations[["time", "duration", "x", "y"]].to_numpy() == approx(expected)
    assert result.observers[["tracked", "pupil"]].to_numpy()[0] == approx([1, 3.5])
    assert result.saccades["duration"].tolist() == approx([0.1])


def test_a_plain_table_may_mark_fixations_by_their_type(run):
    result = run(gaze=table("observer,time,x,y,type", "p1", TIMES, 50, 50, KIND), tracker_fixations=True)
    assert result.fixations["duration"].tolist() == approx([1.5, 2.4])


def test_marked_fixations_follow_a_shift_and_samples_without_marks_are_refused(run):
    number = np.where(TIMES < 0.1, 0, NUMBER)
    gaze = table("observer,time,x,y,fixation_id", "p1", TIMES, 50 + number, 50, number)
    result = run(gaze=gaze, groups="observer,group,shift_x\np1,a,7", tracker_fixations=True)
    assert result.fixations[["time", "x"]].to_numpy().tolist() == [[0.1, 58], [1.6, 59]]
    with pytest.raises(avsal.AvsalError, match="leave out --tracker-fixations"):
        run(gaze=table("observer,time,x,y", "p1", TIMES, 50, 50), tracker_fixations=True)


@videos.needs_data
@pytest.mark.parametrize(
    ("pattern", "least", "most"),
    [("smi/*.txt", 2, 6), ("tobii-prolab/*", 2, 6), ("gazepoint/*", 2, 7), ("eyelink/*bino*", 100, 2000),
     ("diem/*s18*", 100, 9000), ("bids/*physio.tsv.gz", 100, 9000)],
)  # fmt: skip
def test_real_exports_give_their_pupils(pattern, least, most):
    gaze = avsal.read_gaze(sorted((videos.DATA / "trackers").glob(pattern)))
    assert least < np.nanmedian(gaze.pupil) < most


@pytest.mark.parametrize(("ids", "observers"), [("ann ann", ["ann"]), ("ann .", ["ann", "s2"])])
def test_a_data_viewer_reports_participant_outranks_its_session_label(run, tmp_path, ids, observers):
    header = "RECORDING_SESSION_LABEL,participant,subject,TRIAL_INDEX,CURRENT_FIX_START,CURRENT_FIX_DURATION"
    rows = [
        f"s{session},{who},{subject},1,{start},1900,50,50"
        for session, who in enumerate(ids.split(), 1)
        for subject, start in (("cat", 0), ("dog", 2000))
    ]
    gaze = "\n".join([f"{header},CURRENT_FIX_X,CURRENT_FIX_Y", *rows])
    result = run(gaze=gaze, reading=Reading(onset=0, screen=(320, 180), trial="all"))
    assert result.observers["observer"].unique().tolist() == observers
    assert result.observers["RECORDING_SESSION_LABEL"].tolist() == ["s1", "s2"]


@pytest.mark.parametrize("states_id", [False, True])
def test_a_study_says_when_files_count_as_people(run, tmp_path, states_id):
    for name in ("ann_pre", "ann_post"):
        (tmp_path / f"{name}.csv").write_text(
            f"{'observer' if states_id else 'note'},time,duration,x,y\n{name},0,4,9,9"
        )
    result = run(gaze=sorted(tmp_path.glob("ann_*")))
    assert any("--files" in notice for notice in result.notices) != states_id
