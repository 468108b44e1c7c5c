"""Look through the attachments: `Find` for words as they are printed, and `Search` for a topic."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar

from chainofimages._core.documents import Document, PagePrint
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import CloseUp, Request, Step
from chainofimages._documents.overview import sheet_of, thumbnail_side
from chainofimages._documents.search.finding import Matches, find, places_on
from chainofimages._documents.search.framing import PageLayout, words_within
from chainofimages._documents.search.page_choice import (
    Chooser,
    is_searchable,
    name_of,
    what_was_not_read,
)
from chainofimages._documents.search.ranking import query_terms, words_in
from chainofimages._engine.canvas import Canvas, document_at, has_pages
from chainofimages._engine.operation import Argument, Operation, ReplyText, Tool, Written
from chainofimages._engine.operations.zoom import Zoom
from chainofimages._engine.renderer import Renderer
from chainofimages._runtime.extras import MissingExtraError

IMAGE = Argument("integer", "The N of attachment:N. By default, all are searched.")
_REQUEST = r"""(?imx) (?:^|(?<=[.!][ ])) [ \t*_`>-]{0,9}+
    VERB (?:[ ]in[ ]attachment:(?P<image>\d{1,6}))? (?:,?[ ](?:on[ ])?page[ ](?P<page>\d{1,6}))?
    [*_ ]*+ [:(] [*_ ]*+ (?:text[ ]?=[ ]?)? ["“'] (?P<text>[^\n]{1,500}?) ["”'] (?!\w)
    (?:,?[ ](?:on[ ])?page[ =](?P<page_after>\d{1,6}))?"""
_ATTEMPT = (
    r"""(?im)^[ \t*_`>-]{0,9}+VERB[*_ ]*+(?:\(|:[*_ ]*+["“'`])|"(?:name|tool)"\s*+:\s*+"VERB"""
)
_MOST_NAMED = 40  # pages that may match
_LONGEST_QUOTE = 60
_MOST_PAGES, _MOST_LINES, _LONGEST_LINE = 6, 3, 240


def openings_of(verb: str) -> tuple[str, ...]:
    return tuple(verb + end for end in (":", "(", "*", "_", ",", " (", " :", " in", " on", " page"))


def can_search(canvas: Canvas) -> bool:
    return canvas.can_open_files or any(map(is_searchable, canvas.documents))


class Searching(Operation[Any]):
    verb: ClassVar[str]  # the name of its tool, and the first word of its request
    syntax: ClassVar[str]  # the line that teaches that request

    def text_of(self, request: Any) -> str:
        return str(request.text)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        if self.tool(canvas):
            yield self.syntax

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        if canvas.documents:
            for match in re.finditer(_REQUEST.replace("VERB", self.verb), turn.text):
                yield Written(*match.span(), partial(self._read, match))

    def _read(self, match: re.Match[str], canvas: Canvas) -> Request:
        image = int(match["image"]) if match["image"] else None
        page = int(match["page"] or match["page_after"] or 0)
        return self.read_call({"text": match["text"], "image": image, "page": page}, canvas)

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        if self.tool(canvas) and re.search(_ATTEMPT.replace("VERB", self.verb), unread):
            return f"A request was not understood. {self.syntax}"
        return None


@contextmanager
def searching(
    canvas: Canvas, text: str, image: int | None, page: int | None = None
) -> Iterator[Mapping[int, Document]]:
    """The attachments to look through. If that needs a missing extra, the model is told to zoom."""
    if not canvas.documents or not words_in(text):
        raise DrawingError("A search needs some words, and an attached image or document.")
    documents: Mapping[int, Document] = canvas.documents.by_index
    if image is not None:
        documents = {image: document_at(canvas, image)}
    document_at(canvas, max(documents, key=lambda number: documents[number].page_count), page)
    try:
        yield documents
    except MissingExtraError as error:
        raise DrawingError(
            f"The words in a picture cannot be searched here, so zoom instead. {error}"
        ) from error


@dataclass(frozen=True)
class Find(Request):
    """A close-up of the best place where `text` is printed, in any of the attachments.

    A PDF needs the `documents` extra. A scan or a photo needs the `ocr` extra.
    """

    text: str
    _: KW_ONLY
    image: int | None = None
    """Look only in this one of the question's images, counted from 0."""
    page: int | None = None
    """Look only on this page, counted from 1."""


class FindWords(Searching):
    requests = (Find,)
    verb = "find"
    openings = openings_of(verb)
    syntax = """To see where some words are printed, write: Find: "the words"."""

    def make(self, request: Find, canvas: Canvas, renderer: Renderer) -> Step:
        with searching(canvas, request.text, request.image, request.page) as documents:
            matches = find(documents, request.text, request.page)
        unread = (
            [] if request.page else what_was_not_read(documents, with_pictures=not matches.found)
        )
        notes = [*_counts(matches, documents), *unread]
        if not matches.found:
            advice = f"{excerpt(request.text)} was not found. Try fewer or other words, or zoom."
            raise DrawingError(" ".join([advice, *notes]))
        (image, page), place, _ = matches.found[0]
        shown = documents[image].print_on(page)
        region = PageLayout(documents[image], page, shown.lines).around(place.region)
        close_up = CloseUp(*region, image=image, page=page, rotate=shown.rotate)
        step = Zoom().make(close_up, canvas, renderer)
        caption = f"{step.caption}, where it says {excerpt(place.text, _LONGEST_QUOTE)}"
        words = "\n".join([*notes, words_within(region, shown, place.region)])
        return replace(step, caption=caption, words=words)

    def tool(self, canvas: Canvas) -> Tool | None:
        if not can_search(canvas):
            return None
        arguments = {
            "text": Argument("string", "A few words, as they would be printed.", required=True),
            "image": IMAGE,
            "page": Argument("integer", "Look only on this page, counted from 1."),
        }
        about = (
            "Find exact words in the attached images and documents, and look closely at the best "
            "place. It says how many matches each page has."
        )
        return Tool(self.verb, about, arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Find:
        page = arguments.get("page") or None
        return Find(arguments["text"], image=arguments.get("image"), page=page)

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        yield from super().introduce(canvas)
        if can_search(canvas) and has_pages(canvas):
            yield 'For a match on another page, write: Find on page 2: "the words".'


def _counts(matches: Matches, documents: Mapping[int, Document]) -> Iterator[str]:
    if counts := Counter(match.page for match in matches.found):
        listed = (f"{name_of(page, documents)} has {counts[page]}" for page in sorted(counts))
        yield f"Matches: {', '.join(listed)}."
    if matches.unchecked:
        pages = sorted(matches.unchecked)
        named = ", ".join(name_of(page, documents) for page in pages[:_MOST_NAMED])
        yield f"{len(pages):,} more pages may match: {named}{', …' * (len(pages) > _MOST_NAMED)}."


@dataclass(frozen=True)
class Search(Request):
    """The pages that best fit `text`, as one picture of numbered thumbnails.

    Its words are each page's best lines. It needs the extras that `Find` does.
    """

    text: str
    _: KW_ONLY
    image: int | None = None
    """Look only in this one of the question's images, counted from 0."""


class SearchPages(Searching):
    requests = (Search,)
    verb = "search"
    openings = openings_of(verb)
    syntax = """To see which pages best fit a topic, write: Search: "your own words"."""

    def make(self, request: Search, canvas: Canvas, renderer: Renderer) -> Step:
        with searching(canvas, request.text, request.image) as documents:
            choice = Chooser(documents, request.text, _MOST_PAGES, only_matches=True).choose()
        if not choice.pages:
            advice = f"There is no match for any word of {excerpt(request.text)}. Try other words."
            raise DrawingError(" ".join([advice, *choice.warnings]))
        side = thumbnail_side(_MOST_PAGES)
        names = [name_of(page, documents).capitalize() for page in choice.pages]
        sheet = sheet_of(
            [documents[image].thumbnail(page, side) for image, page in choice.pages], names
        )
        words = [
            f"{name}: {_best_lines(documents[image].print_on(page), request.text)}"
            for name, (image, page) in zip(names, choice.pages, strict=True)
        ]
        if choice.more:
            words.append(f"{choice.more:,} more pages may match.")
        caption = f"the pages that best fit {excerpt(request.text)}, the best first"
        return Step(
            text="",
            svg=None,
            image=sheet,
            caption=caption,
            words="\n".join(words + choice.warnings),
        )

    def tool(self, canvas: Canvas) -> Tool | None:
        if not (can_search(canvas) and has_pages(canvas)):
            return None
        arguments = {
            "text": Argument("string", "A question or a topic, in any words.", required=True),
            "image": IMAGE,
        }
        about = (
            "See the pages of the attached documents that best fit some words, with each one's "
            "best lines. Then zoom on a page to read it."
        )
        return Tool(self.verb, about, arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Search:
        return Search(arguments["text"], image=arguments.get("image"))


def _best_lines(page: PagePrint, text: str) -> str:
    """Or its first ones, if it was chosen by its number or by its neighbours."""
    lines = [place.text for place in places_on(page, query_terms(text))]
    lines = lines or [line.text for line in page.lines]
    return " … ".join(line[:_LONGEST_LINE] for line in lines[:_MOST_LINES])
