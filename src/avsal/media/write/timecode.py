"""SMPTE timecodes."""

import re
from dataclasses import replace

from av.container import InputContainer

from avsal.core.context import Context, ignore
from avsal.media.source import Source

_ZERO = re.compile(r"00:00:00[:;.]00")  # what an MPEG encoder writes when it is given none
_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d)([:;.])(\d+)")
_MINUTES_A_DAY = 24 * 60


def timecode_at(time: float, container: InputContainer, source: Source) -> str | None:
    """Of the frame that is shown from `time`. None if the file, which `container` is, has no timecode."""
    first_time, first_frame = next(iter(replace(source.whole, keep_partial=True).frames(Context(listener=ignore))))
    tags = [stream.metadata for stream in container.streams] + [container.metadata]
    stated = [value for some in tags for name, value in some.items() if name.lower() == "timecode"]
    if (in_picture := first_frame.metadata.get("timecode")) and not _ZERO.fullmatch(in_picture):
        stated.append(in_picture)
    rate = source.info.frame_rate
    return moved_on(stated[0], round((time - first_time) * rate), rate) if stated else None


def moved_on(timecode: str, frames: int, rate: float) -> str | None:
    """So many frames later. None if it is no timecode.

    One with a semicolon is drop-frame: it skips the first numbers of each minute but every tenth.
    """
    if not (match := _TIMECODE.fullmatch(timecode.strip())):
        return None
    hours, minutes, seconds, frame = (int(match[group]) for group in (1, 2, 3, 5))
    nominal = max(round(rate), 1)
    skipped = nominal // 15 if match[4] != ":" and nominal % 30 == 0 else 0

    def skipped_until(minute: int) -> int:
        return skipped * (minute - minute // 10)

    minute = 60 * hours + minutes
    count = (60 * minute + seconds) * nominal + frame - skipped_until(minute) + frames
    tens, rest = divmod(count, 600 * nominal - skipped_until(10))
    minute = 10 * tens + max(rest - skipped, 0) // (60 * nominal - skipped)
    seconds, frame = divmod(count + skipped_until(minute) - 60 * nominal * minute, nominal)
    hours, minutes = divmod(minute % _MINUTES_A_DAY, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{';' if skipped else ':'}{frame:02}"
