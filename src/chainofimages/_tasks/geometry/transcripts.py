"""SyMLLM's geometry tasks: generated questions, transcripts in three styles, and their drafts."""

import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

from chainofimages import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.review import review
from chainofimages._tasks.geometry.shapes import STYLE, USUALLY_ASKED, Shape, wording
from chainofimages._tasks.geometry.solver import new_crossings
from chainofimages.symllm._task import DECLINED, Example, Lesson, TranscriptTask, Turn

_INSTRUCTION = (
    "Find the number of intersection points between the shapes and lines specified by the "
    "coordinates given."
)
_ASKED = [*[USUALLY_ASKED] * 3, "How many times do they intersect?", "Count the intersections."]
_OTHERS = (
    *("What is the area of each?", "Where do they cross?", "How many corners are there?"),
    *("How far apart are they?", "Which is the largest?", "Rotate them by 90 degrees."),
)
_ELSEWHERE = ("What is the capital of Peru?", "What is 17 times 9?", "Hello.", "Write a poem.")
Transcriber = Callable[
    [Sequence[Shape], Sequence[int]], str
]  # a transcript, from shapes and counts
# Long questions have the large sums, and are where a model loses its place.
_SHAPE_COUNTS = (2, 3, 4, 5, 5, 6, 6, 6, 6, 7)
_PAPERS_SHAPE_COUNTS = range(2, 7)
_TYPED_SHARE = 0.25  # of the questions, which are in other words and at other scales
_TYPED_IN_WORDINGS, _DECLINED_SHARE = 0.85, 0.3  # of the examples of the stage on wordings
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


def random_shape(rng: random.Random, digits: int = 1) -> Shape:
    def spot(reach: float) -> Point:
        return rng.uniform(-reach, reach), rng.uniform(-reach, reach)

    kind = ("circle", "segment", "polygon")[rng.randrange(3)]
    x, y = spot(2)
    radius = 0.0
    if kind == "circle":
        points = [(x, y)]
        radius = float(rng.choice([1, 2, 2, 3, 3, 4]))
    elif kind == "segment":
        points = [spot(4), spot(4)]
    else:
        sides = rng.randint(3, 5)
        angle = rng.uniform(0, math.tau)
        points = []
        for _ in range(sides):
            angle += math.tau / sides * rng.uniform(0.8, 1.2)
            distance = rng.gauss(4, 0.8)
            points.append((x + distance * math.cos(angle), y + distance * math.sin(angle)))
    rounded = tuple((round(x, digits) + 0.0, round(y, digits) + 0.0) for x, y in points)
    if len(set(rounded)) < len(rounded):
        return random_shape(rng, digits)
    return Shape(rounded, radius)


def labelled(rng: random.Random, count: int) -> tuple[list[Shape], list[int]]:
    """A scene of `count` shapes, and the number of new crossings that each adds."""
    while True:
        shapes = [random_shape(rng) for _ in range(count)]
        try:
            return shapes, [len(points) for points in new_crossings(shapes)]
        except ValueError:
            continue


def as_people_type(rng: random.Random) -> tuple[str, list[Shape], list[int]]:
    """A question in other words, at another scale or precision, with its shapes and counts."""
    scale, digits = rng.choice([(1, 1), (1, 1), (1, 2), (2, 0), (3, 0), (10, 0), (30, 0), (10, 1)])
    x, y = rng.choice([(0, 0), (0, 0), (5, 5)])
    shapes = []
    for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4, 5, 7, 8])):
        shape = random_shape(rng, 6).moved(x, y, scale)
        points = tuple((round(a, digits) + 0.0, round(b, digits) + 0.0) for a, b in shape.points)
        shapes.append(Shape(points, round(shape.radius * rng.uniform(0.8, 1.2), digits)))
    comma = rng.choice([", ", ", ", ","])
    joint = rng.choice([". ", ". ", ".\n", "\n", " and "])
    spell = rng.choice(["{}", "{:g}", "{:g}"]).format

    def phrase(shape: Shape) -> str:
        points = [f"({spell(a)}{comma}{spell(b)})" for a, b in shape.points]
        if shape.radius:
            centre = f"{rng.choice(['centered at', 'centred at', 'at', 'with center'])} {points[0]}"
            radius = rng.choice(["with radius", "of radius", "with a radius of"])
            radius += f" {spell(shape.radius)}"
            return f"circle {' '.join(rng.sample([centre, radius], 2))}"
        if len(points) == 2:
            ends = rng.choice(
                ["from {} to {}", "from {} to {}", "between {} and {}", "with endpoints {} and {}"]
            )
            return f"{rng.choice(['line segment', 'segment', 'line'])} {ends.format(*points)}"
        noun = rng.choice(["polygon", ("triangle", "quadrilateral", "pentagon")[len(points) - 3]])
        listed = [
            f"[{', '.join(points)}]",
            ", ".join(points),
            f"{', '.join(points[:-1])} and {points[-1]}",
        ]
        return (
            f"{noun} with {rng.choice(['coordinates', 'vertices', 'corners'])} {rng.choice(listed)}"
        )

    lead = rng.choice(["There is a", "There is a", "Draw a", "A", "Consider a"])
    first, *others = map(phrase, shapes)
    later_lead = "a" if joint == " and " else lead
    body = joint.join([f"{lead} {first}", *(f"{later_lead} {other}" for other in others)])
    opening = rng.choice(["", "", "", f"{_INSTRUCTION} "])
    stop = "\n" if joint == "\n" else ". "
    text = opening + body + stop + rng.choice(_ASKED)
    try:
        counts = [len(points) for points in new_crossings(parse(text))]
    except (ValueError, ChainOfImagesError):  # rounding made outlines overlap, or a shape vanish
        return as_people_type(rng)
    return text.lower() if rng.random() < 0.15 else text, parse(text), counts


