"""Questions in ordinary words, for SyMLLM to learn from, and questions that it must decline."""

import math
import random
import re
from collections.abc import Sequence
from itertools import cycle

from chainofimages._svg.values import Point
from chainofimages._tasks.geometry import asks, phrases
from chainofimages._tasks.geometry.questions import random_shape
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._tasks.geometry.solver import new_crossings

_SPELLED = {1.0: "one", 2.0: "two", 3.0: "three", 4.0: "four", 5.0: "five"}
_THEY = "<the shapes|the outlines|their outlines|their boundaries|these figures|the curves|these>"


def ordinary(rng: random.Random) -> tuple[str, list[Shape], list[int]]:
    """A question, its shapes, and the new crossings that each adds."""
    while True:
        digits = rng.choice([0, 0, 0, 1, 1, 2 * (rng.random() < 0.3)])
        named = [_shape(rng, digits) for _ in range(rng.choice([2, 2, 2, 2, 3, 3, 3, 4]))]
        if rng.random() < 0.2:  # of one kind, so that they may be told together
            while named[1][0] != named[0][0]:
                named[1] = _shape(rng, digits)
        shapes = [shape for _, shape in named]
        try:
            counts = [len(points) for points in new_crossings(shapes)]
        except ValueError:
            continue
        return _Writer(rng).question(named, asks.COUNT), shapes, counts


def other(rng: random.Random) -> str:
    """A question on another subject, or one that asks something else about shapes."""
    writer = _Writer(rng)
    if rng.random() < 0.15:
        return writer.pick(asks.ELSEWHERE)
    digits = rng.choice([0, 0, 1])
    named = [_shape(rng, digits) for _ in range(rng.choice([1, 2, 2, 2, 2, 3, 3]))]
    return writer.question(named, asks.OTHER)


def _shape(rng: random.Random, digits: int) -> tuple[str, Shape]:
    def number(low: float, high: float) -> float:
        return round(rng.uniform(low, high), digits) + 0.0

    noun = rng.choices(list(phrases.NOUNS), [7, 7, 4, 2, 2, 1, 1, 0.5])[0]
    if noun == "circle":
        centre = (0.0, 0.0) if rng.random() < 0.25 else (number(-3, 3), number(-3, 3))
        return noun, Shape((centre,), number(1, 4))
    if noun in ("rectangle", "square"):
        x, y, wide = number(-5, 1), number(-5, 1), number(2, 7)
        high = wide if noun == "square" else number(2, 6)
        right, top = round(x + wide, digits) + 0.0, round(y + high, digits) + 0.0
        corners, turn = [(x, y), (right, y), (right, top), (x, top)], rng.choice([0, 0, 0, 1, 3])
        return noun, Shape(tuple((corners[turn:] + corners[:turn])[:: rng.choice([1, 1, -1])]))
    if noun == "segment":
        (a, b), level = [(number(-5, 5), number(-5, 5)) for _ in range(2)], rng.random()
        b = (b[0], a[1]) if level < 0.2 else (a[0], b[1]) if level < 0.35 else b
        return (noun, Shape((a, b))) if math.dist(a, b) > 3 else _shape(rng, digits)
    sides = {"triangle": 3, "quadrilateral": 4, "pentagon": 5}.get(noun, 0)
    while len((shape := random_shape(rng, digits)).points) not in ([sides] if sides else [4, 5]):
        pass
    return noun, shape


