"""Threads that last for one call, so that forks and concurrent calls inherit nothing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def cores() -> int:
    """The cores that this process may use. Only Linux can tell them from the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def checkpoint() -> None:
    """End a thread's task early if its caller has failed or been interrupted."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise KeyboardInterrupt


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map`, in order, with only a few results in memory at a time."""
    if threads <= 1:
        yield from map(work, items)
        return
    abandoned = Event()
    context = copy_context()
    context.run(_abandoned.set, abandoned)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="feffects")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(context.copy().run, work, item))
            if len(pending) > 2 * threads:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _result(future: Future[Result]) -> Result:
    # Ctrl-C cannot end a wait that has no timeout, once polars has installed its signal handler.
    while not wait([future], timeout=0.2).done:
        pass
    return future.result()


def spans(total: int, size: int) -> list[slice]:
    """Nearly equal slices of at most `size` that cover `total`."""
    count = -(-total // max(size, 1))
    return [slice(total * k // count, total * (k + 1) // count) for k in range(count)]
