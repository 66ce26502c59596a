"""Maps, or a reframed video, for every video in a folder."""

import json
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from avsal.api.prediction import predicted, provenance
from avsal.api.video_search import find_videos
from avsal.core.context import LOGGER, Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, distinct_names
from avsal.core.outputs import atomic_output, check_output, make_folder, remove_partials
from avsal.engine.jobs import jobs_context, run_jobs
from avsal.media.people_table import check_names_videos
from avsal.media.source import Inputs, Source, open_source
from avsal.models import DEFAULT_MODEL, Model, ModelLike, get_model

FORMATS = ("h5", "npy")


@dataclass(frozen=True)
class BatchSummary:
    written: dict[Path, Path] = field(default_factory=dict)  # from each video to its result
    skipped: dict[Path, Path] = field(default_factory=dict)  # already finished
    failed: dict[Path, str] = field(default_factory=dict)  # a video, or a folder that cannot be read, and why

    def __str__(self) -> str:
        counts = f"{len(self.written)} written, {len(self.skipped)} already finished, {len(self.failed)} failed"
        return "\n".join([*(f"failed: {video}" for video in sorted(self.failed)), counts])


class Product(Protocol):
    """What a batch makes of each video."""

    @property
    def ending(self) -> str:
        """Of each result's name, after the video's stem."""

    def check_for_folder(self, model: Model) -> None:
        """Refuse what would be wrong for every video."""

    def settings(self, source: Source) -> dict[str, Any]:
        """What else than the video and the model the result depends on."""

    def write(self, source: Source, model: Model, output: Path, context: Context) -> None: ...


@dataclass(frozen=True)
class _Maps:
    ending: str

    def check_for_folder(self, model: Model) -> None:
        pass

    def settings(self, source: Source) -> dict[str, Any]:
        return {}

    def write(self, source: Source, model: Model, output: Path, context: Context) -> None:
        predicted(source, model, context).save(output)


@dataclass(frozen=True)
class _Task:
    video: Path
    output: Path

    def __str__(self) -> str:
        return str(self.video)


def batch(
    folder: PathLike,
    output: PathLike,
    model: ModelLike = DEFAULT_MODEL,
    *,
    format: str | None = None,
    reframe: Product | None = None,
    people: PathLike | None = None,
    mute: bool = False,
    keep_partial: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> BatchSummary:
    """Write maps for each video under `folder`, in the same layout under `output`. One bad file stops no other.

    `format` is "h5", the default, or "npy". With `reframe`, an `avsal.Reframing`, each video is reframed instead.
    `people` is a table of `video,person,name`, for following a person by name.
    A video is skipped if its result is there, and neither it, the parameters nor the version changed.
    With `scheduler`, the address of a Dask scheduler, the workers must see both folders at the same paths.
    `progress` is told the share of the videos done.
    """
    folder, chosen, context = Path(folder).absolute(), get_model(model), jobs_context(threads, scheduler)
    if reframe and format:
        raise AvsalError("--format is for maps, and --reframe writes videos; give one of them")
    if people is not None:
        if not reframe:
            raise AvsalError("--people is for reframing, and this batch writes maps; add --reframe, or leave it out")
        people = Path(people).absolute()
        check_names_videos(people)
    if format not in (None, *FORMATS):
        raise AvsalError(f"a batch cannot write {format!r}; choose {' or '.join(FORMATS)}")
    product = reframe or _Maps(f".{format or FORMATS[0]}")
    product.check_for_folder(chosen)
    videos, unreadable = find_videos(folder, context)
    # The results of an earlier run may lie among the videos.
    videos = [video for video in videos if not _is_result(folder / video, product)]
    make_folder(output)
    names, results_folder = distinct_names(videos), Path(output).absolute()
    tasks = [_Task(folder / video, results_folder / f"{name}{product.ending}") for video, name in names.items()]
    tasks.sort(key=_size, reverse=True)  # a long video that began last would leave the other cores idle
    for parent in sorted({task.output.parent for task in tasks}):
        make_folder(parent)
        check_output(parent / f"video{product.ending}")

    summary = BatchSummary(failed=unreadable)
    for error in unreadable.values():
        LOGGER.error(error)
    job = partial(_make_one, product, chosen, Inputs(people=people, mute=mute, keep_partial=keep_partial))
    for done, outcome in enumerate(run_jobs(job, tasks, context, scheduler), 1):
        task = tasks[outcome.index]
        if outcome.error:
            summary.failed[task.video] = outcome.error
            LOGGER.error(outcome.error)
        elif outcome.result:
            summary.written[task.video] = task.output
        else:
            summary.skipped[task.video] = task.output
        if progress:
            progress(done / len(tasks))
    return summary


def _make_one(product: Product, model: Model, inputs: Inputs, task: _Task, context: Context) -> bool:
    """Whether anything had to be written."""
    source, record = open_source(task.video, threads=context.share, **inputs), _record_of(task.output)
    made_from = provenance(source, model) | product.settings(source)
    check_output(task.output, [*source.inputs, *model.files.values()])

    def state() -> bytes:
        written = task.output.stat()
        return json.dumps([made_from, written.st_size, written.st_mtime_ns], default=str).encode()

    remove_partials(task.output)
    if task.output.is_file() and record.is_file() and record.read_bytes() == state():
        return False
    product.write(source, model, task.output, context)
    with atomic_output(record) as temporary:
        temporary.write_bytes(state())
    return True


def _record_of(result: Path) -> Path:
    """A hidden file beside a result, which says what it was made from."""
    return result.with_name(f".{result.name}.json")


def _is_result(file: Path, product: Product) -> bool:
    return file.name.endswith(product.ending) and os.path.lexists(_record_of(file))


def _size(task: _Task) -> int:
    try:
        return task.video.stat().st_size
    except OSError:  # its own job will say why
        return 0