class _Writer:
    """One person's habits, kept through a question."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._letters = cycle(rng.choice(["ABCDEFGHIJKLMN", "PQRSTUVWXYZ"]))
        self._point = rng.choice(["({}, {})"] * 9 + ["({},{})"] * 5 + ["[{}, {}]", "[{},{}]"])
        self._number = rng.choice(["{:g}"] * 5 + ["{}"]).format
        self._labels, self._terse = rng.random() < 0.2, rng.random() < 0.22

    def pick(self, templates: Sequence[str]) -> str:
        """One of them, with a choice made at each <a|b>."""
        text = self._rng.choice(templates)
        while choice := re.search(r"<([^<>]*)>", text):
            text = text.replace(choice[0], self._rng.choice(choice[1].split("|")), 1)
        return text

    def question(self, named: Sequence[tuple[str, Shape]], asking: Sequence[str]) -> str:
        rng, asked = self._rng, self.pick(asking)
        while named[2:] and asking is asks.COUNT and "{1}" in asked:  # It would leave one out.
            asked = self.pick(asking)
        told = [self._told(*entry) for entry in named]
        if self._terse:
            lead = rng.choice(["", "", "", "- ", "{}) ", "{}. ", "Shape {}: "])
            told = [lead.format(number) + text for number, text in enumerate(told, 1)]
            body = rng.choice(["; ", "\n", ". ", ", "]).join(told) + "."
        elif (
            len(told) == 2
            and "{0}" in asked
            and "{1}" in asked
            and "{all}" not in asked
            and rng.random() < 0.6
        ):
            body, asked = asked.format(*told), ""
        elif rng.random() < 0.5:
            if named[1:] and named[0][0] == named[1][0] and rng.random() < 0.6:
                first, second = (self._details(*entry, phrases.AFTER) for entry in named[:2])
                told[:2] = [self.pick(phrases.PAIRS).format(named[0][0], first, second)]
            body = " and ".join(filter(None, [", ".join(told[:-1]), told[-1]]))
            if "{all}" in asked and rng.random() < 0.8:
                body, asked = asked.format(all=body), ""
            else:
                body = self.pick(phrases.FIRST).format(body)
        else:
            body = " ".join(self._sentence(*entry, n == 0) for n, entry in enumerate(named))
        first, last = named[0][0], named[-1][0]
        names = [f"the {first}", f"the {'other ' * (first == last and len(named) > 1)}{last}"]
        both = len(named) == 2 and rng.random() < 0.3
        asked = asked.replace("do {all}", rng.choice(["do {all}", "do they"]))
        asked = asked.format(*names, all=" and ".join(names) if both else self.pick([_THEY]))
        parts = [asked, body] if rng.random() < 0.3 else [body, asked]
        parts.insert(0, self.pick(phrases.OPENINGS) * (rng.random() < 0.4))
        parts.append(self.pick(phrases.CLOSINGS) * (rng.random() < 0.2))
        text = " ".join(part[0].upper() + part[1:] for part in parts if part)
        return rng.choices([text, text.lower(), text.upper()], [87, 12, 1])[0]

    def _told(self, noun: str, shape: Shape) -> str:
        if self._terse:
            return f"{self.pick([phrases.NOUNS[noun]])}{self._details(noun, shape, phrases.TERSE)}"
        return f"{self._name(noun, 'the')} {self._details(noun, shape, phrases.AFTER)}"

    def _sentence(self, noun: str, shape: Shape, first: bool) -> str:
        if self._rng.random() < 0.5:
            text = self.pick(phrases.FIRST if first else phrases.NEXT).format(
                self._told(noun, shape)
            )
        else:
            text = f"{self._name(noun, 'my')} {self._details(noun, shape, phrases.VERBS)}."
        return text[0].upper() + text[1:]

    def _name(self, noun: str, article: str) -> str:
        word = self.pick([phrases.NOUNS[noun]])
        if self._rng.random() < 0.15:
            return f"{word} {self.pick(['<A|B|C|K|S|T|C1|C2|S1|L|1|2|AB|PQ|ABC|ABCD>'])}"
        quality = self.pick(phrases.QUALITIES) * (self._rng.random() < 0.15)
        return f"{self._rng.choice(['a', 'a', 'a', 'the', article])} {quality}{word}"

    def _details(self, noun: str, shape: Shape, forms: dict[str, list[str]]) -> str:
        rng, points = self._rng, [self._spelled(point) for point in shape.points]
        if noun == "circle":
            radius = self._number(shape.radius)
            radius = _SPELLED.get(shape.radius, radius) if rng.random() < 0.08 else radius
            centre = "the origin" if shape.points == ((0, 0),) and rng.random() < 0.6 else points[0]
            return self.pick(forms[noun]).format(c=centre, r=radius)
        if noun == "segment":
            return self.pick(forms[noun]).format(*points)
        upright = noun in ("rectangle", "square") and shape.points[0][1] == shape.points[1][1]
        if upright and forms is phrases.AFTER and rng.random() < 0.4:
            return self.pick(phrases.OPPOSITE).format(points[0], points[2])
        joint = rng.choice([", "] * 6 + [" ", " to ", " -> ", "-", "; "])
        last = rng.choice([", ", " and ", ", and "]) if joint == ", " else joint
        return self.pick(forms["polygon"]).format(joint.join(points[:-1]) + last + points[-1])

    def _spelled(self, point: Point) -> str:
        label = next(self._letters) + self._rng.choice(["", "", " = "]) if self._labels else ""
        return label + self._point.format(*map(self._number, point))
