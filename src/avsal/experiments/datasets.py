"""Folders as data sets: videos beside their gaze, the STAViS bundle, DHF1K and DIEM."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.files import IMAGE_ENDINGS, VIDEO_ENDINGS, distinct_names
from avsal.core.tables import open_text, quoted

_DHF1K_SPLITS = {"train": range(1, 601), "validation": range(601, 701), "test": range(701, 1001)}


@dataclass(frozen=True)
class Item:
    """One video of a data set. Loose frames come with `fps` and `audio`; `densities` is a folder of blurred gaze."""

    name: str
    video: Path
    gaze: tuple[Path, ...]
    audio: Path | None = None
    fps: float | None = None
    densities: Path | None = None


def find_items(
    path: Path, gaze: Sequence[Path] = (), subset: str | None = None, context: Context | None = None
) -> list[Item]:
    """The videos in a folder. `gaze` files, if given, serve every video."""
    context = context or Context()
    if (path / "video_frames").is_dir():
        items = _stavis(path, subset, context)
    elif (path / "annotation").is_dir():
        items = _dhf1k(path, subset)
    else:
        items = [
            item for item in _diem(path) or _plain(path, bool(gaze), context) if fnmatchcase(item.name, subset or "*")
        ]
    if not items:
        found = f"no video in the subset {quoted(subset)}" if subset else "no videos"
        raise AvsalError(
            f"{path}: holds {found}; give a folder of videos, a data set's top folder, or --fps for frames"
        )
    if gaze:
        return [replace(item, gaze=tuple(gaze)) for item in items]
    if not (watched := [item for item in items if item.gaze]):
        raise AvsalError(f"{path}: no video has gaze; put NAME.gaze.csv beside each, or give --gaze")
    if without := [item.name for item in items if not item.gaze]:
        context.notify(f"{path}: left out {len(without)} video(s) with no gaze, such as {quoted(without[0])}")
    return watched


def _videos(folder: Path, endings: Sequence[str] = VIDEO_ENDINGS) -> list[Path]:
    files = sorted(file for file in folder.glob("*") if file.is_file() and not file.name.startswith("."))
    return [file for file in files if file.suffix.lower() in endings]


def gaze_beside(video: Path) -> tuple[Path, ...]:
    """NAME.gaze.csv, or any other ending; NAME.gaze.ANN.csv and so on for a file to each observer."""
    video = video if video.name else video.absolute()
    return tuple(sorted(video.parent.glob(f"{glob.escape(video.stem)}.[gG][aA][zZ][eE].*")))


def _plain(folder: Path, shares_gaze: bool, context: Context) -> list[Item]:
    """An image is a stimulus if it has gaze beside it, or if shared gaze has no video to be about."""
    videos, images = _videos(folder), _videos(folder, IMAGE_ENDINGS)
    of_videos = {video.stem for video in videos}
    images = [image for image in images if image.stem not in of_videos]  # the others are thumbnails
    if not shares_gaze:
        videos = sorted([*videos, *filter(gaze_beside, images)])
    elif videos and images:
        context.notify(f"{folder}: left out {len(images)} image(s) beside its videos; to use them, give them a folder")
    else:
        videos = videos or images
    names = distinct_names([Path(video.name) for video in videos])
    return [Item(names[Path(video.name)], video, gaze_beside(video)) for video in videos]


def _existing(*paths: Path) -> Path | None:
    return next((path for path in paths if path.exists()), None)


def _diem(root: Path) -> list[Item]:
    return [
        Item(
            folder.name,
            video,
            tuple(sorted((folder / "event_data").glob("*.txt"))),
            _existing(folder / "audio" / f"{video.stem}.wav"),
        )
        for folder in [root.absolute(), *sorted(root.glob("*"))]
        if (folder / "event_data").is_dir()
        for video in _videos(folder / "video")[:1]
    ]


def _stavis(root: Path, subset: str | None, context: Context) -> list[Item]:
    """`subset` is a database, as AVAD, or some of its fold lists, as AVAD/test or AVAD/test_1."""
    database, _, split = (subset or "").partition("/")
    lists = sorted((root / "fold_lists").glob("*_list_*_fps.txt"))
    if not lists:
        raise AvsalError(f"{root}: has no fold_lists, which hold the frame rates; unpack them beside video_frames")
    items: dict[str, Item] = {}
    for file in lists:
        owner, _, fold = file.name.removesuffix("fps.txt").partition("_list_")
        if database.lower() not in ("", owner.lower()) or not fold.startswith(f"{split}_" if split else ""):
            continue
        with open_text(file) as text:
            for number, line in enumerate(text, 1):
                try:
                    if line.strip():
                        name, _, fps = line.rsplit(maxsplit=2)
                        items[f"{owner}/{name}"] = _stavis_item(root, owner, name, float(fps))
                except ValueError as error:
                    raise AvsalError(f"{file}: line {number} is not a name, a count and a rate; restore it") from error
    present = [item for _, item in sorted(items.items()) if item.video.is_dir()]
    if present and len(present) < len(items):
        context.notify(f"{root}: {len(items) - len(present)} video(s) of the fold lists have no frames here")
    return present


def _stavis_item(root: Path, database: str, name: str, fps: float) -> Item:
    annotations = root / "annotations" / database / name
    return Item(
        f"{database}/{name}",
        root / "video_frames" / database / name,
        (annotations,) if annotations.is_dir() else (),
        _existing(root / "video_audio" / database / name / f"{name}.wav"),
        fps,
        _existing(annotations / "maps"),
    )


def _dhf1k(root: Path, subset: str | None) -> list[Item]:
    if subset and subset not in _DHF1K_SPLITS:
        raise AvsalError(f"{root}: DHF1K has no subset {quoted(subset)}; choose from {', '.join(_DHF1K_SPLITS)}")
    videos = {int(video.stem): video for video in _videos(root / "video") if video.stem.isdecimal()}
    folders = {int(folder.name): folder for folder in (root / "annotation").iterdir() if folder.name.isdecimal()}
    items = []
    for number, folder in sorted(folders.items()):
        video = videos.get(number) or _existing(folder / "images")
        if video and (not subset or number in _DHF1K_SPLITS[subset]):
            fixations = _existing(folder / "fixation", folder / "fixations")
            fps = 30 if video.is_dir() else None
            gaze = (fixations,) if fixations else ()
            items.append(Item(f"{number:04d}", video, gaze, fps=fps, densities=_existing(folder / "maps")))
    return items
