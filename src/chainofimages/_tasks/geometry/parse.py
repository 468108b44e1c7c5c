"""Read the shapes in a question.

Every number must belong to a shape, every word must be known to change nothing, and nothing may
be asked but the count of crossings. Anything else is an error that names it.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._svg.values import Point
from chainofimages._tables.numbers import NUMBER_WORDS
from chainofimages._tasks.geometry import tokens
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._tasks.geometry.tokens import (
    NOUN,
    NOUNS,
    SIZES,
    Sentence,
    sentences_of,
    words_of,
)

MAX_CHARS = 200_000

_GOES_ON = re.compile(r"its?\b|the (?:radius|diameter|cent(?:er|re)) ")
# "Does the line cross the circle and the square" leaves out where those two meet.
_ONE_SIDED = re.compile(rf"{tokens.MEETING.pattern} (?:with )?(?:the|an?) (?:{NOUN})")
_ASKS_MORE = re.compile(r"\band (?:what|where|which|why|list)\b")
_ASKS_FOR_HELP = re.compile(r"(?:can|could) you (?:please )?help(?: me)?")


@dataclass
class _Clause:
    noun: str = ""
    definite: bool = False  # "the circle", which may only refer to one that was given before
    points: list[Point] = field(default_factory=list)
    radii: list[float] = field(default_factory=list)

    @property
    def is_mention(self) -> bool:
        return self.definite and not self.points and not self.radii

    def shape(self) -> Shape:
        points = list(self.points)
        wanted = NOUNS[self.noun]
        if wanted == 1:
            if len(points) != 1 or len(self.radii) != 1 or self.radii[0] <= 0:
                raise self._error("one centre and one radius above 0")
            return Shape(tuple(points), self.radii[0])
        if len(points) > 3 and points[0] == points[-1]:
            points.pop()
        has_its_points = len(points) == wanted if wanted else len(points) >= 3
        if self.radii or not has_its_points:
            raise self._error(f"{wanted or 'three or more'} points and no radius")
        if len(set(points)) == 1:
            raise self._error("points that differ")
        return Shape(tuple(_round_the_middle(points) if self.noun in tokens.CONVEX else points))

    def _error(self, need: str) -> ChainOfImagesError:
        found = [f"({x:g}, {y:g})" for x, y in self.points[:8]]
        found += [f"radius {radius:g}" for radius in self.radii[:8]]
        return ChainOfImagesError(
            f"A {self.noun} needs {need}; found {', '.join(found) or 'none'}."
        )


def _round_the_middle(corners: list[Point]) -> list[Point]:
    """A convex shape's corners may be listed in any order. One that goes round is kept."""
    x, y = (sum(values) / len(corners) for values in zip(*corners, strict=True))
    angles = [math.atan2(corner_y - y, corner_x - x) for corner_x, corner_y in corners]
    descents = sum(a > b for a, b in pairwise([*angles, angles[0]]))
    if descents in (1, len(corners) - 1):
        return corners
    return [corner for _, corner in sorted(zip(angles, corners, strict=True))]


def parse(question: str) -> list[Shape]:
    """The shapes in the order given, or an error that names what was not understood."""
    if len(question) > MAX_CHARS:
        raise ChainOfImagesError(f"A geometry question may have at most {MAX_CHARS:,} characters.")
    sentences = sentences_of(question)
    reading = _ShapeParser()
    asked = [words_of(sentence) for sentence in sentences if _asks_for_the_count(sentence)]
    for sentence in scope.checked(sentences):
        reading.add(sentence)
    mentions = [clause for clause in reading.clauses if clause.is_mention]
    shapes = [clause.shape() for clause in reading.clauses if not clause.is_mention]
    if not shapes:
        raise ChainOfImagesError("The question has no shapes: give circles, polygons or segments.")
    if mentions and len(mentions) != len(shapes):
        raise ChainOfImagesError(
            f"The question singles out the {mentions[0].noun}, but this task counts the "
            "intersection points of all the shapes."
        )
    for count in reading.counts:
        if tokens.number(count) != len(shapes):
            raise ChainOfImagesError(
                f"The question speaks of {count} shapes, but gives {len(shapes)}."
            )
    if len(reading.units) > 1:
        raise ChainOfImagesError(
            f"The question mixes units ({', '.join(sorted(reading.units))}); use one."
        )
    for text in asked:
        if len(shapes) > 2 and _ONE_SIDED.search(text):
            raise _other_question(text)
    return shapes


