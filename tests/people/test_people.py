import csv
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import videos

import avsal
from avsal import AvsalError
from avsal.cues.faces import NETWORK_FACES
from avsal.cues.speakers import SpeakerProbabilities
from avsal.vision.faces import CONFIDENCE, Tracks


def shot(seed, is_other, side, left):
    """A second of a portrait before a wall. The other person is the same photograph, in other colours and clothes."""
    portrait = videos.portrait()[:512].copy()
    if is_other:
        portrait[330:] = (230, 40, 40)
        portrait[:120] = (250, 230, 120)
    frame = cv2.resize(videos.still(1, seed)[0], (320, 180))
    frame[-side:, left : left + side] = cv2.resize(portrait, (side, side), interpolation=cv2.INTER_AREA)
    return np.repeat(frame[None], 25, 0)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    frames = np.concatenate([shot(0, False, 170, 5), shot(1, True, 170, 145), shot(2, False, 140, 20)])
    return videos.write(tmp_path_factory.mktemp("film") / "Film.mp4", frames)


@pytest.fixture(scope="module")
def table(film):
    return avsal.speakers(film).save(film.with_name("faces.csv"))


def who(video, **inputs):
    return list(dict.fromkeys((row.face, row.person) for row in avsal.speakers(video, **inputs)))


def written(folder, text, name="people.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def test_a_person_is_known_again_after_a_cut_by_every_model_and_on_any_threads(film, table):
    expected = [(0, 0), (1, 1), (2, 0)]
    assert who(film, threads=1) == who(film, model="conversation", threads=3) == who(film, faces=table) == expected
    with table.open() as file:
        assert next(csv.reader(file))[10:] == ["mouth_y", "person", "facing"]
    assert len(next(iter(avsal.speakers(film)))) == 7


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("person,name\n0,Ann\n", ["Ann", 1, "Ann"]),
        ("person,name\n1.0,Bo\n", [0, "Bo", 0]),
        ("Name;Person\n\nAnn;Person 0\nann;person_1\n", ["Ann"] * 3),
        ("person,name\n1,0\n0,\n", [0, 0, 0]),
        ("video,person,name\nother,0,Bo\nfilm.MP4,1,Ann\nelsewhere/film,0,Cy\n", [0, "Ann", 0]),
    ],
)
def test_people_are_named_and_joined(film, table, tmp_path, text, people):
    assert [person for _, person in who(film, faces=table, people=written(tmp_path, text))] == people


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("person,name\n0,Ann\n0,Bo\n", "is both Ann and Bo"),
        ("person,name\n2,1\n1,Ann\n", "is joined to 1, who is Ann"),
        ("person,who\n0,Ann\n", "names no one"),
        ("person,name,video\n0,Ann,film\n1,Bo,\n", "has no video"),
    ],
)
def test_an_ambiguous_table_of_names_is_refused(film, tmp_path, text, cause):
    with pytest.raises(AvsalError, match=cause):
        avsal.speakers(film, people=written(tmp_path, text))


def test_names_for_no_one_get_a_notice(film, table, tmp_path, caplog):
    who(film, faces=table, people=written(tmp_path, "person,name\n0,Ann\n8,Bo\n"))
    who(film, faces=table, people=written(tmp_path, "person,name,video\n0,Ann,flim\n"))
    assert "has no person 8;" in caplog.text and "check its `video`" in caplog.text


def test_in_a_part_a_number_needs_the_whole_films_table(film, table, tmp_path, caplog):
    people = written(tmp_path, "person,name\n1,Bo\n")
    with pytest.raises(AvsalError, match="give that to --faces"):
        avsal.speakers(film, start=1, people=people)
    assert who(film, start=1, faces=table, people=people) == [(1, "Bo"), (2, 0)]
    assert "afresh" not in caplog.text
    who(film, start=1)
    assert "numbered afresh" in caplog.text


def test_a_turn_goes_on_over_a_cut_in_rttm(film, tmp_path):
    rows = [f"{frame / 25},{frame // 25},10,10,60,70,1,{3 if frame < 50 else 4}" for frame in range(75)]
    faces = written(tmp_path, "\n".join(["time,face,left,top,right,bottom,speaking,person", *rows]), "faces.csv")
    found = avsal.speakers(film, faces=faces, people=written(tmp_path, "person,name\n4,Ann Lee\n"))
    turns = [line.split() for line in found.save(tmp_path / "a.rttm").read_text().splitlines()]
    assert [(turn[3], turn[4], turn[7]) for turn in turns] == [
        ("0.000", "2.000", "person_3"),
        ("2.000", "1.000", "Ann_Lee"),
    ]
    assert [turn.face for turn in found.turns()] == [0, 1, 2]


