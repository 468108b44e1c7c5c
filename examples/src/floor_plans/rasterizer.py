from dataclasses import dataclass

from PIL import Image

from chainofimages.rasterizers import Resvg


@dataclass(frozen=True)
class Supersampler:
    """Renders larger and scales down, which smooths thin walls and small print."""

    factor: int = 2

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        # `reduce` keeps the picture's `info`, and with it any warnings.
        return Resvg().rasterize(svg, size=size * self.factor).reduce(self.factor)
