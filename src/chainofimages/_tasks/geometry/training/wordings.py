"""Questions in ordinary words, for SyMLLM to learn from, and questions that it must decline."""

import math
import random
from collections.abc import Sequence

from chainofimages._svg.values import Point
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._tasks.geometry.solver import new_crossings
from chainofimages._tasks.geometry.training import asks, phrases, stories
from chainofimages._tasks.geometry.training.describing import Describer, Named
from chainofimages._tasks.geometry.training.questions import random_shape

_THEY = "<the shapes|the outlines|their outlines|their boundaries|these figures|the curves|these>"
# Where among a question's parts each kind of aside goes, and its chance.
_ASIDES = ((1, stories.ASIDES, 0.12), (0, stories.OPENINGS, 0.4), (4, stories.CLOSINGS, 0.2))
_SIDES = {"triangle": 3, "quadrilateral": 4, "pentagon": 5}


def ordinary(rng: random.Random) -> tuple[str, list[Shape], list[int]]:
    """A question, its shapes, and the new crossings that each adds."""
    while True:
        named = _scene(rng, rng.choice([2, 2, 2, 2, 2, 3, 3, 3, 3, 4]))
        shapes = [shape for _, shape in named]
        try:
            counts = [len(points) for points in new_crossings(shapes)]
        except ValueError:
            continue
        return _question(rng, named, asks.COUNT), shapes, counts


def other(rng: random.Random) -> str:
    """A question on another subject, or one that asks something else about shapes."""
    if rng.random() < 0.15:
        return Describer(rng).pick(asks.ELSEWHERE)
    return _question(rng, _scene(rng, rng.choice([1, 2, 2, 2, 2, 3, 3])), asks.OTHER)


def _scene(rng: random.Random, count: int) -> list[Named]:
    digits = rng.choices([0, 1, 2], [75, 22, 3])[0]
    scale, shift = rng.choice([(1, 0), (1, 0), (1.5, 0), (1.5, 1), (1, 4), (1.4, 5), (2, 2)])
    named = [_shape(rng, digits, scale, shift) for _ in range(count)]
    if named[1:] and rng.random() < 0.2:  # of one kind, so that they may be told together
        while named[1][0] != named[0][0]:
            named[1] = _shape(rng, digits, scale, shift)
        if named[0][1].radius and rng.random() < 0.4:
            named[1] = "circle", Shape(named[1][1].points, named[0][1].radius)
        elif named[0][1].radius and rng.random() < 0.2:
            named[1] = "circle", Shape(named[0][1].points, named[1][1].radius)
    return named


def _shape(rng: random.Random, digits: int, scale: float, shift: float) -> Named:
    def rounded(value: float) -> float:
        return round(value, digits if rng.random() < 0.8 else 0) + 0.0

    def length(low: float, high: float) -> float:
        return rounded(rng.uniform(low, high) * scale)

    def place(low: float, high: float) -> float:
        return rounded(rng.uniform(low, high) * scale + shift)

    noun = rng.choices(list(phrases.NOUNS), [8, 6, 4, 3, 3, 1, 1, 0.5])[0]
    if noun == "circle":
        centre = (0.0, 0.0) if rng.random() < 0.25 else (place(-3, 3), place(-3, 3))
        return noun, Shape((centre,), 1.0 if rng.random() < 0.05 else length(1, 4))
    if noun in ("rectangle", "square"):
        wide = length(2, 7)
        high = wide if noun == "square" else length(2, 6)
        x, y = (-wide / 2, -high / 2) if rng.random() < 0.2 else (place(-5, 1), place(-5, 1))
        right = round(x + wide, 3) + 0.0
        top = round(y + high, 3) + 0.0
        corners = [(x, y), (right, y), (right, top), (x, top)]
        turn = rng.choice([0] * 7 + [1, 2])
        return noun, Shape(tuple((corners[turn:] + corners[:turn])[:: rng.choice([1, 1, 1, -1])]))
    if noun == "segment":
        a, b = [(place(-5, 5), place(-5, 5)) for _ in range(2)]
        b = _at_times_level(rng, a, b)
        points = [a, b] if math.dist(a, b) > 3 * scale else []
    else:
        corners = list(random_shape(rng, 6).points)
        while len(corners) not in ([_SIDES[noun]] if noun in _SIDES else [4, 5]):
            corners = list(random_shape(rng, 6).points)
        points = [(rounded(x * scale + shift), rounded(y * scale + shift)) for x, y in corners]
    if not points or len(set(points)) < len(points):
        return _shape(rng, digits, scale, shift)
    return noun, Shape(tuple(points))


def _at_times_level(rng: random.Random, start: Point, end: Point) -> Point:
    """A segment's end, which may be moved so that it lies along an axis."""
    level = rng.random()
    if level < 0.2:
        return end[0], start[1]
    return (start[0], end[1]) if level < 0.35 else end


def _question(rng: random.Random, named: Sequence[Named], asking: Sequence[str]) -> str:
    writer = Describer(rng)
    asked = writer.pick(asking)
    while named[2:] and asking is asks.COUNT and "{1}" in asked:  # It would leave one out.
        asked = writer.pick(asking)
    body, asked = _told(rng, writer, named, asked)
    first, last = writer.names[0], writer.names[-1]
    names = [f"the {first}", f"the other {last}" if first == last and named[1:] else f"the {last}"]
    if len(named) == 2 and rng.random() < 0.3:
        names.reverse()  # The order of drawing is that of the coordinates.
    both = len(named) == 2 and rng.random() < 0.4
    asked = asked.replace("do {all}", rng.choice(["do {all}", "do they"]))
    asked = asked.format(*names, all=" and ".join(names) if both else writer.pick([_THEY]))
    parts = [asked, body] if rng.random() < 0.25 else [body, asked]
    for place, asides, chance in _ASIDES:
        aside = writer.pick(asides)
        parts.insert(place, aside if rng.random() < chance else "")
    text = " ".join(part[0].upper() + part[1:] for part in parts if part)
    return rng.choices([text, text.lower(), text.upper()], [87, 12, 1])[0]


def _told(
    rng: random.Random, writer: Describer, named: Sequence[Named], asked: str
) -> tuple[str, str]:
    """The text that gives the shapes, and what is left to ask."""
    if rng.random() < 0.18:
        lead = rng.choice(["", "", "", "", "- ", "{}) ", "{}. ", "Shape {}: ", "s{} = ", "* "])
        told = [lead.format(number) + writer.terse(*e) for number, e in enumerate(named, 1)]
        return rng.choice(["; ", "\n", ". ", ", ", " and ", " vs ", " | "]).join(told) + ".", asked
    if len(named) == 2 and "{0}" in asked and "{1}" in asked and rng.random() < 0.5:
        told = [writer.phrase(*entry) for entry in named]
        return asked.format(*told, all="they"), ""
    if rng.random() < 0.55:
        return " ".join(writer.sentence(*entry) for entry in named), asked
    if named[1:] and named[0][0] == named[1][0] and rng.random() < 0.8:
        told = [writer.pair(named[0], named[1]), *(writer.phrase(*e) for e in named[2:])]
    else:
        told = [writer.phrase(*entry) for entry in named]
    joint = rng.choice([" and "] * 6 + [", and ", ", then ", " together with ", ", plus "])
    body = joint.join(filter(None, [", ".join(told[:-1]), told[-1]]))
    if "{all}" in asked and rng.random() < 0.7:
        return asked.format("it", "the other", all=body), ""
    return writer.pick(phrases.FIRST).format(body), asked
