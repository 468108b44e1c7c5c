"""What a run has found so far. It becomes the chain, whether the run ends well or not."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from chainofimages._core.values import Message
from chainofimages._runtime.backends import blaming


@dataclass
class Outcome:
    prompt: str | None = None
    notes: list[str] = field(default_factory=list)
    reply: str | None = None
    answer: str | None = None
    value: Any = None
    messages: Sequence[Message] = ()
    transcript: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=lambda: [""])  # before each step, and after the last
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def calling(self, backend: str) -> Iterator[None]:
        """Time a backend, and name it if it fails."""
        started = time.monotonic()
        try:
            with blaming(backend):
                yield
        finally:
            self.timings[backend] = self.timings.get(backend, 0) + time.monotonic() - started
