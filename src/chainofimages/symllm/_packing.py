"""Run the forward passes of many questions as one, in a row that holds the new tokens of all.

The keys and values of all questions lie in one tensor a layer, where each has a slot. They are
written in place and read as a view, so no token copies a cache.

Their new tokens lie end to end in a single row, so the linear layers do no work on padding.
Only attention tells the questions apart.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from chainofimages import ChainOfImagesError

_GROWTH, _LEAST_ROOM = 1.5, 128  # of the slots' length, when one is full
_MOST_PADDING = 4  # times the work of the tokens themselves, in the call that questions share
_ATTENTION = "chainofimages_packed"
_PATIENCE = 0.5  # of a pass's time. Without waiting, the questions would split into two passes.
_MOST_TOKENS = 2048  # in one pass, which bounds its memory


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


@dataclass
class _PendingPass:
    cache: KeyValueCache
    embeddings: Tensor
    wanted: int
    result: list[int] | BaseException | None = None


class Packer:
    """Threads call `predict`. One of them runs a pass for all who are waiting."""

    def __init__(self, lm: Any) -> None:
        AttentionInterface.register(_ATTENTION, attend)
        lm.set_attn_implementation(_ATTENTION)
        if lm.config._attn_implementation != _ATTENTION:
            raise ChainOfImagesError(
                f"{type(lm).__name__} does not use transformers' attention interface."
            )
        self._lm, self._slots = lm, Slots()
        self._turn = threading.Condition()
        self._waiting: list[_PendingPass] = []
        self._busy = False
        self._awaited: set[KeyValueCache] = set()  # They were in the last pass, and will be back.
        self._patience = 0.0  # seconds to wait for them

    @contextmanager
    def cache(self) -> Iterator[KeyValueCache]:
        """One question's, for as long as the block lasts."""
        cache = KeyValueCache()
        try:
            yield cache
        finally:
            with self._turn:  # An interrupted question may have left a pass waiting.
                self._waiting = [each for each in self._waiting if each.cache is not cache]
                self._awaited.discard(cache)
            self._slots.release(cache)

    def predict(self, cache: KeyValueCache, embeddings: Tensor, wanted: int) -> list[int]:
        """Cache `embeddings`, and return the likeliest token after each of the last `wanted`."""
        request = _PendingPass(cache, embeddings, wanted)
        with self._turn:
            self._waiting.append(request)
            self._awaited.discard(cache)
        while batch := self._claim(request):
            started = time.monotonic()
            try:
                self._run(batch)
            except BaseException as error:
                failure = error if isinstance(error, Exception) else RuntimeError("interrupted")
                for member in batch:
                    member.result = failure
                raise
            finally:
                with self._turn:
                    self._busy = False
                    self._awaited = {member.cache for member in batch}
                    self._patience = _PATIENCE * (time.monotonic() - started)
                    self._turn.notify_all()
        if isinstance(request.result, BaseException):
            raise ChainOfImagesError(
                f"The model's forward pass failed: {request.result}"
            ) from request.result
        return request.result or []

    def _claim(self, request: _PendingPass) -> list[_PendingPass]:
        """Wait until `request` is answered, or until it is this thread's turn to run a pass."""
        with self._turn:
            while request.result is None and (self._busy or self._awaited):
                if self._busy:
                    self._turn.wait()
                elif not self._turn.wait(self._patience) and not self._busy:
                    self._awaited.clear()  # The others are busy with their pictures.
            if request.result is not None:
                return []
            totals = accumulate(len(waiting.embeddings) for waiting in self._waiting)
            count = max(sum(total <= _MOST_TOKENS for total in totals), 1)
            batch = self._waiting[:count]
            self._waiting = self._waiting[count:]
            self._busy = True
            return batch

    @torch.inference_mode()
    def _run(self, batch: list[_PendingPass]) -> None:
        row = torch.cat([request.embeddings for request in batch])
        sizes = [len(request.embeddings) for request in batch]
        packed = Pass(self._slots, [request.cache for request in batch], sizes, row.device)
        kept = [
            place
            for request, end in zip(batch, accumulate(sizes), strict=True)
            for place in range(end - request.wanted, end)
        ]
        logits = self._lm(
            inputs_embeds=row[None],
            position_ids=packed.positions[None],
            logits_to_keep=torch.tensor(kept, device=row.device),
            use_cache=False,
            packed=packed,
        ).logits
        answers = logits[0].argmax(-1).cpu().split([request.wanted for request in batch])
        for request, tokens in zip(batch, answers, strict=True):
            request.cache.length += len(request.embeddings)
            request.result = tokens.tolist()
