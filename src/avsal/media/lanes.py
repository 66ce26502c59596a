"""Decoding runs of packets side by side into the small pictures that analysis keeps, and serving them in order."""

import math
import queue
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice, pairwise

import av

from avsal.core.context import Context
from avsal.media.buffers import Buffers
from avsal.media.container import VideoInfo, open_container, picture_stream
from avsal.media.frame_order import OrderedDecoder, StampedFrame
from avsal.media.geometry import CELL, MAP_SIDE, map_shape
from avsal.media.key_runs import Run, key_runs
from avsal.media.picture import Shrinker
from avsal.media.picture_packets import Broken, PicturePackets
from avsal.media.thinning import SHORTEST_STEP, Glimpse

StampedGlimpse = tuple[int | None, Glimpse]
MOST_LANES = 16
MOST_PIXELS_AT_ONCE = 2 * 7680 * 4320  # over all lanes, since each decoder holds several whole frames
MOST_DECODER_THREADS = 8  # FFmpeg's own, for a stream that cannot be divided
FRAMES_A_HANDOVER = 8  # waking a thread for each frame would cost more than shrinking it
# How many frames a lane may be ahead. A whole run pays only where there are cores to spare.
LEAD_ON_FEW_CORES, LEAD_ON_MANY, FEW_CORES = 40, 304, 2
# A picture that is halved for analysis loses most of the blocks that this filter would smooth.
SIDE_WITHOUT_LOOP_FILTER = 2 * CELL * MAP_SIDE


