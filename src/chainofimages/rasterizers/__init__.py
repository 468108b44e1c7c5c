"""Rasterizers. Both clean their input, so either is safe to call on untrusted SVG."""

from chainofimages.rasterizers._cairosvg import CairoSVG
from chainofimages.rasterizers._resvg import Resvg

__all__ = ["CairoSVG", "Resvg"]
