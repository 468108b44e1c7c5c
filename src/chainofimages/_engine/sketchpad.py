"""`Sketchpad`: the one owner of a question's attachments, tables and pictures, and of their limits.

The loop adds to it what a drawer yields, and the tools what a model calls for. Its methods with an
underscore are for the loop and for `Canvas`.
"""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import IOBase
from itertools import starmap, zip_longest
from pathlib import Path
from types import MappingProxyType
from typing import Any

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.documents import Document
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.messages import caption, numbered
from chainofimages._core.protocols import ImaginerLike, Language, Narrated, RasterizerLike
from chainofimages._core.sight import ANY_SERVICE, BY_FORMAT, Sight
from chainofimages._core.values import Fault, Request, Step, Table
from chainofimages._documents.opening import open_document, reopen
from chainofimages._documents.sources import ImageLike
from chainofimages._engine import tool_formats, tools
from chainofimages._engine.canvas import Canvas, Earlier
from chainofimages._engine.operations import operation_for
from chainofimages._engine.operations.draw import Figure
from chainofimages._engine.renderer import Renderer
from chainofimages._engine.settings import Settings
from chainofimages._engine.tool_formats import Call, ToolFormat
from chainofimages._engine.tools import ToolResult
from chainofimages._runtime import scope, telemetry
from chainofimages._tables.given import as_tables