def glimpses(packets: PicturePackets, info: VideoInfo, context: Context) -> Generator[StampedGlimpse]:
    """What analysis takes of each frame, in display order."""
    runs, ahead = key_runs(packets), deque[_Job]()
    broken: list[Broken] = []

    def take_runs(count: int) -> None:
        try:
            ahead.extend(_Job(run, pool, context) for run in islice(runs, max(count, 0)))
        except Broken as error:
            broken.append(error)  # for when the runs before it are done

    def abandon_all() -> None:
        for job in ahead:
            job.is_abandoned = True

    with ExitStack() as stack:
        lanes = _Lanes(packets, info, context, stack)
        pool = stack.enter_context(ThreadPoolExecutor(MOST_LANES, "avsal-decode"))
        stack.callback(abandon_all)
        while True:
            threads = min(context.share, MOST_LANES, max(MOST_PIXELS_AT_ONCE // (info.width * info.height), 2))
            take_runs(threads - len(ahead))
            if not ahead:
                break
            for index, job in enumerate(ahead if threads > 1 else ()):
                if not job.is_started and not (index and job.run.continues):
                    job.start(lanes.decode(job.run))
            yield from ahead[0].results() if ahead[0].is_started else lanes.decode(ahead[0].run)
            ahead.popleft()
    if broken:
        raise broken[0]


class _Job:
    """A run that is decoded ahead, on a pool's threads.

    Work stops when it is far enough ahead, and is submitted again as its results are taken. A thread that waited for
    room instead would keep Python from exiting, if the user never asked for the rest.
    """

    def __init__(self, run: Run, pool: ThreadPoolExecutor, context: Context) -> None:
        self.run, self._pool, self._context = run, pool, context
        self._decoded: Iterator[StampedGlimpse] = iter(())
        self._handovers = queue.SimpleQueue[list[StampedGlimpse] | BaseException]()  # an empty list ends it
        self._lock = threading.Lock()
        self._is_paused = False
        self.is_started = self.is_abandoned = False

    def start(self, decoded: Iterator[StampedGlimpse]) -> None:
        self._decoded, self.is_started = decoded, True
        self._pool.submit(self._work)

    def results(self) -> Iterator[StampedGlimpse]:
        while some := self._handovers.get():
            if isinstance(some, BaseException):
                raise some
            self._resume()
            yield from some

    def _work(self) -> None:
        while not (self.is_abandoned or self._pause_if_far_ahead()):
            some: list[StampedGlimpse] = []
            try:
                with self._context.cores:
                    some.extend(islice(self._decoded, FRAMES_A_HANDOVER))
            except BaseException as error:
                if some:
                    self._handovers.put(some)
                self._handovers.put(error)
                return
            self._handovers.put(some)
            if not some:
                return

    def _pause_if_far_ahead(self) -> bool:
        lead = LEAD_ON_FEW_CORES if self._context.share <= FEW_CORES else LEAD_ON_MANY
        with self._lock:
            self._is_paused = self._handovers.qsize() * FRAMES_A_HANDOVER > lead
            return self._is_paused

    def _resume(self) -> None:
        with self._lock:
            was_paused, self._is_paused = self._is_paused, False
        if was_paused:
            self._pool.submit(self._work)


@dataclass
class _Lane:
    decoder: OrderedDecoder
    shrinker: Shrinker
    unanalysed: set[int] = field(default_factory=set)  # timestamps of frames that have yet to come out
    shown: int = 0  # frames since its key frame


class _Lanes:
    """Decoders, opened as they are needed and used again."""

    def __init__(self, packets: PicturePackets, info: VideoInfo, context: Context, stack: ExitStack) -> None:
        self._packets, self._info, self._context, self._stack = packets, info, context, stack
        self._buffers = Buffers()
        self._free: deque[_Lane] = deque()
        self._handed_on: dict[int, _Lane] = {}  # by the number of the run that had it last
        # Elsewhere a packet may hold one field, or damage, and then stands for no frame.
        self._may_skip = packets.format in ("mov", "matroska") and not info.is_interlaced
        self._stride = math.ceil(SHORTEST_STEP / packets.period)

    def decode(self, run: Run) -> Iterator[StampedGlimpse]:
        """Call it on the serving thread; the result may be read on any. One that `continues` must wait its turn."""
        lane = self._handed_on.pop(run.number - 1) if run.continues else self._take(run)
        if run.is_continued:
            self._handed_on[run.number] = lane
        return self._glimpses(run, lane)

    def _take(self, run: Run) -> _Lane:
        if self._free and not run.is_continued:
            return self._free.pop()
        path, info = self._packets.path, self._info
        codec = picture_stream(self._stack.enter_context(open_container(path)), path).codec_context
        codec.thread_type = "AUTO"
        codec.thread_count = min(self._context.share, MOST_DECODER_THREADS) if run.is_continued else 1
        if max(info.width, info.height) >= SIDE_WITHOUT_LOOP_FILTER:
            codec.options = {**codec.options, "skip_loop_filter": "all"}
        shrinker = Shrinker(map_shape(info.width, info.height), info.orientation, self._buffers)
        return _Lane(OrderedDecoder(codec, self._packets), shrinker)

    def _glimpses(self, run: Run, lane: _Lane) -> Iterator[StampedGlimpse]:
        # Timestamps that never step back may be permuted, and then do not say which frame a packet holds.
        is_reordered = any(later < earlier for earlier, later in pairwise(run.stamps))
        is_whole = not (run.continues or run.is_continued)
        skippable = run.unanalysed if self._may_skip and is_reordered and is_whole else set()
        skipped = deque(sorted(skippable))  # these may never come out
        lane.unanalysed = run.unanalysed | (lane.unanalysed if run.continues else set())
        lane.shown *= run.continues
        for stamp, frame in _frames(run, lane.decoder, skippable):
            if stamp is not None and run.until is not None and stamp >= run.until:
                continue
            while skipped and stamp is not None and skipped[0] <= stamp:
                if (earlier := skipped.popleft()) < stamp:
                    yield earlier, None
            yield stamp, self._shrink(lane, stamp, frame)
        yield from ((stamp, None) for stamp in skipped)
        if not run.is_continued:
            self._free.append(lane)

    def _shrink(self, lane: _Lane, stamp: int | None, frame: av.VideoFrame) -> Glimpse:
        is_left_out = lane.shown % self._stride > 0 if stamp is None else stamp in lane.unanalysed
        lane.shown += 1
        lane.unanalysed.discard(stamp)  # type: ignore[arg-type]
        return lane.shrinker.thumbnail(frame) if is_left_out else lane.shrinker(frame)


def _frames(run: Run, decoder: OrderedDecoder, skippable: set[int]) -> Iterator[StampedFrame]:
    try:
        for packet in run.packets:
            yield from decoder.feed(packet, may_skip=packet.pts in skippable)
    except Broken:
        yield from decoder.drain()
        raise
    if not run.is_continued:
        yield from decoder.drain()
