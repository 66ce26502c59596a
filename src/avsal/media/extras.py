"""What a file holds besides its picture and the sound that is heard: further sound, subtitles and chapters."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from avsal.core.context import Context
from avsal.media.clock import Clock
from avsal.media.container import open_container, sound_stream
from avsal.media.sound_output import add_sound
from avsal.media.soundtrack import FileSound
from avsal.media.source import Source

LONGEST_CUE = 20.0  # seconds; one that began earlier than this before an excerpt is not looked for
_MILLISECOND = Fraction(1, 1000)
_LONGEST_TEXT = 2**16 - 1  # bytes in one of MP4's cues
_ROLES = Disposition.forced | Disposition.hearing_impaired | Disposition.visual_impaired | Disposition.comment


def add_extras(
    output: OutputContainer, source: Source, origin: float, stack: ExitStack, context: Context
) -> list[Iterator[av.Packet]]:
    """Add what MP4 can hold to `output`, which has the heard sound already. Returns each new track's packets.

    `origin` is the time of the input that becomes zero. What is opened closes with `stack`.
    """
    if not (source.path and source.path.is_file()):
        return []
    path, tracks = source.path, []
    container = stack.enter_context(open_container(path))
    # Other sound, given by the user, stands in for the file's default track.
    is_own = isinstance(source.sound, FileSound) and source.sound.path == path
    heard = sound_stream(container, path, source.sound.track if is_own else None)  # type: ignore[union-attr]
    for written in output.streams.audio:
        if heard and is_own:
            _label(written, heard)
        written.disposition = Disposition.default
    dropped: Counter[str] = Counter()
    for number, stream in enumerate(container.streams.audio, 1):
        if stream is heard:
            continue
        sound, count = FileSound.open(path, number), len(output.streams)
        if sound and sound.codec:
            tracks.append(add_sound(output, sound, source.sound_shift * is_own - origin, stack, context))
        if len(output.streams) > count:
            _label(output.streams[count], stream)
        else:
            dropped["sound track(s) that cannot be decoded"] += 1
    for subtitles in container.streams.subtitles:
        if subtitles.codec_context and subtitles.codec_context.codec.text_sub:
            tracks.append(_add_subtitles(output, path, subtitles.index, origin, source.excerpt.end, stack))
        else:
            dropped["subtitle track(s) that are not text, which MP4 cannot hold"] += 1
    for kind, count in dropped.items():
        context.notify(f"{source.name}: the output leaves out {count} {kind}")
    _add_chapters(output, container, origin, source.excerpt.end)
    return tracks


def tell_what_is_dropped(source: Source, context: Context) -> None:
    """For an output that takes no extras."""
    if not (source.path and source.path.is_file()):
        return
    with open_container(source.path) as container:
        # Other sound is there by the user's wish, in place of one track.
        counts = {"subtitle": len(container.streams.subtitles), "further sound": len(container.streams.audio) - 1}
    if dropped := [f"{count} {kind} track(s)" for kind, count in counts.items() if count > 0]:
        context.notify(f"{source.name}: the output leaves out its {' and '.join(dropped)}")


def _label(written: Any, original: Any) -> None:
    """MP4 keeps a track's title as the name of its handler."""
    tags = {name.lower(): value for name, value in original.metadata.items()}
    labels = {"language": tags.get("language"), "handler_name": tags.get("title") or tags.get("handler_name")}
    written.metadata.update({name: value for name, value in labels.items() if value})
    written.disposition = original.disposition & _ROLES


def _add_subtitles(
    output: OutputContainer, path: Path, index: int, origin: float, end: float, stack: ExitStack
) -> Iterator[av.Packet]:
    container = stack.enter_context(open_container(path))
    original: Any = container.streams[index]
    original.codec_context.open()  # which gives it a header
    written: Any = output.add_stream("mov_text")
    written.codec_context.subtitle_header = original.codec_context.subtitle_header
    written.time_base = written.codec_context.time_base = _MILLISECOND
    _label(written, original)
    written.disposition |= original.disposition & Disposition.default

    def packets() -> Iterator[av.Packet]:
        for start, stop, text in _one_at_a_time(_cues(container, original, origin, end)):
            packet = av.Packet(len(text[:_LONGEST_TEXT]).to_bytes(2) + text[:_LONGEST_TEXT])
            packet.stream, packet.time_base = written, _MILLISECOND
            packet.pts, packet.dts, packet.duration = start, start, stop - start
            yield packet

    return packets()


def _cues(container: InputContainer, stream: Any, origin: float, end: float) -> Iterator[tuple[int, int, bytes]]:
    """The start and stop, in milliseconds from `origin`, and the plain text, of each cue up to `end`."""
    clock = Clock(container)
    clock.seek(origin - LONGEST_CUE)
    with suppress(av.FFmpegError):  # it is decoding the picture that refuses a broken file
        for packet in clock.packets(stream):
            if packet.pts is None or not packet.size:
                continue
            start, stop = (float(tick * packet.time_base) for tick in (packet.pts, packet.pts + (packet.duration or 0)))
            if start >= end:
                return
            try:
                text = b"\n".join(part.dialogue for part in stream.decode(packet))
            except av.InvalidDataError:  # not UTF-8, as Matroska and MP4 require
                text = bytes(packet).decode("utf-8", "replace").encode()
            first, last = (round((time - origin) / _MILLISECOND) for time in (max(start, origin), min(stop, end)))
            if text and first < last:
                yield first, last, text


def _one_at_a_time(cues: Iterator[tuple[int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
    """MP4 shows one cue at a time, so those that overlap are shown as lines of one."""
    showing: list[tuple[int, bytes]] = []  # the stop and the text of each
    now = 0
    while True:
        cue = next(cues, None)
        until = math.inf if cue is None else cue[0]
        while showing and now < until:
            change = int(min(until, *(stop for stop, _ in showing)))
            yield now, change, b"\n".join(text for _, text in showing)
            now, showing = change, [(stop, text) for stop, text in showing if stop > change]
        if cue is None:
            return
        now = max(now, cue[0])
        showing += [cue[1:]] if cue[1] > now else []


def _add_chapters(output: OutputContainer, container: InputContainer, origin: float, end: float) -> None:
    kept: list[Any] = []
    for chapter in container.chapters():
        tick = chapter["time_base"] or _MILLISECOND
        start, stop = max(float(chapter["start"] * tick), origin), min(float(chapter["end"] * tick), end)
        if start < stop:
            first, last = (round((time - origin) / _MILLISECOND) for time in (start, stop))
            kept.append({**chapter, "id": len(kept), "start": first, "end": last, "time_base": _MILLISECOND})
    output.set_chapters(kept)
