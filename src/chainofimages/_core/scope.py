"""The run that the current code works for, so that whatever waits can stop when the run does.

The protocols take no deadline, and never will. So it travels in a context variable.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from chainofimages._core.errors import ChainOfImagesError, LimitError, retryable

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

SLICE = 0.1  # seconds of waiting between two checks
_ITEMS_BETWEEN_CHECKS = 256
_T = TypeVar("_T")
_CURRENT: ContextVar[Scope | None] = ContextVar("chainofimages.scope", default=None)


@dataclass
class Scope:
    timeout: float = float("inf")
    calls: int = 0
    loop: AbstractEventLoop | None = None  # the caller's, in an async call
    cancelled: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.monotonic)
    outer: Scope | None = field(default_factory=_CURRENT.get)

    @contextmanager
    def entered(self) -> Iterator[None]:
        before = _CURRENT.get()
        _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.set(before)


def _scopes() -> Iterator[Scope]:
    scope = _CURRENT.get()
    while scope:
        yield scope
        scope = scope.outer


def check() -> None:
    """Raise if the run was cancelled, or is out of time."""
    for scope in _scopes():
        if scope.cancelled.is_set():
            raise retryable(ChainOfImagesError("The run was cancelled."))
        if time.monotonic() - scope.started > scope.timeout:
            raise retryable(
                LimitError(f"The run passed its time limit, timeout={scope.timeout} s.")
            )


def checked(items: Iterable[_T]) -> Iterator[_T]:
    """`items`, for a loop that may be long: the run is checked now and then."""
    for count, item in enumerate(items, 1):
        if count % _ITEMS_BETWEEN_CHECKS == 0:
            check()
        yield item


def remaining() -> float:
    ends = (scope.started + scope.timeout for scope in _scopes())
    return min(ends, default=float("inf")) - time.monotonic()


def count_call() -> None:
    for scope in _scopes():
        scope.calls += 1


def event_loop() -> AbstractEventLoop | None:
    return next((scope.loop for scope in _scopes() if scope.loop), None)


def wait(ready: Callable[[float], object], seconds: float = float("inf")) -> bool:
    """Call `ready(timeout)` until it is true or `seconds` have passed, and say which it was."""
    end = time.monotonic() + seconds
    while True:
        check()
        if ready(max(min(end - time.monotonic(), remaining(), SLICE), 0)):
            return True
        if time.monotonic() >= end:
            return False


def sleep(seconds: float) -> None:
    wait(time.sleep, seconds)


@contextmanager
def taking_turns(lock: threading.Lock) -> Iterator[None]:
    """Hold `lock`, and wait for it only while the run lasts."""
    wait(lambda pause: lock.acquire(timeout=pause))
    try:
        yield
    finally:
        lock.release()
