"""Running any analysis over a film: one decode, clips side by side, results stitched in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from avsal.clips.clip import Clip
from avsal.clips.splitting import split
from avsal.core.context import Context, Progress
from avsal.core.library_threads import single_threaded_steps
from avsal.cues.notices import NO_SOUND
from avsal.engine.analysis import Answer, ask
from avsal.engine.face_detections import Person
from avsal.engine.stitcher import Segment, Stitcher
from avsal.media.excerpt import WHOLE
from avsal.media.read.soundtrack import FileSound
from avsal.media.source import Source
from avsal.models import ClipResult, Model, Request

Answers = Mapping[str, Answer | ClipResult]  # by the name of a model, or of whatever else was asked
Analysis = Callable[[Clip], Answers]
MOST_CLIPS_AT_ONCE = 8  # more would only wait for the interpreter's lock, and each holds about 100 MB


def run_models(
    source: Source, models: Mapping[str, Model], request: Request, context: Context, progress: Progress | None = None
) -> Generator[Segment]:
    """Ask each model the same. They share one decode, and the cues of each clip."""
    check_faces_are_used(source, models.values(), context)

    def analysis(clip: Clip) -> Answers:
        return {name: ask(model, clip, request) for name, model in models.items()}

    return run(source, analysis, context, progress)


def run(source: Source, analysis: Analysis, context: Context, progress: Progress | None = None) -> Generator[Segment]:
    """Yield the film's results a few seconds at a time. `progress` is told the seconds done.

    `analysis` runs on several clips at once. The maps and parts of its answers must be their own arrays, since
    stitching writes to them.
    """
    return single_threaded_steps(_segments(source, analysis, context, progress), context.threads)


def check_faces_are_used(source: Source, models: Iterable[Model], context: Context) -> None:
    names = {model.name: model.finds_speakers for model in models}
    for table in (source.faces, source.people):
        if table and not any(names.values()):
            context.notify(f"{table.path}: is not used, since {' and '.join(names)} takes no faces")


def tell_if_numbered_afresh(source: Source, context: Context) -> None:
    """For whatever shows people's numbers."""
    if source.numbers_people_afresh:
        context.notify(
            f"{source.name}: people are numbered afresh in this part; the whole video's --faces keeps theirs"
        )


def _segments(source: Source, analysis: Analysis, context: Context, progress: Progress | None) -> Generator[Segment]:
    of_every_clip: set[str] | None = None
    stitcher = Stitcher(source.people)
    with closing(_stitched_clips(source, analysis, stitcher, context)) as segments:
        for segment in filter(None, segments):
            notices = {notice for result in segment.results.values() for notice in result.notices}
            of_every_clip = notices if of_every_clip is None else of_every_clip & notices
            for notice in sorted({notice for result in segment.results.values() for notice in result.notices_if_any}):
                context.notify(f"{source.name}: {notice}")
            done = segment.times[-1] - source.start
            yield segment
            del segment
            if progress:
                progress(done)
    known_already = {NO_SOUND} if source.muted else set()
    for notice in sorted((of_every_clip or set()) - known_already):
        context.notify(f"{source.name}: {notice}{_other_tracks(source) if notice == NO_SOUND else ''}")
    _tell_unused_names(source, stitcher.people_seen, context)
    if late := stitcher.sound_offset:
        context.notify(
            f"{source.name}: its sound is about {abs(late):.2f} s {'late' if late > 0 else 'early'}, which the "
            f"speakers allow for; --sound-shift {source.sound_shift - late:.2f} corrects it throughout"
        )


def _tell_unused_names(source: Source, seen: set[Person] | None, context: Context) -> None:
    people = source.people
    if people is None or seen is None:
        return
    if not people.names:
        context.notify(f"{people.path}: names no one in {source.name}; check its `video`")
    elif source.excerpt == WHOLE and (absent := [str(person) for person in people.names if person not in seen]):
        context.notify(f"{people.path}: {source.name} has no person {', '.join(absent)}; see its sheet of people")


def _other_tracks(source: Source) -> str:
    """A camera or a recorder may leave its first track silent."""
    tracks = source.sound.track_count if isinstance(source.sound, FileSound) else 0
    return f"; it has {tracks} sound tracks, so try another with --audio-track" if tracks > 1 else ""


def _stitched_clips(
    source: Source, analysis: Analysis, stitcher: Stitcher, context: Context
) -> Generator[Segment | None]:
    """The calling thread decodes, a pool analyses, and one more thread stitches. With one thread, it does all three."""
    pending = deque[Future[Segment | None]]()

    def stitch(clip: Clip, answers: Future[Answers]) -> Segment | None:
        return stitcher.add(clip, answers.result())

    def finished(most_pending: int) -> Iterator[Segment | None]:
        while pending and (len(pending) > most_pending or pending[0].done()):
            yield pending.popleft().result()

    analysers = ThreadPoolExecutor(min(context.threads, MOST_CLIPS_AT_ONCE), "avsal-analyse")
    with analysers, ThreadPoolExecutor(1, "avsal-stitch") as in_order, closing(split(source, context)) as clips:
        for clip in clips:
            context.check()
            clip.memory = None
            if context.share == 1:
                yield from finished(0)
                yield stitcher.add(clip, analysis(clip))
            else:
                pending.append(in_order.submit(stitch, clip, analysers.submit(analysis, clip)))
            del clip  # its pictures may go as soon as it is stitched
            # With as many clips as threads under analysis, decoding more would only fill memory.
            yield from finished(min(context.share, MOST_CLIPS_AT_ONCE) - 1)
        yield from finished(0)