class Sketchpad:
    """The pictures of one question. Add to it yourself, or give it to a model as tools.

    The keywords are those of `ChainOfImages` and its `run`. Here `max_chars` and `timeout` bound
    each item. Threads that share a sketchpad take turns.

    Without a `sight`, a model is asked for boxes in fractions, and is told the attached images'
    own sizes. If you send it smaller ones, give the `sight` that you fit them with.
    """

    def __init__(
        self,
        *,
        images: Iterable[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        rasterizer: RasterizerLike | None = None,
        imaginer: ImaginerLike | None = None,
        languages: Sequence[Language] = (),
        size: int | None = None,
        max_steps: int = Settings.max_steps,
        max_chars: int = Settings.max_chars,
        max_pixels: int = Settings.max_pixels,
        timeout: float = Settings.timeout,
        sight: Sight | None = None,
    ) -> None:
        settings = Settings(
            rasterizer=rasterizer,
            imaginer=imaginer,
            languages=languages,
            size=size,
            max_steps=max_steps,
            max_chars=max_chars,
            max_pixels=max_pixels,
            timeout=timeout,
            sight=sight,
        )
        self._start(settings)
        with scope.Scope(timeout).entered():
            self._attach(images, data)

    def _start(self, settings: Settings) -> None:
        self._settings = settings
        self._renderer = Renderer(settings)
        self._documents: dict[int, Document] = {}
        self._steps: dict[int, Step] = {}
        self._data: dict[str, Table] = {}
        self._earlier = Earlier()
        self._folders: Sequence[Path] = ()  # from which a model may open files
        self._lock = threading.RLock()
        self._counted_steps = self._counted_pixels = 0  # towards the limits
        self._last_step_at = time.monotonic()

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pictures so far."""
        return tuple(self._steps.values())

    @property
    def images(self) -> tuple[Image, ...]:
        """The question's images: upright, in RGB, and at their full size."""
        return tuple(document.overview for document in self._documents.values())

    @property
    def data(self) -> Mapping[str, Table]:
        """The question's tables."""
        return MappingProxyType(self._data)

    def add(self, item: str | Request) -> Step:
        """Make one picture, from SVG text or from a request such as a `CloseUp`.

        A `DrawingError` says why it could not, and changes nothing.
        """
        if not isinstance(item, str | Request):
            raise TypeError(f"Add SVG text, or a request such as a CloseUp, not {item!r:.60}.")
        request = Figure(item, "svg") if isinstance(item, str) else item
        return self._add_alone(request, Canvas("", self))

    def tools(self, *, format: ToolFormat = "openai") -> list[dict[str, Any]]:
        """The operations, for a client's `tools` argument.

        Args:
            format: `"openai"` for Chat Completions, `"openai-responses"` or `"anthropic"`.
        """
        tool_formats.check_format(format)
        return [tool_formats.declared(tool, format) for tool in tools.tools_of(Canvas("", self))]

    def respond(
        self, calls: Iterable[Any] | None, *, format: ToolFormat = "openai"
    ) -> list[dict[str, Any]]:
        """Serve all the tool calls of one turn, and return the messages that answer them.

        A bad call gives text that the model can act on. With no calls, the list is empty.

        Args:
            calls: A reply's `tool_calls`, `output` or `content`, as the client's objects or as
                dictionaries. Items that are not calls are passed over.
        """
        found = [call for item in calls or () if (call := tool_formats.call_in(item))]
        answers = self._answer(found, format)
        if format == "anthropic" and answers:
            return [{"role": "user", "content": answers}]
        return answers

    def call(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        format: ToolFormat = "openai",
        id: str = "",
    ) -> list[dict[str, Any]]:
        """Serve one tool call, for a loop that has other tools too.

        Args:
            arguments: As the API gave them: JSON text, or a dictionary.
            id: The call's id.

        Returns:
            Messages for Chat Completions, input items for Responses, or the content blocks of a
                user turn for Anthropic.
        """
        return self._answer([Call(id, name, arguments)], format)

    def serve(self, name: str, arguments: str | Mapping[str, Any]) -> ToolResult:
        """Serve one tool call, for a framework that has its own form of results.

        Returns:
            Its `text`, its `image` or `None`, and whether it was `refused`.
        """
        return self._serve(name, arguments, ANY_SERVICE)

    def _answer(self, calls: Sequence[Call], format: ToolFormat) -> list[dict[str, Any]]:
        tool_formats.check_format(format)
        results = [
            (call.id, self._serve(call.name, call.arguments, BY_FORMAT[format])) for call in calls
        ]
        return tool_formats.delivered(results, format)

    def _serve(self, name: str, arguments: object, usual_sight: Sight) -> ToolResult:
        canvas = Canvas("", self)
        sight = canvas.picture_sight = self._settings.sight or usual_sight
        with self._lock:
            try:
                step = self._add_alone(tools.request_of(name, arguments, canvas), canvas)
            except (DrawingError, LimitError) as error:
                return ToolResult(str(error), refused=True)
        return ToolResult(caption(step, sight), sight.fit(step.image))

    def _restore(self, chain: Chain, new_tables: Iterable[str]) -> None:
        """Start from what earlier questions left. It does not count towards the limits again."""
        count = len(chain.images)
        attached = zip_longest(chain.images, chain.files[:count], chain.recognised[:count])
        self._documents.update(enumerate(starmap(reopen, attached)))
        self._steps.update(enumerate(numbered((*chain.earlier_steps, *chain.steps))))
        self._data.update(chain.data)
        self._earlier = Earlier(
            images=len(self._documents),
            steps=len(self._steps),
            tables=frozenset(chain.data).difference(new_tables),
        )

    def _attach(self, images: Iterable[ImageLike], data: Mapping[str, Any] | None) -> None:
        is_one_array = getattr(images, "ndim", None) in (2, 3)
        is_one_file = isinstance(images, str | bytes | IOBase)
        if is_one_array or is_one_file or not isinstance(images, Iterable):
            raise ChainOfImagesError("images must be a list, even of one image.")
        for given in images:
            document = open_document(given, self._check_pixels)
            self._counted_pixels += document.overview.width * document.overview.height
            self._documents[max(self._documents, default=-1) + 1] = document
        self._data.update(as_tables(data))

    def _add_alone(self, request: Request, canvas: Canvas) -> Step:
        """Outside a run, the limits on text and time apply to each request."""
        text = operation_for(request).text_of(request)
        if len(text) > self._settings.max_chars:
            raise LimitError(f"The item is longer than max_chars={self._settings.max_chars}.")
        with scope.Scope(self._settings.timeout).entered():
            return self._add(Narrated(request, text), canvas)

    def _add(self, narrated: Narrated, canvas: Canvas, *, refuse_faults: bool = False) -> Step:
        """Make one picture. An error changes nothing."""
        request = narrated.request
        with self._lock, telemetry.span("chainofimages.picture"):
            scope.check()
            if self._counted_steps >= self._settings.max_steps:
                raise LimitError(f"The pictures passed max_steps={self._settings.max_steps}.")
            step = operation_for(request).make(request, canvas, self._renderer)
            if refuse_faults and step.faults:
                raise DrawingError(" ".join(step.faults))
            self._check_pixels(step.image)
            telemetry.note({"chainofimages.kind": type(request).__name__})
            telemetry.note({"chainofimages.warnings": len(step.warnings)})
            now = time.monotonic()
            index = len(canvas.steps)
            step = replace(
                step,
                text=narrated.text,
                words=step.words if narrated.words is None else narrated.words,
                caption=narrated.caption or step.caption,
                seconds=now - self._last_step_at,
            )
            if self._settings.substitute:
                step = self._settings.substitute(step)
            step = self._steps[index] = replace(step, number=index + 1)
            self._counted_steps += 1
            self._counted_pixels += step.image.width * step.image.height
            self._last_step_at = now
            return step

    def _preview(self, request: Request, canvas: Canvas) -> Step:
        with self._lock:
            step = operation_for(request).make(request, canvas, self._renderer)
            self._renderer.previewed = None if step.warnings or step.language else step
            return step

    def _mark_as_false(self, indexes: Iterable[int], reason: str) -> None:
        for index in indexes:
            others = (warning for warning in self._steps[index].warnings if warning != reason)
            self._steps[index] = replace(self._steps[index], warnings=(*others, Fault(reason)))

    def _check_pixels(self, image: Image) -> None:
        self._renderer.check_pixels(image, self._counted_pixels)
