"""Gather the calls that wait for one local model, and run them together."""

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from chainofimages._core import scope

MOST_CALLS = 32  # in one batch
_GATHERING = 0.01  # seconds with no new call, after which a batch starts

_Request = TypeVar("_Request")
_Result = TypeVar("_Result")


@dataclass(eq=False)
class Call(Generic[_Request, _Result]):
    request: _Request
    kind: Hashable  # Only calls of one kind share a batch.
    progress: Callable[[list[int]], None] | None = None  # gets the tokens so far
    results: list[_Result] = field(default_factory=list)
    error: BaseException | None = None
    is_over: threading.Event = field(default_factory=threading.Event)  # answered, or given up

    def answer(self, result: _Result) -> None:
        self.results.append(result)
        self.is_over.set()

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.is_over.set()


class Batcher(Generic[_Request, _Result]):
    """A thread of its own runs the batches, so that each caller can leave when its call is over."""

    def __init__(self, run: Callable[[list[Call[_Request, _Result]]], None]) -> None:
        """`run` answers or fails each call. If it raises, each half of the batch is tried again."""
        self._run = run
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._process = os.getpid()
        self._arrival = threading.Condition()
        self._waiting: list[Call[_Request, _Result]] = []
        self._is_serving = False

    def call(
        self, request: _Request, kind: Hashable, progress: Callable[[list[int]], None] | None = None
    ) -> _Result:
        if self._process != os.getpid():  # A forked child has none of its parent's threads.
            self._start_afresh()
        call = Call[_Request, _Result](request, kind, progress)
        try:
            with self._arrival:
                self._waiting.append(call)
                self._arrival.notify()
                if not self._is_serving:
                    threading.Thread(target=self._serve, name="chainofimages batches").start()
                    self._is_serving = True
            scope.wait(call.is_over.wait)
        finally:
            call.is_over.set()
        if call.error:
            raise call.error
        return call.results[0]

    def _serve(self) -> None:
        while batch := self._next_batch():
            self._run_or_split(batch)

    def _next_batch(self) -> list[Call[_Request, _Result]]:
        with self._arrival:
            while 0 < len(self._waiting) < MOST_CALLS and self._arrival.wait(_GATHERING):
                pass
            waiting = [call for call in self._waiting if not call.is_over.is_set()]
            batch = [call for call in waiting if call.kind == waiting[0].kind][:MOST_CALLS]
            self._waiting = [call for call in waiting if call not in batch]
            self._is_serving = bool(batch)
            return batch

    def _run_or_split(self, batch: list[Call[_Request, _Result]]) -> None:
        """Splitting frees memory, and leaves one call's error with that call."""
        try:
            self._run(batch)
        except BaseException as error:  # Its caller raises it, and this thread must go on.
            if len(batch) == 1:
                batch[0].fail(error)
        # This is outside the handler, whose traceback would keep the failed batch's tensors.
        rest = [call for call in batch if not call.is_over.is_set()]
        for half in (rest[: len(rest) // 2], rest[len(rest) // 2 :]):
            if half:
                self._run_or_split(half)
