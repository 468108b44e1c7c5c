"""Read the shapes in a question.

Every number must belong to a shape, every word must be known to change nothing, and nothing may
be asked but the count of crossings. Anything else is an error that names it.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from chainofimages import ChainOfImagesError
from chainofimages._core import scope
from chainofimages._core.errors import excerpt
from chainofimages._svg.values import Point
from chainofimages._tables.numbers import NUMBER_WORDS, plain, read_number
from chainofimages._tasks.geometry.shapes import Shape

# How many points each noun takes; 0 means three or more.
NOUNS = dict.fromkeys(("circle", "ring", "hoop"), 1) | {"polygon": 0, "triangle": 3}
NOUNS |= dict.fromkeys(("segment", "line", "stroke", "stick", "rod"), 2)
CONVEX = ("rectangle", "square", "parallelogram", "rhombus", "trapezoid", "trapezium")
NOUNS |= dict.fromkeys((*CONVEX, "quadrilateral"), 4)
NOUNS |= {"pentagon": 5, "hexagon": 6, "heptagon": 7, "octagon": 8}
NOUN = "|".join(NOUNS)
SIZES = {"radius": 1.0, "r": 1.0, "diameter": 0.5}  # as shares of each, the radius
_UNITS = {
    "mm": "millimet(?:re|er)s?",
    "cm": "centimet(?:re|er)s?",
    "m": "met(?:re|er)s?",
    "km": "kilomet(?:re|er)s?",
    "ft": "feet|foot",
    "inch": "inches",
    "yd": "yards?",
    "mile": "miles",
    "px": "pixels?",
}
MEETING = re.compile(
    r"\b(?:intersect(?:s|ing|ions?)?|cross(?:es|ings?)?|meet(?:s|ings?)?|cuts?|cutting|touch(?:es|ing)?"
    r"|common|shared?|shares|contact|hits?|both)\b"
)
COUNTING = re.compile(
    r"\bhow often\b|\b(?:many|number of|count(?: of| up| all)*+|tally(?: up)?)(?: the| their)?"
    r"(?: distinct| total| different| separate| unique| common| shared| meeting)*+ "
    r"(?:intersections?|points|times|crossings?|places|spots|locations|positions|meetings)\b"
)
ASKING = re.compile(
    r"\b(?:how|what|what's|where|which|why|who|find|count|calculate|compute|determine|list|tally)\b"
    r"|^(?:please )?(?:do|does|is|are|can|will|would|tell|name|describe|prove|show|say|state"
    r"|give)\b"
)
SINGLING = re.compile(r"\b(?:first|second|third|it|its|the other|each shape)\b")
MAX_VALUE = 1e12
NUMBER = r"[-+]?(?:\d++(?:[.,]\d++)*+|\.\d++)(?:e[-+]?\d++)?(?: \d++/\d++| ?/ ?\d++(?:\.\d++)?)?"
_TOKEN = re.compile(
    rf"[(\[<]\s*+(?P<point>[^()\[\]<>]{{1,200}}+)[)\]>]|(?P<number>{NUMBER})"
    r"|(?P<word>[^\W\d_]++(?:'[st])?)|(?P<stop>[.?!])|[-\s,;:=()\[\]{}*_$\"'`•&]|(?P<other>.)"
)
_NAMED_SHAPE = re.compile(rf"\b((?i:{NOUN})) (?!AT\b|OF\b|IS\b|TO\b|R\b)[A-Z]{{1,3}}\d?\b")
_POINTS_NAME = re.compile(r"\b[A-Z]\d? ?=? ?(?=\()")
_LATEX_OR_ARROW = re.compile(r"\\[()\[\]]|\\left|\\right|-+>|→")
_SAME_MEANING = (
    (r"\bline[ -]?segment", "segment"),
    (r"one another", "each other"),
    (r"shapes and lines", "shapes"),  # as in BIG-bench's own instruction
    (r"unit circle", "circle of radius 1"),
    (r"\b(?:the )?origin\b", "(0, 0)"),
    (r"- (?=\.?\d)", "-"),
)
MAX_CHARS = 200_000
_GOES_ON = re.compile(r"its?\b|the (?:radius|diameter|cent(?:er|re)) ")
# "Does the line cross the circle and the square" leaves out where those two meet.
_ONE_SIDED = re.compile(rf"{MEETING.pattern} (?:with )?(?:the|an?) (?:{NOUN})")
_ASKS_MORE = re.compile(r"\band (?:what|where|which|why|list)\b")
_ASKS_FOR_HELP = re.compile(r"(?:can|could) you (?:please )?help(?: me)?")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HARMLESS = _words("""
    a about all along also altogether among an and another answer are around as at be between both
    boundaries boundary by calculate can center centered centre centred closed compute connecting
    connects consider coordinate coordinates corners could count determine different distinct do
    does draw drawn each edges end ending endpoints ends equal equals exist extending extends figure
    figures finally find first following for from give given goes going has have having hello here
    hi how i imagine in is it its joining joins just let lies links located locations many me middle
    next now number of often on only other outline outlines overall picture placed places plane
    please plus point points positions q question running runs second see separate shapes sits
    sitting sketch spans specified spots start starting starts straight stretches suppose take tell
    thank thanks that the their them then there there's these they third this those times to total
    unique units up vertex vertexes vertices we what what's where which whose will with would you
    again any anyone appreciated beginning begins big black blue bold briefly brown cartesian case
    cheers class curious dashed dear diagram dotted drew euclidean exactly exam example exercise few
    geometry got gray green grey help hey homework i'd i'm i've kindly know large learning
    lesson let's lie like little look looks lovely made make marked my need new nice ok okay orange
    our out overlay page paper pen pencil pink plain plot plotted problem purple puzzle
    quick quickly
    quiz reads red reply say several sheet shown shows simple single small so some sorry study task
    teacher test thick thin think thinking tiny today together try understand us want was way well
    were white wonder wondering work working worksheet write yellow your
