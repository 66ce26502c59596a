"""The names that the user gives to the people of a video."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from avsal.core.errors import AvsalError
from avsal.core.tables import quoted, read_numbers
from avsal.core.tables.labels import label_key

Label = int | str  # of a face or a person: our number, or the user's name


class Naming(NamedTuple):
    video: str  # as written; empty if the table has no such column
    person: Label
    name: Label


@dataclass(frozen=True)
class PeopleNames:
    """Those of one video."""

    path: Path
    names: Mapping[Label, Label]


def as_label(text: str) -> Label:
    """A number if it is written as we write one."""
    return int(text) if text.isdecimal() and str(int(text)) == text else text


def read_namings(path: Path) -> list[Naming]:
    """The rows of a table of `person,name`, and perhaps `video`. A row with no name says nothing."""
    table = read_numbers(path, ["person"], optional=["name", "video"], text=["person", "name", "video"])
    if "name" not in table:
        raise AvsalError(f"{path}: names no one; give the columns person and name")
    videos = table["video"].tolist() if "video" in table else [""] * len(table["name"])
    spellings: dict[str, str] = {}
    namings = []
    for video, person, name in zip(videos, table["person"].tolist(), table["name"].tolist(), strict=True):
        if name and "video" in table and not video:
            raise AvsalError(f"{path}: {quoted(name)} has no video; fill it in, since each video has its own numbers")
        if name:
            namings.append(Naming(video, _person(person), _person(spellings.setdefault(label_key(name), name))))
    return namings


def check_names_videos(path: Path) -> None:
    """For a table that is to serve several videos."""
    if not all(naming.video for naming in read_namings(path)):
        raise AvsalError(f"{path}: each video has its own numbers; add the column video")


def read_people(path: Path, video: Path | None) -> PeopleNames:
    """Read and check the names for one video."""
    names: dict[Label, Label] = {}
    for written, person, name in read_namings(path):
        is_for_video = not written or (video is not None and means_video(written, video))
        if is_for_video and names.setdefault(person, name) != name:
            raise AvsalError(f"{path}: person {person} is both {names[person]} and {name}; keep one name")
    for person, name in names.items():
        if names.get(name, name) != name:
            raise AvsalError(f"{path}: person {person} is joined to {name}, who is {names[name]}; give both that name")
    return PeopleNames(path, names)


def means_video(written: str, video: Path) -> bool:
    """Whether a `video` cell is that file's name, with or without its ending and the folders that it lies in."""
    parts = [label_key(part) for part in PureWindowsPath(written).parts]  # takes both kinds of slash
    whole = video.absolute()
    return any(
        [label_key(part) for part in (*whole.parent.parts, name)][-len(parts) :] == parts
        for name in (whole.name, whole.stem)
    )


def _person(text: str) -> Label:
    """3, 3.0 as pandas may write it, `Person 3` as in the report and `person_3` as in RTTM are one."""
    number = label_key(text).removeprefix("person").lstrip(" _").removesuffix(".0")
    return as_label(number) if isinstance(as_label(number), int) else text
