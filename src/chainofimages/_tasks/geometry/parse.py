"""Read the shapes in a question.

Every number must belong to a shape, and nothing may be asked but the count of crossings. Other
words are passed over and reported, unless they could be a shape or could change the count.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._inputs.numbers import NUMBER_WORDS, plain
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry import numbers, words
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._tasks.geometry.words import NOUNS, SIZES

MAX_CHARS = 200_000

_NOUN = "|".join(NOUNS)
_TOKEN = re.compile(
    rf"[(\[<]\s*+(?P<point>[^()\[\]<>]{{1,200}}+)[)\]>]|(?P<number>{numbers.NUMBER})"
    r"|(?P<word>[^\W\d_]++(?:'[st])?)|(?P<stop>[.?!])|[-\s,;:=()\[\]{}*_$\"'`•&]|(?P<other>.)"
)
_LABEL = re.compile(rf"\b((?i:{_NOUN})) (?!AT\b|OF\b|IS\b|TO\b|R\b)[A-Z]{{1,3}}\d?\b")

Sentence = list[tuple[str, str]]  # each token's kind and text


@dataclass
class _Clause:
    noun: str
    definite: bool = False
    points: list[Point] = field(default_factory=list)
    radii: list[float] = field(default_factory=list)

    def shape(self) -> Shape:
        points, wanted = list(self.points), NOUNS[self.noun]
        if wanted == 1:
            if len(points) != 1 or len(self.radii) != 1 or self.radii[0] <= 0:
                raise self._error("one centre and one radius above 0")
            return Shape(tuple(points), self.radii[0])
        if len(points) > 3 and points[0] == points[-1]:
            points.pop()
        if self.radii or (len(points) != wanted if wanted else len(points) < 3):
            raise self._error(f"{wanted or 'three or more'} points and no radius")
        if len(set(points)) == 1:
            raise self._error("points that differ")
        if self.noun in words.CONVEX:  # whose corners may be listed in any order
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
    return read(question)[0]


def read(question: str) -> tuple[list[Shape], list[str]]:
    """The shapes, and the words that were passed over."""
    if len(question) > MAX_CHARS:
        raise ChainOfImagesError(f"A geometry question may have at most {MAX_CHARS:,} characters.")
    sentences, reading = _sentences(question), _Reading()
    asked = [sentence for sentence in sentences if _asks_for_the_count(sentence)]
    for sentence in sentences:
        reading.add(sentence)
    mentions = [c for c in reading.clauses if c.definite and not c.points and not c.radii]
    shapes = [c.shape() for c in reading.clauses if not c.definite or c.points or c.radii]
    if not shapes:
        raise ChainOfImagesError("The question has no shapes: give circles, polygons or segments.")
    if mentions and len(mentions) != len(shapes):
        raise ChainOfImagesError(
            f"The question singles out the {mentions[0].noun}, but this task counts the "
            "intersection points of all the shapes."
        )
    if stated := [text for text in reading.counts if numbers.number(text) != len(shapes)]:
        raise ChainOfImagesError(
            f"The question speaks of {stated[0]} shapes, but gives {len(shapes)}."
        )
    # "Does the line cross the circle and the square" leaves out where those two meet.
    one_sided = re.compile(rf"{words.MEETING.pattern} (?:with )?(?:the|an?) (?:{_NOUN})")
    for text in map(_words_of, asked):
        if len(shapes) > 2 and one_sided.search(text):
            raise _other_question(text)
    if reading.passed and not asked:  # Those words may be what is asked.
        raise _unknown(next(iter(reading.passed)))
    return shapes, list(reading.passed)


def _words_of(sentence: Sentence) -> str:
    return " ".join(text for kind, text in sentence if kind == "word")


def _asks_for_the_count(sentence: Sentence) -> bool:
    """Refuse a sentence that asks anything but the count over all the shapes."""
    text = _words_of(sentence)
    # A clause that gives a shape may say "where" or "which", and asks nothing by that.
    states = any(kind == "point" for kind, _ in sentence)
    asks = words.ASKING.match(text) if states else words.ASKING.search(text)
    counting = words.COUNTING.search(text)
    if counting and words.MEETING.search(text):
        singles = not states and words.SINGLING.search(text)
        if not singles and not re.search(r"\band (?:what|where|which|why|list)\b", text):
            return True
    elif not (asks or counting or (text and sentence[-1] == ("stop", "?"))):
        return False
    if re.fullmatch(r"(?:can|could) you (?:please )?help(?: me)?", text):
        return False
    raise _other_question(text)


def _other_question(text: str) -> ChainOfImagesError:
    return ChainOfImagesError(
        "This task answers only how many intersection points all the shapes have, "
        f"not {excerpt(text)}."
    )


def _sentences(question: str) -> list[Sentence]:
    text = plain(question)
    if re.search(r"(?m)^[ \t]*1[.)] +[A-Za-z]", text):  # a numbered list
        text = re.sub(r"(?m)^[ \t]*\d{1,3}[.)] +(?=[A-Za-z])", ". ", text)
    text = " ".join(re.sub(r"\\[()\[\]]|\\left|\\right|-+>|→", " ", text).split())
    text = re.sub(rf"(?i)\b({_NOUN}|shape) #?\d+:", r"\1", text).replace("Shape ", "")
    text = re.sub(r"\b[A-Z]\d? ?=? ?(?=\()", "", _LABEL.sub(r"\1", text)).lower()
    text = re.sub(r"\bline[ -]?segment", "segment", text).replace("one another", "each other")
    text = text.replace("shapes and lines", "shapes")  # as in BIG-bench's own instruction
    text = text.replace("unit circle", "circle of radius 1")
    text = re.sub(r"\b(?:the )?origin\b", "(0, 0)", text)
    text = re.sub(r"- (?=\.?\d)", "-", text)
    sentences: list[Sentence] = [[]]
    for match in _TOKEN.finditer(text):
        if match.lastgroup:
            sentences[-1].append((match.lastgroup, match[match.lastgroup]))
        if match.lastgroup == "stop":
            sentences.append([])
    return sentences


class _Reading:
    def __init__(self) -> None:
        self.clauses: list[_Clause] = []
        self.passed: dict[str, None] = {}
        self.counts: list[str] = []  # of shapes, as in "the two" or "three shapes"

    def add(self, sentence: Sentence) -> None:
        """What stands before a sentence's first noun belongs to that shape."""
        texts = [text for _, text in sentence]
        continues = re.match(r"its?\b|the (?:radius|diameter|cent(?:er|re)) ", " ".join(texts[:3]))
        joins = self.clauses and continues and not NOUNS.keys() & texts
        current = self.clauses[-1] if joins else _Clause("")
        size: float | None = None
        strange = ""  # an unknown word since the last point
        for index, (kind, text) in enumerate(sentence):
            before, after = (
                ["", "", *texts[max(index - 2, 0) : index]],
                texts[index + 1 : index + 4],
            )
            is_number = kind == "number" or text in NUMBER_WORDS
            if kind == "point":
                if strange and current.points and not NOUNS.get(current.noun):
                    raise _unknown(strange)  # The point may be that word's, and no corner.
                current.points.append(numbers.point(text))
                strange = ""
            elif size and is_number:
                current.radii.append(numbers.number(text) * size)
                size = None
            elif text in SIZES:
                size = SIZES[text]
            elif text in NOUNS:
                current = _Clause("") if current.noun else current
                current.noun, current.definite = text, before[-1] == "the"
                self.clauses.append(current)
            elif text == "point" and before[-1] == "a" and before[-2] not in ("from", "to", "at"):
                raise _unknown("a point")
            elif is_number and (
                after[:1] in (["shapes"], ["figures"], ["outlines"])
                or before[-1] in ("the", "these", "all")
            ):
                self.counts += (
                    [] if after[:1] in (["points"], ["corners"], ["vertices"], ["ends"]) else [text]
                )
            elif kind == "stop" or text in words.HARMLESS or words.MEETING.fullmatch(text):
                continue
            elif kind != "word" or is_number or words.FATAL.fullmatch(text):
                raise _unknown(text)
            elif {"a", "an"} & set(before[-1:]) and not {*NOUNS, *SIZES, "plane", "of"} & set(
                after[:2]
            ):
                raise _unknown(text)  # "a blob"
            else:
                self.passed[strange := text] = None
        if not current.noun and (current.points or current.radii):
            raise ChainOfImagesError(f"No shape is named in {excerpt(_words_of(sentence))}.")


def _unknown(text: str) -> ChainOfImagesError:
    return ChainOfImagesError(
        f"Did not understand {excerpt(text)}. This task counts the intersection points of circles "
        "(centre and radius), polygons (vertices) and line segments (both ends)."
    )
