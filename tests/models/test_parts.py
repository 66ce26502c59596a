"""A model gives what it is asked for, with the detectors that it is given."""

from dataclasses import dataclass

import numpy as np
import pytest
import videos
from pytest import approx

import avsal
from avsal import AvsalError, Conversation, Full
from avsal.core.maps import resample, unit_mass
from avsal.cues.notices import NO_SOUND
from avsal.cues.speakers import SpeakerProbabilities
from avsal.cues.speech import Speech
from avsal.models import MODELS, ClipResult, Request, get_model, parameter_values
from avsal.vision.faces import Tracks, from_corners

EVERYTHING = Request(maps=True, parts=True, tracks=True, series=True)
OPENINGS = [videos.syllables(seed, 2) for seed in (0, 1)]
HEARD = {"audio": videos.voice(OPENINGS[0]), "sample_rate": videos.RATE}
both_listeners = pytest.mark.parametrize("kind", [Full, Conversation])
calls = []


@dataclass(frozen=True)
class TwoFaces:
    def find_faces(self, clip):
        calls.append(self)
        faces = from_corners(np.array([[25.0, 25, 55, 65], [105, 25, 135, 65]])).astype(np.float32)
        return Tracks(np.repeat(faces[:, None], len(clip.times), 1), np.ones((2, len(clip.times)), bool))


@dataclass(frozen=True)
class NoSpeech:
    def find_speech(self, clip):
        return Speech(clip.sound.start, 0.1, np.zeros(100))


@dataclass(frozen=True)
class Always:
    track: int

    def find_speakers(self, clip, tracks, speech):
        return SpeakerProbabilities.certain(tracks.present & (np.arange(len(tracks)) == self.track)[:, None])


@pytest.fixture
def clip(tmp_path):
    return videos.clips(videos.talkers(OPENINGS, tmp_path / "faces.csv"), fps=25, **HEARD)[0]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_is_asked_and_no_more(clip, name):
    model = get_model(name)
    assert model.analyse(clip, Request()) == ClipResult()
    assert not clip._results
    whole, maps, parts = (model.analyse(clip, asked) for asked in (EVERYTHING, Request(maps=True), Request(parts=True)))
    assert (maps.parts, maps.tracks, maps.series, parts.maps) == ({}, None, {}, None)
    assert np.array_equal(whole.maps, maps.maps)
    assert parts.parts and all(np.array_equal(whole.parts[part], own) for part, own in parts.parts.items())
    assert (whole.tracks is not None) == model.finds_speakers == ("speech" in whole.series)
    assert bool(whole.shares) == (name == "full")


def test_parts_weighted_by_their_shares_make_the_map(clip):
    result = Full(face_detector=TwoFaces()).analyse(clip, EVERYTHING)
    mixture = sum(unit_mass(result.parts[name]) * share[:, None, None] for name, share in result.shares.items())
    assert np.abs(mixture - unit_mass(resample(result.maps, clip.coarse_shape))).sum((1, 2)).max() < 0.1


@both_listeners
def test_a_model_uses_the_face_detector_and_the_speaker_finder_that_it_is_given(clip, kind):
    left, right = (kind(face_detector=TwoFaces(), speaker_finder=Always(n)).analyse(clip, EVERYTHING) for n in (0, 1))
    assert left.tracks.boxes[:, 0] == approx(np.array([[50, 50, 110, 130], [210, 50, 270, 130]]))
    assert left.tracks.speaking.mean(1).tolist() == [1, 0]
    assert videos.left_share(left.maps) > 0.55 > 0.45 > videos.left_share(right.maps)


@both_listeners
def test_a_model_uses_the_speech_detector_that_it_is_given(clip, kind):
    usual, deaf = (
        kind(face_detector=TwoFaces(), **parts).analyse(clip, EVERYTHING)
        for parts in ({}, {"speech_detector": NoSpeech()})
    )
    assert usual.series["speech"].mean() > 0.3 and usual.tracks.speaking.max() > 0.5
    assert not deaf.series["speech"].any() and deaf.tracks.speaking.max() < 0.5


def test_equal_detectors_work_once_on_a_clip(clip):
    calls.clear()
    for kind in (Full, Conversation):
        kind(face_detector=TwoFaces()).analyse(clip, EVERYTHING)
    assert len(calls) == 1


def test_parts_are_checked_and_named_in_the_provenance():
    assert parameter_values(Full(speaker_finder=Always(1)))["speaker_finder"] == {"class": "Always", "track": 1}
    with pytest.raises(AvsalError, match="give a FaceDetector"):
        Full(face_detector=NoSpeech())
    with pytest.raises(AvsalError, match="does not reach your speaker_finder"):
        Conversation(speaker_finder=Always(0), bic_window=1)


@pytest.mark.parametrize("name", ["full", "conversation", "mms"])
def test_notices_are_returned(name):
    (clip,) = videos.clips(videos.still(3), fps=25)
    assert NO_SOUND in get_model(name).analyse(clip, Request(maps=True)).notices


def test_too_few_frames_for_lips_get_a_notice(tmp_path):
    frames = videos.talkers(OPENINGS, tmp_path / "faces.csv")
    slow, usual = (videos.clips(frames[::step], fps=25 / step, **HEARD)[0] for step in (5, 1))
    model = Full(face_detector=TwoFaces())
    assert "too few frames a second" in " ".join(model.analyse(slow, Request(tracks=True)).notices_if_any)
    assert not model.analyse(usual, Request(tracks=True)).notices_if_any
    (ragged_end,) = videos.clips(frames[:10:5], fps=5, **HEARD)
    assert not model.analyse(ragged_end, Request(tracks=True)).notices_if_any


def given_faces(tmp_path, rows):
    """The faces of two shots of 1.2 seconds, by a table with those rows."""
    (tmp_path / "faces.csv").write_text("\n".join(["time,face,left,top,right,bottom,speaking", *rows]))
    frames = np.concatenate([videos.still(30, seed) for seed in (0, 1)])
    clips = videos.clips(frames, fps=25, faces=tmp_path / "faces.csv")
    return [avsal.Conversation().analyse(clip, Request(tracks=True)).tracks for clip in clips]


def test_a_tables_rows_do_not_reach_across_a_cut_and_keep_their_names(tmp_path):
    rows = [f"{time},Ana,10,10,40,50,1" for time in (0, 0.5, 1)] + [f"{time},007,100,10,130,50,0" for time in (1.5, 2)]
    first, second = given_faces(tmp_path, rows)
    assert (first.tracks.names, second.tracks.names) == (("Ana",), ("007",))
    assert first.present.all() and first.speaking.all()
    assert second.present[0, :25].all() and not second.speaking.any()


def test_a_box_is_not_interpolated_across_a_cut(tmp_path):
    rows = [f"{time},Ana,{left},10,{left + 30},50,0" for time, left in ((0.1, 10), (0.7, 10), (1.3, 100), (1.9, 100))]
    first, second = given_faces(tmp_path, rows)
    assert first.present.all()
    assert (first.boxes[..., 0], second.boxes[..., 0]) == (approx(10), approx(100))
