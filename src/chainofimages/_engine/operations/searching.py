"""What `find` and `search` share: each takes some quoted words, and looks through attachments."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from chainofimages._core.documents import Document
from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Request
from chainofimages._documents.search.recognition import is_searchable
from chainofimages._documents.search.words import words_in
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.lookup import document_at
from chainofimages._engine.operation import Argument, Operation, ReplyText, Written
from chainofimages._runtime.extras import MissingExtraError

IMAGE = Argument("integer", "The N of attachment:N. By default, all are searched.")
_REQUEST = r"""(?imx) (?:^|(?<=[.!][ ])) [ \t*_`>-]{0,9}+
    VERB (?:[ ]in[ ]attachment:(?P<image>\d{1,6}))? (?:,?[ ](?:on[ ])?page[ ](?P<page>\d{1,6}))?
    [*_ ]*+ [:(] [*_ ]*+ (?:text[ ]?=[ ]?)? ["“'] (?P<text>[^\n]{1,500}?) ["”'] (?!\w)
    (?:,?[ ](?:on[ ])?page[ =](?P<page_after>\d{1,6}))?"""
_ATTEMPT = (
    r"""(?im)^[ \t*_`>-]{0,9}+VERB[*_ ]*+(?:\(|:[*_ ]*+["“'`])|"(?:name|tool)"\s*+:\s*+"VERB"""
)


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
