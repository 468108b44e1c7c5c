"""Read the shapes in a question.

Every word must be a known one. A word that was skipped could be a shape, or could change what
is asked, and the count would then be wrong with nothing to show for it.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry import numbers
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._util.numbers import NUMBER_WORDS, plain

MAX_CHARS = 200_000

# How many points each noun takes; 0 means three or more.
_NOUNS = {"circle": 1, "segment": 2, "line": 2, "polygon": 0, "triangle": 3, "quadrilateral": 4}
_NOUNS |= {"rectangle": 4, "square": 4, "parallelogram": 4, "rhombus": 4, "trapezoid": 4}
_NOUNS |= {"pentagon": 5, "hexagon": 6, "heptagon": 7, "octagon": 8}
_SIZES = {"radius": 1.0, "r": 1.0, "diameter": 0.5}
_MEETING = re.compile(r"intersect(s|ing|ions?)?|cross(es|ings?)?|meets?")
_WORDS = """
    a about all also altogether among an and another answer are around as at be between both by
    calculate can center centered centre centred closed compute connecting connects consider
    coordinate coordinates corners count determine distinct do does draw drawn each end ending
    endpoints ends equal equals exist figures finally find first following for from give given
    goes going has have having hello here hi how i in is it its joining joins just let located
    many me next now number of on only other outlines overall places plane please plus point
    points q question running runs second see shapes specified start starting starts straight
    suppose tell thank thanks that the their them then there there's these they third this times
    to total units vertexes vertices we what what's where which whose with you
