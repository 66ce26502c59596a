"""Noticing damage that reading and decoding got past, and telling it from frames that are only held for long."""

from collections import deque
from dataclasses import dataclass, field

import av

NEAR = 1.0  # seconds between a sign of damage and a gap that it explains
UNUSUAL = 5  # times the bytes that a file's own headers and padding usually add to a packet
FEWEST_BYTES = 1024  # that count as skipped


class Broken(Exception):
    """The stream cannot be followed further."""


class SkippedBytes:
    """Many demuxers step over damage without a word. Then more bytes than usual go unread just where time jumps."""

    def __init__(self) -> None:
        self._payload = 0
        self._others: deque[tuple[int, int]] = deque()  # where they lie, and their sizes
        self._place = 0
        self._unread: int | None = None
        self._overhead_count = self._overhead_total = 0.0
        self._suspects: list[tuple[float, float]] = []  # each time, and the unread bytes for each packet

    def add(self, packet: av.Packet, time: float, *, is_picture: bool) -> None:
        if not is_picture:  # it may be given before a picture that lies ahead of it in the file
            self._place = packet.pos or self._place
            self._others.append((self._place, packet.size))
            return
        if packet.pos:
            packets = 1
            while self._others and self._others[0][0] < packet.pos:
                self._payload += self._others.popleft()[1]
                packets += 1
            unread = packet.pos - self._payload
            most_before = unread if self._unread is None else self._unread
            self._unread = max(unread, most_before)
            self._note(unread - most_before, packets, time)
        self._payload += packet.size

    @property
    def times(self) -> list[float]:
        """Of the pictures that came after skipped bytes."""
        usual = self._overhead_total / max(self._overhead_count, 1)
        return [time for time, overhead in self._suspects if overhead > UNUSUAL * usual]

    def _note(self, unread: int, packets: int, time: float) -> None:
        if unread > 0:
            self._overhead_count += 1
            self._overhead_total += unread / packets
        if unread >= FEWEST_BYTES:
            self._suspects.append((time, unread / packets))


@dataclass
class Damage:
    """What one pass met, in seconds on the container's clock."""

    errors: list[float] = field(default_factory=list)  # damaged packets, and frames with concealed errors
    skipped: SkippedBytes = field(default_factory=SkippedBytes)
    gaps: list[tuple[float, float]] = field(default_factory=list)  # the excerpt's frames around each long step
    concealed_from: float | None = None  # the first error that shows in the excerpt

    def describe(self, period: float, joins: list[float]) -> list[str]:
        """For a notice. `period` is the usual step between frames. Recordings that meet at `joins` look damaged."""
        signs = [time for time in self.errors + self.skipped.times if not _any_near(joins, (time, time), NEAR)]
        holes = [gap for gap in self.gaps if _any_near(signs, gap, NEAR) and not _any_near(joins, gap, period)]
        said = []
        if holes:
            lost = sum(round((end - start) / period) - 1 for start, end in holes)
            said.append(f"{lost} frame(s) are lost from {holes[0][0]:.2f} s on, and get no map")
        if self.concealed_from is not None:
            said.append(f"the picture has errors from {self.concealed_from:.2f} s, which were concealed")
        return said


def _any_near(times: list[float], gap: tuple[float, float], reach: float) -> bool:
    start, end = gap
    return any(start - reach <= time <= end + reach for time in times)
