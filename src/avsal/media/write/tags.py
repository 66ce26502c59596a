"""The tags of a file and of its tracks. Only those named here are written, so no spelling of a location can be."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from av.container import InputContainer, OutputContainer
from av.stream import Disposition

# Those that FFmpeg writes to MP4.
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
