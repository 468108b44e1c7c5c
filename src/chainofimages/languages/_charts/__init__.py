"""Charts in Vega-Lite, on vl-convert. All but this class runs in a worker."""

from collections.abc import Mapping
from dataclasses import dataclass

from chainofimages._core.values import Table
from chainofimages._runtime.extras import require
from chainofimages.languages._charts.drawing import MOST_LISTED, draw_chart
from chainofimages.languages._shared import in_worker


@dataclass(frozen=True)
class VegaLite:
    """A chart of the run's tables, or of values in its source. Needs the `charts` extra."""

    name = "vega-lite"
    guide = (
        'A Vega-Lite chart in JSON, such as {"data": {"name": "TABLE"}, "mark": "line", '
        '"encoding": {"x": {"field": "day"}, "y": {"field": "sales"}}}. The field "index" counts '
        "rows from 0. "
        "Transforms, layers and facets work: filter to look at a part. There are no URLs. "
        f"A chart of at most {MOST_LISTED} marks comes with its exact values, so filter or "
        "aggregate to get a number."
    )

    def __post_init__(self) -> None:
        require("charts", "vl_convert")

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Check the fields, thin long lines while keeping their extremes, and lay out the chart."""
        return in_worker(draw_chart, source, {name: dict(table) for name, table in data.items()})
