"""Maps for every video in a folder."""

import json
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from avsal.api.prediction import predict
from avsal.core.errors import AvsalError, notices
from avsal.core.files import VIDEO_ENDINGS, PathLike, atomic_output, check_output, make_folder, remove_partials
from avsal.engine.jobs import run_jobs
from avsal.models import DEFAULT_MODEL, Model, get_model


@dataclass(frozen=True)
class BatchSummary:
    written: dict[Path, Path] = field(default_factory=dict)  # from each video to its maps
    skipped: dict[Path, Path] = field(default_factory=dict)  # already finished
    failed: dict[Path, str] = field(default_factory=dict)  # and why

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
    model: str | Model = DEFAULT_MODEL,
    *,
    format: str = "h5",
    mute: bool = False,
    keep_partial: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> BatchSummary:
    """Write maps for each video under `folder`, in the same layout under `output`. One bad file stops no other.

    A video is skipped if its maps are there, and neither it, the parameters nor the version changed.
    With `scheduler`, the address of a Dask scheduler, the workers must see both folders at the same paths.
    """
    folder, output, chosen = Path(folder).absolute(), Path(output).absolute(), get_model(model)
    if format not in ("h5", "npy"):
        raise AvsalError(f"a batch cannot write {format!r}; choose h5 or npy")
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in VIDEO_ENDINGS)
    videos = sorted(path for path in found if not (folder / path).is_dir() and all(p[0] != "." for p in path.parts))
    if not videos:
        raise AvsalError(f"{folder}: is not a folder with videos in it; give one, or use `avsal predict` for one file")
    tasks = [_Task(folder / video, output / f"{name}.{format}") for video, name in output_names(videos).items()]
    for parent in sorted({task.output.parent for task in tasks}):
        make_folder(parent)
        check_output(parent / f"maps.{format}")

    summary, job = BatchSummary(), partial(_predict_one, chosen, mute, keep_partial)
    for done, outcome in enumerate(run_jobs(job, tasks, scheduler=scheduler, threads=threads), 1):
        task = tasks[outcome.index]
        if outcome.error:
            summary.failed[task.video] = outcome.error
            notices.error(outcome.error)
        else:
            (summary.written if outcome.result else summary.skipped)[task.video] = task.output
        if progress:
            progress(done / len(tasks))
    return summary


def output_names(videos: list[Path]) -> dict[Path, str]:
    """Stems, or longer names for those that would meet on a disk that ignores letter case."""
    names = {video: str(video.with_suffix("")) for video in videos}
    for longer in (str, str, lambda video: f"{video}.{zlib.crc32(bytes(video)):08x}"):
        counts = Counter(name.casefold() for name in names.values())
        names = {video: name if counts[name.casefold()] == 1 else longer(video) for video, name in names.items()}
    return names


def _predict_one(model: Model, mute: bool, keep_partial: bool, task: _Task, threads: int) -> bool:
    """Whether anything had to be written. A hidden record beside the maps says what they were made from."""
    saliency = predict(task.video, model, mute=mute, keep_partial=keep_partial, threads=threads)
    record = task.output.with_name(f".{task.output.name}.json")

    def state() -> bytes:
        written = task.output.stat()
        return json.dumps([saliency.provenance, written.st_size, written.st_mtime_ns], default=str).encode()

    if task.output.is_file() and record.is_file() and record.read_bytes() == state():
        return False
    remove_partials(task.output)
    saliency.save(task.output)
    with atomic_output(record) as temporary:
        temporary.write_bytes(state())
    return True
