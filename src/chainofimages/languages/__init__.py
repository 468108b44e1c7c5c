"""Languages that work out a layout. None runs code, reads a file or opens a connection."""

from collections.abc import Callable

from chainofimages._core.protocols import Language
from chainofimages.languages._charts import VegaLite
from chainofimages.languages._chess import ChessBoard
from chainofimages.languages._geo import GeoShapes
from chainofimages.languages._graphviz import Graphviz
from chainofimages.languages._plot import FunctionPlot
from chainofimages.languages._text import TextGrid

__all__ = ["ChessBoard", "FunctionPlot", "GeoShapes", "Graphviz", "TextGrid", "VegaLite"]


BY_NAME: dict[str, Callable[[], Language]] = {
    kind.name: kind for kind in (ChessBoard, FunctionPlot, GeoShapes, Graphviz, TextGrid, VegaLite)
}
