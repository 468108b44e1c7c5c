"""SyMLLM's geometry transcripts, in three styles, and the drafts that speed up their decoding."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from chainofimages import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.review import review
from chainofimages._tasks.geometry.shapes import STYLE, Shape, wording
from chainofimages.symllm._task import Example, TranscriptTask

PREFIX = f"<svg>{STYLE}"  # With no viewBox, each picture is fitted to what has been drawn.
PAPER_PREFIX = (
    "<!--Draw the shapes one at a time, and count the new intersection points in each picture.-->"
    '<svg viewBox="0 0 224 224"><g transform="translate(112,112) scale(16,-16)" fill="none" '
    'stroke-width="0.1">'
)
_END = "</g></svg>"
_COLOURS = ("red", "blue", "green", "orange", "purple", "black", "brown", "teal")

# With each coordinate as one token, a small model soon learns to copy them.
_TOKENS = [
    *(f"{tenths / 10:.1f}" for tenths in range(-99, 100)),
    *map(str, range(-9, 100)),
    *("There is a", " circle", " centered at", " with radius ", " line segment", " from", " to"),
    *(" polygon", " with coordinates", " (", " [(", ", ", "), (", ")]", ". "),
    "How many intersection points are there?",
    *('<circle cx="', '" cy="', '" r="', '<polyline points="', '<polygon points="', f'"/>{MARKER}'),
    *("<!--", " new-->", " in all-->", f"{_END}<!--Answer: ", "-->"),
]
_TOKENS_OF_FIGURE_6 = [
    *_TOKENS,
    *(f'" stroke="{colour}"/>{MARKER}' for colour in _COLOURS),
    *("<!--This shape meets the earlier ones at ", " points.-->", f"{_END}<!--"),
    *(" + ", " = ", ". Answer: "),
]


def as_sums(shapes: Sequence[Shape], counts: Sequence[int]) -> str:
    """A running total after each picture, since a small model is poor at long sums.

    The sums are spaced as in the text that it was pretrained on, where it gets more of them right.
    """
    return _transcript(shapes, counts, "<!-- {before} + {new} = {total} -->")


def count_first(shapes: Sequence[Shape], counts: Sequence[int]) -> str:
    """The first comment after a picture says only what that picture shows."""
    return _transcript(shapes, counts, "<!--{new} new--><!--{total} in all-->")


def _transcript(shapes: Sequence[Shape], counts: Sequence[int], comment: str) -> str:
    text = PREFIX + shapes[0].element() + MARKER
    total = 0
    for shape, new in zip(shapes[1:], counts[1:], strict=True):
        text += shape.element() + MARKER + comment.format(before=total, new=new, total=total + new)
        total += new
    return f"{text}{_END}<!--Answer: {total}-->"


def as_in_figure_6(shapes: Sequence[Shape], counts: Sequence[int]) -> str:
    text = PAPER_PREFIX
    for index, (shape, new) in enumerate(zip(shapes, counts, strict=True)):
        text += shape.element().replace("/>", f' stroke="{_COLOURS[index]}"/>') + MARKER
        if index > 0:
            text += f"<!--This shape meets the earlier ones at {new} points.-->"
    added = " + ".join(map(str, counts[1:] or [0]))
    return f"{text}{_END}<!--{added} = {sum(counts)}. Answer: {sum(counts)}-->"


def _examples(
    generator: str, write: Callable[..., str], data: Path | None, seed: int
) -> Iterator[Example]:
    from chainofimages._tasks.geometry.training import examples  # Answering needs none of it.

    if data is not None:
        raise ChainOfImagesError("The geometry tasks generate their examples, and take no data.")
    yield from getattr(examples, generator)(write, seed)


def _in_big_bench_wording(question: str) -> str:
    """A model that knows one wording is lost in any other, even after a line of instruction."""
    try:
        return wording(parse(question))
    except ChainOfImagesError:
        return question


@lru_cache(maxsize=256)
def _elements(question: str) -> tuple[str, ...]:
    try:
        return tuple(shape.element() for shape in parse(question))
    except ChainOfImagesError:
        return ()


def _draft_rest(question: str, pictures: int, total: int) -> str:
    """What follows a picture's comments: the next shape, or else the answer."""
    elements = _elements(question)
    if pictures < len(elements):
        return elements[pictures] + MARKER
    return f"{_END}<!--Answer: {total}-->" if elements else ""


def _draft_sums(question: str, text: str) -> str:
    """Guess the boilerplate and the copied numbers. The count is left to the model."""
    *earlier, current = text.split(MARKER)
    if len(earlier) < 2:
        return _draft_rest(question, len(earlier), 0)
    totals = re.findall(r"= (\d{1,9}) -->", "".join(earlier))
    before = int(totals[-1]) if totals else 0
    counted = re.match(rf"<!-- {before} \+ (\d{{1,9}})", current)
    if not counted:
        return f"<!-- {before} + "
    total = before + int(counted[1])
    return f"{counted[0]} = {total} -->" + _draft_rest(question, len(earlier), total)


def _draft_count_first(question: str, text: str) -> str:
    """Guess the copied numbers, once the model has written its count and its total."""
    *earlier, current = text.split(MARKER)
    if len(earlier) < 2:
        return _draft_rest(question, len(earlier), 0)
    counted = re.match(r"<!--\d+ new--><!--(\d{1,9}) in all-->", current)
    return counted[0] + _draft_rest(question, len(earlier), int(counted[1])) if counted else ""


SUMS = TranscriptTask(
    prefix=PREFIX,
    examples=partial(_examples, "mostly_big_bench", as_sums),
    draft=_draft_sums,
    review=review,
    generated=True,
)
WORDS = replace(SUMS, examples=partial(_examples, "ordinary_wordings", as_sums))
GENERAL = TranscriptTask(
    prefix=PREFIX,
    examples=partial(_examples, "as_in_the_paper", count_first),
    restate=_in_big_bench_wording,
    draft=_draft_count_first,
    review=review,
    words=_TOKENS,
    generated=True,
)
PAPER = TranscriptTask(
    prefix=PAPER_PREFIX,
    examples=partial(_examples, "as_in_the_paper", as_in_figure_6),
    restate=_in_big_bench_wording,
    review=review,
    words=_TOKENS_OF_FIGURE_6,
    generated=True,
)
