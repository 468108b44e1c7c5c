"""Find WKT and GeoJSON in text. No library sees a shape before its depth is known."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from chainofimages._core.errors import DrawingError, excerpt

_KINDS = "(?:Multi)?(?:Point|LineString|Polygon)|GeometryCollection"
_START = re.compile(
    rf"(?P<wkt>\b(?i:{_KINDS}|LinearRing)(?: ?(?:ZM|Z|M))?\s?\((?=[\s(]*+"
    rf"(?:[-+.\d]\S*+ ++[-+.\d]|[A-Z]{{5}}))"
    r"(?<!polygon \()(?<!point \())"
    rf"""|\{{(?=\s*+["'](?:type|coordinates|geometry|geometries|features|properties|bbox|crs|id|name)["']\s*+:)"""
)
_IS_GEOJSON = re.compile(rf"""["']type["']\s*+:\s*+["'](?:{_KINDS}|Feature(?:Collection)?)["']""")
_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[(){}\[\]]')
_MAX_DEPTH = 32  # shapely crashes on deeply nested collections


class Geometry(NamedTuple):
    start: int
    end: int
    name: str
    value: Any  # WKT, or parsed GeoJSON


def geometries_in(text: str) -> Iterator[Geometry]:
    position = 0
    while match := _START.search(text, position):
        start = match.start()
        end = _end(text, match.end() - 1)
        source = text[start:end]
        before = text[max(position, start - 60) : start]
        position = end
        label = re.search(r"(\w[\w '-]{0,29})\s*[:=]\s*$", before.rpartition(". ")[2])
        name = label[1].strip() if label else ""
        if match["wkt"]:
            yield Geometry(start, end, name, source)
        elif _IS_GEOJSON.search(source):
            try:  # Python prints a dictionary with single quotes.
                value = json.loads(source if '"' in source else source.replace("'", '"'))
            except ValueError as error:
                raise DrawingError(f"The GeoJSON {excerpt(source)} is not valid: {error}") from None
            if _IS_GEOJSON.search(json.dumps({"type": value.get("type")})):
                yield Geometry(start, end, name, value)
            else:  # some other object, with shapes inside it
                position = start + 1


def _end(text: str, opening: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(text, opening):
        if match[0] in ("(", "{", "["):
            depth += 1
        elif match[0] in (")", "}", "]"):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise DrawingError(f"A shape's brackets are nested deeper than {_MAX_DEPTH} levels.")
        if not depth:
            return match.end()
    return len(text)
