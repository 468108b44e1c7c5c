"""Reasons to withhold a count. A check never supplies or mends one."""

import re
from collections import Counter
from collections.abc import Sequence

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import NoAnswer
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry import grounding
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.shapes import Shape, fit
from chainofimages._tasks.geometry.solver import new_crossings
from chainofimages.symllm._task import DECLINED

_SOLVED_AT = 10  # the side of the frame for which the solver's tolerances are set
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_ELEMENT = re.compile(r"<(circle|polyline|polygon) ([^<>]*)>")
_ANSWER = re.compile(r"Answer: (\d{1,9})-->\Z")


def check_count(shapes: Sequence[Shape], count: int) -> NoAnswer | None:
    try:
        points = new_crossings(fit(shapes, _SOLVED_AT))
    except ValueError:
        return NoAnswer(
            "Two outlines share a stretch, so their points in common cannot be counted."
        )
    if count != sum(map(len, points)):
        return NoAnswer("The count that was read from the pictures is wrong, so it is withheld.")
    return None


def review(question: str, text: str) -> NoAnswer | None:
    """Check a SyMLLM's transcript: first its drawing, and then its count."""
    if text == DECLINED:
        return None
    drawn = _shapes_in(text)
    if doubt := _doubt_about(drawn, question):
        return NoAnswer(doubt, false_pictures=True)
    if not (answer := _ANSWER.search(text.rstrip())):
        return NoAnswer("The model gave no count.")
    return check_count(drawn, int(answer[1]))


def _doubt_about(drawn: Sequence[Shape], question: str) -> str | None:
    if not drawn:
        return "The model drew no whole shapes."
    try:
        stated = parse(question)
    except ChainOfImagesError:  # The model reads more wordings than the parser does.
        return grounding.doubt_about(drawn, question)
    if Counter(map(_outline, drawn)) != Counter(map(_outline, stated)):
        return "The model's drawing differs from the question."
    return None


def _shapes_in(text: str) -> list[Shape]:
    """None at all, if any of them is malformed."""
    shapes = []
    for tag, attributes in _ELEMENT.findall(text):
        numbers = [float(number) for number in _NUMBER.findall(attributes)]
        points = tuple(zip(numbers[::2], numbers[1::2], strict=False))
        has_its_points = len(set(points)) > 1 and (tag == "polygon" or len(points) == 2)
        if tag == "circle" and len(numbers) == 3 and numbers[2] > 0:
            shapes.append(Shape(points, numbers[2]))
        elif has_its_points and len(numbers) % 2 == 0:
            shapes.append(Shape(points))
        else:
            return []
    return shapes


def _outline(shape: Shape) -> tuple[float, frozenset[frozenset[Point]]]:
    """The same wherever a shape's corners start, and whichever way they go round."""
    points = [(round(x, 9), round(y, 9)) for x, y in shape.points]
    sides = zip(points, [*points[1:], points[0]], strict=True)
    return round(shape.radius, 9), frozenset(map(frozenset, sides))
