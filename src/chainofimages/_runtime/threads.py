"""Work on threads, with results as they finish.

These are plain threads, since `concurrent.futures` takes no work once the main thread has ended.
"""

import contextvars
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from typing import Any, TypeVar

from chainofimages._runtime import scope

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_DONE = object()


def merged(
    work: Callable[[_Item], Iterable[_Result]], items: Iterable[_Item], count: int
) -> Generator[_Result, None, None]:
    """Yield what `work` yields for each item, with `count` items in hand at any time.

    Closing the generator cancels every run that the work has started.
    """
    if count < 1:
        raise ValueError(f"concurrency must be at least 1, not {count}.")
    arrivals: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
    batch, waiting = scope.Scope(), iter(items)

    def serve(item: _Item) -> None:
        try:
            with batch.entered():
                for result in work(item):
                    arrivals.put((result, None))
                    scope.check()
            arrivals.put((_DONE, None))
        except BaseException as error:
            arrivals.put((_DONE, error))

    def start(most: int) -> int:
        some = list(islice(waiting, most))
        for item in some:
            threading.Thread(target=contextvars.copy_context().run, args=(serve, item)).start()
        return len(some)

    try:
        active = start(count)
        while active:
            try:
                result, error = arrivals.get(timeout=1)  # Ctrl-C ends no endless wait on Windows
            except queue.Empty:
                continue
            if error:
                raise error
            if result is _DONE:
                active += start(1) - 1
            else:
                yield result
    finally:
        batch.cancelled.set()


def abandonable(work: Callable[[], _Result], seconds: float) -> _Result:
    """Wait for `work` only while the run lasts, and raise TimeoutError after `seconds`."""
    outcome: list[Any] = []

    def serve() -> None:
        try:
            outcome.extend((work(), None))
        except BaseException as error:
            outcome.extend((None, error))

    scope.check()
    thread = threading.Thread(target=contextvars.copy_context().run, args=(serve,), daemon=True)
    thread.start()

    def finished(pause: float) -> bool:
        thread.join(pause)
        return bool(outcome)

    if not scope.wait(finished, seconds):
        raise TimeoutError(f"it took more than {seconds:g} s")
    if outcome[1]:
        raise outcome[1]
    result: _Result = outcome[0]
    return result
