"""A drawing that is ready to render, and the ways to one. Cleaning itself runs in a worker."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from chainofimages._core.errors import DrawingError
from chainofimages._runtime import workers
from chainofimages._svg.limits import MAX_CHARS, MAX_LETTERS, SECONDS, Framing, check_size
from chainofimages._svg.scan import Picture, only_picture

Sizes = Mapping[str, tuple[int, int]]  # of the attached images, by their links

_BOOKMARKS = [f'<g id="chainofimages-bookmark-{number}"/>' for number in (1, 2)]
_CLEAN_BOOKMARK = re.compile(r'<g [^<>]*?id="chainofimages-bookmark-\d"[^<>]*?/>')
# With a reference, or a selector that counts siblings, one element can change how another looks.
_ENTANGLED = ("href", "url(", "chainofimages-bookmark")
_PLAIN_STYLE = re.compile(r"(?:[^:+~{}]|:last-child|\{[^{}]*+\})*+")


class CleanSvg(str):
    """SVG text that has passed every check. Rasterizers take it without cleaning it again."""

    width: int
    height: int
    warnings: tuple[str, ...]
    attachments: dict[str, float]  # for each attached image in it, its longer side in pixels
    is_fitted: bool  # whether its frame follows from its contents

    def with_text(self, text: str) -> "CleanSvg":
        other = CleanSvg(text)
        vars(other).update(vars(self))
        return other


def clean(svg: str, size: int) -> CleanSvg:
    """Prepare whatever text a rasterizer was handed."""
    check_size(size)
    if isinstance(svg, CleanSvg) and max(svg.width, svg.height) == size:
        return svg
    if len(svg) > MAX_CHARS:
        raise DrawingError(f"The drawing has more than {MAX_CHARS:,} characters.")
    picture = only_picture(svg)
    drawing = _in_a_worker(picture.xml, Framing(size), {})
    drawing.warnings = (*picture.warnings, *drawing.warnings)
    return drawing


@dataclass(frozen=True)
class _Growth:
    """A drawing that has only gained elements since its first picture."""

    body: str  # all of it so far, without the end tags
    end_tags: str
    head: str  # the body of the first picture
    newest: str = ""  # the last elements added, which `:last-child` may yet restyle
    settled: str = ""  # those between the head and the newest, already clean
    warnings: tuple[str, ...] = ()


class Cleaner:
    """Cleans the pictures of one sketchpad in turn.

    A drawer with many markers would have its first elements cleaned again at each. So where a
    picture only adds to the one before it, the clean text of the elements between is reused.
    """

    def __init__(self) -> None:
        self._growth: _Growth | None = None

    def clean(self, picture: Picture, framing: Framing, sizes: Sizes) -> CleanSvg:
        if framing.region is not None:
            return _in_a_worker(picture.xml, framing, sizes)
        body = picture.xml.removesuffix(picture.end_tags)
        growth = self._growth
        self._growth = None
        is_sized_by_labels = framing.grows_within and "<text" in body
        only_adds = growth and not is_sized_by_labels and _only_adds(picture, body, growth)
        if growth and only_adds and (grown := self._grow(growth, body, framing)):
            return grown
        drawing = _in_a_worker(picture.xml, framing, sizes)
        if not drawing.is_fitted and _can_grow(picture):
            self._growth = _Growth(body, picture.end_tags, head=body)
        return drawing

    def _grow(self, growth: _Growth, body: str, framing: Framing) -> CleanSvg | None:
        """`None` if the new elements change the frame."""
        added = body[len(growth.body) :]
        xml = growth.head + growth.newest.join(_BOOKMARKS) + added + growth.end_tags
        drawing = _in_a_worker(xml, framing, {})
        if drawing.is_fitted:
            return None
        head, newly_settled, rest = _CLEAN_BOOKMARK.split(drawing)
        settled = growth.settled + newly_settled
        drawing = drawing.with_text(head + settled + rest)
        drawing.warnings = tuple(dict.fromkeys((*growth.warnings, *drawing.warnings)))
        self._growth = _Growth(body, growth.end_tags, growth.head, added, settled, drawing.warnings)
        return drawing


def _can_grow(picture: Picture) -> bool:
    styles = re.findall(r"<style\b[^>]*+>([^<]*+)", picture.xml.replace("&gt;", ">"))
    return (
        bool(re.fullmatch(r"(?:</g>)*</svg>", picture.end_tags))
        and not any(word in picture.xml for word in _ENTANGLED)
        and all(map(_PLAIN_STYLE.fullmatch, styles))
    )


def _only_adds(picture: Picture, body: str, growth: _Growth) -> bool:
    added = body[len(growth.body) :]
    has_few_letters = len(body) < MAX_LETTERS or "<text" not in body
    return (
        picture.only_adds
        and picture.end_tags == growth.end_tags
        and body.startswith(growth.body)
        and has_few_letters
        and not any(word in added for word in (*_ENTANGLED, "<style"))
    )


def _in_a_worker(xml: str, framing: Framing, sizes: Sizes) -> CleanSvg:
    return workers.call(_prepare, xml, framing, sizes, seconds=SECONDS)


def _prepare(xml: str, framing: Framing, sizes: Sizes) -> CleanSvg:
    from chainofimages._svg.prepare import prepare  # Only a worker needs its libraries.

    text, facts = prepare(xml, framing, sizes)
    drawing = CleanSvg(text)
    vars(drawing).update(facts)
    return drawing