@pytest.mark.parametrize(("second", "cause"), [("4", "changes its `person`"), ("", "has no `person`")])
def test_a_face_has_one_person(film, tmp_path, second, cause):
    faces = written(tmp_path, f"time,face,left,top,right,bottom,person\n0,0,9,9,60,70,3\n1,0,9,9,60,70,{second}\n")
    with pytest.raises(AvsalError, match=f"at 1.000 s {cause}"):
        avsal.speakers(film, faces=faces)


def test_the_sheet_has_a_card_for_each_person_and_a_portrait_of_each_track(film, tmp_path):
    sheet = cv2.imread(str(avsal.speakers(film).save(tmp_path / "people.png")))
    is_portrait = (sheet[60:170] < 255).any((0, 2))
    edges = np.flatnonzero(np.diff(is_portrait, prepend=False, append=False)).reshape(-1, 2)
    assert np.diff(edges).ravel().tolist() == [2 * 96, 96]


def test_a_back_keeps_its_facing_and_has_no_eyes_mouth_or_speech(tmp_path):
    film = videos.write(tmp_path / "a.mp4", shot(0, False, 170, 5))
    rows = [f"{frame / 25},0,40,20,90,80,{'Back' if frame < 12 else 'side'}" for frame in range(25)]
    faces = written(tmp_path, "\n".join(["time,face,left,top,right,bottom,facing", *rows]), "faces.csv")
    with avsal.speakers(film, faces=faces).save(tmp_path / "again.csv").open() as file:
        found = list(csv.DictReader(file))
    assert [row["facing"] for row in found] == ["back"] * 12 + ["side"] * 13
    assert [row["eyes_x"] == row["mouth_y"] == "" for row in found] == [True] * 12 + [False] * 13


def test_an_unknown_facing_is_refused(film, tmp_path):
    faces = written(tmp_path, "time,face,left,top,right,bottom,facing\n0,0,9,9,60,70,left\n")
    with pytest.raises(AvsalError, match="has an unknown `facing`; give front, side, back"):
        avsal.speakers(film, faces=faces)


class EveryoneSpeaks:
    def find_speakers(self, clip, tracks, speech):
        return SpeakerProbabilities.certain(tracks.present)


def test_a_back_is_never_heard_and_draws_less_by_its_weight(tmp_path):
    rows = [f"{frame / 25},{face},{left},60,{left + 40},110,{facing}" for frame in range(25) for face, left, facing in
            ((0, 60, "back"), (1, 220, "front"))]  # fmt: skip
    faces = written(tmp_path, "\n".join(["time,face,left,top,right,bottom,facing", *rows]), "faces.csv")
    film = videos.write(tmp_path / "a.mp4", np.full((25, 180, 320, 3), 128, np.uint8))
    found = avsal.speakers(film, avsal.Full(speaker_finder=EveryoneSpeaks()), faces=faces)
    assert {(row.face, row.speaking) for row in found} == {(0, 0), (1, 1)}

    def on_the_left(weight):
        maps = np.asarray(avsal.predict(film, avsal.Full(face_back=weight), faces=faces))
        return maps[-1, :, : maps.shape[2] // 2].sum()

    assert on_the_left(-3) < on_the_left(0) - 0.02


@dataclass(frozen=True)
class BoxOnTheWall:
    """Doubtful of two boxes: one on the portrait's face, and one on the wall beside it."""

    def find_faces(self, clip):
        tracks = NETWORK_FACES.find_faces(clip)
        boxes = np.concatenate([tracks.faces, tracks.faces + [0.55 * clip.shape[1], 0, 0, 0, 0, 0, 0, 0, 0]])
        boxes[..., CONFIDENCE] = 0.6
        return Tracks(boxes, np.ones(boxes.shape[:2], bool))


def test_what_is_no_head_is_dropped(tmp_path):
    film = videos.write(tmp_path / "a.mp4", shot(0, False, 170, 5))
    found = avsal.speakers(film, avsal.Full(face_detector=BoxOnTheWall()))
    assert {(row.face, row.facing, row.right < 160) for row in found} == {(0, "front", True)}
