"""A track of text subtitles as plain cues, and as MP4's timed text."""

import math
import re
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from avsal.core.errors import AvsalError
from avsal.media.excerpt import ROUNDING
from avsal.media.read.clock import Clock
from avsal.media.read.container import format_of, ignoring_damage, open_container
from avsal.media.read.subtitle_files import Cue, without_tags
from avsal.media.source import Source
from avsal.media.write.cue_index import indexed_cues

_MILLISECOND = Fraction(1, 1000)
_LONGEST_TEXT = 2**16 - 1  # bytes in one of MP4's cues
_RECENT = 20.0  # seconds before an excerpt that are read in one piece with it
_MISPLACED = 10.0  # seconds by which a cue may lie in its file behind the picture of its time
_LAST_CAPTION = 10.0  # seconds for which one shows that nothing follows
_NOT_UTF_8 = "letters of its subtitles that are not UTF-8"
_ASS_FIELDS = 8  # before the text of a decoded cue
_ANY_BRACES = re.compile(r"(?<!\\)(\{[^}]*\})")  # in ASS itself, those without a command are comments
_COMMANDS = re.compile(r"(?<!\\)(\{(?:\\[^}]*)?\})")
_DRAWING_SCALE = re.compile(r"\\p(\d+)")  # any but 0 turns the text that follows into the outline of a shape
_ESCAPES = {r"\N": "\n", r"\n": " ", r"\h": "\N{NO-BREAK SPACE}", r"\{": "{", r"\}": "}", "\\\N{WORD JOINER}": "\\"}


def add_subtitle_track(output: OutputContainer) -> Any:
    written: Any = output.add_stream("mov_text")
    # FFmpeg's own style for text that states none.
    decoder: Any = av.CodecContext.create("subrip", "r")
    decoder.open()
    written.codec_context.subtitle_header = decoder.subtitle_header
    written.time_base = written.codec_context.time_base = _MILLISECOND
    return written


def subtitle_packets(
    written: Any, path: Path, index: int, origin: float, end: float, leave_out: Callable[[str], None]
) -> Generator[av.Packet]:
    """The file's stream `index` between two times of the input, of which `origin` becomes zero."""
    cues = (_decoded(packet, leave_out) for packet in _packets_showing(path, index, origin, end))
    for start, stop, text in one_at_a_time(filter(None, cues)):
        stop = stop if min(stop, end) < math.inf else start + _LAST_CAPTION
        first, last = (round((min(max(time, origin), end) - origin) / _MILLISECOND) for time in (start, stop))
        if first < last:
            encoded = text.encode()[:_LONGEST_TEXT].decode(errors="ignore").encode()
            packet = av.Packet(len(encoded).to_bytes(2) + encoded)
            packet.stream, packet.time_base = written, _MILLISECOND
            packet.pts, packet.dts, packet.duration = first, first, last - first
            yield packet


def track_cues(source: Source, track: int) -> list[Cue]:
    """At least those of subtitle track number `track`, counted from 1, that show in the excerpt."""
    if not (source.path and source.path.is_file()):
        raise AvsalError(f"{source.name}: has no subtitle tracks; give --captions a file")
    with open_container(source.path) as container:
        streams = container.streams.subtitles
        if not 1 <= track <= len(streams):
            raise AvsalError(
                f"{source.name}: has {len(streams)} subtitle track(s) and no track {track}; choose another"
            )
        if not is_text(streams[track - 1]):
            raise AvsalError(f"{source.name}: subtitle track {track} is not text; give --captions an SRT file")
        index = streams[track - 1].index

    def refuse_wrong_letters(loss: str) -> None:
        if loss == _NOT_UTF_8:
            raise AvsalError(f"{source.name}: subtitle track {track} is not in UTF-8; give --captions a file that is")

    packets = _packets_showing(source.path, index, source.start, source.excerpt.end)
    return [cue for packet in packets if (cue := _decoded(packet, refuse_wrong_letters))]


def is_text(stream: Any) -> bool:
    return bool(stream.codec_context and stream.codec_context.codec.text_sub)


