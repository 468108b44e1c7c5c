"""The pictures of one question, and the limits on them. The loop and every tool work on this."""

import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import IOBase
from itertools import starmap, zip_longest
from typing import Any

from PIL.Image import Image

from chainofimages._chain.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError
from chainofimages._core.sight import UNLIMITED
from chainofimages._core.values import Request, Step
from chainofimages._inputs.documents.opening import open_document, reopen
from chainofimages._inputs.images import ImageLike
from chainofimages._inputs.tables.given import as_tables
from chainofimages._runtime import scope, telemetry
from chainofimages._sketchpad.contents import Contents
from chainofimages._sketchpad.operations import operation_for
from chainofimages._sketchpad.renderer import Renderer
from chainofimages._sketchpad.settings import Settings


class Board:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.contents = Contents(languages=settings.languages, sight=settings.sight or UNLIMITED)
        self.lock = threading.RLock()
        self._renderer = Renderer(settings)
        self._counted_steps = self._counted_pixels = 0  # towards the limits
        self._last_step_at = time.monotonic()

    def restore(self, chain: Chain) -> None:
        """Start from what earlier questions left. It does not count towards the limits again."""
        attached = zip_longest(chain.images, chain.files[: len(chain.images)])
        self.contents.documents = dict(enumerate(starmap(reopen, attached)))
        self.contents.newest_images = range(len(chain.images))
        self.contents.data = dict(chain.data)
        self.contents.steps = dict(enumerate((*chain.earlier_steps, *chain.steps)))

    def attach(self, images: Iterable[ImageLike], data: Mapping[str, Any] | None) -> None:
        is_one_array = getattr(images, "ndim", None) in (2, 3)
        is_one_file = isinstance(images, str | bytes | IOBase)
        if is_one_array or is_one_file or not isinstance(images, Iterable):
            raise ChainOfImagesError("images must be a list, even of one image.")
        contents, numbers = self.contents, []
        for given in images:
            document = open_document(given, self._check_pixels)
            self._counted_pixels += document.overview.width * document.overview.height
            numbers.append(max(contents.documents, default=-1) + 1)
            contents.documents[numbers[-1]] = document
        if numbers:
            contents.newest_images, contents.attached_at = numbers, contents.next_step
        contents.data |= as_tables(data)

    def add(
        self,
        request: Request,
        text: str,
        *,
        words: str = "",
        caption: str = "",
        refuse_faults: bool = False,
    ) -> Step:
        """Make one picture, whose step keeps `text`. An error changes nothing."""
        with self.lock, telemetry.span("chainofimages.picture"):
            scope.check()
            if self._counted_steps >= self.settings.max_steps:
                raise LimitError(f"The pictures passed max_steps={self.settings.max_steps}.")
            step = operation_for(request).make(request, self.contents, self._renderer)
            if refuse_faults and step.faults:
                raise DrawingError(" ".join(step.faults))
            self._check_pixels(step.image)
            telemetry.note(
                {
                    "chainofimages.kind": type(request).__name__,
                    "chainofimages.warnings": len(step.warnings),
                }
            )
            now = time.monotonic()
            step = replace(
                step,
                text=text,
                words=words or step.words,
                caption=caption or step.caption,
                seconds=now - self._last_step_at,
            )
            if self.settings.substitute:
                step = self.settings.substitute(step)
            self.contents.steps[self.contents.next_step] = step
            self._counted_steps += 1
            self._counted_pixels += step.image.width * step.image.height
            self._last_step_at = now
            return step

    def add_alone(self, request: Request) -> Step:
        """`add`, outside a run: the limits on text and time apply to this one request."""
        text = operation_for(request).text_of(request)
        if len(text) > self.settings.max_chars:
            raise LimitError(f"The item is longer than max_chars={self.settings.max_chars}.")
        with scope.Scope(self.settings.timeout).entered():
            return self.add(request, text)

    def forget(self, *, steps: int, files: int) -> None:
        """Keep only the latest so many steps, images and tables, and start the limits anew."""
        contents = self.contents
        kept: list[tuple[dict[Any, Any], int]] = [
            (contents.steps, steps),
            (contents.documents, files),
            (contents.data, files),
        ]
        for store, count in kept:
            for key in list(store)[:-count]:
                del store[key]
        self._counted_steps = self._counted_pixels = 0

    def _check_pixels(self, image: Image) -> None:
        self.settings.check_pixels(image, self._counted_pixels)
