"""What has been read from documents, so that later questions about the same ones need not wait."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from chainofimages._runtime import scope

_T = TypeVar("_T")


class Remembered(Generic[_T]):
    """The latest `most` results. Of the threads that want the same one, only the first makes it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[_T]]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            making, result = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            while len(self._slots) > self._most:
                self._slots.popitem(last=False)
        with scope.taking_turns(making):
            if not result:
                result.append(make())
        return result[0]
