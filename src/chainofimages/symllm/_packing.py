"""Run the forward passes of many questions as one.

Their new tokens lie end to end in a single row, so the linear layers do no work on padding.
Only attention tells the questions apart.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from chainofimages._core.errors import ChainOfImagesError
from chainofimages.symllm._attention import KeyValueCache, Pass, Slots, attend

_ATTENTION = "chainofimages_packed"
_PATIENCE = 0.5  # of a pass's time. Without waiting, the questions would split into two passes.
_MOST_TOKENS = 2048  # in one pass, which bounds its memory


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