"""
_FILLER = frozenset(_WORDS.split())
_ASKING = re.compile(r"\b(?:how|what|where|which|find|count|do|does|calculate|compute|determine)\b")
_COUNTING = re.compile(
    r"\b(?:many|number of|count(?: all)?(?: the)?)(?: distinct| total)? "
    r"(?:intersections?|points|times|crossings?|places)\b"
)
_SINGLING = re.compile(r"\b(?:first|second|third|it|its|the other|each shape)\b")
_CONVEX = ("rectangle", "square", "parallelogram", "rhombus", "trapezoid")
_TOKEN = re.compile(
    rf"[(\[<]\s*+(?P<point>[^()\[\]<>]{{1,200}}+)[)\]>]|(?P<number>{numbers.NUMBER})"
    r"|(?P<word>[^\W\d_]++(?:'s)?)|(?P<stop>[.?!])|[-\s,;:=()\[\]{}*_$\"'`•&]|(?P<other>.)"
)
_LABEL = re.compile(rf"\b((?i:{'|'.join(_NOUNS)})) (?!AT\b|OF\b|IS\b|TO\b|R\b)[A-Z]{{1,3}}\d?\b")


@dataclass
class _Clause:
    noun: str
    definite: bool = False
    points: list[Point] = field(default_factory=list)
    radii: list[float] = field(default_factory=list)

    def shape(self) -> Shape:
        points, wanted = list(self.points), _NOUNS[self.noun]
        if self.noun == "circle":
            if len(points) != 1 or len(self.radii) != 1 or self.radii[0] <= 0:
                raise self._error("one centre and one radius above 0")
            return Shape(tuple(points), self.radii[0])
        if len(points) > 3 and points[0] == points[-1]:
            points.pop()
        if self.radii or (len(points) != wanted if wanted else len(points) < 3):
            raise self._error(f"{wanted or 'three or more'} points and no radius")
        if len(set(points)) == 1:
            raise self._error("points that differ")
        if self.noun in _CONVEX:  # whose corners may be listed in any order
            x, y = (sum(values) / len(points) for values in zip(*points, strict=True))
            turn = [math.atan2(py - y, px - x) for px, py in points]
            if sum(a > b for a, b in pairwise([*turn, turn[0]])) not in (1, len(turn) - 1):
                points = [point for _, point in sorted(zip(turn, points, strict=True))]
        return Shape(tuple(points))

    def _error(self, need: str) -> ChainOfImagesError:
        found = [f"({x:g}, {y:g})" for x, y in self.points[:8]]
        found += [f"radius {radius:g}" for radius in self.radii[:8]]
        return ChainOfImagesError(
            f"A {self.noun} needs {need}; found {', '.join(found) or 'none'}."
        )


def parse(question: str) -> list[Shape]:
    """The shapes in the order given, or an error that names what was not understood."""
    if len(question) > MAX_CHARS:
        raise ChainOfImagesError(f"A geometry question may have at most {MAX_CHARS:,} characters.")
    sentences = _sentences(question)
    clauses: list[_Clause] = []
    for sentence in sentences:
        _read(sentence, clauses)
    for sentence in sentences:
        _check_asked(sentence, len(clauses))
    mentions = [c for c in clauses if c.definite and not c.points and not c.radii]
    shapes = [c.shape() for c in clauses if not c.definite or c.points or c.radii]
    if not shapes:
        raise ChainOfImagesError("The question has no shapes: give circles, polygons or segments.")
    if mentions and len(mentions) != len(shapes):
        raise ChainOfImagesError(
            f"The question singles out the {mentions[0].noun}, but this task counts the "
            "intersection points of all the shapes."
        )
    return shapes


def _check_asked(sentence: list[tuple[str, str]], clauses: int) -> None:
    """Refuse a sentence that asks anything but the count over all the shapes."""
    if any(kind == "point" for kind, _ in sentence):
        return
    text = " ".join(text for _, text in sentence)
    other = _ASKING.search(text) and not (_COUNTING.search(text) and re.search(_MEETING, text))
    # "Does the line cross the circle and the square" leaves out where those two meet.
    one_sided = clauses > 4 and re.search(
        rf"\b(?:cross|meet|intersect) the (?:{'|'.join(_NOUNS)})", text
    )
    if other or one_sided or (_ASKING.search(text) and _SINGLING.search(text)):
        raise ChainOfImagesError(
            "This task answers only how many intersection points all the shapes have, "
            f"not {excerpt(text)}."
        )


def _sentences(question: str) -> list[list[tuple[str, str]]]:
    text = plain(question)
    if re.search(r"(?m)^[ \t]*1[.)] +[A-Za-z]", text):  # a numbered list
        text = re.sub(r"(?m)^[ \t]*\d{1,3}[.)] +(?=[A-Za-z])", ". ", text)
    text = " ".join(re.sub(r"\\[()\[\]]|\\left|\\right|-+>|→", " ", text).split())
    text = re.sub(rf"(?i)\b({'|'.join(_NOUNS)}|shape) #?\d+:", r"\1", text).replace("Shape ", "")
    text = re.sub(r"\b[A-Z]\d? ?=? ?(?=\()", "", _LABEL.sub(r"\1", text)).lower()
    text = re.sub(r"\bline[ -]?segment", "segment", text)
    text = re.sub(r"\b(?:the )?origin\b", "(0, 0)", text)
    text = re.sub(r"- (?=\.?\d)", "-", text)
    sentences: list[list[tuple[str, str]]] = [[]]
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "stop":
            sentences.append([])
        elif match.lastgroup:
            sentences[-1].append((match.lastgroup, match[match.lastgroup]))
    return sentences


def _read(sentence: list[tuple[str, str]], clauses: list[_Clause]) -> None:
    """Add a sentence's shapes to `clauses`. What stands before its first noun belongs to it."""
    texts = [text for _, text in sentence]
    current = _Clause("")
    continues = texts[:1] in (["it"], ["its"]) or texts[:2] in (
        ["the", "radius"],
        ["the", "diameter"],
    )
    if clauses and continues and not _NOUNS.keys() & texts:
        current = clauses[-1]
    size: float | None = None
    for index, (kind, text) in enumerate(sentence):
        before = texts[max(index - 2, 0) : index]
        if kind == "point":
            current.points.append(numbers.point(text))
        elif size and (kind == "number" or text in NUMBER_WORDS):
            current.radii.append(numbers.number(text) * size)
            size = None
        elif text in _SIZES:
            size = _SIZES[text]
        elif text in _NOUNS:
            current = _Clause("") if current.noun else current
            current.noun, current.definite = text, before[-1:] == ["the"]
            clauses.append(current)
        elif text == "point" and before[-1:] == ["a"] and before[0] not in ("from", "to", "at"):
            raise _unknown("a point")
        elif texts[index + 1 : index + 2] == ["shapes"] and (
            kind == "number" or text in NUMBER_WORDS
        ):
            if numbers.number(text) != sum(bool(clause.points) for clause in clauses) and clauses:
                raise ChainOfImagesError(
                    f"The question speaks of {text} shapes, but gives another number."
                )
        elif text == "lines" and before == ["shapes", "and"]:
            continue  # as in BIG-bench's own instruction
        elif kind != "word" or not (text in _FILLER or _MEETING.fullmatch(text)):
            raise _unknown(text)
    if not current.noun and (current.points or current.radii):
        raise ChainOfImagesError(f"No shape is named in {excerpt(' '.join(texts))}.")


def _unknown(text: str) -> ChainOfImagesError:
    return ChainOfImagesError(
        f"Did not understand {excerpt(text)}. This task counts the intersection points of circles "
        "(centre and radius), polygons (vertices) and line segments (both ends)."
    )
