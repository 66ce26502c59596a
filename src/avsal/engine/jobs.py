"""One job for each video, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from avsal.core.context import Context
from avsal.core.errors import AvsalError
from avsal.core.library_threads import single_threaded_libraries
from avsal.core.memory import OUT_OF_MEMORY, is_out_of_memory, raise_if_out_of_memory

type Job[Item, Result] = Callable[[Item, Context], Result]
_SCHEDULER_TIMEOUT = 15  # seconds
_LONGEST_WAIT = 0.5  # seconds


@dataclass(frozen=True)
class Outcome[Result]:
    index: int  # of the item
    result: Result | None = None
    error: str | None = None  # one line; the other jobs went on


def jobs_context(threads: int | None, scheduler: str | None) -> Context:
    """The context of a call that works through many videos."""
    context = Context.of(threads)
    if scheduler and threads is not None:
        context.notify("--threads does not apply with --scheduler: each job on a cluster has one thread")
    return context


def run_jobs[Item, Result](
    job: Job[Item, Result], items: Sequence[Item], context: Context, scheduler: str | None = None
) -> Iterator[Outcome[Result]]:
    """Call `job(item, context)` for each item, and yield the outcomes as they come.

    With `scheduler`, a Dask address, the job and the items must pickle, and their paths must be absolute and valid
    on the workers. Each job then gets one thread, as Dask expects of a task.
    """
    return _on_cluster(job, items, context, scheduler) if scheduler else _locally(job, items, context)


def _locally[Item, Result](
    job: Job[Item, Result], items: Sequence[Item], context: Context
) -> Iterator[Outcome[Result]]:
    # Threads are enough: the heavy libraries release the interpreter's lock.
    workers = max(1, min(len(items), context.threads))
    pool = ThreadPoolExecutor(workers, "avsal-job")
    context.videos.update(range(workers))  # from the outset, or the first would take every thread

    def attempt(index: int, item: Item) -> Outcome[Result]:
        context.videos.add(index)
        try:
            return _attempt(job, index, item, context)
        finally:
            context.videos.discard(index)

    try:
        futures = [pool.submit(attempt, index, item) for index, item in enumerate(items)]
        for future in _as_completed(futures, meanwhile=context.check):
            yield future.result()
    except BaseException:
        context.cancelled.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster[Item, Result](
    job: Job[Item, Result], items: Sequence[Item], context: Context, address: str
) -> Iterator[Outcome[Result]]:
    try:
        import distributed
    except ImportError as error:
        raise_if_out_of_memory(error)
        raise AvsalError("--scheduler needs Dask; install avsal with its `dask` extra") from error
    try:
        client: Any = distributed.Client(address, timeout=_SCHEDULER_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AvsalError(f"{address}: no Dask scheduler answers there; check the address, or start one") from error

    def check_for_workers() -> None:
        if not client.nthreads():
            context.notify(f"{address}: the Dask cluster has no worker; waiting for one. `dask worker` starts one")

    with client:
        futures = {client.submit(_attempt_remotely, job, i, item, pure=False): i for i, item in enumerate(items)}
        for future in _as_completed(futures, meanwhile=check_for_workers):
            index = futures[future]
            try:
                outcome, notices = future.result()
            except Exception as error:  # Dask gives up on a task that keeps killing its workers
                outcome, notices = Outcome(index, error=_one_line(items[index], error)), []
            for notice in notices:
                context.notify(notice)
            yield outcome


def _as_completed(futures: Collection[Any], meanwhile: Callable[[], None]) -> Iterator[Any]:
    """Python's or Dask's futures as they finish. It waits in short steps, since Windows hears no Ctrl-C during one."""
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    remaining = len(futures)
    while remaining:
        try:
            future = finished.get(timeout=_LONGEST_WAIT)
        except Empty:
            meanwhile()
        else:
            remaining -= 1
            yield future


def _attempt_remotely[Item, Result](
    job: Job[Item, Result], index: int, item: Item
) -> tuple[Outcome[Result], list[str]]:
    """Notices travel back with the outcome."""
    notices: list[str] = []
    return _attempt(job, index, item, Context(listener=notices.append)), notices


def _attempt[Item, Result](job: Job[Item, Result], index: int, item: Item, context: Context) -> Outcome[Result]:
    try:
        with single_threaded_libraries():
            return Outcome(index, job(item, context))
    except Exception as error:  # whatever one file does, the rest go on
        return Outcome(index, error=_one_line(item, error))


def _one_line(item: object, error: Exception) -> str:
    if is_out_of_memory(error):
        return f"{item}: {OUT_OF_MEMORY}"
    return str(error) if isinstance(error, AvsalError) else f"{item}: failed with {error!r}"
