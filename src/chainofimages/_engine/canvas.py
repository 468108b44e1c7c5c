"""`Canvas`: a live, read-only view of a run's pictures, and of its question."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from PIL.Image import Image

from chainofimages._core.documents import Document
from chainofimages._core.protocols import Language, RasterizerLike
from chainofimages._core.sight import UNLIMITED, Sight
from chainofimages._core.values import Message, Request, Step, Table
from chainofimages._engine.conversation import Ledger

if TYPE_CHECKING:
    from chainofimages._engine.workspace import Workspace

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """How much of a canvas comes from earlier questions, and so is in its history already."""

    images: int = 0
    steps: int = 0
    tables: frozenset[str] = frozenset()


class Numbered(Sequence[_T]):
    """A live sequence. Its items keep their indexes even when a server has forgotten the oldest."""

    def __init__(self, items: Mapping[int, _T]) -> None:
        self.by_index = MappingProxyType(items)

    @overload
    def __getitem__(self, index: int) -> _T: ...
    @overload
    def __getitem__(self, index: slice) -> list[_T]: ...
    def __getitem__(self, index: int | slice) -> _T | list[_T]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self.by_index[each] for each in chosen]
        return self.by_index[chosen]

    def __iter__(self) -> Iterator[_T]:
        return iter(list(self.by_index.values()))

    def __len__(self) -> int:
        return next(reversed(self.by_index), -1) + 1


class Canvas:
    """What a drawer knows of its run. The loop makes it, and it is always up to date."""

    def __init__(
        self,
        question: str,
        workspace: "Workspace",
        *,
        instructions: str | None = None,
        history: Sequence[Message] = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> None:
        self.question = question
        self.instructions = instructions
        """The application's system prompt, which belongs in every call to a model."""
        self.history = tuple(history)
        """The conversation before the question, which belongs there too."""
        self.answer_type = answer_type
        self.context = context
        """Whatever the caller passed as `context`. It is not sent to a model, and not stored."""
        self.prompt: str | None = None
        """The question as a drawer before this one has restated it."""
        self.notes: tuple[str, ...] = ()
        """What the drawers before this one have said that their pictures leave out."""
        self.chat = False
        """Whether the model talks to a person, so that its whole last reply is the answer."""
        self.answer_request = ""
        """For a drawer whose model answers: the sentence that asks for `answer_type`."""
        self.is_streamed = False
        """Whether a reader waits for the `Text` that this drawer yields."""
        self.picture_sight = workspace.settings.sight or UNLIMITED
        """What the model that gets the pictures sees of them."""
        self.attachment_sight = self.picture_sight
        """What it sees of the attachments, and how it writes a box."""
        self._workspace = workspace
        self.ledger = Ledger()
        """The run's tokens and warnings so far, which a `Conversation` adds to."""

    @property
    def restated(self) -> str:
        """The question to start from: an earlier drawer's `prompt`, or else the `question`."""
        return self.question if self.prompt is None else self.prompt

    @property
    def steps(self) -> Numbered[Step]:
        """The steps so far. After yielding a marker, a drawer finds its picture at `steps[-1]`."""
        return Numbered(self._workspace.steps)

    @property
    def images(self) -> tuple[Image, ...]:
        """The pictures that came with the question, after those of earlier questions."""
        return tuple(document.overview for document in self.documents)

    @property
    def documents(self) -> Numbered[Document]:
        """For each of `images`, its pages and the words on them."""
        return Numbered(self._workspace.documents)

    @property
    def data(self) -> Mapping[str, Table]:
        """The tables that came with the question, and with earlier ones."""
        return MappingProxyType(self._workspace.data)

    @property
    def new_data(self) -> dict[str, Table]:
        """The tables that came with this very question."""
        return {name: t for name, t in self.data.items() if name not in self.earlier.tables}

    @property
    def earlier(self) -> Earlier:
        """How many `images` and `steps`, and which `tables`, come from an earlier question."""
        return self._workspace.earlier

    @property
    def languages(self) -> tuple[Language, ...]:
        """What may be drawn in, besides SVG."""
        return tuple(self._workspace.settings.languages)

    @property
    def can_imagine(self) -> bool:
        """Whether the run has an imaginer, so that the drawer may yield a `Scene`."""
        return self._workspace.settings.imaginer is not None

    @property
    def can_open_files(self) -> bool:
        """Whether more may be attached at any time, as in an MCP server."""
        return bool(self._workspace.folders)

    @property
    def size(self) -> int:
        """The longer side of each drawing, in pixels."""
        return self._workspace.renderer.size

    @property
    def rasterizer(self) -> RasterizerLike:
        """The run's own."""
        return self._workspace.renderer.rasterizer

    @property
    def sight(self) -> Sight | None:
        """What the run's models see, if the system says so."""
        return self._workspace.settings.sight

    @property
    def max_tokens(self) -> int | None:
        """The budget of the whole run."""
        return self.ledger.max_tokens

    def preview(self, request: Request) -> Step:
        """Make a picture without adding it. If that drawing is then yielded, it is reused."""
        return self._workspace.preview(request, self)

    def seen_with(self, sight: Sight) -> "Canvas":
        """The same canvas, for a model of this sight."""
        other = copy(self)
        other.picture_sight = other.attachment_sight = sight
        return other
