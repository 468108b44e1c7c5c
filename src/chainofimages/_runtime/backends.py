"""Checking and calling the backends that users hand over."""

import asyncio
import inspect
from collections.abc import AsyncIterable, Awaitable, Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, DrawingError, retryable
from chainofimages._core.pixels import not_finite, on_white
from chainofimages._core.protocols import ImaginerLike, RasterizerLike, StreamingVLM, VLMLike
from chainofimages._core.sight import UNLIMITED, Sight
from chainofimages._core.values import Message, Reply, Usage
from chainofimages._runtime import telemetry, threads

_METHODS = {
    "drawer": "draw",
    "rasterizer": "rasterize",
    "imaginer": "imagine",
    "vlm": "chat",
    "language": "to_svg",
}
_MAY_BE_FUNCTIONS = ("rasterizer", "imaginer", "vlm")
_MAY_BE_ASYNC = ("imaginer", "vlm")


class LocalModel:
    """A cluster looks for these in a system, to give a GPU to the workers that need one."""

    device: str | None


def check_backend(backend: object, role: str) -> None:
    """Refuse a wrong object now, instead of in the middle of a run."""
    name = _METHODS[role]
    if isinstance(backend, type):
        raise TypeError(f"{role} must be an instance: pass {backend.__name__}(), not the class.")
    method = _method(backend, role)
    if not callable(method):
        raise TypeError(f"{role} needs a {name}() method, which {type(backend).__name__} lacks.")
    is_async = inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)
    if is_async and role not in _MAY_BE_ASYNC:
        raise TypeError(f"{role}'s {name}() must not be async: arun() calls it on a thread.")


def _method(backend: object, role: str) -> Any:
    return getattr(backend, _METHODS[role], backend if role in _MAY_BE_FUNCTIONS else None)


def rasterize(rasterizer: RasterizerLike, svg: str, size: int) -> Image:
    return _picture(_method(rasterizer, "rasterizer")(svg, size=size), "rasterizer")


def imagine(imaginer: ImaginerLike, prompt: str) -> tuple[Image, Usage]:
    """The picture and its cost. One that failed is a `DrawingError`, and may be asked for again."""
    image = _picture(_call(imaginer, "imaginer", prompt), "imaginer")
    if image.mode == "F" and not_finite(image).getbbox():
        raise DrawingError("The imaginer's picture has pixels that are not numbers.")
    if image.has_transparency_data and not image.convert("RGBA").getbbox():
        raise DrawingError("The imaginer's picture is wholly transparent.")
    if not on_white(image).getbbox():
        raise DrawingError("The imaginer's picture is all black, as a safety checker leaves one.")
    return image, image.info.get("usage") or Usage()


def _picture(result: object, role: str) -> Image:
    if not isinstance(result, Image):
        raise ChainOfImagesError(
            f"The {role} returned {type(result).__name__}, not a Pillow image."
        )
    return result


def reply_of(vlm: VLMLike, messages: Sequence[Message]) -> Reply:
    """A VLM's answer as a `Reply`, whichever way it gave it."""
    return _as_reply(_call(vlm, "vlm", tuple(messages)))


def _as_reply(reply: object) -> Reply:
    if not isinstance(reply, str | Reply):
        raise ChainOfImagesError(f"The vlm returned {type(reply).__name__}, not str or Reply.")
    return Reply(reply) if isinstance(reply, str) else reply


def sight_of(vlm: VLMLike | None) -> Sight:
    sight = getattr(vlm, "sight", None)
    return sight if isinstance(sight, Sight) else UNLIMITED


def ask(vlm: VLMLike, messages: Sequence[Message], role: str = "vlm") -> Reply:
    """One model call of a run. A failure is put down to the `role`."""
    (reply,) = ask_in_pieces(vlm, messages, role, streamed=False)
    assert isinstance(reply, Reply)
    return reply


def ask_in_pieces(
    vlm: VLMLike, messages: Sequence[Message], role: str, *, streamed: bool
) -> Generator[str | Reply, None, None]:
    """Yield the text as it comes, if it is `streamed` and the VLM can, and last the reply."""
    scope.check()
    scope.count_call()
    with telemetry.span("chainofimages.chat"), blaming(role):
        images = sum(len(message.images) for message in messages)
        telemetry.note({"gen_ai.operation.name": "chat", "chainofimages.images": images})
        if streamed and isinstance(vlm, StreamingVLM):
            reply = yield from _streamed(vlm, messages)
        else:
            reply = reply_of(vlm, messages)
        if reply.usage == Usage():  # No call costs nothing.
            reply = replace(reply, usage=Usage(unreported_calls=1))
        else:
            telemetry.note_tokens(reply.usage.input_tokens, reply.usage.output_tokens)
    yield reply


def _streamed(vlm: StreamingVLM, messages: Sequence[Message]) -> Generator[str, None, Reply]:
    texts, usage, warnings = [], Usage(), tuple[str, ...]()
    with closing(_pieces(vlm.stream(tuple(messages)))) as pieces:
        for piece in pieces:
            scope.check()
            reply = _as_reply(piece)
            texts.append(reply.text)
            usage, warnings = usage + reply.usage, warnings + reply.warnings
            yield reply.text
    return Reply("".join(texts), usage=usage, warnings=warnings)


def _pieces(stream: Any) -> Generator[object, None, None]:
    """An async stream runs in one task on the caller's loop, and ends when this is closed."""
    if not isinstance(stream, AsyncIterable):
        yield from stream
        return

    async def pump(put: Callable[[object], None]) -> None:
        async for piece in stream:
            put(piece)

    yield from threads.arriving(lambda put: _scheduled(pump(put), "vlm"))


def _call(backend: object, role: str, argument: object) -> object:
    result = _method(backend, role)(argument)
    if not inspect.isawaitable(result):
        return result
    future = _scheduled(result, role)
    try:
        return threads.result_of(future)
    finally:
        future.cancel()


def _scheduled(work: Awaitable[object], role: str) -> Future[object]:
    """Start an async backend's call on the caller's event loop."""
    loop = scope.event_loop()
    if loop is None or asyncio._get_running_loop() is loop:
        if inspect.iscoroutine(work):
            work.close()
        raise ChainOfImagesError(f"The {role} is async, so use arun() or astream().")

    async def finish() -> object:
        return await work

    return asyncio.run_coroutine_threadsafe(finish(), loop)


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
