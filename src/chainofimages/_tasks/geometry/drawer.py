"""The exact drawer: one shape a picture, with a close-up wherever the reader is unsure."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from chainofimages._core.stored import StrPath
from chainofimages._core.types import Canvas, CloseUp, Reply
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import read
from chainofimages._tasks.geometry.reader import WEIGHTS, Reader, Spot
from chainofimages._tasks.geometry.shapes import fit, header
from chainofimages._util.reprs import with_more

# The side of each successive close-up, as a share of the drawing's. Any closer, and the curves
# that rasterizers use for circles are visibly not circles.
_SIDES = (1 / 7, 1 / 36)
_LASTING_DOUBT = 0.16  # Shallow crossings keep a little doubt at any magnification.
_TANGENT = 4.5  # cells from end to end; in the last close-up, a crossing's patch is shorter
_MOST_CLOSE_UPS = 10  # for one shape

Item = str | Reply | CloseUp


@dataclass(frozen=True, kw_only=True, repr=False)
class GeometryDrawer:
    """Draws the question's shapes. The counts come from the pictures alone."""

    close_ups: bool = True
    weights: StrPath = WEIGHTS
    _reader: Reader = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_reader", Reader(self.weights))

    def __repr__(self) -> str:
        call = f"GeometryDrawer(close_ups={self.close_ups})"
        return with_more(call, weights=self._reader.network.digest)

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        (shapes, passed), total = read(canvas.question), 0
        if passed:
            yield Reply("", warnings=(f"These words were passed over: {', '.join(passed):.300}.",))
        yield header()
        for number, shape in enumerate(fit(shapes), 1):
            yield f"\n{shape.precise_element()}{MARKER}"
            if number > 1:
                count = yield from self._count(canvas, number)
                total += count
                yield f"<!--Shape {number} adds {count}, which makes {total}.-->"
        yield f"</g></svg><!--Answer: {total}-->"

    def _count(self, canvas: Canvas, number: int) -> Generator[Item, None, int]:
        total, last = 0, len(canvas.steps) + _MOST_CLOSE_UPS
        for spot in self._reader.read(canvas.steps[-1].image):
            if not self.close_ups:
                total += spot.count
                continue
            count, settled = yield from self._look_closer(canvas, spot, _SIDES, last)
            total += count
            if not settled:
                warning = f"Shape {number} seems to touch another exactly; its count may be off."
                yield Reply("", warnings=(warning,))
        return total

    def _look_closer(
        self, canvas: Canvas, spot: Spot, sides: tuple[float, ...], last: int
    ) -> Generator[Item, None, tuple[int, bool]]:
        """Count within `spot` from a close-up. Also says whether that settled the doubt."""
        if not sides and spot.count and spot.length > _TANGENT:
            return 1, False
        if not spot.unsure or len(canvas.steps) >= last:
            return spot.count, True
        if not sides:
            return spot.count, not spot.grazes and spot.doubt < _LASTING_DOUBT
        low, high = spot.cells.min(0) - spot.reach, spot.cells.max(0) + spot.reach
        side = min(max(sides[0], 1.15 * float((high - low).max())), 1)
        corner = np.clip((low + high - side) / 2, 0, 1 - side)
        left, top = corner.tolist()
        yield CloseUp(left, top, min(left + side, 1), min(top + side, 1))
        total, settled, grazes = 0, True, False
        for seen in self._reader.read(canvas.steps[-1].image):
            seen = replace(seen, cells=corner + seen.cells * side, reach=seen.reach * side)
            # The close-up also shows its neighbours' crossings, which are counted with them.
            gaps = np.abs(seen.cells[:, None] - spot.cells).max(2).min(1)
            if np.average(gaps <= spot.reach, weights=seen.density + 1e-9) > 0.5:
                count, sure = yield from self._look_closer(canvas, seen, sides[1:], last)
                total, settled = total + count, settled and sure
                grazes |= seen.grazes and len(sides) == 1
        # The last close-up is too close to show a tangent whole, so the one before it decides.
        return spot.count_if_touching if grazes else total, settled


Drawer = GeometryDrawer
