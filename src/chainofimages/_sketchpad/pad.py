"""`Sketchpad`: the pictures of one question, and the limits on them."""

import os
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, excerpt
from chainofimages._core.images import ImageLike, is_blank, on_white
from chainofimages._core.values import CloseUp, Edit, Fault, Scene, Step, Table
from chainofimages._inputs.tables import as_tables
from chainofimages._protocols import Figure, Imaginer, Language, Rasterizer
from chainofimages._runtime import scope, telemetry
from chainofimages._runtime.backends import blaming
from chainofimages._sketchpad import photos, results
from chainofimages._sketchpad.settings import DEFAULT, Settings
from chainofimages._sketchpad.tools import Tool, definitions, item_of
from chainofimages._svg.edits import edited
from chainofimages._svg.limits import MIN_CLOSE_UP
from chainofimages._svg.scan import Picture, only_picture
from chainofimages.rasterizers._drawing import prepared

_BLANK = Fault("The picture is blank: nothing visible was drawn.")
_WHOLE = CloseUp(0, 0, 1, 1)


class Sketchpad:
    """The pictures of one question. Add to it yourself, or give it to a model as tools.

    The keywords are those of `ChainOfImages` and its `run`. Here `max_chars` and `timeout` bound
    each item. Threads that share a sketchpad take turns.
    """

    def __init__(
        self,
        *,
        images: Iterable[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        rasterizer: Rasterizer = DEFAULT.rasterizer,
        imaginer: Imaginer | None = None,
        languages: Sequence[Language] = (),
        size: int = DEFAULT.size,
        max_steps: int = DEFAULT.max_steps,
        max_chars: int = DEFAULT.max_chars,
        max_pixels: int = DEFAULT.max_pixels,
        timeout: float = DEFAULT.timeout,
    ) -> None:
        self._settings = Settings(
            rasterizer, imaginer, languages, size, max_steps, max_chars, max_pixels, timeout
        )
        self._lock = threading.RLock()
        self._steps: dict[int, Step] = {}
        self._drawings: dict[int, str] = {}  # the XML of each whole drawing, by its step
        self._wholes: dict[int, CloseUp] = {}  # each close-up, with the step or image it is of
        self._count = self._pixels = 0
        self._last_step = time.monotonic()
        if isinstance(images, Image | bytes | str | os.PathLike):
            raise ChainOfImagesError("images must be a list, even of one image.")
        with blaming("question's images"):
            self._images = dict(enumerate(photos.load(given, self._admit) for given in images))
        self._data = as_tables(data)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The pictures so far."""
        return tuple(self._steps.values())

    @property
    def images(self) -> tuple[Image, ...]:
        """The question's images: upright, in RGB, and at their full size."""
        return tuple(self._images.values())

    @property
    def data(self) -> Mapping[str, Table]:
        """The question's tables."""
        return MappingProxyType(self._data)

    def add(self, item: str | Figure | Edit | CloseUp | Scene) -> Step:
        """Make one picture. A `DrawingError` says why it could not, and changes nothing."""
        if not isinstance(item, str | Figure | Edit | CloseUp | Scene):
            raise TypeError(
                f"Add SVG text, a Figure, an Edit, a CloseUp or a Scene, not {item!r:.60}."
            )
        if len(text := text_of(item)) > self._settings.max_chars:
            raise LimitError(f"The item is longer than max_chars={self._settings.max_chars}.")
        with scope.Scope(self._settings.timeout).entered():
            return self._add(only_picture(item) if isinstance(item, str) else item, text)

    def tools(self, *, format: results.Format = "openai") -> list[dict[str, Any]]:
        """`draw`, `edit` and `zoom`, for a client's `tools` argument.

        Args:
            format: `"openai"` for Chat Completions, `"openai-responses"` or `"anthropic"`.
        """
        return results.declared(self._tools(), format)

    def call(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        format: results.Format = "openai",
        id: str = "",
    ) -> list[dict[str, Any]]:
        """Serve a model's tool call. A bad one gives text that the model can act on.

        Args:
            arguments: As the API gave them: JSON text, or a dictionary.
            id: The call's id.

        Returns:
            Messages for Chat Completions, input items for Responses, or the content blocks of a
                user turn for Anthropic.
        """
        results.check_format(format)
        return results.delivered(self._serve(name, arguments), id, format)

    def _tools(self) -> list[Tool]:
        return definitions(self._settings.languages, self._images, self._data)

    def _serve(self, name: str, arguments: object) -> results.Result:
        try:
            with self._lock:
                return results.shown(self.add(item_of(name, arguments)), self._count)
        except (DrawingError, LimitError) as error:
            return results.Result(str(error), refused=True)

    def _add(self, item: Picture | Figure | Edit | CloseUp | Scene, text: str) -> Step:
        """`add`, for the loop, which has scanned the drawer's text and keeps it in the step."""
        with self._lock, telemetry.span("chainofimages.picture"):
            scope.check()
            if len(self._steps) >= self._settings.max_steps:
                raise LimitError(f"The pictures passed max_steps={self._settings.max_steps}.")
            match item:
                case Picture():
                    step = self._draw(item.xml, item.warnings)
                case Figure():
                    step = self._figure(item)
                case Edit():
                    step = self._draw(
                        *edited(self._drawing("An edit", item.step)[1], item.id, item.svg)
                    )
                case CloseUp():
                    step = self._close_up(item)
                case Scene():
                    step = self._imagine(item.prompt)
            telemetry.note(
                {
                    "chainofimages.kind": type(item).__name__,
                    "chainofimages.warnings": len(step.warnings),
                }
            )
            now = time.monotonic()
            step = self._steps[self._count] = replace(
                step, text=text, seconds=now - self._last_step
            )
            self._count, self._last_step = self._count + 1, now
            return step

    def _draw(self, xml: str, warnings: Sequence[str], region: CloseUp | None = None) -> Step:
        size, sizes = self._settings.size, {n: image.size for n, image in self._images.items()}
        with blaming("rasterizer"):
            drawing = prepared(xml, size, region, sizes)
            complete = photos.embedded(drawing, self._images)
            image = self._admit(self._settings.rasterizer.rasterize(complete, size=size))
        found = [*warnings, *drawing.warnings, *_warnings(image), *[_BLANK] * is_blank(image)]
        image.info.pop("warnings", None)
        if region is None:
            self._drawings[self._count] = xml
        return Step(text="", svg=str(drawing), image=image, warnings=tuple(dict.fromkeys(found)))

    def _figure(self, figure: Figure) -> Step:
        language = figure.language
        if isinstance(language, str):
            offered = {known.name: known for known in self._settings.languages}
            if language == "svg":
                return self._draw(*only_picture(figure.source)[1:3])
            if language not in offered:
                names = ", ".join(["svg", *offered])
                raise DrawingError(f"There is no language {excerpt(language)}. There are: {names}.")
            language = offered[language]
        with blaming(f"language {language.name}"):
            picture = only_picture(language.to_svg(figure.source, data=self.data))
        step = self._draw(picture.xml, picture.warnings)
        return replace(step, source=figure.source, language=language.name)

    def _imagine(self, prompt: str) -> Step:
        if self._settings.imaginer is None:
            raise ChainOfImagesError("A Scene was asked for, but no imaginer was given.")
        with blaming("imaginer"):
            image = self._admit(self._settings.imaginer.imagine(prompt))
        return Step(text="", svg=None, image=image, warnings=_warnings(image))

    def _close_up(self, asked: CloseUp) -> Step:
        region = self._resolved(asked)
        if region.step in self._drawings:
            step = self._draw(self._drawings[region.step], (), region)
        else:
            whole = (
                self._images[region.image]
                if region.image is not None
                else self._step(region.step).image
            )
            part = photos.cut(whole, region, self._settings.size)
            # An evaluation's controls stand in for the rasterizer, and replace this picture too.
            part = getattr(self._settings.rasterizer, "_instead_of", lambda same: same)(part)
            step = Step(text="", svg=None, image=self._admit(part))
        self._wholes[self._count] = region
        latest = region.step is not None and region.step == max(self._drawings, default=None)
        return replace(step, region=replace(region, step=None) if latest else region)

    def _resolved(self, asked: CloseUp) -> CloseUp:
        """The same region, as one of a whole picture that it names."""
        if asked.step is not None and asked.image is not None:
            raise DrawingError("A close-up is of a picture or of an attached image, not of both.")
        if asked.step is not None:
            self._step(asked.step)
            outer = self._wholes.get(asked.step, replace(_WHOLE, step=asked.step))
        elif asked.image is not None or (len(self._images) == 1 and not self._drawings):
            outer = replace(_WHOLE, image=min(self._images) if asked.image is None else asked.image)
        else:
            outer = replace(_WHOLE, step=self._drawing("A close-up", None)[0])
        if outer.image is not None and outer.image not in self._images:
            known = ", ".join(f"attachment:{number}" for number in self._images) or "none"
            raise DrawingError(f"There is no attachment:{outer.image}. There are: {known}.")
        sides = (
            (asked.left, asked.right, outer.left, outer.right),
            (asked.top, asked.bottom, outer.top, outer.bottom),
        )
        if not all(
            0 <= a < b <= 1 and (b - a) * (high - low) >= MIN_CLOSE_UP - 1e-12
            for a, b, low, high in sides
        ):
            raise DrawingError(
                f"({asked.left:g}, {asked.top:g}, {asked.right:g}, {asked.bottom:g}) is not a "
                "region: it needs "
                f"fractions from 0 to 1, with right beyond left and bottom beyond top by at least "
                f"{MIN_CLOSE_UP} of the whole picture."
            )
        (left, right), (top, bottom) = (
            [low + n * (high - low) for n in ends] for *ends, low, high in sides
        )
        return replace(outer, left=left, top=top, right=right, bottom=bottom)

    def _step(self, index: int | None) -> Step:
        if index not in self._steps:
            known = f"{min(self._steps) + 1} to {self._count}" if self._steps else "none yet"
            raise DrawingError(f"There is no such picture. The pictures are: {known}.")
        return self._steps[index]

    def _drawing(self, need: str, index: int | None) -> tuple[int, str]:
        """The step and XML of the latest drawing, or of the one that step `index` shows."""
        if index is None and not self._drawings:
            raise DrawingError(f"{need} needs a drawing, and there is none yet.")
        if index is not None and self._step(index).region:
            index = self._wholes[index].step
        elif index is None:
            index = max(self._drawings)
        if index not in self._drawings:
            raise DrawingError(f"{need} needs a drawing, and that picture is not one.")
        return index, self._drawings[index]

    def _admit(self, image: Image) -> Image:
        if not isinstance(image, Image):
            raise TypeError(f"expected a Pillow image, not {type(image).__name__}")
        if self._pixels + image.width * image.height > self._settings.max_pixels:
            raise LimitError(f"The pictures passed max_pixels={self._settings.max_pixels}.")
        image = on_white(image)
        self._pixels += image.width * image.height
        return image


def text_of(item: str | Figure | Edit | CloseUp | Scene) -> str:
    match item:
        case Figure(text, _) | Edit(_, str(text)) | Scene(text) | str(text):
            return text
    return ""


def _warnings(image: Image) -> tuple[str, ...]:
    notes = image.info.get("warnings", ())
    return (
        (notes,)
        if isinstance(notes, str)
        else tuple(n if isinstance(n, str) else str(n) for n in notes)
    )
