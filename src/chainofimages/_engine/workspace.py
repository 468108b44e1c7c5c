"""The one owner of a question's attachments, tables and pictures, and of their limits.

The loop adds to it what a drawer yields, and a `Sketchpad` what a user or a model's tools ask for.
"""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import IOBase
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.chain import Chain
from chainofimages._core.documents import NAME, Document
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.messages import numbered
from chainofimages._core.protocols import Narrated
from chainofimages._core.values import Fault, Request, Step, Table
from chainofimages._documents.opening import open_document, reopen
from chainofimages._documents.search.pointers import mention_of
from chainofimages._documents.sources import ImageLike, is_path
from chainofimages._engine.canvas import Canvas, Earlier
from chainofimages._engine.operations import operation_for
from chainofimages._engine.renderer import Renderer
from chainofimages._engine.settings import Settings
from chainofimages._runtime import telemetry
from chainofimages._tables.given import as_tables


class Workspace:
    def __init__(self, settings: Settings, *, as_trained: bool = False) -> None:
        """`as_trained` keeps each drawing's view and font, for a model that has learned those."""
        self.settings = settings
        self.renderer = Renderer(settings, as_trained=as_trained)
        self.documents: dict[int, Document] = {}
        self.steps: dict[int, Step] = {}
        self.data: dict[str, Table] = {}
        self.earlier = Earlier()
        self.folders: Sequence[Path] = ()  # from which a model may open files
        self.lock = threading.RLock()
        self.counted_steps = self.counted_pixels = 0  # towards the limits
        self._last_step_at = time.monotonic()

    def restore(self, chain: Chain, new_tables: Iterable[str]) -> None:
        """Start from what earlier questions left. It does not count towards the limits again."""
        count = len(chain.images)
        attached = zip_longest(chain.images, chain.files[:count], chain.recognised[:count])
        self.documents.update(enumerate(starmap(reopen, attached)))
        self.steps.update(enumerate(numbered((*chain.earlier_steps, *chain.steps))))
        self.data.update(chain.data)
        self.earlier = Earlier(
            images=len(self.documents),
            steps=len(self.steps),
            tables=frozenset(chain.data).difference(new_tables),
        )

    def attach(
        self,
        images: Iterable[ImageLike] | Mapping[str, ImageLike],
        data: Mapping[str, Any] | None,
        question: str = "",
    ) -> None:
        """A path's own name may be private, so it is used only if the `question` has all of it."""
        is_one_array = getattr(images, "ndim", None) in (2, 3)
        is_one_file = isinstance(images, str | bytes | IOBase)
        if is_one_array or is_one_file or not isinstance(images, Iterable):
            raise ChainOfImagesError("images must be a list, even of one image.")
        named = (
            images.items()
            if isinstance(images, Mapping)
            else ((_name_in(question, x), x) for x in images)
        )
        for name, given in named:
            document = self.opened(given)
            document.overview.info.pop(NAME, None)
            if name:
                document.overview.info[NAME] = str(name)
            self.documents[max(self.documents, default=-1) + 1] = document
        self.data.update(as_tables(data))

    def opened(self, given: ImageLike) -> Document:
        """Its pixels count towards the limit."""
        document = open_document(given, self._check_pixels)
        self.counted_pixels += document.overview.width * document.overview.height
        return document

    def add(self, narrated: Narrated, canvas: Canvas, *, refuse_faults: bool = False) -> Step:
        """Make one picture. An error changes nothing."""
        request = narrated.request
        with self.lock, telemetry.span("chainofimages.picture"):
            scope.check()
            if self.counted_steps >= self.settings.max_steps:
                raise LimitError(f"The pictures passed max_steps={self.settings.max_steps}.")
            step = operation_for(request).make(request, canvas, self.renderer)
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
            if self.settings.substitute:
                step = self.settings.substitute(step)
            step = self.steps[index] = replace(step, number=index + 1)
            self.counted_steps += 1
            self.counted_pixels += step.image.width * step.image.height
            self._last_step_at = now
            return step

    def preview(self, request: Request, canvas: Canvas) -> Step:
        with self.lock:
            step = operation_for(request).make(request, canvas, self.renderer)
            self.renderer.previewed = None if step.warnings or step.language else step
            return step

    def mark_as_false(self, indexes: Iterable[int], reason: str) -> None:
        for index in indexes:
            others = (warning for warning in self.steps[index].warnings if warning != reason)
            self.steps[index] = replace(self.steps[index], warnings=(*others, Fault(reason)))

    def _check_pixels(self, image: Image) -> None:
        self.renderer.check_pixels(image, self.counted_pixels)


def _name_in(question: str, given: Any) -> str:
    name = Path(given).name if is_path(given) and Path(given).suffix else ""
    return name if name and mention_of(name).search(question) else ""
