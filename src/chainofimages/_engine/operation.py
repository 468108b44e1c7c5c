"""What every operation provides. Each of `operations/` overrides the parts that it has."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from chainofimages._core.errors import DrawingError
from chainofimages._core.text import Fence
from chainofimages._core.values import Request, Step
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.renderer import Renderer

_RequestT = TypeVar("_RequestT", bound=Request)


class Argument(NamedTuple):
    type: str  # in JSON Schema
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: Mapping[str, Argument]
    other_names: tuple[str, ...] = field(default=(), kw_only=True)
    """Arguments that the schema does not offer, but that models send all the same."""


def with_types(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that are not empty, each in the type that the tool declares for it."""
    return {
        name: _typed(name, value, tool.arguments[name]) if name in tool.arguments else value
        for name, value in arguments.items()
        if value not in (None, "")
    }


def _typed(name: str, value: object, argument: Argument) -> object:
    """Models quote numbers, and give a source in JSON as an object."""
    try:
        text = value if isinstance(value, str) else json.dumps(value)
        if argument.type == "boolean":
            return bool(json.loads(text.lower()))
        if argument.type == "integer":
            return int(text.removesuffix(".0"))
        return float(text) if argument.type == "number" else text
    except (ValueError, TypeError, RecursionError):
        raise DrawingError(f"{name} must be a JSON {argument.type}, not {value!r:.60}.") from None


class ReplyText(NamedTuple):
    """One reply of a prompted model, less its thoughts."""

    text: str
    fences: list[Fence]
    question: str


class Written(NamedTuple):
    """A request in a model's text."""

    start: int
    end: int
    # It is read only when its turn comes, since it may be about the picture made just before it.
    read: Callable[[Canvas], Request]


class Operation(ABC, Generic[_RequestT]):
    requests: ClassVar[tuple[type[Request], ...]]
    """The kinds of request that it serves."""
    backend: ClassVar[str] = "rasterizer"
    """Under which name its time appears in `Chain.timings`."""
    supersedes: ClassVar[bool] = False
    """Whether its picture takes the place of the drawing that it started from."""
    keeps_words: ClassVar[bool] = True
    """Whether its step's `text` starts with what the drawer wrote before the request."""

    openings: ClassVar[tuple[str, ...]] = ()
    """In lower case, the words with which its request in a sentence starts."""

    @abstractmethod
    def make(self, request: _RequestT, canvas: Canvas, renderer: Renderer) -> Step:
        """Make the picture, with its caption, or raise a `DrawingError`. Change nothing."""

    def text_of(self, request: _RequestT) -> str:
        """What the step keeps of the request, as its `text`."""
        return ""

    def tool(self, canvas: Canvas) -> Tool | None:
        """How it is offered to a model that calls tools."""
        return None

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Request:
        """The request that a call of its `tool` makes. The arguments have their declared types."""
        raise NotImplementedError

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        """The lines that teach it to a prompted model, with the question."""
        return iter(())

    def suggest(self, step: Step, canvas: Canvas) -> Iterator[str]:
        """The lines that teach it to a prompted model that has just been shown `step`."""
        return iter(())

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        """Its requests in a prompted model's reply."""
        return iter(())

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        """If the text that is left looks like an attempt at a request, how to write one."""
        return None
