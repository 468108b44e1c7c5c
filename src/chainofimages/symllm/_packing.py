"""Run the forward passes of many questions as one.

Their new tokens lie end to end in a single row, so the linear layers do no work on padding.
Attention takes the row apart again, and gives each question its own KV cache.
"""

import threading
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from chainofimages._core.errors import ChainOfImagesError

_ATTENTION = "chainofimages_packed"
_MOST_TOKENS = 2048  # in one pass, which bounds its memory


@dataclass
class KeyValueCache:
    """One question's keys and values. Lowering `length` forgets the last tokens."""

    length: int = 0
    both_ways: int = 0  # So many tokens at the start all see each other.
    layers: dict[torch.nn.Module, tuple[Tensor, Tensor]] = field(default_factory=dict)


@dataclass
class _PendingPass:
    cache: KeyValueCache
    embeddings: Tensor
    wanted: int
    result: list[int] | BaseException | None = None
    masks: dict[int | None, Tensor] = field(default_factory=dict)

    def mask(self, window: int | None) -> Tensor:
        if window not in self.masks:
            places = torch.arange(
                self.cache.length + len(self.embeddings), device=self.embeddings.device
            )
            back = places[self.cache.length :, None] - places
            hidden = (back < 0) & (places >= self.cache.both_ways) | (
                back >= (window or len(places))
            )
            self.masks[window] = torch.zeros_like(back, dtype=self.embeddings.dtype).masked_fill(
                hidden, -torch.inf
            )
        return self.masks[window]


def _attend(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    if options.get("softcap") or options.get("s_aux") is not None:
        raise ChainOfImagesError(
            "SyMLLM cannot decode with soft-capped attention or attention sinks."
        )
    requests: list[_PendingPass] = options["requests"]
    sizes = [len(request.embeddings) for request in requests]
    outputs = []
    for request, q, k, v in zip(
        requests, *(x.split(sizes, 2) for x in (query, key, value)), strict=True
    ):
        cache = request.cache
        old_k, old_v = cache.layers.get(module, (k, v))
        k = torch.cat([old_k[:, :, : cache.length], k], 2)
        v = torch.cat([old_v[:, :, : cache.length], v], 2)
        cache.layers[module] = k, v
        bias = request.mask(options.get("sliding_window"))
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                q, k, v, bias, scale=options.get("scaling"), enable_gqa=q.shape[1] != k.shape[1]
            ).transpose(1, 2)
        )
    return torch.cat(outputs, 1), None


class Packer:
    """Threads call `predict`. One of them runs a pass for all who are waiting."""

    def __init__(self, lm: Any) -> None:
        AttentionInterface.register(_ATTENTION, _attend)
        lm.set_attn_implementation(_ATTENTION)
        if lm.config._attn_implementation != _ATTENTION:
            raise ChainOfImagesError(
                f"{type(lm).__name__} does not use transformers' attention interface."
            )
        self._lm = lm
        self._turn = threading.Condition()
        self._waiting: list[_PendingPass] = []
        self._busy = False

    def predict(self, cache: KeyValueCache, embeddings: Tensor, wanted: int) -> list[int]:
        """Cache `embeddings`, and return the likeliest token after each of the last `wanted`."""
        request = _PendingPass(cache, embeddings, wanted)
        with self._turn:
            self._waiting.append(request)
        while batch := self._claim(request):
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
                    self._turn.notify_all()
        if isinstance(request.result, BaseException):
            raise ChainOfImagesError(
                f"The model's forward pass failed: {request.result}"
            ) from request.result
        return request.result or []

    def _claim(self, request: _PendingPass) -> list[_PendingPass]:
        """Wait until `request` is answered, or until it is this thread's turn to run a pass."""
        with self._turn:
            self._turn.wait_for(lambda: request.result is not None or not self._busy)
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
        positions: list[int] = []
        kept: list[int] = []
        for request in batch:
            positions += range(request.cache.length, request.cache.length + len(request.embeddings))
            kept += range(len(positions) - request.wanted, len(positions))
        row = torch.cat([request.embeddings for request in batch])
        logits = self._lm(
            inputs_embeds=row[None],
            position_ids=torch.tensor([positions], device=row.device),
            logits_to_keep=torch.tensor(kept, device=row.device),
            use_cache=False,
            requests=batch,
        ).logits
        answers = logits[0].argmax(-1).cpu().split([request.wanted for request in batch])
        for request, tokens in zip(batch, answers, strict=True):
            request.cache.length += len(request.embeddings)
            request.result = tokens.tolist()
