"""Prepare batches and examples in other processes, so that the model does not wait for them."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime import threads

_ItemT = TypeVar("_ItemT")
_BatchT = TypeVar("_BatchT")
NamedTensors = dict[str, Tensor]
_HEAD_START, _USES = 4096, 2  # Examples are made so far ahead, and for so many uses each.
_PAUSE = 0.05  # seconds


def ahead(make: Callable[[_ItemT], _BatchT], items: Sequence[_ItemT]) -> Iterator[_BatchT]:
    """`map(make, items)`, in order. `make` must use no GPU and no random state."""

    def attempt(item: _ItemT) -> _BatchT | ChainOfImagesError:
        try:
            return make(item)
        except ChainOfImagesError as error:  # The loader would put a traceback in its message.
            return error

    loader: DataLoader[Any] = DataLoader(
        items,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=attempt,  # type: ignore[arg-type]
        num_workers=min(_spare_cores(), len(items) - 1) if items else 0,
    )
    for batch in loader:
        if isinstance(batch, ChainOfImagesError):
            raise batch
        yield batch


def usable_cores() -> int:
    """Slurm, taskset and containers give a process fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _spare_cores() -> int:
    # Without fork, the whole model would be pickled. A daemon may have no children.
    if multiprocessing.get_start_method() != "fork" or multiprocessing.current_process().daemon:
        _say_that_loaders_cannot_run()
        return 0
    return max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, 0)


@cache
def _say_that_loaders_cannot_run() -> None:
    print(
        "Loaders need fork, so batches are prepared between steps, which is slower.",
        file=sys.stderr,
    )


class _Seeds(Dataset[NamedTensors]):
    def __init__(self, make: Callable[[int], NamedTensors]) -> None:
        self._make = make

    def __len__(self) -> int:
        return 2**31

    def __getitem__(self, seed: int) -> NamedTensors:
        return self._make(seed)


class ExamplePool:
    """Holds the latest `capacity` examples. Making one costs far more than a GPU's pass over it."""

    def __init__(
        self, make: Callable[[int], NamedTensors], capacity: int, device: torch.device
    ) -> None:
        workers = max(usable_cores() - 2, 1)
        self._batches = iter(DataLoader(_Seeds(make), batch_size=None, num_workers=workers))
        first = next(self._batches)
        self._store = {
            name: torch.empty((capacity, *value.shape[1:]), dtype=value.dtype, device=device)
            for name, value in first.items()
        }
        self._capacity, self._device = capacity, device
        self.made = self._drawn = 0
        self._add(first)
        self._stop = threading.Event()
        self._filling = threads.start(self._fill)

    def _add(self, batch: NamedTensors) -> None:
        count = len(next(iter(batch.values())))
        slots = torch.arange(self.made, self.made + count, device=self._device) % self._capacity
        for name, value in batch.items():
            self._store[name][slots] = value.to(self._device)
        self.made += count

    def _fill(self) -> None:
        # On a CPU the workers would outrun training, and take its cores for examples never used.
        while not self._stop.is_set():
            if self.made > self._drawn / _USES + _HEAD_START:
                self._stop.wait(_PAUSE)
            else:
                self._add(next(self._batches))

    def sample(self, count: int) -> NamedTensors:
        if self._filling.done():
            cause = self._filling.exception()
            raise ChainOfImagesError("A worker that makes training examples failed.") from cause
        self._drawn += count
        slots = torch.randint(min(self.made, self._capacity), (count,), device=self._device)
        return {name: value[slots] for name, value in self._store.items()}

    def close(self) -> None:
        self._stop.set()
        self._filling.exception()  # waits for it
        del self._batches, self._store
