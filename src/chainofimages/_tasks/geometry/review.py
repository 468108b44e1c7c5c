"""Reasons to withhold a count. A check never supplies or mends one.

Every point and size in the question must be in the drawing, every shape must come from the
question's numbers, and no word may ask for what cannot be drawn.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from chainofimages import ChainOfImagesError, NoAnswer, Region
from chainofimages._svg.values import Point
from chainofimages._tables.numbers import IN_WORDS, plain, read_number
from chainofimages._tasks.geometry.parse import parse, unit_of
from chainofimages._tasks.geometry.shapes import Shape, fit
from chainofimages._tasks.geometry.solver import new_crossings
from chainofimages.symllm._task import DECLINED

_DIFFERS = "The model's drawing differs from the question"
_NUMBER = rf"-?(?:\d+(?:\.\d+)?|\.\d+)(?:/\d+)?|\b{IN_WORDS}"
_PAIR = re.compile(rf"\( ?({_NUMBER}) ?[,;] ?({_NUMBER}) ?\)")
_RADIUS = re.compile(rf"\b(?:radius|r)(?: is| of| ?[=:])? ?({_NUMBER})")
_DIAMETER = re.compile(
    rf"\bdiameter(?: is| of| ?[=:])? ?({_NUMBER})|({_NUMBER})(?: \w+)? (?:across|in diameter)"
)
_WITH_UNIT = re.compile(r"\d ?([a-z]+)")
# Each of these would change the shapes, or what is counted.
_CANNOT_BE_DRAWN = re.compile(
    r"\b(?:ellip\w+|ovals?|parabol\w+|hyperbol\w+|semi\w+|half[- ]circles?|spirals?|arcs?|sectors?"
    r"|spheres?|cubes?|sine|rays?|half-lines?|endless\w*|infinit\w+|unbounded|forever|indefinitely"
    r"|(?:both|either) directions?|without end|extended|prolonged|[xy][- ]ax[ie]s(?! points)"
    r"|(?:line|passes|passing|goes|going) through(?= (?:the points? |points? )?\w?\([^()]*\) and)"
    r"|(?<!not )(?:rotat|shift|translat|reflect|mirror|scal|enlarg|shr[ui]nk|doubl|halv)(?:ed|ing)"
    r"|(?:rotate|shift|translate|move|moved|reflect|flip) (?:it|the|by)|remov\w+|eras\w+|delet\w+"
    r"|inscribed|circumscribed|regular|tangents?|bisector|except|excluding|(?:ignore|ignoring) the "
    r"(?:circle|line|seg)\w*|quadrant|(?:above|below) [xy]"
    r"|positive [xy]|negative [xy]|sqrt|square root|pi)\b|[√π^²]|\*\*2"
)
_SOLVED_AT = 10  # the side of the frame for which the solver's tolerances are set
_COORDINATE = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_ELEMENT = re.compile(r"<(circle|polyline|polygon) ([^<>]*)>")
_ANSWER = re.compile(r"Answer: (\d{1,9})-->\Z")


def doubt_about(drawn: Sequence[Shape], question: str) -> str | None:
    text = " ".join(plain(question).lower().split())
    if word := _CANNOT_BE_DRAWN.search(text):
        return f"The question says {word[0]!r}, which the model's drawing cannot show."
    if len({unit_of(word) for word in _WITH_UNIT.findall(text)} - {None}) > 1:
        return "The question mixes units, which the model does not convert."
    with suppress(ChainOfImagesError):  # as for a fraction over 0
        return _Stated(text).doubt_about(drawn)
    return f"{_DIFFERS}: one of its numbers cannot be read."


def _values(texts: Iterable[str]) -> set[float]:
    return {_rounded(float(read_number(text, "."))) for text in texts if text}


def _rounded(value: float) -> float:
    return round(value, 6)


class _Stated:
    """The numbers in a question, and those of them whose meaning is plain."""

    def __init__(self, text: str) -> None:
        self._numbers = _values(re.findall(_NUMBER, text))
        self._points = {(*_values([x]), *_values([y])) for x, y in _PAIR.findall(text)}
        self._diameters = _values(a or b for a, b in _DIAMETER.findall(text))
        self._radii = _values(_RADIUS.findall(text))
        if "origin" in text:
            self._numbers.add(0)

    def doubt_about(self, drawn: Sequence[Shape]) -> str | None:
        if not all(map(self._gives, drawn)):
            return f"{_DIFFERS}: it has a shape that the question does not give."
        shown = {point for shape in drawn for point in (*_corners(shape), _middle(shape))}
        if missing := self._points - shown:
            return "{}: it leaves out the point ({:g}, {:g}).".format(_DIFFERS, *min(missing))
        radii = self._radii | {_rounded(diameter / 2) for diameter in self._diameters}
        sides = {side / 2 for shape in drawn if not shape.radius for side in _sides(shape)}
        if radii - {_rounded(shape.radius) for shape in drawn} - sides:
            return f"{_DIFFERS}: it leaves out a circle of the size that is given."
        return None

    def _gives(self, shape: Shape) -> bool:
        corners = _corners(shape)
        if shape.radius:
            return self._gives_point(corners[0]) and self._gives_radius(shape.radius)
        if _is_upright_rectangle(corners):
            is_placed = any(map(self._gives_point, [*corners, _middle(shape)]))
            by_sizes = is_placed and set(_sides(shape)) <= self._numbers
            return by_sizes or all(set(corner) <= self._numbers for corner in corners)
        return all(map(self._gives_point, corners))

    def _gives_point(self, point: Point) -> bool:
        """Coordinates from two different pairs make no point."""
        in_pairs = {value for pair in self._points for value in pair}
        has_other_source = not set(point) <= in_pairs or point == (0, 0)
        return point in self._points or (set(point) <= self._numbers and has_other_source)

    def _gives_radius(self, radius: float) -> bool:
        if _rounded(radius) in self._radii or _rounded(2 * radius) in self._diameters:
            return True
        return _rounded(radius) in self._numbers - self._diameters


def _corners(shape: Shape) -> list[Point]:
    return [(_rounded(x), _rounded(y)) for x, y in shape.points]


def _middle(shape: Shape) -> Point:
    box = Region.bounding(shape.points)
    return _rounded(box.left + box.width / 2), _rounded(box.top + box.height / 2)


def _sides(shape: Shape) -> tuple[float, float]:
    box = Region.bounding(shape.points)
    return _rounded(box.width), _rounded(box.height)


def _is_upright_rectangle(corners: Sequence[Point]) -> bool:
    xs, ys = map(set, zip(*corners, strict=True))
    return len(set(corners)) == 4 and len(xs) == len(ys) == 2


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
        return doubt_about(drawn, question)
    if Counter(map(_outline, drawn)) != Counter(map(_outline, stated)):
        return "The model's drawing differs from the question."
    return None


def _shapes_in(text: str) -> list[Shape]:
    """None at all, if any of them is malformed."""
    shapes = []
    for tag, attributes in _ELEMENT.findall(text):
        numbers = [float(number) for number in _COORDINATE.findall(attributes)]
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
