"""Prepare batches in other processes, so that the model does not wait for them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from torch.utils.data import DataLoader

from chainofimages._core.errors import ChainOfImagesError

_ItemT = TypeVar("_ItemT")
_BatchT = TypeVar("_BatchT")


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


def _spare_cores() -> int:
    if multiprocessing.get_start_method() != "fork":  # The others would pickle the whole model.
        return 0
    if multiprocessing.current_process().daemon:  # It may have no children.
        return 0
    return (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
