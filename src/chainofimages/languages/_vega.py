"""Charts in Vega-Lite, on vl-convert."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import Table
from chainofimages.languages._shared import COLOURS, SIDE, in_worker, require
from chainofimages.languages._vega_data import bind

_TEXT = {"labelFontSize": 12, "titleFontSize": 13}
_DATES = {"quarter": "%b", "month": "%b", "week": "%b %d", "date": "%b %d"}
_DATES |= {"hours": "%H:%M", "minutes": "%H:%M"}
_CONFIG: dict[str, Any] = {
    "font": "DejaVu Sans",
    "aria": False,
    "axis": _TEXT | {"labelOverlap": True, "labelSeparation": 6, "gridColor": "#e6e6e6"},
    "axisBand": {"labelOverlap": False},
    "axisTemporal": {"format": _DATES},
    "axisQuantitative": {"tickCount": 7},
    "legend": _TEXT | {"orient": "top", "columns": 3, "labelLimit": 125, "symbolStrokeWidth": 3},
    "header": _TEXT,
    "title": {"fontSize": 14},
    "mark": {"color": COLOURS[0]},
    "line": {"strokeWidth": 1.5, "strokeJoin": "round"},
    "range": {"category": [*COLOURS, "#74b816", "#f783ac"]},
}
_NUMBERED = re.compile(r'((?:id="|url\(#)(?:clip|gradient_))(\d+)')
_DRAWN = re.compile(r'<g class="mark-\w+ role-mark[^>]*(?<!/)><(?:text|line|path[^>]* d="[^"])')


@dataclass(frozen=True)
class VegaLite:
    """A chart of the run's tables, or of values in its source. Needs the `charts` extra."""

    name = "vega-lite"
    guide = (
        'A Vega-Lite chart in JSON, such as {"data": {"name": "TABLE"}, "mark": "line", '
        '"encoding": '
        '{"x": {"field": "day"}, "y": {"field": "sales"}}}. The field "index" counts rows from 0. '
        "Transforms, layers and facets work: filter to look at a part. There are no URLs."
    )

    def __post_init__(self) -> None:
        require("charts", "vl_convert")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Check the fields, thin long lines while keeping their extremes, and lay out the chart."""
        return in_worker(chart, source, {name: dict(table) for name, table in data.items()})


def chart(source: str, data: Mapping[str, Table]) -> str:
    import vl_convert

    try:
        spec = json.loads(source, parse_constant=lambda _: None)
        if not isinstance(spec, dict):
            raise ValueError("it must be one object")
    except ValueError as error:
        raise DrawingError(f"The chart is not valid JSON: {error}") from None
    try:
        faceted = bind(spec, data)
        _fit(spec, faceted)
        spec.pop("$schema", None)
        svg: str = vl_convert.vegalite_to_svg(spec, config=_CONFIG, allowed_base_urls=[])
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        reason = re.split(
            r"\n\s*at ", str(error).removeprefix("Vega-Lite to SVG conversion failed:")
        )[0]
        raise DrawingError(f"The chart is not valid Vega-Lite: {reason.strip():.300}") from None
    if not _DRAWN.search(svg):
        raise DrawingError(
            "The chart would be empty: no row is left by its filters, or a field's type does not "
            "suit its values."
        )
    # Vega numbers these through the life of the process, so one chart would have many texts.
    ids: dict[str, int] = {}
    return _NUMBERED.sub(lambda m: f"{m[1]}{ids.setdefault(m[2], len(ids))}", svg)


def _fit(spec: dict[str, Any], faceted: bool) -> None:
    """Lay the chart out at about the picture's size, so that its labels are not scaled down."""
    panels = next((spec[key] for key in ("vconcat", "hconcat", "concat") if key in spec), None)
    if panels is None and not faceted:
        height = spec.get("height")
        height = height if isinstance(height, int) and 300 <= height <= SIDE else 360
        spec |= {
            "width": SIDE,
            "height": height,
            "autosize": {"type": "fit", "contains": "padding"},
        }
    elif panels is not None:
        across, down = (1, len(panels)) if "vconcat" in spec else (len(panels), 1)
        for panel in panels:
            panel |= {
                "width": max(SIDE // across - 70, 90),
                "height": min(max(SIDE // down - 62, 50), 280),
            }
    else:
        cell = spec.get("spec", spec)
        cell |= {"width": 170, "height": 110} | {
            k: cell[k] for k in ("width", "height") if k in cell
        }
        facet = spec.get("encoding", {}).get("facet", spec)
        facet.setdefault("columns", 2)
