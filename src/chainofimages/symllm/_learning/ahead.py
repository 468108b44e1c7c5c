"""Prepare batches and examples in other processes, so that the model does not wait for them."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from chainofimages import ChainOfImagesError

_ItemT = TypeVar("_ItemT")
_BatchT = TypeVar("_BatchT")
NamedTensors = dict[str, Tensor]
_USES = 2  # of each generated example, since making one costs more than learning from it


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


def generated_batches(
    make: Callable[[int], NamedTensors], size: int, device: torch.device
) -> Generator[NamedTensors, None, None]:
    """Without end. `make` gives a multiple of `size` examples for each seed."""
    for made in ahead(make, range(2**31)):
        count = len(next(iter(made.values())))
        for _ in range(_USES):
            for chosen in torch.randperm(count).split(size):
                yield {name: value[chosen].to(device) for name, value in made.items()}
