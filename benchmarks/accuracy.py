"""Cross-validated accuracy of every model by the fixed yardstick: on gaze, on the duets, and with the sound changed.

Scores are averaged within a video, and then over videos. A duet is scored with values fitted without either of its
clips, and a video with a gaze head that never saw it. An ablation switches one cue off without fitting again. These
videos have few cuts, so the carry-over is tested mostly at their starts. P-values come from flipping signs over videos.
"""

from dataclasses import replace

import numpy as np
import speakers
import yardstick
from yardstick import both, corpus, print_table

from avsal.experiments.statistics import paired_p_value

MODELS = ("full", "deep", "conversation", "mms", "center")
WITHOUT_FOLDER = "full fitted without the folder"
OFF = -20
ABLATIONS = {
    "without faces": {"face_mass": OFF},
    "without who speaks": {
        "speaker_gain": 0,
        "speaker_hearing": 0,
        "speaker_seen": 0,
        "face_mouth_motion": 0,
    },
    "without motion": {"motion_mass": OFF, "scene_motion": 0},
    "without the sound source": {"source_mass": OFF},
    "without the centre": {
        "center_mass": OFF,
        "cut_mass": OFF,
        "scene_pull": 0,
        "motion_pull": 0,
        "face_off_center": 0,
    },
    "without the return to the centre": {"cut_mass": OFF, "face_delay": OFF},
    "without the lag": {"lag": 0},
    "without the carry-over": {"carry_over": 0},
    "without the delay to a new speaker": {"speaker_delay": 0},
    "without the extra weight of hearing": {"speaker_hearing": 0},
}


def models_for(video, names, ablate: bool) -> dict:
    models = {name: yardstick.held_out(name, video) for name in names}
    if "full" in names and video.parent.name in corpus.WATCHED:
        models[WITHOUT_FOLDER] = corpus.model_without_folder(yardstick.key(video))
    return models | {f"full {name}": replace(models["full"], **values) for name, values in ABLATIONS.items() if ablate}


def gaze_scores(data, folder: str, names, ablate: bool = False, **inputs) -> dict[str, np.ndarray]:
    """For each model, (videos, 3): NSS, CC and information gain."""
    rows = []
    for video in corpus.videos(data, folder):
        maps = yardstick.maps_of(video, models_for(video, names, ablate), **inputs)
        gains = {name: yardstick.information_gain(own, *yardstick.gaze(video)) for name, own in maps.items()}
        rows.append({name: [*yardstick.score(video, own)[:2], gains[name]] for name, own in maps.items()})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def duet_scores(data, folder: str, names, ablate: bool) -> dict[str, str]:
    shares = []
    for video in corpus.videos(data, folder):
        maps = yardstick.maps_of(video, models_for(video, names, ablate))
        shares.append({name: yardstick.scorer(data).left_share(own) for name, own in maps.items()})
    shifts = {name: -np.diff([row[name] for row in shares])[::2] for name in shares[0]}
    return {name: f"{np.mean(shift >= 0.01):.1f} / {shift.mean():.2f}" for name, shift in shifts.items()}


def main() -> None:
    parser = yardstick.parser(__doc__)
    parser.add_argument("-m", "--model", action="append", choices=MODELS)
    parser.add_argument("--ablation", action="store_true", help="also score `full` with each cue switched off")
    options = parser.parse_args()
    data, names = options.data, options.model or MODELS
    watched = {folder: gaze_scores(data, folder, names, options.ablation) for folder in corpus.WATCHED}
    print_table(
        ["NSS / CC / bits", *watched],
        (
            [name, *(f"{both(own[name].mean(0))} / {own[name][:, 2].mean():.2f}" for own in watched.values())]
            for name in watched["general"]
        ),
    )
    duets = [duet_scores(data, folder, names, options.ablation) for folder in corpus.DUETS]
    print_table(["Follows / shift", *corpus.DUETS], ([name, *(own[name] for own in duets)] for name in duets[0]))
    print_table(
        ["NSS", *names],
        (
            [video.stem, *(watched[folder][name][index, 0] for name in names)]
            for folder in corpus.WATCHED
            for index, video in enumerate(corpus.videos(data, folder))
        ),
    )
    listeners = [name for name in names if name not in ("deep", "center")]
    heard = [speakers.has_sound(video) for video in corpus.videos(data, "conversation")]
    changed = [
        gaze_scores(data, "conversation", listeners, **inputs) for inputs in ({"sound_shift": 2}, {"mute": True})
    ]
    rows = []
    for name in listeners:
        true, others = watched["conversation"][name][heard, 0], [scores[name][heard, 0] for scores in changed]
        rows.append([name, true.mean(), *(f"{o.mean():.2f} (p = {paired_p_value(true - o):.2f})" for o in others)])
    print_table(["NSS on the conversations with sound", "True sound", "2 s late", "Muted"], rows)


if __name__ == "__main__":
    main()
