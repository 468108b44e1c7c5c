"""Numbers and points as people type them."""

import re

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._inputs.numbers import NUMBER_WORDS
from chainofimages._svg.values import Point

MAX_VALUE = 1e12

NUMBER = r"[-+]?(?:\d++(?:[.,]\d++)*+|\.\d++)(?:e[-+]?\d++)?(?: \d++/\d++| ?/ ?\d++(?:\.\d++)?)?"


def number(text: str) -> float:
    """Read `2`, `-.5`, `1e3`, `2,5`, `1,000.5`, `3/4`, `1 1/2` or `two`."""
    text = re.sub(r"^([-+]) ", r"\1", text.strip()).removesuffix(".")
    if text in NUMBER_WORDS:
        return NUMBER_WORDS[text]
    try:
        if not re.fullmatch(NUMBER, text):
            raise ValueError(text)
        if mixed := re.fullmatch(r"([-+]?)(\d+) (\d+/\d+)", text):
            value = (float(mixed[2]) + number(mixed[3])) * (-1 if mixed[1] == "-" else 1)
        else:
            top, _, bottom = text.partition("/")
            value = _decimal(top.strip()) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        raise ChainOfImagesError(f"Cannot read the number {excerpt(text)}.") from None
    if not abs(value) <= MAX_VALUE:
        raise ChainOfImagesError(f"The number {excerpt(text)} is beyond {MAX_VALUE:g}.")
    return value


def _decimal(text: str) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ChainOfImagesError(
            f"The number {text!r} is ambiguous: write {text.replace(',', '')} or "
            f"{text.replace(',', '.')}."
        )
    grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text)
    return float(text.replace(",", "" if grouped else "."))


def point(text: str) -> Point:
    """Read what stands between a point's brackets."""
    named = dict(re.findall(r"([xy]) ?[=:] ?(.*?)(?=[,; ]*[xy] ?[=:]|$)", text))
    if len(named) == 2 == len(re.findall("[=:]", text)) and text.strip()[0] in "xy":
        return number(named["x"]), number(named["y"])
    for separator in (";", "|", ", ", ",", " "):
        if len(parts := text.strip().split(separator)) == 2:
            return number(parts[0]), number(parts[1])
    raise ChainOfImagesError(f"Cannot read {excerpt(f'({text})')} as a point with two coordinates.")
