"""Results that are slow to make, such as encoded pictures and the words read from documents."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from chainofimages._core import scope

_T = TypeVar("_T")


@dataclass
class _Slot(Generic[_T]):
    making: threading.Lock = field(default_factory=threading.Lock)
    result: list[_T] = field(default_factory=list)
    weight: int = 0


class MemoryCache(Generic[_T]):
    """The latest results, up to a weight of `most`. Only the first thread to want one makes it."""

    def __init__(self, most: int, weigh: Callable[[_T], int] = lambda result: 1) -> None:
        self._most, self._weigh = most, weigh
        self._forget()
        if hasattr(os, "register_at_fork"):  # A child would wait for threads that it does not have.
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot[_T]] = OrderedDict()
        self._weight = 0

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with scope.taking_turns(slot.making):
            if not slot.result:
                slot.result.append(make())
                self._count(key, slot)
        return slot.result[0]

    def _count(self, key: Hashable, slot: _Slot[_T]) -> None:
        with self._lock:
            if self._slots.get(key) is slot:
                slot.weight = self._weigh(slot.result[0])
                self._weight += slot.weight
            while self._weight > self._most and len(self._slots) > 1:
                self._weight -= self._slots.popitem(last=False)[1].weight
