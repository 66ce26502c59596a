"""SRT and WebVTT files as plain text. FFmpeg would skip a cue that it cannot read, and obey backslashes."""

import codecs
import html
import re
from pathlib import Path
from typing import NamedTuple

from avsal.core.errors import AvsalError
from avsal.core.tables import quoted
from avsal.core.tables.text import open_bytes

LARGEST_FILE = 2**25  # bytes
_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)(?:[.,](\d+))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-+>\s*{_TIME}(?:\s.*)?")
_LIKE_A_TIMING = re.compile(r"\s*-?\d+:\d+(.*-->|:\d+[.,]\d+\s*\W+\s*\d+:\d).*")
_READING_AID = re.compile(r"<rt>.*?(</rt>|(?=</ruby>))", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:[bius]|c|ruby)(?:\.[^<>\s]*)?>|</?(?:font|v|lang)(?:[.\s][^<>]*)?>|<[\d:]+\.\d+>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")


class Cue(NamedTuple):
    """In seconds. A stop at infinity means that it shows until the next."""

    start: float
    stop: float
    text: str


def read_cues(path: Path) -> list[Cue]:
    """In order of start, in seconds from the start of the video. Those without text are left out."""
    lines = re.split(r"\r*\n|\r", _text_of(path).replace("\ufeff", ""))  # joined files have several such marks
    is_webvtt = lines[0].startswith("WEBVTT")
    timed = [number for number, line in enumerate(lines) if _LIKE_A_TIMING.fullmatch(line)]
    cues = []
    for number, following in zip(timed, [*timed[1:], len(lines)], strict=False):
        where, timing = f"{path}: line {number + 1}, {quoted(lines[number])},", _TIMING.fullmatch(lines[number])
        if not timing:
            raise AvsalError(f"{where} is not a cue's times; write them as 00:01:02,500 --> 00:01:04,000")
        start, stop = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        if stop < start:
            raise AvsalError(f"{where} ends before it starts; correct it")
        body = lines[number + 1 : following]
        if is_webvtt:  # after an empty line come notes, and the next cue's name
            body = body[: [*body, ""].index("")]
        elif following < len(lines):
            body = re.sub(r"(^|\n)\s*\d+\s*$", "", "\n".join(body)).split("\n")  # the next cue's number
        if text := without_tags("\n".join(body)):
            cues.append(Cue(start, stop, text))
    if not cues:
        raise AvsalError(f"{path}: has no captions; give an SRT or a WebVTT file")
    return sorted(cues, key=lambda cue: cue.start)


def without_tags(text: str) -> str:
    """Without the styles of SRT and WebVTT. Anything else in brackets is text."""
    text = _TAG.sub("", _READING_AID.sub("", _LINE_BREAK.sub("\n", text)))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


def _text_of(path: Path) -> str:
    """An older encoding is not guessed, since wrong letters would be burnt in for good."""
    with open_bytes(path) as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise AvsalError(f"{path}: is too large for captions; give an SRT or a WebVTT file")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise AvsalError(f"{path}: is not in UTF-8, and does not state its encoding; save it as UTF-8") from None


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
