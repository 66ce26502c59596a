"""A file's tags, chapters and timecode, as MP4 can hold them."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from avsal.core.context import Context, ignore
from avsal.media.source import Source

# Those that FFmpeg writes to MP4. No other tag is written, so no spelling of a location can be.
_FILE_TAGS = {
    *("title", "artist", "album_artist", "composer", "album", "date", "creation_time", "comment", "genre"),
    *("copyright", "grouping", "lyrics", "description", "synopsis", "keywords", "show", "episode_id", "network"),
    *("episode_sort", "season_number", "media_type", "track", "disc", "compilation"),
}
_TRACK_TAGS = {"title", "name", "handler_name", "language"}
_SYNONYMS = {"author": "artist", "date_released": "date", "summary": "description"}
# These describe how the input was stored, or are written elsewhere.
_TECHNICAL = re.compile(
    r"major_brand|minor_version|compatible_brands|vendor_id|encoder.*|software|timecode|creation_time|duration|bps"
    r"|number_of_.*|_statistics_.*|variant_bitrate|hd_video|gapless_playback|itunsmpb|rotate|alpha_mode|stereo_mode"
    r"|.*_um?id|uid|operational_pattern_ul|application_platform|company_name|product_.*|toolkit_.*"
)
_LOCATION = re.compile(r"loc(ation|i)|gps|xyz|geo|latitude|longitude|altitude|coordinates")
_COORDINATES = re.compile(r"[+-]\d{2,6}\.\d+[+-]\d{3,7}\.\d+")  # ISO 6709
# MP4 has one mark for each of these, which FFmpeg writes only if all its flags are set.
_ROLES = (
    Disposition.forced,
    Disposition.comment,
    Disposition.dub,
    Disposition.hearing_impaired | Disposition.captions,
    Disposition.visual_impaired | Disposition.descriptions,
)
_ROLES_WITHOUT_MARK = (Disposition.original, Disposition.lyrics, Disposition.karaoke, Disposition.clean_effects)
_MILLISECOND = Fraction(1, 1000)
_SHORTEST_CHAPTER = 0.1  # seconds; a shorter gap is rounding, and a last one that is only a mark gets this
_ZERO_TIMECODE = re.compile(r"00:00:00[:;.]00")  # what an MPEG encoder writes when it is given none
_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d)([:;.])(\d+)")
_MINUTES_A_DAY = 24 * 60


def copy_file_tags(output: OutputContainer, container: InputContainer) -> list[str]:
    """Returns what is left out, in words."""
    tags = _plainly_named(container.metadata)
    output.metadata.update(_public(tags, _FILE_TAGS))
    return list(_describe_others(tags, _FILE_TAGS))


def copy_track_tags(written: Any, original: Any) -> list[str]:
    """Its language, title and role. Returns what is left out, in words."""
    tags = _plainly_named(original.metadata)
    left_out = list(_describe_others(tags, _TRACK_TAGS))
    tags = _public(tags, _TRACK_TAGS)
    if title := tags.get("title") or tags.get("name"):
        written.metadata["title"] = title
    if handler := title or tags.get("handler_name"):
        written.metadata["handler_name"] = handler  # which more players show than the title
    language = tags.get("language", "und")
    if re.fullmatch("[a-z]{3}", language.lower()):
        written.metadata["language"] = language.lower()
    else:
        left_out.append(f"the language {language!r}, since MP4 takes only codes of three letters")
    written.disposition = Disposition(sum(role for role in _ROLES if original.disposition & role))
    unmarked = [role for role in _ROLES_WITHOUT_MARK if original.disposition & role]
    return left_out + [f"a track's disposition {role.name!r}, which MP4 cannot hold" for role in unmarked]


def _plainly_named(tags: Mapping[str, str]) -> dict[str, str]:
    """In lower case, without Apple's prefix or a language's suffix. A tag that had neither comes first."""
    plain: dict[str, str] = {}
    for name in sorted(tags, key=lambda name: (name.lower() in _SYNONYMS, len(name))):
        short = re.sub(r"^com\.apple\.quicktime\.|-[a-z]{3}$", "", name.lower())
        synonym = _SYNONYMS.get(short, short)
        if tags[name]:
            plain.setdefault(short if synonym in plain else synonym, tags[name])
    return plain


def _public(tags: dict[str, str], names: set[str]) -> dict[str, str]:
    return {name: value for name, value in tags.items() if name in names and not _COORDINATES.search(value)}


def _describe_others(tags: dict[str, str], names: set[str]) -> Iterator[str]:
    others = {name for name in tags.keys() - _public(tags, names).keys() if not _TECHNICAL.fullmatch(name)}
    private = {name for name in others if _LOCATION.search(name) or _COORDINATES.search(tags[name])}
    if private:
        yield "the location, which is private"
    if rest := sorted(others - private):
        yield f"metadata tags that MP4 has no usual place for ({', '.join(map(repr, rest))})"


def add_chapters(output: OutputContainer, container: InputContainer, origin: float, end: float) -> None:
    """Those between two times of the input, of which `origin` becomes zero."""
    kept: list[Any] = []
    for start, stop, title in _end_to_end(container):
        first, last = (round((min(max(time, origin), end) - origin) / _MILLISECOND) for time in (start, stop))
        if first < last:
            times = {"start": first, "end": last, "time_base": _MILLISECOND}
            kept.append({"id": len(kept), "metadata": {"title": title}, **times})
    output.set_chapters(kept)


def _end_to_end(container: InputContainer) -> Iterator[tuple[float, float, str]]:
    """Each chapter's start, stop and title. MP4's run from zero without gaps, so untitled ones fill those."""
    chapters = []
    for chapter in container.chapters():
        tick = chapter["time_base"] or _MILLISECOND
        tags = {name.lower(): value for name, value in chapter["metadata"].items()}
        chapters.append((float(chapter["start"] * tick), float(chapter["end"] * tick), tags.get("title", "")))
    if not chapters:
        return
    chapters.sort()
    yield -math.inf, chapters[0][0], ""
    for (start, stop, title), (following, _, _) in pairwise(chapters):
        is_gap = start < stop < following - _SHORTEST_CHAPTER
        yield start, stop if is_gap else following, title
        if is_gap:
            yield stop, following, ""
    start, stop, title = chapters[-1]
    yield start, max(stop, start + _SHORTEST_CHAPTER), title


def timecode_at(time: float, container: InputContainer, source: Source) -> str | None:
    """The SMPTE timecode of the frame that is shown from `time`. None if the source's file, `container`, has none."""
    first_time, first_frame = next(iter(replace(source.whole, keep_partial=True).frames(Context(listener=ignore))))
    tags = [stream.metadata for stream in container.streams] + [container.metadata]
    stated = [value for some in tags for name, value in some.items() if name.lower() == "timecode"]
    if (in_picture := first_frame.metadata.get("timecode")) and not _ZERO_TIMECODE.fullmatch(in_picture):
        stated.append(in_picture)
    rate = source.info.frame_rate
    return moved_on(stated[0], round((time - first_time) * rate), rate) if stated else None


def moved_on(timecode: str, frames: int, rate: float) -> str | None:
    """The timecode so many frames later. None if it is no timecode.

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
