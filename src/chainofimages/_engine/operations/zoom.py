"""Look closely at a region. A model may write its box in any unit, with or without names."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError
from chainofimages._core.pixels import adjusted, cut
from chainofimages._core.replies.answers import is_marked
from chainofimages._core.sight import Boxes
from chainofimages._core.values import CloseUp, Step
from chainofimages._documents.search.framing import print_to_show, words_within
from chainofimages._engine.canvas import (
    WHOLE,
    Canvas,
    describe_images,
    document_at,
    has_pages,
    of_a_whole_picture,
    region_of,
    size_as_seen,
    step_at,
    with_target,
)
from chainofimages._engine.operation import (
    Argument,
    Operation,
    ReplyText,
    Tool,
    Written,
    with_types,
)
from chainofimages._engine.renderer import Renderer
from chainofimages._svg.scan import Picture

SIDES = ("left", "top", "right", "bottom")
UNITS: dict[Boxes, str] = {
    "fractions": "fractions from 0 to 1",
    "thousandths": "thousandths, from 0 to 1000",
    "pixels": "pixels of the picture as you see it",
}
_OTHER_NAMES = {
    "left": ("x1", "xmin", "x_min", "x", "l"),
    "top": ("y1", "ymin", "y_min", "y", "t"),
    "right": ("x2", "xmax", "x_max", "r"),
    "bottom": ("y2", "ymax", "y_max", "b"),
    "width": ("w",),
    "height": ("h",),
}
_SIDE_NAMED = {name: side for side, names in _OTHER_NAMES.items() for name in (side, *names)}
_LISTS = ("bbox_2d", "box_2d", "bbox", "box")  # Gemini's box_2d has y first, in thousandths.
NAMES = (*_SIDE_NAMED, *_LISTS)
_NUMBER = r"-?(?:\d{1,9}+\.?\d*+|\.\d++)"
_VALUE = rf"""["']?(?:([A-Za-z]\w{{0,9}}+)["']? ?[=:] ?)?({_NUMBER})(%|px)?"""
FOUR_VALUES = r"[ ,()\[\]]++".join([_VALUE] * 4)
_SLACK = 0.05  # of a side, by which a box may overshoot the picture's edge
_THUMBNAIL_SIDE = 400
_SIDES = "left=..., top=..., right=..., bottom=..."
_OPTIONS = (
    'After the box you may add "rotate=90", to turn it clockwise, and "enhance", for more contrast.'
)
_TARGET = (
    r"(?:(?P<kind>attachment|(?:attached )?image|picture)[: ]{0,2}(?P<number>\d{1,6})|drawing"
    r"|document)"
)
_SENTENCE = re.compile(
    rf"\bclose[- ]?up(?: (?:of|on|in))?(?: page (?P<page_first>\d{{1,6}})(?: (?:of|in))?)?(?: "
    rf"(?:the )?{_TARGET})?"
    r"(?:[, (#]{1,2}page[ =](?P<page>\d{1,6})\)?)?"
    rf"[*_ ]*+:[*_ `(\[{{]*+(?:page[ =](?P<page_inside>\d{{1,6}}), ?)?(?P<box>{FOUR_VALUES})"
    r"(?P<options>(?:[)\]]?[ ,;]++(?:and )?(?:page|rotate|enhance)\b(?: ?[=: ] ?(?:-?\d{1,6}|true"
    r"|false))?)*+)",
    re.IGNORECASE,
)
_OPTION = re.compile(
    r"(page|rotate|enhance)\W*?(-?\d+|true|false|(?=[\s,;]*(?:and |page|rotate|enhance|$)))"
)
# As Qwen's and Gemini's own tools take a box.
_JSON_BOX = re.compile(r'\{[^{}]{0,300}?"b?box_2d"\s*+:[^{}]{0,300}+\}')
_ASKS_FOR_A_BOX = re.compile(
    r"\b(?:b?box_2d|bbox|bounding|coordinates|locate|detect)|\b(?:give|return|output|draw)\b[^.?]{0,30}\bbox",
    re.IGNORECASE,
)
_ATTEMPT = re.compile(
    r"(?im)^[\s*_#>-]{0,9}+(?:close[- ]?up|zoom(?: in)?|crop(?=[^\n]{0,99}[\d<(]))"
    r"\b(?:[^\n:.]{0,40}:| ?\()"
    r"""|<tool_call>|"(?:name|tool)"\s*+:\s*+"(?:zoom|close|image_zoom)"""
)


class WrittenBox(NamedTuple):
    sides: Sequence[float]  # left, top, right and bottom
    unit: Boxes | None = None  # if the model has said


def box_in_text(text: str) -> WrittenBox:
    """From text that `FOUR_VALUES` matches."""
    names, numbers, units = zip(*re.findall(_VALUE, text), strict=True)
    values = [
        float(number) / 100 if unit == "%" else float(number)
        for number, unit in zip(numbers, units, strict=True)
    ]
    # A side with no name is the one that its place says.
    named = {name.lower() or side: v for name, side, v in zip(names, SIDES, values, strict=True)}
    return WrittenBox(_in_order(named), "pixels" if "px" in units else None)


def box_in_arguments(arguments: Mapping[str, Any]) -> WrittenBox:
    for name in _LISTS:
        if name in arguments:
            values = [float(number) for number in re.findall(_NUMBER, str(arguments[name]))]
            if len(values) != len(SIDES):
                raise DrawingError(f"{name} must be four numbers.")
            if name == "box_2d":
                top, left, bottom, right = values
                return WrittenBox((left, top, right, bottom), "thousandths")
            return WrittenBox(values)
    try:
        return WrittenBox(
            _in_order({k: float(v) for k, v in arguments.items() if k in _SIDE_NAMED})
        )
    except (TypeError, ValueError):
        raise DrawingError("Each side must be a number.") from None


def _in_order(named: Mapping[str, float]) -> list[float]:
    if {"x0", "y0", "x1", "y1"} == named.keys():
        return [named[name] for name in ("x0", "y0", "x1", "y1")]
    sides = {_SIDE_NAMED.get(name, name): value for name, value in named.items()}
    for start, end, length in (("left", "right", "width"), ("top", "bottom", "height")):
        if start in sides and length in sides:
            sides.setdefault(end, sides[start] + sides[length])
    if missing := [side for side in SIDES if side not in sides]:
        raise DrawingError(f"A box needs {', '.join(missing)}.")
    return [sides[side] for side in SIDES]


def _one_reading(
    box: WrittenBox, size: tuple[int, int], taught: Boxes, *, drawn: bool
) -> list[float]:
    """The box's one reading on a picture that is seen at `size`, or else advice.

    Fractions are always understood, and so is the unit that the model was `taught`. Another unit
    is taken only if no third one fits. A picture that was `drawn` has units of its own too.
    """
    width, height = size
    wholes = {
        "fractions": (1, 1, 1, 1),
        "thousandths": (1000, 1000, 1000, 1000),
        "pixels": (width, height, width, height),
    }
    readings = {
        unit: [side / whole for side, whole in zip(box.sides, lengths, strict=True)]
        for unit, lengths in wholes.items()
    }
    fitting = {
        unit: sides
        for unit, sides in readings.items()
        if all(-_SLACK <= side <= 1 + _SLACK for side in sides)
    }
    has_fractions = any(0 < side < 1 for side in box.sides)
    chosen = next(
        (fitting[unit] for unit in ("fractions", box.unit or taught) if unit in fitting), None
    )
    if has_fractions and "fractions" not in fitting:  # The units are mixed.
        chosen = None
    elif chosen is None and not drawn and len(set(map(tuple, fitting.values()))) == 1:
        chosen = next(iter(fitting.values()))
    if chosen is None:
        problem = "could be in pixels or in other units" if fitting else "lies outside the picture"
        spelled = ", ".join(f"{side:g}" for side in box.sides)
        raise DrawingError(f"The box ({spelled}) {problem}. Give its sides in {UNITS[taught]}.")
    return [min(max(side, 0), 1) for side in chosen]


class Zoom(Operation[CloseUp]):
    requests = (CloseUp,)
    openings = ("close-up", "close up", "closeup", "zoom")

    def make(self, request: CloseUp, canvas: Canvas, renderer: Renderer) -> Step:
        region = of_a_whole_picture(request, canvas)
        size = renderer.size
        caption = _caption(region, canvas)
        whole = None if region.step is None else step_at(canvas, region.step)
        if whole and whole.drawing is not None:
            picture = Picture("", whole.drawing, whole.faults)
            step = renderer.render(picture, canvas, caption=caption, region=region)
            return replace(step, image=adjusted(step.image, region.rotate, region.enhance))
        page, words = None, ""
        if whole:
            image = cut(whole.image, region_of(region), size)
        else:
            document = document_at(canvas, region.image or 0)
            number = region.page or 1
            image = document.render(number, region_of(region), size)
            words = words_within(region_of(region), print_to_show(document, number))
            if document.page_count > 1:
                page = document.thumbnail(number, _THUMBNAIL_SIDE)
        image = adjusted(image, region.rotate, region.enhance)
        return Step(
            text="", svg=None, image=image, region=region, caption=caption, words=words, page=page
        )

    def tool(self, canvas: Canvas) -> Tool:
        about = (
            "Look closely at a region of a picture, of an earlier close-up, or of an attached "
            "image, at full detail. The origin is the top left corner. "
            f"{describe_images(canvas)}"
        )
        side = Argument(
            "number",
            f"In {UNITS[canvas.attachment_sight.boxes]}.",
            required=not has_pages(canvas),
        )
        arguments = dict.fromkeys(SIDES, side) | {
            "picture": Argument("integer", "The N of Picture N. By default, the latest whole one."),
            "image": Argument("integer", "Instead of a picture: the N of attachment:N."),
            "page": Argument("integer", "For a document: which page, counted from 1."),
            "rotate": Argument("number", "Degrees by which to turn the close-up clockwise."),
            "enhance": Argument("boolean", "Stretch the contrast, for faint print."),
        }
        return Tool("zoom", about.strip(), arguments, other_names=(*NAMES, "label", "img_idx"))

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> CloseUp:
        image = arguments.get("image", arguments.get("img_idx"))
        # A framework's strict mode sends every argument, with 0 for one that has no use.
        picture = arguments.get("picture") or None
        if image == 0 and (picture or not canvas.images):
            image = None
        if not isinstance(image, int | None):
            raise DrawingError("image must be the N of attachment:N.")
        target = replace(
            WHOLE,
            image=image,
            step=picture - 1 if picture else None,
            page=arguments.get("page") or None,
            rotate=arguments.get("rotate", 0),
            enhance=arguments.get("enhance", False),
        )
        if target.page and not arguments.keys() & NAMES:
            return target
        return _read_box(box_in_arguments(arguments), target, canvas)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        names = [
            f"attachment:{number}, page 2" if document.page_count > 1 else f"attachment:{number}"
            for number, document in canvas.documents.by_index.items()
        ]
        if names:
            yield f"To see a detail at full resolution, write {_syntax(canvas, names[0])}."
        if canvas.steps:
            yield _for_a_region(canvas)
        if has_pages(canvas):
            yield (
                'For a document, name the page, as in "Close-up of page 2: 0, 0, 1, 1" for all of '
                "it."
            )
        if canvas.documents:
            yield _OPTIONS

    def suggest(self, step: Step, canvas: Canvas) -> Iterator[str]:
        if step.region is None:
            yield _for_a_region(canvas)
        else:
            yield (
                f"To look closer still, write {_syntax(canvas, 'picture N')}. If you "
                "name no picture, the region is of the whole drawing or image."
            )

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        for match in _SENTENCE.finditer(turn.text):
            yield Written(*match.span(), partial(_read_sentence, match))
        is_call = "<tool_call>" in turn.text
        if is_call or not (is_marked(turn.text) or _ASKS_FOR_A_BOX.search(turn.question)):
            for match in _JSON_BOX.finditer(turn.text):
                with suppress(ValueError):
                    yield Written(*match.span(), partial(self._read_json, json.loads(match[0])))

    def _read_json(self, arguments: Mapping[str, Any], canvas: Canvas) -> CloseUp:
        return self.read_call(with_types(self.tool(canvas), arguments), canvas)

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        if _ATTEMPT.search(unread):
            return f"A request was not understood. Write a close-up as {_syntax(canvas)}."
        return None


def _for_a_region(canvas: Canvas) -> str:
    return f"To look at a region, write {_syntax(canvas)}."


def _syntax(canvas: Canvas, whole: str = "") -> str:
    start = f"Close-up of {whole}" if whole else "Close-up"
    return f'"{start}: {_SIDES}" in {UNITS[canvas.attachment_sight.boxes]}'


def _read_sentence(match: re.Match[str], canvas: Canvas) -> CloseUp:
    kind = (match["kind"] or "").lower()
    number = int(match["number"] or 0)
    if kind == "picture":
        target = replace(WHOLE, step=max(number - 1, 0))
    elif kind == "attachment":
        target = replace(WHOLE, image=number)
    elif kind:  # "Image 1" is the first one, and so is "image 0".
        target = replace(WHOLE, image=max(number - 1, 0))
    else:
        target = WHOLE
    options = dict(_OPTION.findall(match["options"].lower()))
    page = next(
        filter(None, (*match.group("page_first", "page", "page_inside"), options.get("page"))), ""
    )
    target = replace(
        target,
        page=int(page) if page.isdecimal() else None,
        rotate=int(angle) if (angle := options.get("rotate", "")).lstrip("-").isdecimal() else 0,
        enhance=options.get("enhance", "false") not in ("false", "0"),
    )
    return _read_box(box_in_text(match["box"]), target, canvas)


def _read_box(box: WrittenBox, target: CloseUp, canvas: Canvas) -> CloseUp:
    target = with_target(target, canvas)
    if target.step is None:
        size = size_as_seen(canvas, target.image or 0, target.page)
        is_drawn = False
    else:
        step = step_at(canvas, target.step)
        size = canvas.picture_sight.size_of(step.image)
        is_drawn = step.svg is not None
    left, top, right, bottom = _one_reading(
        box, size, canvas.attachment_sight.boxes, drawn=is_drawn
    )
    return replace(target, left=left, top=top, right=right, bottom=bottom)


def _caption(region: CloseUp, canvas: Canvas) -> str:
    whole = f"attachment:{region.image}" if region.step is None else f"picture {region.step + 1}"
    parts = [f"a close-up of {whole}"]
    if region.page and document_at(canvas, region.image or 0).page_count > 1:
        parts.append(f"page {region.page}")
    parts.append(
        f"{region.left:.0%} to {region.right:.0%} across and {region.top:.0%} to "
        f"{region.bottom:.0%} down"
    )
    if region.rotate % 360:
        parts.append(f"turned by {region.rotate:g}°")
    return ", ".join(parts)
