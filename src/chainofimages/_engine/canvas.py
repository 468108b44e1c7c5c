"""`Canvas`: a live, read-only view of a run, and how to find on it what a request names."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from PIL.Image import Image

from chainofimages._core.documents import Document, Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.messages import label_of
from chainofimages._core.protocols import Language, RasterizerLike
from chainofimages._core.sight import UNLIMITED, Sight
from chainofimages._core.storage.migration import drawing_of_close_up
from chainofimages._core.values import CloseUp, Message, Request, Step, Table
from chainofimages._engine.conversation import Ledger
from chainofimages._svg.limits import MIN_CLOSE_UP

if TYPE_CHECKING:
    from chainofimages._engine.workspace import Workspace

_T = TypeVar("_T")
WHOLE = CloseUp(0, 0, 1, 1)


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


def step_at(canvas: Canvas, index: int) -> Step:
    steps = canvas.steps.by_index
    if index not in steps:
        known = f"{min(steps) + 1} to {max(steps) + 1}" if steps else "none yet"
        raise DrawingError(f"There is no such picture. The pictures are: {known}.")
    return steps[index]


def document_at(canvas: Canvas, number: int, page: int | None = None) -> Document:
    documents = canvas.documents.by_index
    if number not in documents:
        known = ", ".join(f"attachment:{each}" for each in documents) or "none"
        raise DrawingError(f"There is no attachment:{number}. There are: {known}.")
    count = documents[number].page_count
    if page is not None and not 1 <= page <= count:
        raise DrawingError(f"attachment:{number} has no page {page}. Its pages are 1 to {count}.")
    return documents[number]


def language_named(canvas: Canvas, name: str) -> Language | None:
    return next((each for each in canvas.languages if each.name.lower() == name.lower()), None)


def latest_whole(canvas: Canvas, *, drawn: bool = False) -> int | None:
    """The latest step that is no close-up, or with `drawn` the latest such drawing."""
    for index in reversed(canvas.steps.by_index):
        step = canvas.steps[index]
        if step.drawing is not None if drawn else step.region is None:
            return index
    return None


def whole_of(canvas: Canvas, index: int) -> int | None:
    """The step that step `index` shows or is a close-up of. `None` if it is of an image."""
    if step_at(canvas, index).region is None:
        return index
    return drawing_of_close_up(canvas.steps, index)


def has_pages(canvas: Canvas) -> bool:
    return canvas.can_open_files or any(document.page_count > 1 for document in canvas.documents)


def size_as_seen(canvas: Canvas, number: int, page: int | None) -> tuple[int, int]:
    """Of an attached image, or of a close-up of one whole page."""
    document = document_at(canvas, number, page)
    if page is None or document.page_count == 1:
        return canvas.attachment_sight.size_of(document.overview)
    return canvas.picture_sight.size_of(document.render(page, Region(), 1))


def describe_images(canvas: Canvas, first: int = 0) -> str:
    """Their sizes, as the model sees them."""
    return " ".join(
        "{} is {} × {} pixels.".format(
            label_of(number, document.overview), *size_as_seen(canvas, number, None)
        )
        for number, document in canvas.documents.by_index.items()
        if number >= first and document.page_count == 1
    )


def region_of(close_up: CloseUp) -> Region:
    return Region(close_up.left, close_up.top, close_up.right, close_up.bottom)


def with_target(asked: CloseUp, canvas: Canvas) -> CloseUp:
    """One that names no picture is of whatever was seen whole last."""
    if asked.step is not None and asked.image is not None:
        raise DrawingError("A close-up is of a picture or of an attached image, not of both.")
    if asked.step is not None:
        return asked
    if asked.image is not None:
        return _with_page(asked, asked.image, canvas)
    latest = latest_whole(canvas)
    documents = canvas.documents.by_index
    newest = [number for number in documents if number >= canvas.earlier.images]
    attached_at = canvas.earlier.steps if newest else 0
    if latest is not None and latest >= attached_at and asked.page is None:
        return replace(asked, step=latest)
    numbers = newest or list(documents)
    if asked.page is not None:
        with_pages = [n for n, document in documents.items() if document.page_count > 1]
        newest_with_pages = [n for n in with_pages if n in numbers]
        numbers = newest_with_pages or with_pages or numbers
    if len(numbers) == 1:
        return _with_page(asked, numbers[0], canvas)
    if numbers:
        raise DrawingError("Say which image the close-up is of, as in attachment:0.")
    raise DrawingError("A close-up needs a drawing, and there is none yet.")


def _with_page(asked: CloseUp, number: int, canvas: Canvas) -> CloseUp:
    document = document_at(canvas, number, asked.page)
    if asked.page is None and document.page_count > 1:
        raise DrawingError(
            f"attachment:{number} has {document.page_count:,} pages. Say which page."
        )
    is_paged = document.file is not None and document.file.has_pages
    return replace(asked, image=number, page=(asked.page or 1) if is_paged else None)


def of_a_whole_picture(asked: CloseUp, canvas: Canvas) -> CloseUp:
    """The same region, though it may have been asked for in a close-up."""
    asked = with_target(asked, canvas)
    inner = region_of(asked)
    if not all(0 <= side <= 1 for side in inner) or min(inner.width, inner.height) <= 0:
        raise _no_region(inner)
    if not math.isfinite(asked.rotate):
        raise DrawingError("rotate must be a number of degrees.")
    outer = replace(WHOLE, image=asked.image, page=asked.page)
    if asked.step is not None:
        step = step_at(canvas, asked.step)
        outer = replace(step.region or WHOLE, step=whole_of(canvas, asked.step))
        if asked.page not in (None, outer.page or 1):
            raise DrawingError(
                f"Picture {asked.step + 1} is not of page {asked.page}. Name only one of them."
            )
        if outer.rotate % 90:
            raise DrawingError(
                f"Picture {asked.step + 1} is slanted. Take the close-up of what it was cut from."
            )
        inner = inner.turned(-int(outer.rotate))
    box = region_of(outer).part(inner)
    if min(box.width, box.height) < MIN_CLOSE_UP - 1e-12:
        raise _no_region(region_of(asked))
    rotate, enhance = outer.rotate + asked.rotate, outer.enhance or asked.enhance
    return replace(outer, **box._asdict(), rotate=rotate, enhance=enhance)


def _no_region(region: Region) -> DrawingError:
    return DrawingError(
        f"({', '.join(f'{side:g}' for side in region)}) is not a region: it needs fractions from 0 "
        f"to 1, with right beyond left and bottom beyond top by at least {MIN_CLOSE_UP} of the "
        "whole picture."
    )
