"""Find words in the attached images and documents, and look closely at where they are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from chainofimages._core.documents import Document
from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import CloseUp, Request, Step
from chainofimages._runtime.extras import MissingExtraError
from chainofimages._search.framing import PageLayout
from chainofimages._search.pages import can_recognise, is_searchable, unread_pages
from chainofimages._search.ranking import MOST_WORDS, Place, ranked_places
from chainofimages._search.words import words_in
from chainofimages._sketchpad.canvas import Canvas
from chainofimages._sketchpad.lookup import (
    document_at,
)
from chainofimages._sketchpad.operation import Argument, Operation, ReplyText, Tool, Written
from chainofimages._sketchpad.operations.zoom import Zoom
from chainofimages._sketchpad.renderer import Renderer

_LEAST_SHARE = 0.8  # of the letters sought, that a place must have
_RIVAL_SHARE = 0.8  # of the best place's likeness, that another needs in order to be listed
_VERBATIM = 1.1  # what the likeness is multiplied by, where the words are in the same order
_MOST_LISTED, _LONGEST_QUOTE = 6, 60
_SYNTAX = """To see where some words are printed, write: Find: "the words"."""
_SENTENCE = re.compile(
    r"(?im)(?:^|(?<=[.!] ))[ \t*_`>-]{0,9}+find(?: in attachment:(?P<image>\d{1,6}))?"
    r"[*_ ]*+[:(][*_ ]*+"
    r"""(?:text ?= ?)?["“'](?P<text>[^\n]{1,300}?)["”'](?!\w)"""
)
_ATTEMPT = re.compile(r"""(?im)^[ \t*_`>-]{0,9}+find[*_ ]*+[:(]|"(?:name|tool)"\s*+:\s*+"find""")


@dataclass(frozen=True)
class Find(Request):
    """A close-up of the best place where `text` is printed, in any of the attachments.

    A PDF needs the `documents` extra. A scan or a photo needs the `ocr` extra.
    """

    text: str
    _: KW_ONLY
    image: int | None = None
    """Look only in this one of the question's images, counted from 0."""


class FindWords(Operation[Find]):
    requests = (Find,)

    def make(self, request: Find, canvas: Canvas, renderer: Renderer) -> Step:
        documents: Mapping[int, Document] = canvas.documents.by_index
        if request.image is not None:
            documents = {request.image: document_at(canvas, request.image)}
        best, *others = _places(request.text, documents)
        document = documents[best.image]
        region = PageLayout(document, best.page, document.lines(best.page)).around(best.region)
        close_up = CloseUp(*region, image=best.image, page=best.page)
        step = Zoom().make(close_up, canvas, renderer)
        caption = f"{step.caption}, where it says {excerpt(best.text, _LONGEST_QUOTE)}"
        if others:
            listed = "; ".join(_where(place, documents) for place in others[:_MOST_LISTED])
            caption += f". The words are also {listed}"
        if len(others) > _MOST_LISTED:
            caption += "; and elsewhere"
        return replace(step, caption=caption)

    def text_of(self, request: Find) -> str:
        return request.text

    def tool(self, canvas: Canvas) -> Tool | None:
        if not (canvas.can_open_files or _can_search(canvas)):
            return None
        arguments = {
            "text": Argument("string", "A few words, as they would be printed.", required=True),
            "image": Argument("integer", "The N of attachment:N. By default, all are searched."),
        }
        about = (
            "Find words in the attached images and documents, and look closely at the best place."
        )
        return Tool("find", about, arguments)

    def read_call(self, arguments: Mapping[str, Any], canvas: Canvas) -> Find:
        return Find(arguments["text"], image=arguments.get("image"))

    def introduce(self, canvas: Canvas) -> Iterator[str]:
        if _can_search(canvas):
            yield _SYNTAX

    def find_in(self, turn: ReplyText, canvas: Canvas) -> Iterator[Written]:
        if canvas.documents:
            for match in _SENTENCE.finditer(turn.text):
                yield Written(*match.span(), partial(_read, match))

    def advise(self, unread: str, canvas: Canvas) -> str | None:
        if _can_search(canvas) and _ATTEMPT.search(unread):
            return f"A request was not understood. {_SYNTAX}"
        return None


def _can_search(canvas: Canvas) -> bool:
    return any(map(is_searchable, canvas.documents))


def _read(match: re.Match[str], canvas: Canvas) -> Find:
    return Find(match["text"], image=int(match["image"]) if match["image"] else None)


def _places(text: str, documents: Mapping[int, Document]) -> list[Place]:
    """Those that have nearly all of the words, the most alike first."""
    words = words_in(text)
    if not documents or not words:
        raise DrawingError("A search needs some words, and an attached image or document.")
    try:
        places = ranked_places(documents, words)
    except MissingExtraError as error:
        raise DrawingError(
            f"The words in a picture cannot be searched here, so zoom instead. {error}"
        ) from error
    places = [place for place in places if _has_the_words(place, words)]
    if not places:
        advice = f"{excerpt(text)} was not found. Try fewer or other words, or zoom instead."
        unread = unread_pages(documents)
        if unread and not can_recognise(unread):
            advice += f" {len(unread):,} pages hold no text, and were not searched."
        raise DrawingError(advice)
    least = _RIVAL_SHARE * max(_likeness(place, words) for place in places)
    places = [place for place in places if _likeness(place, words) >= least]
    return sorted(places, key=lambda place: -_likeness(place, words))


def _has_the_words(place: Place, words: Sequence[str]) -> bool:
    """Another number is no misreading, so every one must be there."""
    missing = [word for word in words[:MOST_WORDS] if word not in place.found]
    allowed = (1 - _LEAST_SHARE) * sum(map(len, words))
    return sum(map(len, missing)) <= allowed and not any(map(str.isdigit, missing))


def _likeness(place: Place, words: Sequence[str]) -> float:
    is_verbatim = f" {' '.join(words)} " in f" {' '.join(words_in(place.text))} "
    return sum(place.found.values()) * (_VERBATIM if is_verbatim else 1)


def _where(place: Place, documents: Mapping[int, Document]) -> str:
    where = [f"in attachment:{place.image}"] if len(documents) > 1 else []
    if documents[place.image].page_count > 1:
        where.append(f"on page {place.page}")
    return " ".join([*where, f"at {place.region.top:.0%} down"])
