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
from chainofimages._core.sight import Sight

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_SLICE = 0.1  # seconds of waiting between two checks
_ITEMS_BETWEEN_CHECKS = 256
_T = TypeVar("_T")
_CURRENT: ContextVar[Scope | None] = ContextVar("chainofimages.scope", default=None)


@dataclass
class Scope:
    timeout: float = float("inf")
    max_tokens: int | None = None
    sight: Sight | None = None  # overrides that of each bundled client
    tokens: int = 0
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


def sight() -> Sight | None:
    scope = _CURRENT.get()
    return scope.sight if scope else None


def remaining() -> float:
    ends = (scope.started + scope.timeout for scope in _scopes())
    return min(ends, default=float("inf")) - time.monotonic()


def tokens_left() -> float:
    scope = _CURRENT.get()
    return scope.max_tokens - scope.tokens if scope and scope.max_tokens else float("inf")


def spend_tokens(count: int) -> None:
    if scope := _CURRENT.get():
        scope.tokens += count


def spent_at_least(count: int) -> None:
    """A conversation counts its own calls, but a drawer may report those of a model of its own."""
    if scope := _CURRENT.get():
        scope.tokens = max(scope.tokens, count)


def count_call() -> None:
    for scope in _scopes():
        scope.calls += 1


def check_tokens(needed: int = 0) -> None:
    """Raise before more is spent, if the run's budget is gone or does not cover `needed`."""
    scope = _CURRENT.get()
    left = tokens_left()
    if scope and left <= 0:
        raise LimitError(f"The run used up max_tokens={scope.max_tokens} before it had an answer.")
    if scope and needed > left:
        raise LimitError(
            f"The next request has about {needed:,} tokens, and only {left:,} of "
            f"max_tokens={scope.max_tokens} are left. It was not sent."
        )


def event_loop() -> AbstractEventLoop | None:
    return next((scope.loop for scope in _scopes() if scope.loop), None)


def wait(ready: Callable[[float], object], seconds: float = float("inf")) -> bool:
    """Call `ready(timeout)` until it is true or `seconds` have passed, and say which it was."""
    end = time.monotonic() + seconds
    while True:
        check()
        if ready(max(min(end - time.monotonic(), remaining(), _SLICE), 0)):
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
