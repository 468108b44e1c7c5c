"""Find words in the attached images and documents, and look closely at where they are."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from chainofimages._core.documents import Document
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import CloseUp, Request, Step
from chainofimages._documents.search.finding import Matches, find
from chainofimages._documents.search.framing import PageLayout, words_within
from chainofimages._documents.search.recognition import name_of, what_was_not_read
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.lookup import has_pages
from chainofimages._engine.operation import Argument, Tool
from chainofimages._engine.operations.searching import (
    IMAGE,
    Searching,
    can_search,
    openings_of,
    searching,
)
from chainofimages._engine.operations.zoom import Zoom
from chainofimages._engine.renderer import Renderer

_MOST_NAMED = 40  # pages that may match
_LONGEST_QUOTE = 60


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