def _plain_text(dialogue: str, *, is_ass: bool) -> str:
    """Without the commands and drawings of ASS, into which FFmpeg decodes every kind of text subtitle."""
    words, is_drawing = [], False
    for number, piece in enumerate((_ANY_BRACES if is_ass else _COMMANDS).split(dialogue)):
        if number % 2 == 0:
            words.append("" if is_drawing else piece)
        elif scales := _DRAWING_SCALE.findall(piece):
            is_drawing = int(scales[-1]) > 0
    return re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), "".join(words)).strip()


def _packets_showing(path: Path, index: int, origin: float, end: float) -> Iterator[av.Packet]:
    """In order, at least those that show between two times, however long before they began.

    Unless a Matroska index gives the cues' lengths, the track is read from its start.
    """
    cues = indexed_cues(path)
    recent = origin - _RECENT if cues else -math.inf
    for start in sorted({start for start, stop in cues if start < recent and stop > origin}):
        yield from _packets_between(path, index, start - ROUNDING, min(start + ROUNDING, recent))
    yield from _packets_between(path, index, recent, end)


def _packets_between(path: Path, index: int, start: float, end: float) -> Iterator[av.Packet]:
    with open_container(path) as container, ignoring_damage():  # decoding the picture refuses a broken file
        clock = Clock(container)
        clock.seek(start)
        # MP4 lets one track be read alone. Elsewhere the others show when to stop, if no cue does.
        for packet in clock.packets(container.streams[index] if format_of(container) == "mov" else None):
            if packet.pts is None or not packet.size:
                continue
            time = float(packet.pts * packet.time_base)
            if time > end + _MISPLACED:
                return
            if packet.stream_index == index and start <= time < end:
                yield packet


def _decoded(packet: Any, leave_out: Callable[[str], None]) -> Cue | None:
    decoder = packet.stream.codec_context
    codec = decoder.codec.canonical_name
    if codec == "eia_608" and not decoder.is_open:
        decoder.options = {"real_time": "1"}  # or a caption would come only as it ends
    try:
        parts = decoder.decode(packet)
    except av.InvalidDataError:  # not UTF-8, as Matroska and MP4 require
        leave_out(_NOT_UTF_8)
        try:
            parts = decoder.decode(av.Packet(bytes(packet).decode(errors="replace").encode()))
        except av.InvalidDataError:
            return None
    if not parts:
        return None
    dialogues = [part.ass.decode(errors="replace").split(",", _ASS_FIELDS)[-1] for part in parts]
    if any("{\\" in dialogue for dialogue in dialogues):
        leave_out("the styles, positions and drawings of its subtitles, which become plain text")
    # FFmpeg's decoders of these two pass backslashes on, as if they were ASS's.
    if codec == "subrip":
        text = without_tags(bytes(packet).decode(errors="replace"))
    elif codec == "mov_text":
        byte_count = int.from_bytes(bytes(packet)[:2])
        text = bytes(packet)[2 : 2 + byte_count].decode(errors="replace").replace("\r", "").strip()
    else:
        text = "\n".join(_plain_text(dialogue, is_ass=codec == "ass") for dialogue in dialogues)
    start = float(packet.pts * packet.time_base)
    length = math.inf if codec == "eia_608" else float((packet.duration or 0) * packet.time_base)
    return Cue(start, start + length, text)


def one_at_a_time(cues: Iterator[Cue]) -> Iterator[Cue]:
    """MP4 shows one cue at a time, so those that overlap are shown as lines of one."""
    showing: list[Cue] = []
    now = -math.inf
    for cue in chain(cues, [Cue(math.inf, math.inf, "")]):  # an empty one that never comes lets the others end
        while showing and now < cue.start:
            change = min(cue.start, *(one.stop for one in showing))
            # ASS draws a line several times over, for outlines and shadows.
            yield Cue(now, change, "\n".join(dict.fromkeys(one.text for one in showing)))
            now, showing = change, [one for one in showing if one.stop > change]
        now = max(now, cue.start)
        showing = [one for one in showing if one.stop < math.inf]
        if cue.text and cue.stop > now:
            showing.append(cue)
