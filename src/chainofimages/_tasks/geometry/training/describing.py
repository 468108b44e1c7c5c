"""One shape in ordinary words, from the templates of `phrases.py` and `stories.py`."""

import random
import re
from collections.abc import Sequence
from itertools import cycle

from chainofimages._svg.values import Point
from chainofimages._tables.numbers import NUMBER_WORDS
from chainofimages._tasks.geometry.shapes import Shape
from chainofimages._tasks.geometry.training import phrases, stories

Named = tuple[str, Shape]  # one of `phrases.NOUNS`, and a shape of that kind
_MEASURED_SHARE = {"circle": 0.22, "segment": 0.3}  # given by sizes or equations, where they can be
_SPELLED = {float(value): word for word, value in NUMBER_WORDS.items()}


class Describer:
    """One person's habits, kept through a question."""

    def __init__(self, rng: random.Random) -> None:
        self.names: list[str] = []  # what each shape has been called
        self._rng = rng
        self._letters = cycle(rng.choice(["ABCDEFGHIJKLMN", "PQRSTUVWXYZ"]))
        self._point: str = rng.choices(*zip(*phrases.POINTS.items(), strict=True))[0]
        self._number = rng.choice(["{:g}"] * 9 + ["{}"]).format
        self._labels = rng.random() < 0.17
        self._story = rng.random() < 0.4

    def pick(self, templates: Sequence[str]) -> str:
        """One of them, with a choice made at each <a|b>."""
        text = self._rng.choice(templates)
        while choice := re.search(r"<([^<>]*)>", text):
            text = text.replace(choice[0], self._rng.choice(choice[1].split("|")), 1)
        return text

    def _maybe(self, templates: Sequence[str], chance: float) -> str:
        text = self.pick(templates)
        return text if self._rng.random() < chance else ""

    def terse(self, noun: str, shape: Shape) -> str:
        self.names.append(self.pick([phrases.NOUNS[noun]]))
        number = self._maybe(["<1|2| 1| 2| A| B|_a>"], 0.2)
        return self.names[-1] + number + self._details(noun, shape, phrases.TERSE)

    def phrase(self, noun: str, shape: Shape) -> str:
        if shape == Shape(((0, 0),), 1) and self._rng.random() < 0.7:
            self.names.append("circle")
            return "the unit circle"
        return f"{self._name(noun)} {self._details(noun, shape, phrases.AFTER)}"

    def sentence(self, noun: str, shape: Shape) -> str:
        way = self._rng.random()
        if self._story and way < 0.5:
            thing = self.pick([stories.THINGS.get(noun, stories.PLOTS)])
            text = self.pick(stories.TOLD).format(self.phrase(noun, shape), thing=thing)
            self.names[-1] = thing if thing in text else self.names[-1]
        elif way < 0.08 or way > 0.96:
            self.names.append(self.pick([phrases.NOUNS[noun]]))
            text = self._details(noun, shape, phrases.BEFORE).replace("NOUN", self.names[-1])
        elif way < 0.6:
            text = self.pick(phrases.NEXT if self.names else phrases.FIRST)
            text = text.format(self.phrase(noun, shape))
        else:
            text = f"{self._name(noun)} {self._details(noun, shape, phrases.VERBS)}."
        if self._story and self._rng.random() < 0.2:
            text = f"{text[:-1]}{self.pick(stories.CLAUSES)}."
        return text[0].upper() + text[1:]

    def pair(self, first: Named, second: Named) -> str:
        """Two shapes of one kind."""
        (noun, a), (_, b) = first, second
        self.names += [noun, noun]
        if a.radius and self._rng.random() < 0.7:
            kind = "nested" if a.points == b.points else "any"
            if a.radius == b.radius:
                kind = "alike"
            centres = map(self._spelled, a.points + b.points)
            radii = (a.radius, b.radius)
            return self.pick(phrases.CIRCLES[kind]).format(*centres, *map(self._number, radii))
        told = (self._details(*entry, phrases.AFTER) for entry in (first, second))
        return self.pick(phrases.PAIRS).format(noun, *told)

    def _name(self, noun: str) -> str:
        rng = self._rng
        word = self.pick([phrases.NOUNS[noun]])
        self.names.append(word)
        if self._story and rng.random() < 0.6:
            self.names[-1] = self.pick([stories.THINGS.get(noun, stories.PLOTS)])
            word = self.pick([stories.SHAPED[noun]]).format(self.names[-1])
        elif rng.random() < 0.15:
            return f"{word} {self.pick(['<A|B|C|K|S|T|C1|C2|S1|L|1|2|AB|PQ|ABC|ABCD>'])}"
        quality = self._maybe(phrases.QUALITIES, 0.15)
        return f"{self.pick(['<a|a|a|a|a|the|the|the|my|one|our>'])} {quality}{word}"

    def _details(self, noun: str, shape: Shape, forms: dict[str, list[str]]) -> str:
        rng = self._rng
        points = [self._spelled(point) for point in shape.points]
        kind = noun if noun in forms else "polygon"
        measured, fields = self._measures(noun, shape, points)
        share = _MEASURED_SHARE.get(noun, 0.6)
        if measured and "measured" in forms and rng.random() < share:
            return self.pick(forms["measured"]) + self.pick(measured).format(*points, **fields)
        if kind != "polygon":
            return self.pick(forms[kind]).format(*points, **fields)
        joint = rng.choice([", "] * 9 + [" ", " ", ",", " to ", " -> ", " → ", "-", "; "])
        last = rng.choice([", ", " and ", ", and "]) if joint == ", " else joint
        if joint == last and rng.random() < 0.1:  # and back to the start
            points.append(points[0])
        return self.pick(forms[kind]).format(joint.join(points[:-1]) + last + points[-1])

    def _measures(
        self, noun: str, shape: Shape, points: Sequence[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The templates that give this shape by its sizes or equations, and their fields."""
        x, y = shape.points[0]
        u, v = shape.points[len(points) // 2]
        sizes = {"r": shape.radius, "d": 2 * shape.radius, "w": abs(u - x), "h": abs(v - y)}
        values = sizes | {"x": x, "y": y, "u": u, "v": v, "rr": shape.radius**2}
        fields = {key: self._number(round(value, 4)) for key, value in values.items()}
        if self._rng.random() < 0.07:
            fields |= {key: _SPELLED[size] for key, size in sizes.items() if size in _SPELLED}
        middle = round((x + u) / 2, 4) + 0.0, round((y + v) / 2, 4) + 0.0
        at_origin = middle == (0, 0) and self._rng.random() < 0.6
        fields["c"] = "the origin" if at_origin else self._point.format(*map(self._number, middle))
        whole = all(value.is_integer() for value in map(float, (x, y, u, v, shape.radius)))
        if shape.radius:
            power = self.pick(["<^2|^2|²|**2>"])
            terms = [f"({n} {'+-'[c > 0]} {abs(c):g})" if c else n for n, c in (("x", x), ("y", y))]
            equation = f"{terms[0]}{power} + {terms[1]}{power} = {fields['rr']}"
            fields["equation"] = equation.replace(" ", self._rng.choice([" ", " ", ""]))
            kinds = ["circle", "equation"] if whole else ["circle"]
        elif noun == "segment":
            kinds = [kind for kind, holds in (("level", y == v), ("upright", x == u)) if holds]
        elif noun in ("rectangle", "square") and shape.points[1][1] == y and x < u:
            kinds = ["corners", "from the top"] if v < y else ["corners", "spans", "spans"]
            if y < v and (whole or middle == (0, 0)):
                kinds += [noun, noun]
        else:
            kinds = []
        return phrases.MEASURED[self._rng.choice(kinds)] if kinds else [], fields

    def _spelled(self, point: Point) -> str:
        label = next(self._letters) + self._rng.choice(["", "", " = "]) if self._labels else ""
        return label + self._point.format(*map(self._number, point))
