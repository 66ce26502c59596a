"""Beginning to decode in the middle of a file, with the very frames that decoding from its start would give.

A packet that is flagged as a key frame need not decode alone, and a header may come only once. So the decoder is shown
the headers that were passed over, and is believed only from a frame that it says is intact. If that frame comes too
late, decoding begins again further back.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from avsal.media.excerpt import Excerpt
from avsal.media.read.container import open_container
from avsal.media.read.damage import Broken
from avsal.media.read.decoder import REORDER_DEPTH, DecoderSettings, OrderedDecoder, StampedFrame
from avsal.media.read.packets import PicturePackets

# These may refresh the picture a strip at a time, from one key packet to the next, and have no key frame.
# Their decoders give nothing until they think it intact, but the first refresh can fail unnoticed.
_REFRESH_GRADUALLY = {"h264", "hevc"}
_REFRESHES = 2


@contextmanager
def frames_from(
    path: Path, size: int, excerpt: Excerpt, settings: DecoderSettings
) -> Iterator[tuple[PicturePackets, Iterator[StampedFrame]]]:
    """One pass over the first `size` bytes, and its frames. They begin before `excerpt`, or where the file does."""
    latest_key = excerpt.start
    while True:
        with open_container(path) as container:
            packets = PicturePackets(container, path, size, excerpt.end)
            decoder = OrderedDecoder(packets, settings)
            margin = REORDER_DEPTH * packets.period  # the first frames may carry each other's times
            latest_key = min(latest_key, excerpt.start - 2 * margin)
            with closing(decoder.frames()) as frames:
                # A palette can rest on any packet before it.
                if latest_key <= packets.first_time or packets.has_palette:
                    yield packets, frames
                    return
                try:
                    decoder.read_headers(packets.skip_to(latest_key))
                    intact = _from_an_intact_frame(frames, packets, excerpt.start - margin)
                except Broken:
                    intact = None
                if intact is not None:
                    yield packets, intact
                    return
            tried = latest_key if packets.resumed_at is None else packets.resumed_at
            latest_key = excerpt.start - 2 * (excerpt.start - tried)  # twice as far back


def _from_an_intact_frame(
    frames: Iterator[StampedFrame], packets: PicturePackets, latest: float
) -> Iterator[StampedFrame] | None:
    """The frames from the first that can be believed, or None if there is none by the time `latest`."""
    if packets.resumed_at is None:
        return frames
    for stamp, frame in frames:
        if stamp is None or packets.seconds(stamp) > latest:
            break
        refreshes = sum(key <= stamp for key in packets.first_keys) - 1
        is_refreshed = packets.codec in _REFRESH_GRADUALLY and refreshes >= _REFRESHES
        if (frame.key_frame or is_refreshed) and not frame.is_corrupt:
            return chain([(stamp, frame)], frames)
    return None