def of_another_kind(question: str, rng: random.Random) -> str:
    """The same shapes with something else asked of them, or a question on another subject."""
    asked = re.compile("|".join(map(re.escape, _ASKED)), re.IGNORECASE)
    if rng.random() < 0.15 or _INSTRUCTION.lower() in question.lower():
        return rng.choice(_ELSEWHERE)
    return asked.sub(rng.choice(_OTHERS), question)


def as_in_the_paper(write: Transcriber, seed: int) -> Iterator[Example]:
    """Only BIG-bench's wording, with two to six shapes."""
    return _generated(write, seed, _PAPERS_SHAPE_COUNTS, typed_share=0)


def mostly_big_bench(write: Transcriber, seed: int) -> Iterator[Example]:
    return _generated(write, seed, _SHAPE_COUNTS, _TYPED_SHARE)


def ordinary_wordings(write: Transcriber, seed: int) -> Iterator[Example]:
    """Some come with a question of another kind, to decline."""
    rng = random.Random(f"wordings {seed}")
    for example in _generated(write, seed, _SHAPE_COUNTS, _TYPED_IN_WORDINGS):
        if rng.random() < _DECLINED_SHARE:
            other = of_another_kind(example.question, rng)
            example = replace(example, lessons=[Lesson([Turn(other, DECLINED)])])
        yield example


def _generated(
    write: Transcriber, seed: int, shape_counts: Sequence[int], typed_share: float
) -> Iterator[Example]:
    for number in count():
        rng = random.Random(f"transcripts {seed} {number}")
        if rng.random() < typed_share:
            question, shapes, counts = as_people_type(rng)
        else:
            shapes, counts = labelled(rng, rng.choice(shape_counts))
            question = wording(shapes)
        yield _example(number, write, question, shapes, counts)


def _example(
    number: int, write: Transcriber, question: str, shapes: Sequence[Shape], counts: Sequence[int]
) -> Example:
    captions = tuple(map(str, counts))
    return Example(
        question, write(shapes, counts), f"generated example {number}", captions=captions
    )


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
    generator: Callable[..., Iterator[Example]], write: Transcriber, data: Path | None, seed: int
) -> Iterator[Example]:
    if data is not None:
        raise ChainOfImagesError("The geometry tasks generate their examples, and take no data.")
    yield from generator(write, seed)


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
    examples=partial(_examples, mostly_big_bench, as_sums),
    draft=_draft_sums,
    review=review,
    generated=True,
)
WORDS = replace(SUMS, examples=partial(_examples, ordinary_wordings, as_sums))
GENERAL = TranscriptTask(
    prefix=PREFIX,
    examples=partial(_examples, as_in_the_paper, count_first),
    restate=_in_big_bench_wording,
    draft=_draft_count_first,
    review=review,
    words=_TOKENS,
    generated=True,
)
PAPER = TranscriptTask(
    prefix=PAPER_PREFIX,
    examples=partial(_examples, as_in_the_paper, as_in_figure_6),
    restate=_in_big_bench_wording,
    review=review,
    words=_TOKENS_OF_FIGURE_6,
    generated=True,
)
