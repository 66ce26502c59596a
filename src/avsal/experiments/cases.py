"""The videos and gaze that `evaluate`, `cue_weights`, `fit` and `study` work through, a job for each video."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from avsal.core.context import Context, Progress, ignore
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.engine.jobs import run_jobs
from avsal.experiments.datasets import find_items, gaze_beside
from avsal.gaze import Gaze, Reading
from avsal.gaze.align import Stimulus
from avsal.gaze.files import find_gaze_files
from avsal.gaze.names import is_image
from avsal.gaze.read import SharedFiles, check_owners, read_in_run
from avsal.media.people_table import check_names_videos
from avsal.media.source import Source, Video, open_source
from avsal.models.naming import ModelsLike, model_files

GazeLike = Gaze | PathLike | Iterable[PathLike] | None


@dataclass(frozen=True, eq=False)
class Case:
    """One video and its gaze, not yet opened."""

    name: str
    video: Video | Source
    gaze: Gaze | tuple[Path, ...]
    reading: Reading
    options: Mapping[str, Any] = field(default_factory=dict)  # of `open_source`
    densities: Path | None = None
    shared: SharedFiles | None = None  # where its gaze files serve other videos too
    in_folder: bool = False

    def __str__(self) -> str:
        return self.name

    def open(self, context: Context) -> tuple[Source, Gaze]:
        source = open_source(self.video, threads=context.share, **self.options)
        gaze = self.gaze
        if not isinstance(gaze, Gaze):
            gaze = read_in_run(gaze, source, self.reading, context, self.shared)
        elif Stimulus(source).is_still:
            gaze = replace(gaze, still=True)
        size = source.width, source.height
        inside = (gaze.x >= 0) & (gaze.x < size[0]) & (gaze.y >= 0) & (gaze.y < size[1])
        if gaze.size not in (None, size) or not inside.all():
            raise AvsalError(f"{source.name}: the gaze is not in its pixels; give the video to read_gaze too")
        return source, gaze

    def with_absolute_paths(self) -> Case:
        """For a worker that runs in another folder."""
        return replace(
            self,
            video=absolute(self.video),
            gaze=self.gaze if isinstance(self.gaze, Gaze) else tuple(map(absolute, self.gaze)),
            options={name: absolute(value) for name, value in self.options.items()},
            reading=replace(self.reading, files=absolute(self.reading.files), onsets=absolute(self.reading.onsets)),
            densities=absolute(self.densities),
        )

    @property
    def files(self) -> list[Path]:
        """What an output must not replace."""
        video = self.video.inputs if isinstance(self.video, Source) else [self.video]
        gaze = () if isinstance(self.gaze, Gaze) else self.gaze
        named = [*video, *gaze, *self.reading.tables, *self.options.values()]
        return [Path(name) for name in named if isinstance(name, str | os.PathLike)]


def input_files(cases: Iterable[Case], models: ModelsLike) -> list[Path]:
    """What a run reads, and so what its outputs must not replace."""
    return [*model_files(models), *(file for case in cases for file in case.files)]


def absolute(value: Any) -> Any:
    """A path made absolute, and anything else as it is."""
    return Path(value).absolute() if isinstance(value, str | os.PathLike) else value


def find_cases(
    video: Video | Source,
    gaze: GazeLike,
    reading: Reading | None,
    subset: str | None,
    options: Mapping[str, Any],
    context: Context,
) -> list[Case]:
    reading, options = reading or Reading(), {name: value for name, value in options.items() if value is not None}
    given = gaze if isinstance(gaze, Gaze) else tuple(find_gaze_files(gaze or (), reading, context))
    if isinstance(given, Gaze) and (option := reading.first_given()):
        raise AvsalError(f"{option} says how to read a file, and a Gaze is already read; give it to read_gaze instead")
    if isinstance(video, str | os.PathLike):
        path: Path | None = Path(video)
        name = os.fspath(video)
        if Path(video).is_dir() and "fps" not in options:
            return _cases_in_folder(name, given, reading, subset, options, context)
    else:
        path, name = (video.path, video.name) if isinstance(video, Source) else (None, "frames")
    if subset:
        raise AvsalError(f"{name}: --subset picks videos from a folder; give the folder, or leave it out")
    if given == () and path:
        open_source(video, threads=context.share, **options)  # a wrong path is told as that, not as missing gaze
        given = gaze_beside(path)
    if given == ():
        raise AvsalError(f"{name}: there is no {Path(name).stem}.gaze.csv beside it; name the gaze with --gaze")
    if not isinstance(given, Gaze):
        check_owners(given, reading, context)
    return [Case(Path(name).stem, video, given, reading, options)]


def _cases_in_folder(
    folder: str,
    gaze: Gaze | tuple[Path, ...],
    reading: Reading,
    subset: str | None,
    options: Mapping[str, Any],
    context: Context,
) -> list[Case]:
    """Each with its own rate, sound and table of faces."""
    if reading.stimulus and reading.onset is None and not (reading.start_message or reading.onsets):
        # Each video has its own name, so one text for all of them can only be their start message.
        reading = replace(reading, stimulus=None, start_message=reading.stimulus)
    if isinstance(gaze, Gaze) or reading.stimulus or "audio" in options:
        raise AvsalError(f"{folder}: --stimulus, --audio and a Gaze each fit one video; give that video")
    if "faces" in options and not Path(options["faces"]).is_dir():
        raise AvsalError(f"{folder}: a table of --faces fits one video; give a folder of NAME.faces.csv")
    if "people" in options:
        check_names_videos(Path(options["people"]))
    items = find_items(Path(folder), gaze, subset, context)
    check_owners(gaze or [file for item in items for file in item.gaze], reading, context)
    shared = SharedFiles([item.video.name for item in items]) if gaze else None
    cases = []
    for item in items:
        if shared:  # a file that names no stimulus must not serve every video
            reading = replace(reading, stimulus=item.video.name)
        own = {**options, "fps": item.fps, "audio": None if options.get("mute") else item.audio}
        if "faces" in options:
            own["faces"] = Path(options["faces"], f"{item.name}.faces.csv")
            if not own["faces"].exists():
                context.notify(f"{own['faces']}: no such file, so the faces of {item.name} are found automatically")
                own["faces"] = None
        cases.append(Case(item.name, item.video, item.gaze, reading, own, item.densities, shared, in_folder=True))
    return cases


def run_cases[Result](
    job: Callable[[Case, Context, Progress], Result],
    cases: list[Case],
    context: Context,
    scheduler: str | None,
    progress: Progress | None = None,
) -> tuple[dict[str, Result], dict[str, str]]:
    """Results, and the errors of the videos that failed, by name. Raises if there is no result at all."""
    progress = progress or ignore
    if not (cases[0].in_folder or scheduler):
        return {cases[0].name: job(cases[0], context, progress)}, {}
    if scheduler:
        cases = [case.with_absolute_paths() for case in cases]
    outcomes = {}
    for outcome in run_jobs(lambda case, context: job(case, context, ignore), cases, context, scheduler):
        outcomes[outcome.index] = outcome
        progress(len(outcomes) / len(cases))
    in_order = [(case.name, outcomes[index]) for index, case in enumerate(cases)]
    failed = {name: outcome.error for name, outcome in in_order if outcome.error}
    if len(failed) == len(cases):
        if all(case.shared and is_image(str(case.video)) for case in cases):
            raise AvsalError(f"{failed[cases[0].name]}; or give --fps, if the folder holds one video's frames")
        raise AvsalError(failed[cases[0].name])
    for error in failed.values():
        context.notify(f"left out {error}")
    return {name: outcome.result for name, outcome in in_order if outcome.result is not None}, failed