def _asks_for_the_count(sentence: Sentence) -> bool:
    """Refuse a sentence that asks anything but the count over all the shapes."""
    text = words_of(sentence)
    gives_a_shape = any(token.kind == "point" for token in sentence)
    counts = tokens.COUNTING.search(text)
    if counts and tokens.MEETING.search(text):
        singles_out = not gives_a_shape and tokens.SINGLING.search(text)
        if singles_out or _ASKS_MORE.search(text):
            raise _other_question(text)
        return True
    # A clause that gives a shape may say "where" or "which", and asks nothing by that.
    asks = tokens.ASKING.match(text) if gives_a_shape else tokens.ASKING.search(text)
    is_question = asks or counts or (text and sentence[-1].text == "?")
    if is_question and not _ASKS_FOR_HELP.fullmatch(text):
        raise _other_question(text)
    return False


class _ShapeParser:
    def __init__(self) -> None:
        self.clauses: list[_Clause] = []
        self.counts: list[str] = []  # of shapes, as in "the two" or "three shapes"
        self.units: set[str] = set()

    def add(self, sentence: Sentence) -> None:
        """What stands before a sentence's first noun belongs to that shape."""
        texts = [token.text for token in sentence]
        goes_on = _GOES_ON.match(" ".join(texts[:3])) and not NOUNS.keys() & texts
        clause = self.clauses[-1] if self.clauses and goes_on else _Clause()
        size: float | None = None  # after "radius" or "diameter", until its number comes
        padded = ["", "", *texts, ""]
        for index, (kind, text) in enumerate(sentence):
            second_last, last, _, following = padded[index : index + 4]
            is_number = kind == "number" or text in NUMBER_WORDS
            if kind == "point":
                clause.points.append(tokens.point(text))
            elif size and is_number:
                clause.radii.append(tokens.number(text) * size)
                size = None
            elif is_number:
                self._add_count(last, text, following)
            elif text in SIZES:
                size = SIZES[text]
            elif text in NOUNS:
                clause = _Clause() if clause.noun else clause
                clause.noun = text
                clause.definite = last == "the"
                self.clauses.append(clause)
            elif (last, text) == ("a", "point") and second_last not in ("from", "to", "at"):
                raise _unknown("a point")
            elif kind != "stop":
                self._pass_over(text)
        if not clause.noun and (clause.points or clause.radii):
            raise ChainOfImagesError(f"No shape is named in {excerpt(words_of(sentence))}.")

    def _add_count(self, last: str, number: str, following: str) -> None:
        is_definite = last in ("the", "these", "all")
        if is_definite and following in ("points", "corners", "vertices", "ends"):
            return
        if not is_definite and following not in ("shapes", "figures", "outlines"):
            raise _unknown(number)
        self.counts.append(number)

    def _pass_over(self, word: str) -> None:
        if word in tokens.HARMLESS or tokens.MEETING.fullmatch(word):
            return
        if not (unit := tokens.unit_of(word)):
            raise _unknown(word)
        self.units.add(unit)


def _other_question(text: str) -> ChainOfImagesError:
    return ChainOfImagesError(
        "This task answers only how many intersection points all the shapes have, not "
        f"{excerpt(text)}."
    )


def _unknown(text: str) -> ChainOfImagesError:
    return ChainOfImagesError(
        f"Did not understand {excerpt(text)}. This task counts the intersection points of circles "
        "(centre and radius), polygons (vertices) and line segments (both ends)."
    )
