"""Checking, naming and calling the backends that users hand over."""

import asyncio
import concurrent.futures
import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._core.values import Message, Reply
from chainofimages._protocols import VLM, AsyncVLM, VLMLike
from chainofimages._runtime import scope, telemetry
from chainofimages._runtime.identity import describe


@dataclass(frozen=True, repr=False)
class _FunctionVLM:
    function: Callable[[Sequence[Message]], Any]

    def chat(self, messages: Sequence[Message], /) -> Any:
        return self.function(messages)

    def __repr__(self) -> str:
        return describe(self.function)


def require_method(backend: object, role: str, method: str, *, awaited: bool = False) -> None:
    """Refuse a wrong object now, instead of in the middle of a run."""
    if isinstance(backend, type):
        raise TypeError(f"{role} must be an instance: pass {backend.__name__}(), not the class.")
    if not callable(getattr(backend, method, None)):
        raise TypeError(f"{role} needs a {method}() method, which {type(backend).__name__} lacks.")
    if inspect.iscoroutinefunction(getattr(backend, method)) and not awaited:
        raise TypeError(f"{role}'s {method}() must not be async: arun() calls it on a thread.")


def as_vlm(vlm: VLMLike) -> VLM | AsyncVLM:
    """Accept a VLM, or a plain function from messages to text."""
    if callable(vlm) and not isinstance(vlm, VLM | type):
        return _FunctionVLM(vlm)
    require_method(vlm, "vlm", "chat", awaited=True)
    return cast(VLM, vlm)


def reply_of(vlm: VLMLike, messages: Sequence[Message]) -> Reply:
    """A VLM's answer as a `Reply`, whichever way it gave it."""
    reply = as_vlm(vlm).chat(tuple(messages))
    reply = _awaited(reply) if inspect.isawaitable(reply) else reply
    if not isinstance(reply, str | Reply):
        raise ChainOfImagesError(f"The vlm returned {type(reply).__name__}, not str or Reply.")
    return Reply(reply) if isinstance(reply, str) else reply


def ask(vlm: VLMLike, messages: Sequence[Message]) -> Reply:
    """One model call of a run."""
    scope.check()
    scope.count_call()
    with telemetry.span("chainofimages.chat"), blaming("vlm"):
        images = sum(len(message.images) for message in messages)
        telemetry.note({"gen_ai.operation.name": "chat", "chainofimages.images": images})
        reply = reply_of(vlm, messages)
        telemetry.note_tokens(reply.usage.input_tokens, reply.usage.output_tokens)
        return reply


def _awaited(reply: Awaitable[str | Reply]) -> str | Reply:
    """Run an async VLM's call on the caller's event loop, while the run's thread waits."""
    loop = scope.event_loop()
    if loop is None or asyncio._get_running_loop() is loop:
        getattr(reply, "close", bool)()
        raise ChainOfImagesError("The vlm is async, so use arun() or astream().")

    async def finish() -> str | Reply:
        return await reply

    future = asyncio.run_coroutine_threadsafe(finish(), loop)
    try:
        scope.wait(lambda pause: future.done() or concurrent.futures.wait([future], pause).done)
        return future.result()
    finally:
        future.cancel()


@contextmanager
def blaming(backend: str) -> Iterator[None]:
    """Turn a backend's own exception into the library's."""
    try:
        yield
    except ChainOfImagesError:
        raise
    except Exception as error:
        message = f"The {backend} failed: {type(error).__name__}: {error}"
        raise retryable(ChainOfImagesError(message)) from error
