"""`Sketchpad`: the pictures of one question, for your own code or for a model's tool calls."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from PIL.Image import Image

from chainofimages._core.sight import ANY_SERVICE, BY_FORMAT, Sight
from chainofimages._core.values import Request, Step, Table
from chainofimages._inputs.images import ImageLike
from chainofimages._protocols import ImaginerLike, Language, RasterizerLike
from chainofimages._sketchpad import formats, tools
from chainofimages._sketchpad.board import Board
from chainofimages._sketchpad.formats import Call, Format
from chainofimages._sketchpad.operations.draw import Figure
from chainofimages._sketchpad.settings import DEFAULT, Settings
from chainofimages._sketchpad.tools import Result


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
        rasterizer: RasterizerLike = DEFAULT.rasterizer,
        imaginer: ImaginerLike | None = None,
        languages: Sequence[Language] = (),
        size: int = DEFAULT.size,
        max_steps: int = DEFAULT.max_steps,
        max_chars: int = DEFAULT.max_chars,
        max_pixels: int = DEFAULT.max_pixels,
        timeout: float = DEFAULT.timeout,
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
        self._board = Board(settings)
        self._board.attach(images, data)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pictures so far."""
        return tuple(self._board.contents.steps.values())

    @property
    def images(self) -> tuple[Image, ...]:
        """The question's images: upright, in RGB, and at their full size."""
        return tuple(self._board.contents.images.values())

    @property
    def data(self) -> Mapping[str, Table]:
        """The question's tables."""
        return MappingProxyType(self._board.contents.data)

    def add(self, item: str | Request) -> Step:
        """Make one picture, from SVG text or from a request such as a `CloseUp`.

        A `DrawingError` says why it could not, and changes nothing.
        """
        if not isinstance(item, str | Request):
            raise TypeError(f"Add SVG text, or a request such as a CloseUp, not {item!r:.60}.")
        return self._board.add_alone(Figure(item, "svg") if isinstance(item, str) else item)

    def tools(self, *, format: Format = "openai") -> list[dict[str, Any]]:
        """The operations, for a client's `tools` argument.

        Args:
            format: `"openai"` for Chat Completions, `"openai-responses"` or `"anthropic"`.
        """
        formats.check_format(format)
        return [formats.declared(tool, format) for tool in tools.tools_of(self._board.contents)]

    def respond(
        self, calls: Iterable[Any] | None, *, format: Format = "openai"
    ) -> list[dict[str, Any]]:
        """Serve all the tool calls of one turn, and return the messages that answer them.

        A bad call gives text that the model can act on. With no calls, the list is empty.

        Args:
            calls: A reply's `tool_calls`, `output` or `content`, as the client's objects or as
                dictionaries. Items that are not calls are passed over.
        """
        found = [call for item in calls or () if (call := formats.call_in(item))]
        answers = self._answer(found, format)
        if format == "anthropic" and answers:
            return [{"role": "user", "content": answers}]
        return answers

    def call(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        format: Format = "openai",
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

    def serve(self, name: str, arguments: str | Mapping[str, Any]) -> Result:
        """Serve one tool call, for a framework that has its own form of results.

        Returns:
            Its `text`, its `image` or `None`, and whether it was `refused`.
        """
        return tools.serve(self._board, name, arguments, ANY_SERVICE)

    def _answer(self, calls: Sequence[Call], format: Format) -> list[dict[str, Any]]:
        formats.check_format(format)
        results = [
            (call.id, tools.serve(self._board, call.name, call.arguments, BY_FORMAT[format]))
            for call in calls
        ]
        return formats.delivered(results, format)
