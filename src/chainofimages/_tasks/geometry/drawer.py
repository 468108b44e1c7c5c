"""The exact drawer: one shape a picture, with a close-up wherever the reader is unsure."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from chainofimages._core.stored import StrPath
from chainofimages._core.values import CloseUp, Reply
from chainofimages._protocols import Canvas
from chainofimages._runtime.identity import with_more
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import read
from chainofimages._tasks.geometry.reader import WEIGHTS, Reader, Spot
from chainofimages._tasks.geometry.shapes import fit, header

_SIDES = (1 / 7, 1 / 40, 1 / 240)  # of each successive close-up, as a share of the drawing's
_TANGENT = 9  # cells; from the second close-up on, a crossing's outlines part sooner
_LONGEST_RUN = 0.05  # of the drawing's side; a longer one may be a stretch that two outlines share
_CLEAR = 0.25  # how near to a whole number the count of a touch must be
_MOST_CLOSE_UPS, _MOST_STEPS = 36, 200  # for one shape, and before which they may be taken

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
        total, last = 0, min(len(canvas.steps) + _MOST_CLOSE_UPS, _MOST_STEPS)
        for spot in self._reader.read(canvas.steps[-1].image):
            if not self.close_ups:
                total += spot.count
                continue
            count, settled = yield from self._look_closer(canvas, spot, 0, last)
            total += count
            if not settled:
                warning = f"Shape {number} seems to touch another exactly; its count may be off."
                yield Reply("", warnings=(warning,))
        return total

    def _look_closer(
        self, canvas: Canvas, spot: Spot, depth: int, last: int
    ) -> Generator[Item, None, tuple[int, bool]]:
        """Count within `spot`, from a close-up if need be. Also says whether the count is sure."""
        if len(canvas.steps) >= last or not (spot.unsure or (spot.wavers and not depth)):
            return spot.count, not spot.unsure
        if depth >= 2 and spot.run >= _TANGENT:
            return (yield from self._along_a_run(canvas, spot))
        if depth == len(_SIDES):  # What no close-up parts is taken to touch exactly.
            if spot.density > 1 + _CLEAR and (yield from self._met_before(canvas, spot)):
                return 0, True
            count = 0 if spot.doubled else round(spot.if_touching)
            return count, abs(spot.if_touching - count) < _CLEAR
        low, high = spot.cells.min(0) - spot.reach, spot.cells.max(0) + spot.reach
        side = min(max(_SIDES[depth], 1.15 * float((high - low).max()) + 2 * spot.reach), 1)
        corner = yield from _close_up((low + high) / 2, side)
        total, settled = 0, True
        for seen in self._reader.read(canvas.steps[-1].image):
            seen = replace(seen, cells=corner + seen.cells * side, reach=seen.reach * side)
            # The close-up also shows its neighbours' crossings, which are counted with them.
            gaps = np.abs(seen.cells[:, None] - spot.cells).max(2).min(1)
            if np.average(gaps <= spot.reach, weights=seen.weights) > 0.5:
                count, sure = yield from self._look_closer(canvas, seen, depth + 1, last)
                total, settled = total + count, settled and sure
        return total, settled

    def _met_before(self, canvas: Canvas, spot: Spot) -> Generator[Item, None, bool]:
        """Whether an earlier picture shows a crossing in the same place, at the closest."""
        centre, side = np.average(spot.cells, 0, spot.weights), _SIDES[-1]
        drawings = [index for index, step in enumerate(canvas.steps) if step.region is None]
        for index in drawings[1:-1][: max(_MOST_STEPS - len(canvas.steps), 0)]:
            corner = yield from _close_up(centre, side, index)
            for seen in self._reader.read(canvas.steps[-1].image):
                there = corner + np.average(seen.cells, 0, seen.weights) * side
                if seen.if_touching > 0.5 and np.abs(there - centre).max() < spot.reach:
                    return True
        return False

    def _along_a_run(self, canvas: Canvas, spot: Spot) -> Generator[Item, None, tuple[int, bool]]:
        """Outlines that run together are tangent if they still do in the middle, at the closest."""
        yield from _close_up(np.average(spot.cells, 0, spot.together), _SIDES[-1])
        if not any(seen.run >= _TANGENT for seen in self._reader.read(canvas.steps[-1].image)):
            return spot.count, abs(spot.density - spot.count) < _CLEAR
        # The point is not new if two earlier shapes meet there. A run with no end has no count.
        return int(not spot.joined), not spot.joined and 2 * spot.run * spot.reach < _LONGEST_RUN


def _close_up(
    centre: NDArray[np.float64], side: float, step: int | None = None
) -> Generator[Item, None, NDArray[np.float64]]:
    """Also gives the region's top left corner."""
    corner = np.clip(centre - side / 2, 0, 1 - side)
    left, top = corner.tolist()
    yield CloseUp(left, top, min(left + side, 1), min(top + side, 1), step=step)
    return corner


Drawer = GeometryDrawer