""")


def unit_of(word: str) -> str | None:
    return next(
        (unit for unit, names in _UNITS.items() if re.fullmatch(f"{unit}|{names}", word)), None
    )


class Word(NamedTuple):
    kind: str  # the name of one of `_TOKEN`'s groups
    text: str


Sentence = list[Word]


def sentences_of(question: str) -> list[Sentence]:
    sentences: list[Sentence] = [[]]
    for match in _TOKEN.finditer(_simplified(question)):
        if match.lastgroup:
            sentences[-1].append(Word(match.lastgroup, match[match.lastgroup]))
        if match.lastgroup == "stop":
            sentences.append([])
    return sentences


def words_of(sentence: Sentence) -> str:
    return " ".join(token.text for token in sentence if token.kind == "word")


def _simplified(question: str) -> str:
    """In lower case, without the numbers of a list or the names of shapes and points."""
    text = plain(question)
    if re.search(r"(?m)^[ \t]*1[.)] +[A-Za-z]", text):
        text = re.sub(r"(?m)^[ \t]*\d{1,3}[.)] +(?=[A-Za-z])", ". ", text)
    text = " ".join(_LATEX_OR_ARROW.sub(" ", text).split())
    text = re.sub(rf"(?i)\b({NOUN}|shape) #?\d+:", r"\1", text).replace("Shape ", "")
    text = _POINTS_NAME.sub("", _NAMED_SHAPE.sub(r"\1", text)).lower()
    for pattern, replacement in _SAME_MEANING:
        text = re.sub(pattern, replacement, text)
    return text


def number(text: str) -> float:
    value = read_number(text.strip().removesuffix("."))
    if abs(value) > MAX_VALUE:
        raise ChainOfImagesError(f"The number {excerpt(text)} is beyond {MAX_VALUE:g}.")
    return float(value)


def point(text: str) -> Point:
    """Read what stands between a point's brackets."""
    named = dict(re.findall(r"([xy]) ?[=:] ?(.*?)(?=[,; ]*[xy] ?[=:]|$)", text))
    if len(named) == 2 == len(re.findall("[=:]", text)) and text.strip()[0] in "xy":
        return number(named["x"]), number(named["y"])
    for separator in (";", "|", ", ", ",", " "):
        if len(parts := text.strip().split(separator)) == 2:
            return number(parts[0]), number(parts[1])
    raise ChainOfImagesError(f"Cannot read {excerpt(f'({text})')} as a point with two coordinates.")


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
        return Shape(tuple(_round_the_middle(points) if self.noun in CONVEX else points))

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
        if number(count) != len(shapes):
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
    counts = COUNTING.search(text)
    if counts and MEETING.search(text):
        singles_out = not gives_a_shape and SINGLING.search(text)
        if singles_out or _ASKS_MORE.search(text):
            raise _other_question(text)
        return True
    # A clause that gives a shape may say "where" or "which", and asks nothing by that.
    asks = ASKING.match(text) if gives_a_shape else ASKING.search(text)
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
                clause.points.append(point(text))
            elif size and is_number:
                clause.radii.append(number(text) * size)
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
        if word in HARMLESS or MEETING.fullmatch(word):
            return
        if not (unit := unit_of(word)):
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
