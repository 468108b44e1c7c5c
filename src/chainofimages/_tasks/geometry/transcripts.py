"""SyMLLM's geometry transcripts: our terse ones, and the paper's."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, count, pairwise
from pathlib import Path

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.shapes import STYLE, Shape
from chainofimages._tasks.transcripts import Example, TranscriptTask

PREFIX = f"<svg>{STYLE}"  # With no viewBox, each picture is fitted to what has been drawn.
PAPER_PREFIX = (
    "<!--Draw the shapes one at a time, and count the new intersection points in each picture.-->"
    '<svg viewBox="0 0 224 224"><g transform="translate(112,112) scale(16,-16)" fill="none" '
    'stroke-width="0.1">'
)
_COLOURS = ("red", "blue", "green", "orange", "purple", "black", "brown", "teal")


def terse(shapes: Sequence[Shape], counts: Sequence[int]) -> str:
    """A running total after each picture, since a small model is poor at long sums.

    The sums are spaced as in the text that it was pretrained on, where it gets more of them right.
    """
    totals = zip(counts, accumulate(counts), strict=True)
    notes = [f"<!-- {total - new} + {new} = {total} -->" for new, total in totals]
    steps = [
        shape.element() + MARKER + note
        for shape, note in zip(shapes, ["", *notes[1:]], strict=True)
    ]
    return f"{PREFIX}{''.join(steps)}</g></svg><!--Answer: {sum(counts)}-->"


def paper(shapes: Sequence[Shape], counts: Sequence[int]) -> str:
    text = PAPER_PREFIX
    for index, (shape, new) in enumerate(zip(shapes, counts, strict=True)):
        text += shape.element().replace("/>", f' stroke="{_COLOURS[index]}"/>') + MARKER
        text += f"<!--This shape meets the earlier ones at {new} points.-->" if index else ""
    added = " + ".join(map(str, counts[1:] or [0]))
    return f"{text}</g></svg><!--{added} = {sum(counts)}. Answer: {sum(counts)}-->"


def _examples(
    write: Callable[[Sequence[Shape], Sequence[int]], str],
    varied: float,
    sizes: Sequence[int],
    data: Path | None,
    seed: int,
) -> Iterator[Example]:
    from chainofimages._tasks.geometry.training import questions

    if data is not None:
        raise ChainOfImagesError("The geometry tasks generate their examples, and take no data.")
    for number in count():
        rng = random.Random(f"transcripts {seed} {number}")
        if rng.random() < varied:
            question, shapes, counts = questions.as_people_type(rng)
        else:
            shapes, counts = questions.labelled(rng, rng.choice(sizes))
            question = questions.wording(shapes)
        yield Example(
            question, write(shapes, counts), f"generated example {number}", tuple(map(str, counts))
        )


def _in_words(data: Path | None, seed: int) -> Iterator[Example]:
    """Ordinary wordings, questions to decline, and enough of the usual ones to keep them."""
    from chainofimages._tasks.geometry.training import wordings

    for number, usual in enumerate(TRANSCRIPT_TASKS["geometry"].examples(data, seed)):
        rng, place = random.Random(f"wordings {seed} {number}"), usual.place
        if rng.random() < 0.15:
            example = usual
        else:
            question, shapes, counts = wordings.ordinary(rng)
            example = Example(question, terse(shapes, counts), place, tuple(map(str, counts)))
        yield example._replace(declined=[wordings.other(rng)] if rng.random() < 0.3 else [])


@lru_cache(maxsize=256)
def _elements(question: str) -> tuple[str, ...]:
    try:
        return tuple(shape.element() for shape in parse(question))
    except ChainOfImagesError:
        return ()


def _draft(question: str, text: str) -> str:
    """Guess the boilerplate and the copied numbers. The count is left to the model."""
    *earlier, current = text.split(MARKER)
    totals = re.findall(r"= (\d{1,9}) -->", "".join(earlier))
    note, total = "", int(totals[-1]) if totals else 0
    if len(earlier) > 1:
        if not (match := re.match(rf"<!-- {total} \+ (\d{{1,9}})", current)):
            return f"<!-- {total} + "
        total += int(match[1])
        note = f"{match[0]} = {total} -->"
    if len(earlier) < len(elements := _elements(question)):
        return note + elements[len(earlier)] + MARKER
    return f"{note}</g></svg><!--Answer: {total}-->" if elements else note


def _review(question: str, text: str) -> tuple[str, ...]:
    if not (elements := _elements(question)):
        return ("The parser cannot read this wording, so the model's drawing was not checked.",)
    drawn = re.findall(r"<(?:circle|poly\w+) [^<>]*+>", text)
    if Counter(map(_outline, drawn)) != Counter(map(_outline, elements)):
        return ("The model's drawing differs from the shapes in the question.",)
    return ()


def _outline(element: str) -> object:
    """The same from whichever corner a shape is drawn, and in either direction."""
    points = re.findall(r"[^\s\"]+,[^\s\"]+", element)
    closed = points[:1] * element.startswith("<polygon")
    return frozenset(map(frozenset, pairwise(points + closed))) or element


TRANSCRIPT_TASKS = {
    "geometry": TranscriptTask(
        prefix=PREFIX,
        # Long questions have the large sums, and are where a model loses its place.
        examples=partial(_examples, terse, 0.25, (2, 3, 4, 5, 5, 6, 6, 6, 6, 7)),
        draft=_draft,
        review=_review,
        generated=True,
        captioned=True,
    ),
    "geometry-words": TranscriptTask(
        prefix=PREFIX,
        examples=_in_words,
        draft=_draft,
        review=_review,
        generated=True,
        captioned=True,
    ),
    "geometry-paper": TranscriptTask(
        prefix=PAPER_PREFIX,
        examples=partial(_examples, paper, 0, range(2, 7)),
        generated=True,
        captioned=True,
    ),
}
