"""The exact drawer for a question that quotes its own picture."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._protocols import Canvas


@dataclass(frozen=True)
class PathDrawer:
    """Draws the question's `<path>` as an outline, fitted to the canvas."""

    def draw(self, canvas: Canvas, /) -> Iterator[str]:
        found = re.findall(r"""<path\s+d\s*=\s*["'“]([^"'”<]++)""", canvas.question)
        if not found:
            raise ChainOfImagesError('The question has no <path d="..."> to draw.')
        pen = 'fill="none" stroke="black" stroke-width="3" vector-effect="non-scaling-stroke"'
        yield "<svg>" + "".join(f'<path d="{data}" {pen}/>' for data in found) + "</svg>"
