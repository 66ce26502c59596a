"""One job for each video, on this machine's cores or on a Dask cluster."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from avsal.core.errors import AvsalError, notices
from avsal.core.threads import thread_budget

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    index: int  # of the item
    result: Result | None = None
    error: str | None = None  # one line; the other jobs went on
    notices: tuple[str, ...] = ()  # already told to the user


def run_jobs(
    job: Callable[[Item, int], Result],
    items: Sequence[Item],
    *,
    scheduler: str | None = None,
    threads: int | None = None,
) -> Iterator[Outcome[Result]]:
    """Call `job(item, threads)` for each item, and yield the outcomes as they come.

    With `scheduler`, a Dask address, the job and the items must pickle, and their paths must be absolute and valid
    on the workers. Each job then gets one thread, as Dask expects of a task.
    """
    return _on_cluster(job, items, scheduler) if scheduler else _locally(job, items, thread_budget(threads))


def _locally(job: Callable[[Item, int], Result], items: Sequence[Item], budget: int) -> Iterator[Outcome[Result]]:
    # Threads are enough: the heavy libraries release the interpreter's lock.
    workers = max(1, min(len(items), budget))
    pool = ThreadPoolExecutor(workers, "avsal-job")
    stop = threading.Event()

    def attempt(index: int, item: Item) -> Outcome[Result]:
        _job.stop = stop
        return _attempt(job, index, item, budget // workers)

    try:
        for future in as_completed([pool.submit(attempt, index, item) for index, item in enumerate(items)]):
            yield future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _on_cluster(job: Callable[[Item, int], Result], items: Sequence[Item], address: str) -> Iterator[Outcome[Result]]:
    try:
        import distributed
    except ImportError as error:
        raise AvsalError("--scheduler needs Dask; install avsal with its `dask` extra") from error
    try:
        client: Any = distributed.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AvsalError(f"{address}: no Dask scheduler answers there; check the address, or start one") from error
    with client:
        futures = {client.submit(_attempt, job, i, item, 1, pure=False): i for i, item in enumerate(items)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # Dask gives up on a task that keeps killing its workers
                outcome = Outcome(futures[future], error=_one_line(items[futures[future]], error))
            for notice in outcome.notices:
                notices.warning(notice)
            yield outcome


_job = threading.local()


def stop_if_cancelled() -> None:
    """Lets Ctrl-C, which only the main thread hears, end a job at its next clip."""
    if hasattr(_job, "stop") and _job.stop.is_set():
        raise KeyboardInterrupt


def _attempt(job: Callable[[Item, int], Result], index: int, item: Item, threads: int) -> Outcome[Result]:
    thread, heard = threading.get_ident(), []

    def listen(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            heard.append(record.getMessage())
        return True

    notices.addFilter(listen)
    try:
        return Outcome(index, job(item, threads), notices=tuple(heard))
    except Exception as error:  # whatever one file does, the rest go on
        return Outcome(index, error=_one_line(item, error), notices=tuple(heard))
    finally:
        notices.removeFilter(listen)


def _one_line(item: object, error: Exception) -> str:
    return str(error) if isinstance(error, AvsalError) else f"{item}: failed with {error!r}"
