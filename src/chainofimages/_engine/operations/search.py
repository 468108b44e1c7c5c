"""Look through the attached documents for the pages that best fit a question in free wording."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from chainofimages._core.documents import PagePrint
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Request, Step
from chainofimages._documents.overview import sheet_of, thumbnail_side
from chainofimages._documents.search.finding import places_on
from chainofimages._documents.search.page_choice import Chooser, name_of
from chainofimages._documents.search.ranking import query_terms
from chainofimages._engine.canvas import Canvas, has_pages
from chainofimages._engine.operation import Argument, Tool
from chainofimages._engine.operations.find import (
    IMAGE,
    Searching,
    can_search,
    openings_of,
    searching,
)
from chainofimages._engine.renderer import Renderer

_MOST_PAGES, _MOST_LINES, _LONGEST_LINE = 6, 3, 240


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
