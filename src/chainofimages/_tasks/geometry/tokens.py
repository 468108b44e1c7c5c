"""A geometry question as sentences of points, numbers and words, and the words that are known."""

import re
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._svg.values import Point
from chainofimages._tables.numbers import plain, read_number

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
