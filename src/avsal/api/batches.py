"""Maps for every video in a folder."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from avsal.api.prediction import predicted
from avsal.api.video_search import find_videos
from avsal.core.context import LOGGER, Context, Progress
from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, distinct_names
from avsal.core.outputs import atomic_output, check_output, make_folder, remove_partials
from avsal.engine.jobs import jobs_context, run_jobs
from avsal.media.source import Inputs, open_source
from avsal.models import DEFAULT_MODEL, Model, ModelLike, get_model

FORMATS = ("h5", "npy")


@dataclass(frozen=True)
class BatchSummary:
    written: dict[Path, Path] = field(default_factory=dict)  # from each video to its maps
    skipped: dict[Path, Path] = field(default_factory=dict)  # already finished
    failed: dict[Path, str] = field(default_factory=dict)  # a video, or a folder that cannot be read, and why

    def __str__(self) -> str:
        counts = f"{len(self.written)} written, {len(self.skipped)} already finished, {len(self.failed)} failed"
        return "\n".join([*(f"failed: {video}" for video in sorted(self.failed)), counts])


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
    format: str = "h5",
    mute: bool = False,
    keep_partial: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> BatchSummary:
    """Write maps for each video under `folder`, in the same layout under `output`. One bad file stops no other.

    A video is skipped if its maps are there, and neither it, the parameters nor the version changed.
    With `scheduler`, the address of a Dask scheduler, the workers must see both folders at the same paths.
    `progress` is told the share of the videos done.
    """
    folder, chosen, context = Path(folder).absolute(), get_model(model), jobs_context(threads, scheduler)
    if format not in FORMATS:
        raise AvsalError(f"a batch cannot write {format!r}; choose {' or '.join(FORMATS)}")
    videos, unreadable = find_videos(folder, context)
    make_folder(output)
    names = distinct_names(videos)
    tasks = [_Task(folder / video, Path(output).absolute() / f"{name}.{format}") for video, name in names.items()]
    for parent in sorted({task.output.parent for task in tasks}):
        make_folder(parent)
        check_output(parent / f"maps.{format}")

    summary = BatchSummary(failed=unreadable)
    for error in unreadable.values():
        LOGGER.error(error)
    job = partial(_predict_one, chosen, Inputs(mute=mute, keep_partial=keep_partial))
    for done, outcome in enumerate(run_jobs(job, tasks, context, scheduler), 1):
        task = tasks[outcome.index]
        if outcome.error:
            summary.failed[task.video] = outcome.error
            LOGGER.error(outcome.error)
        else:
            (summary.written if outcome.result else summary.skipped)[task.video] = task.output
        if progress:
            progress(done / len(tasks))
    return summary


def _predict_one(model: Model, inputs: Inputs, task: _Task, context: Context) -> bool:
    """Whether anything had to be written. A hidden record beside the maps says what they were made from."""
    saliency = predicted(open_source(task.video, **inputs), model, context)
    record = task.output.with_name(f".{task.output.name}.json")

    def state() -> bytes:
        written = task.output.stat()
        return json.dumps([saliency.provenance, written.st_size, written.st_mtime_ns], default=str).encode()

    remove_partials(task.output)
    if task.output.is_file() and record.is_file() and record.read_bytes() == state():
        return False
    saliency.save(task.output)
    with atomic_output(record) as temporary:
        temporary.write_bytes(state())
    return True
