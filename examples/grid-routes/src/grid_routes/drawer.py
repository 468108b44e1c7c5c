"""A drawer: one picture for each leg of the route."""

import re
from collections.abc import Iterator

from chainofimages import Canvas, ChainOfImagesError

REACH = 10  # cells from the start to the edge of the grid
SIDE = 2 * REACH + 1
HEADINGS = {"north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}


class RouteDrawer:
    """Reads legs such as "3 east", and paints each cell that they pass through."""

    def draw(self, canvas: Canvas, /) -> Iterator[str]:
        legs = re.findall(r"(\d+) (\w+)", canvas.question.lower())
        if not legs or any(heading not in HEADINGS for _, heading in legs):
            raise ChainOfImagesError('Give each leg as a number and a heading, as in "3 east".')
        x = y = REACH
        yield f'<svg viewBox="0 0 {SIDE} {SIDE}">{_cell(x, y)}'
        for length, heading in legs:
            for _ in range(int(length)):
                x, y = x + HEADINGS[heading][0], y + HEADINGS[heading][1]
                if not (0 <= x < SIDE and 0 <= y < SIDE):
                    raise ChainOfImagesError(f"The route goes more than {REACH} cells {heading}.")
                yield _cell(x, y)
            yield "<!--Image-->"
        yield "</svg>"


def _cell(x: int, y: int) -> str:
    return f'<rect x="{x}" y="{y}" width=".9" height=".9" fill="teal"/>'
