"""The one way to run work on a thread, and the ways to wait for it.

These are plain threads, since an executor takes no work once the main thread has ended.
"""

import concurrent.futures
import contextvars
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from chainofimages._core import scope

_ItemT = TypeVar("_ItemT")
_ResultT = TypeVar("_ResultT")


def start(work: Callable[[], _ResultT], *, daemon: bool = True) -> Future[_ResultT]:
    """Run `work` on a new thread, as part of the current run."""
    future: Future[_ResultT] = Future()
    run = partial(contextvars.copy_context().run, settle, future, work)
    threading.Thread(target=run, daemon=daemon).start()
    return future


def settle(future: Future[_ResultT], work: Callable[[], _ResultT]) -> None:
    """Do `work` on this thread, unless `future` is cancelled, and give it the outcome."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


def result_of(future: Future[_ResultT], seconds: float = float("inf")) -> _ResultT:
    """Wait only while the run lasts, and raise TimeoutError after `seconds`."""

    def is_done(pause: float) -> bool:
        concurrent.futures.wait([future], pause)
        return future.done()

    if not scope.wait(is_done, seconds):
        raise TimeoutError(f"it took more than {seconds:g} s")
    return future.result()


def abandonable(work: Callable[[], _ResultT], seconds: float = float("inf")) -> _ResultT:
    """Do `work` that cannot be interrupted, and leave it behind if the run ends first."""
    scope.check()
    return result_of(start(work), seconds)


def arriving(begin: Callable[[Callable[[Any], None]], Future[Any]]) -> Generator[Any, None, None]:
    """Yield what some work hands over, for as long as the run lasts.

    `begin` starts the work, and gets the function to hand things to.
    """
    arrivals = queue.SimpleQueue[Any]()
    future = begin(arrivals.put)
    future.add_done_callback(arrivals.put)
    try:
        while True:
            scope.check()
            try:
                arrival = arrivals.get(timeout=scope.SLICE)
            except queue.Empty:
                continue
            if arrival is future:
                future.result()
                return
            yield arrival
    finally:
        future.cancel()


def handed_over(work: Callable[[Callable[[Any], None]], None]) -> Generator[Any, None, None]:
    """`arriving`, for `work` on a thread of its own. Closing this cancels whatever it waits for."""
    own = scope.Scope()

    def within_its_scope(put: Callable[[Any], None]) -> None:
        with own.entered():
            work(put)

    try:
        yield from arriving(lambda put: start(partial(within_its_scope, put)))
    finally:
        own.cancelled.set()


def abandonable_stream(items: Callable[[], Iterable[_ItemT]]) -> Generator[_ItemT, None, None]:
    """`abandonable`, for work that yields. Once this is closed, it stops at its next item."""

    def pump(put: Callable[[_ItemT], None]) -> None:
        for item in items():
            scope.check()
            put(item)

    return handed_over(pump)


def merged(
    work: Callable[[_ItemT], Iterable[_ResultT]], items: Iterable[_ItemT], count: int
) -> Generator[_ResultT, None, None]:
    """Yield what `work` yields for each item, with `count` items in hand at any time.

    Closing the generator cancels every run that the work has started.
    """
    if count < 1:
        raise ValueError(f"concurrency must be at least 1, not {count}.")
    arrivals = queue.SimpleQueue[Any]()  # results, and each item's finished future
    batch = scope.Scope()
    waiting = iter(items)

    def serve(item: _ItemT) -> None:
        with batch.entered():
            for result in work(item):
                arrivals.put(result)
                scope.check()

    def begin(most: int) -> int:
        some = list(islice(waiting, most))
        for item in some:
            start(partial(serve, item), daemon=False).add_done_callback(arrivals.put)
        return len(some)

    try:
        active = begin(count)
        while active:
            try:
                arrival = arrivals.get(timeout=1)  # Ctrl-C ends no endless wait on Windows.
            except queue.Empty:
                continue
            if isinstance(arrival, Future):
                arrival.result()
                active += begin(1) - 1
            else:
                yield arrival
    finally:
        batch.cancelled.set()
