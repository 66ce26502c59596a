"""The command that lists shots."""

from pathlib import Path
from typing import Annotated

from avsal.cli.options import Output
from avsal.cli.progress import progress_bar


def shots(
    video: Path,
    /,
    *,
    output: Annotated[Path, Output],
    start: str | None = None,
    end: str | None = None,
    fps: float | None = None,
    keep_partial: bool = False,
    threads: int | None = None,
) -> None:
    """List the shots, and whether each begins with a cut or with a dissolve, a fade or a wipe.

    Args:
        video: A video, or a folder of frames.
        output: A .csv file.
        start: Begin this long after the file's start, as a player counts it: 65.5 or 1:05.5.
        end: Stop this long after the file's start.
        fps: Frames a second, where VIDEO is a folder of frames.
        keep_partial: If the video is damaged, keep what comes before the damage.
        threads: How many cores to use; all by default.
    """
    from avsal.api import shot_tables

    found = shot_tables.shots(video, start=start, end=end, fps=fps, keep_partial=keep_partial, threads=threads)
    with progress_bar(video.name, found.source.stated_length) as progress:
        written = found.save(output, progress=progress)
    print(written)
