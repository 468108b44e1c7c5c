"""Draw a picture, in SVG or in a language, and edit one element of it."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.protocols import Language
from chainofimages._core.text import Fence, blanked, fences_in
from chainofimages._core.values import Request, Step
from chainofimages._engine.canvas import (
    Canvas,
    describe_images,
    has_pages,
    language_named,
    latest_whole,
    size_as_seen,
    step_at,
    whole_of,
)
from chainofimages._engine.operation import Argument, Operation, ReplyText, Tool, Written
from chainofimages._engine.renderer import LINK, Renderer
from chainofimages._runtime.backends import blaming
from chainofimages._svg.edits import edited
from chainofimages._svg.names import SHAPES
from chainofimages._svg.scan import Picture, only_picture, pictures
from chainofimages._tables.given import in_words

CAPTION = "the drawing so far"
_SVG = "svg: One complete <svg> with a viewBox. Give ids to elements that you may want to edit."
_HOW_TO_DRAW = (
    "In SVG, y points down, so a larger y is lower. Stroke widths and font sizes are in the "
    "viewBox's units, so scale them to it. Write labels as plain Unicode in <text>, with no LaTeX."
)
_LANGUAGES = (
    "Instead of SVG, you may draw with one code fence in a language below, and stop after it. It "
    "works out the layout. Refer to a table by its name, and never copy its rows."
)
_OVERLAY = (
    'To box, number or connect things on an attached image, start an SVG with <image href="'
    "attachment:N\"/>. With no viewBox, its coordinates are that image's pixels. Add <grid/> to "
    "see labelled coordinates."
)
_ON_A_PAGE = 'For one page of a document, the link is "attachment:N#page=P".'
# What models also tag a fence with, when they mean one of the bundled languages.
_OTHER_TAGS = {
    **dict.fromkeys(("graphviz", "gv"), "dot"),
    **dict.fromkeys(("vegalite", "vl"), "vega-lite"),
    **dict.fromkeys(("wkt", "geojson"), "geo"),
    "chess": "fen",
}
_DRAWING_TAGS = {"dot", "graphviz", "mermaid", "tikz", "plantuml", "vega", "vega-lite", "plot"}
_DRAWING_TAGS |= {"asy", "asymptote", "gnuplot", "d2"}
_DRAWING_MARKS = {
    "matplotlib.pyplot": "matplotlib",
    "[asy]": "Asymptote",
    "\\begin{tikzpicture}": "TikZ",
    "\\begin{circuitikz}": "TikZ",
    "\\begin{picture}": "LaTeX",
    "@startuml": "PlantUML",
}
LOOSE_ELEMENT = re.compile(
    rf"(?<![`\w])<(?:{'|'.join(SHAPES)}|text|g|use|image|svg)\s++[\w:-]++\s*+="
)
_ROOT = re.compile(r"<svg\b[^<>]*+")
_DESCRIPTION = re.compile(r"<svg\b[^<>]*+>\s*+<desc>([^<]*+)</desc>")
_SYNTAX = (
    "To change one element, write a code fence tagged `edit ID` that holds the new element. A new "
    "ID adds it, and an empty fence removes it."
)
_ID_ATTRIBUTE = re.compile(r"""\bid\s*+=\s*+["']([^"']++)""")
_BARE_ID = re.compile(r"\s*+(?:id=|#)?(\S+)")
_ATTEMPT = re.compile(
    r"(?im)^[\s*_#>-]{0,9}+edit(?=[^\n]{0,99}[\d<(])\b(?:[^\n:.]{0,40}:| ?\()"
    r"""|"(?:name|tool)"\s*+:\s*+"edit"""
)


@dataclass(frozen=True)
class Figure(Request):
    """A drawing in a `Language`, given as itself or as the name of one of the run's, or "svg"."""

    source: str
    language: Language | str


class Draw(Operation[Figure | Picture]):
    requests = (Figure, Picture)  # The latter is what the loop finds in a drawer's text.

    def make(self, request: Figure | Picture, canvas: Canvas, renderer: Renderer) -> Step:
        if isinstance(request, Picture):
            return renderer.render(request, canvas, caption=CAPTION)
        if request.language == "svg":
            return renderer.render(only_picture(request.source), canvas, caption=CAPTION)
        language = _language(request, canvas)
        with blaming(f"language {language.name}"):
            svg = language.to_svg(request.source, data=canvas.data)
        picture = only_picture(svg)
        step = renderer.render(picture, canvas, caption=CAPTION, must_be_legible=True)
        described = _DESCRIPTION.match(picture.xml.lstrip())
        words = html.unescape(described[1]) if described else ""
        return replace(step, source=request.source, language=language.name, words=words)

    def text_of(self, request: Figure | Picture) -> str:
        return request.text if isinstance(request, Picture) else request.source

    def tool(self, canvas: Canvas) -> Tool:
        paragraphs = ["Draw a picture and look at it. No code is run.", f"{_SVG} {_HOW_TO_DRAW}"]
        paragraphs += [f"{language.name}: {language.guide}" for language in canvas.languages]
        if canvas.documents or canvas.can_open_files:
            paragraphs.append(f"{describe_images(canvas)} {_overlay(canvas)}".strip())
        if canvas.data:
            paragraphs.append(in_words(canvas.data, whole=False).strip())
        arguments = {
            "source": Argument("string", "The whole drawing.", required=True),
            "language": Argument("string", "By default svg.", choices=_names(canvas)),
        }
        return Tool("draw", "\n\n".join(paragraphs), arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Figure:
        return _figure(arguments["source"], arguments.get("language", "svg"), canvas)

    def always(self, canvas: Canvas) -> Iterator[str]:
        """The lines of `introduce` that do not depend on the question."""
        yield _HOW_TO_DRAW
        if canvas.languages:
            yield _LANGUAGES
            yield from (f"`{language.name}`: {language.guide}" for language in canvas.languages)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        if sizes := describe_images(canvas, canvas.earlier.images):
            yield sizes
        yield from self.always(canvas)
        if canvas.images:
            yield _overlay(canvas)

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        in_languages = []
        for fence in turn.fences:
            if language := _language_of(fence, canvas):
                in_languages.append(fence)
                yield Written(
                    fence.start, fence.end, partial(_figure, fence.body.rstrip(), language)
                )
        end = 0
        for picture in pictures(blanked(turn.text, in_languages), markers=False):
            start = end
            end += len(picture.text)
            root = _ROOT.search(picture.text)
            yield Written(
                start + (root.start() if root else 0), end, partial(_figure, picture.text, "svg")
            )

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        if LOOSE_ELEMENT.search(unread):
            return "Elements outside a complete <svg> draw nothing."
        tags = [fence.tag for fence in fences_in(unread) if fence.tag in _DRAWING_TAGS]
        tags += [name for mark, name in _DRAWING_MARKS.items() if mark in unread]
        return f"There is no way to draw {tags[0]} here, and no code is run." if tags else None


def _overlay(canvas: Canvas) -> str:
    return f"{_OVERLAY} {_ON_A_PAGE}" if has_pages(canvas) else _OVERLAY


def _names(canvas: Canvas) -> tuple[str, ...]:
    return ("svg", *(language.name for language in canvas.languages))


def _language(figure: Figure, canvas: Canvas) -> Language:
    if not isinstance(figure.language, str):
        return figure.language
    if language := language_named(canvas, figure.language):
        return language
    raise DrawingError(
        f"There is no language {excerpt(figure.language)}. There are: {', '.join(_names(canvas))}."
    )


def _language_of(fence: Fence, canvas: Canvas) -> Language | None:
    if fence.tag == "json" and re.search(r'"(?:mark|layer)"\s*+:', fence.body):
        return language_named(canvas, "vega-lite")
    return language_named(canvas, fence.tag) or language_named(
        canvas, _OTHER_TAGS.get(fence.tag, "")
    )


def _figure(source: str, language: Language | str, canvas: Canvas) -> Figure:
    """A model's drawing. One on an attached image is in the pixels that the model has seen."""
    root = _ROOT.search(source)
    link = LINK.search(source)
    if (
        language != "svg"
        or not root
        or not link
        or int(link["number"]) not in canvas.documents.by_index
    ):
        return Figure(source, language)
    if re.search(r"(?i)\s(?:viewBox|width)\s*=", root[0]):
        return Figure(source, language)
    width, height = size_as_seen(canvas, int(link["number"]), int(link["page"] or 0) or None)
    framed = f'{root[0]} viewBox="0 0 {width} {height}"'
    return Figure(source[: root.start()] + framed + source[root.end() :], language)


@dataclass(frozen=True)
class Edit(Request):
    """Replaces the latest drawing's element of this `id`, or adds it. With no `svg`, removes it."""

    id: str
    svg: str | None = None
    _: KW_ONLY
    step: int | None = None
    """Change this step's drawing instead, counted from 0."""


class EditElement(Operation[Edit]):
    requests = (Edit,)
    supersedes = True

    def make(self, request: Edit, canvas: Canvas, renderer: Renderer) -> Step:
        if request.step is None:
            index = latest_whole(canvas, drawn=True)
        else:
            index = whole_of(canvas, request.step)
        drawing = None if index is None else step_at(canvas, index).drawing
        if drawing is None:
            reason = "there is none yet" if request.step is None else "that picture is not one"
            raise DrawingError(f"An edit needs a drawing, and {reason}.")
        xml, warnings = edited(drawing, request.id, request.svg)
        return renderer.render(Picture("", xml, warnings), canvas, caption=CAPTION)

    def text_of(self, request: Edit) -> str:
        return request.svg or ""

    def tool(self, canvas: Canvas) -> Tool:
        arguments = {
            "id": Argument("string", "The element's id. A new id adds an element on top.", True),
            "svg": Argument("string", "The new element. Leave it out to remove the old one."),
            "picture": Argument("integer", "The N of Picture N. By default, the latest drawing."),
        }
        about = "Replace, add or remove one element of a drawing, and look at the result."
        return Tool("edit", about, arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Edit:
        step = arguments["picture"] - 1 if arguments.get("picture") else None
        return Edit(arguments["id"], arguments.get("svg"), step=step)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        if any(step.drawing and not step.language for step in canvas.steps):
            yield _SYNTAX

    def suggest(self, step: Step, canvas: Canvas) -> Iterator[str]:
        if step.drawing is not None:
            yield _SYNTAX

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        for fence in turn.fences:
            if fence.tag == "edit":
                yield Written(fence.start, fence.end, partial(_read, fence))

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        return f"A request was not understood. {_SYNTAX}" if _ATTEMPT.search(unread) else None


def _read(fence: Fence, canvas: Canvas) -> Edit:
    named = _ID_ATTRIBUTE.search(fence.info) or _BARE_ID.match(fence.info)
    named = named or _ID_ATTRIBUTE.search(fence.body)
    if not named:
        raise DrawingError(f"The edit names no element. {_SYNTAX}")
    return Edit(named[1], fence.body.rstrip() or None)
