"""Rasterizers. Both clean their input, so either is safe to call on untrusted SVG."""

from chainofimages.rasterizers._cairosvg import CairoSVG
from chainofimages.rasterizers._resvg import Resvg

__all__ = ["CairoSVG", "Resvg"]

# As recipes, checkpoints and the command line name them.
BY_NAME: dict[str, type[Resvg | CairoSVG]] = {"resvg": Resvg, "cairo": CairoSVG}
