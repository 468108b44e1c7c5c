"""Attention for a row that holds the new tokens of many questions, end to end.

The keys and values of all questions lie in one tensor a layer, where each has a slot. They are
written in place and read as a view, so no token copies a cache.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from chainofimages._core.errors import ChainOfImagesError

_GROWTH, _LEAST_ROOM = 1.5, 128  # of the slots' length, when one is full
_MOST_PADDING = 4  # times the work of the tokens themselves, in the call that questions share


@dataclass(eq=False)
class KeyValueCache:
    """One question's hold on a slot. Lowering `length` forgets the last tokens."""

    length: int = 0
    both_ways: int = 0  # So many tokens at the start all see each other.
    slot: int | None = None


class Slots:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken: set[int] = set()
        self._layers: dict[torch.nn.Module, Tensor] = {}  # keys or values, slot, head, place, width
        self._count = self._room = 0

    def reserve(self, cache: KeyValueCache, more: int) -> int:
        with self._lock:
            if cache.slot is None:
                cache.slot = min(set(range(self._count + 1)) - self._taken)
                self._taken.add(cache.slot)
                for layer in self._layers.values():  # No mask would hide a NaN that was left there.
                    layer[:, cache.slot : cache.slot + 1] = 0
            self._count = max(self._count, cache.slot + 1)
            if cache.length + more > self._room:
                self._room = max(cache.length + more, int(_GROWTH * self._room), _LEAST_ROOM)
            return cache.slot

    def release(self, cache: KeyValueCache) -> None:
        """With the last slot, all the memory is given back."""
        with self._lock:
            self._taken -= {cache.slot}
            cache.slot = None
            if not self._taken:
                self._layers, self._count, self._room = {}, 0, 0

    def of(self, layer: torch.nn.Module, key: Tensor) -> Tensor:
        old = self._layers.get(layer)
        if old is None or (old.shape[1], old.shape[3]) != (self._count, self._room):
            self._layers[layer] = key.new_zeros(
                2, self._count, key.shape[1], self._room, key.shape[3]
            )
            if old is not None:
                self._layers[layer][:, : old.shape[1], :, : old.shape[3]] = old
        return self._layers[layer]


class _Part(NamedTuple):
    """One question's tokens in the row."""

    cache: KeyValueCache
    slot: int
    start: int
    size: int


class Pass:
    """Where each token of the row belongs. Questions with few new tokens share one call."""

    def __init__(
        self,
        slots: Slots,
        caches: Sequence[KeyValueCache],
        sizes: Sequence[int],
        device: torch.device,
    ) -> None:
        self._slots = slots
        parts = [
            _Part(cache, slots.reserve(cache, size), start, size)
            for cache, start, size in zip(caches, accumulate(sizes, initial=0), sizes, strict=False)
        ]
        places = [(p.slot, p.cache.length + n) for p in parts for n in range(p.size)]
        self._slot_of, self.positions = torch.tensor(places, device=device).T
        prompts = [part for part in parts if not part.cache.length]
        others = [part for part in parts if part.cache.length]
        self._calls = [_Call(group, device) for group in (*_grouped(prompts), *_grouped(others))]

    def attend(
        self, layer: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, options: Any
    ) -> Tensor:
        cached = self._slots.of(layer, key)
        cached[0, self._slot_of, :, self.positions] = key[0].transpose(0, 1)
        cached[1, self._slot_of, :, self.positions] = value[0].transpose(0, 1)
        queries = query[0].transpose(0, 1)
        output = queries.new_empty(queries.shape)
        for call in self._calls:
            output[call.tokens] = call.attend(queries[call.tokens], cached, options)
        return output[None]


def _grouped(parts: Sequence[_Part]) -> list[list[_Part]]:
    """The most that can be padded to one size at little cost, and then each of the others alone."""
    parts = sorted(parts, key=lambda part: part.size)
    for count in range(len(parts), 1, -1):
        slots = [part.slot for part in parts[:count]]
        padded = (max(slots) - min(slots) + 1) * parts[count - 1].size
        if padded <= _MOST_PADDING * sum(part.size for part in parts[:count]):
            return [parts[:count], *([part] for part in parts[count:])]
    return [[part] for part in parts]


class _Call:
    """One call of attention, over a run of slots. A slot that takes no part sees only its start."""

    def __init__(self, parts: Sequence[_Part], device: torch.device) -> None:
        first = min(part.slot for part in parts)
        self._slots = slice(first, max(part.slot for part in parts) + 1)
        self._shape = self._slots.stop - first, max(part.size for part in parts)
        self._length = max(part.cache.length + part.size for part in parts)
        table = [
            (p.start + n, p.slot - first, n, p.cache.length + n, p.cache.both_ways)
            for p in parts
            for n in range(p.size)
        ]
        self.tokens, self._rows, self._columns, *self._places = torch.tensor(table, device=device).T
        self._masks: dict[int | None, Tensor] = {}
        self._are_prompts = not any(p.cache.length or p.cache.both_ways for p in parts)

    def attend(self, queries: Tensor, cached: Tensor, options: Any) -> Tensor:
        keys, values = cached[:, self._slots, :, : self._length]
        (rows, columns), heads, width = self._shape, keys.shape[1], keys.shape[3]
        padded = queries.new_zeros(rows, queries.shape[1], columns, width)
        padded[self._rows, :, self._columns] = queries
        window, scale = options.get("sliding_window"), options.get("scaling")
        if self._are_prompts and not window:  # With no mask, the kernel skips half of the work.
            output = scaled_dot_product_attention(
                padded, keys, values, is_causal=True, scale=scale, enable_gqa=True
            )
            return output[self._rows, :, self._columns]
        if window not in self._masks:
            mask = self._mask(window, queries.dtype)
            self._masks[window] = mask.repeat(1, queries.shape[1] // heads, 1)[:, None]
        # The heads that share a key's head count as more queries, so the keys are not repeated.
        output = scaled_dot_product_attention(
            padded.view(rows, heads, -1, width), keys, values, self._masks[window], scale=scale
        )
        return output.reshape(padded.shape)[self._rows, :, self._columns]

    def _mask(self, window: int | None, dtype: torch.dtype) -> Tensor:
        own = self.tokens.new_zeros(2, *self._shape)
        own[:, self._rows, self._columns] = torch.stack(self._places)
        positions, both_ways = own[..., None]
        places = torch.arange(self._length, device=own.device)
        back = positions - places
        hidden = (back < 0) & (places >= both_ways) | (back >= (window or self._length))
        return torch.zeros_like(back, dtype=dtype).masked_fill(hidden, -torch.inf)


def attend(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    """For transformers' attention interface, which passes on the model's argument `packed`."""
    if options.get("softcap") or options.get("s_aux") is not None:
        raise ChainOfImagesError(
            "SyMLLM cannot decode with soft-capped attention or attention sinks."
        )
    return options["packed"].attend(module, query, key, value, options), None
