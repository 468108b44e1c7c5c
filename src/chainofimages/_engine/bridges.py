"""Ways to consume a run's events: with pauses between them, and from an event loop."""

import asyncio
import contextvars
import queue
import weakref
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future
from typing import Any

from chainofimages._engine.run import Event, Run
from chainofimages._runtime import threads

_CLOSE_SECONDS = 2  # how long a cancelled async call waits for a busy backend to hand over
_GATES: weakref.WeakValueDictionary[int, asyncio.Lock] = weakref.WeakValueDictionary()


def isolated(run: Run) -> Generator[Event, None, None]:
    """The events, with the run's deadline and span kept from the caller's code between them."""
    events = run.events()
    context = contextvars.copy_context()
    try:
        while event := context.run(next, events, None):
            yield event
    finally:
        context.run(events.close)


async def on_a_thread(run: Run) -> AsyncGenerator[Event, None]:
    loop = run.scope.loop = asyncio.get_running_loop()
    events = run.events()
    calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

    def serve() -> None:
        for call, future in iter(calls.get, None):
            threads.settle(future, call)

    def submit(call: Callable[[], Any]) -> asyncio.Future[Any]:
        calls.put((call, future := Future[Any]()))
        return asyncio.wrap_future(future)

    is_serving = False
    try:
        # Starting a thread blocks for a moment. Hundreds in one turn of the loop would stall it.
        async with _GATES.setdefault(id(loop), asyncio.Lock()):
            threads.start(serve)
            is_serving = True
            await asyncio.sleep(0)
        while event := await submit(lambda: next(events, None)):
            yield event
    finally:
        run.scope.cancelled.set()
        closed = submit(events.close)
        calls.put(None)
        await asyncio.wait([closed], timeout=_CLOSE_SECONDS if is_serving else 0)
