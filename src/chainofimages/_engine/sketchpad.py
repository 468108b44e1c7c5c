"""`Sketchpad`: pictures outside a run, for a user or as a model's tools."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.errors import DrawingError, LimitError, check_choice
from chainofimages._core.messages import caption
from chainofimages._core.protocols import ImaginerLike, Language, Narrated, RasterizerLike
from chainofimages._core.sight import ANY_SERVICE, BY_FORMAT, Sight
from chainofimages._core.values import Request, Step, Table
from chainofimages._documents.sources import ImageLike
from chainofimages._engine import tools
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.operations import operation_for
from chainofimages._engine.operations.draw import Figure
from chainofimages._engine.settings import Settings
from chainofimages._engine.tools import Call, ToolFormat, ToolResult
from chainofimages._engine.workspace import Workspace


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
        images: Iterable[ImageLike] | Mapping[str, ImageLike] = (),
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
        self._workspace = Workspace(settings)
        with scope.Scope(timeout).entered():
            self._workspace.attach(images, data)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pictures so far."""
        return tuple(self._workspace.steps.values())

    @property
    def images(self) -> tuple[Image, ...]:
        """The question's images: upright, in RGB, and at their full size."""
        return tuple(document.overview for document in self._workspace.documents.values())

    @property
    def data(self) -> Mapping[str, Table]:
        """The question's tables."""
        return MappingProxyType(self._workspace.data)

    def add(self, item: str | Request) -> Step:
        """Make one picture, from SVG text or from a request such as a `CloseUp`.

        A `DrawingError` says why it could not, and changes nothing.
        """
        if not isinstance(item, str | Request):
            raise TypeError(f"Add SVG text, or a request such as a CloseUp, not {item!r:.60}.")
        request = Figure(item, "svg") if isinstance(item, str) else item
        return self._add_alone(request, Canvas("", self._workspace))

    def tools(self, *, format: ToolFormat = "openai") -> list[dict[str, Any]]:
        """The operations, for a client's `tools` argument.

        Args:
            format: `"openai"` for Chat Completions, `"openai-responses"` or `"anthropic"`.
        """
        check_choice("format", format, ToolFormat)
        return [
            tools.declared(tool, format) for tool in tools.tools_of(Canvas("", self._workspace))
        ]

    def respond(
        self, calls: Iterable[Any] | None, *, format: ToolFormat = "openai"
    ) -> list[dict[str, Any]]:
        """Serve all the tool calls of one turn, and return the messages that answer them.

        A bad call gives text that the model can act on. With no calls, the list is empty.

        Args:
            calls: A reply's `tool_calls`, `output` or `content`, as the client's objects or as
                dictionaries. Items that are not calls are passed over.
        """
        found = [call for item in calls or () if (call := tools.call_in(item))]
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
        check_choice("format", format, ToolFormat)
        results = [
            (call.id, self._serve(call.name, call.arguments, BY_FORMAT[format])) for call in calls
        ]
        return tools.delivered(results, format)

    def _serve(self, name: str, arguments: object, usual_sight: Sight) -> ToolResult:
        canvas = Canvas("", self._workspace)
        sight = canvas.picture_sight = self._workspace.settings.sight or usual_sight
        with self._workspace.lock:
            try:
                step = self._add_alone(tools.request_of(name, arguments, canvas), canvas)
            except (DrawingError, LimitError) as error:
                return ToolResult(str(error), refused=True)
        return ToolResult(caption(step, sight), sight.fit(step.image))

    def _add_alone(self, request: Request, canvas: Canvas) -> Step:
        """Outside a run, the limits on text and time apply to each request."""
        text = operation_for(request).text_of(request)
        if len(text) > self._workspace.settings.max_chars:
            raise LimitError(
                f"The item is longer than max_chars={self._workspace.settings.max_chars}."
            )
        with scope.Scope(self._workspace.settings.timeout).entered():
            return self._workspace.add(Narrated(request, text), canvas)
