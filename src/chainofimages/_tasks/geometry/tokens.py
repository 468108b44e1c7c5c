"""A geometry question as sentences of points, numbers and words."""

import re
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._svg.values import Point
from chainofimages._tables.numbers import plain, read_number
from chainofimages._tasks.geometry.words import NOUN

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
