"""The exact drawer: one shape a picture, with a close-up wherever the reader is unsure."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from chainofimages import Canvas, CloseUp, Item, StrPath
from chainofimages._runtime.identity import repr_with
from chainofimages._svg.limits import MIN_CLOSE_UP
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.reader import WEIGHTS, Reader, Spot
from chainofimages._tasks.geometry.review import check_count
from chainofimages._tasks.geometry.shapes import CANVAS, Shape, fit, frame_of, header

_SIDES = (1 / 7, 1 / 40, 1 / 240)  # of each successive close-up, as a share of the first view's
_MARGIN = 1.15  # A close-up is so much larger than what it must show.
_SMALL = 1 / 20  # of the drawing's side; a shape below this is counted in a close-up of its own
_TANGENT = 9  # cells; from the second close-up on, a crossing's outlines part sooner
_MORE_THAN_ONE = 1.25  # a density from which a touch may be where two earlier shapes meet
_MOST_CLOSE_UPS, _MOST_STEPS = 36, 200  # for one shape, and before which they may be taken

Position = NDArray[np.float64]  # x and y, in fractions of the whole drawing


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
        return repr_with(call, weights=self._reader.network.digest)

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        shapes = parse(canvas.restated)
        total = 0
        counter = _Counter(canvas, self._reader)
        yield header()
        for number, shape in enumerate(_small_ones_last(fit(shapes)), 1):
            yield f"\n{shape.precise_element()}{MARKER}"
            if number > 1:
                count = yield from counter.count(shape, close_ups=self.close_ups)
                total += count
                yield f"<!--Shape {number} adds {count}, which makes {total}.-->"
        yield "</g></svg>"
        yield check_count(shapes, total) or f"<!--Answer: {total}-->"


def _share(shape: Shape) -> float:
    return frame_of([shape]).width / CANVAS


def _small_ones_last(shapes: list[Shape]) -> list[Shape]:
    """Only the newest shape's crossings are counted, and a small one's are all close to it."""
    return sorted(shapes, key=lambda shape: -min(_share(shape), _SMALL))


class _Counter:
    """Counts the crossings of the newest shape."""

    def __init__(self, canvas: Canvas, reader: Reader) -> None:
        self._steps, self._reader = canvas.steps, reader
        self._first_step = len(canvas.steps)
        self._last_step = 0  # before which close-ups may be taken
        self._view = 1.0  # the side of the first view of this shape

    def count(self, shape: Shape, *, close_ups: bool) -> Generator[Item, None, int]:
        self._last_step = min(len(self._steps) + _MOST_CLOSE_UPS, _MOST_STEPS) if close_ups else 0
        if close_ups and _share(shape) < _SMALL:
            frame = frame_of([shape])
            self._view = _MARGIN * _share(shape)
            middle = np.array([frame.left + frame.width / 2, CANVAS - frame.top - frame.height / 2])
            spots = yield from self._look(middle / CANVAS, self._view)
        else:
            spots = self._reader.read(self._steps[-1].image)
            self._view = 1.0
        total = 0
        for spot in spots:
            total += yield from self._count_in(spot, depth=0)
        return total

    def _count_in(self, spot: Spot, depth: int) -> Generator[Item, None, int]:
        needs_a_close_up = spot.unsure or (spot.wavers and depth == 0)
        if not needs_a_close_up or len(self._steps) >= self._last_step:
            return spot.count
        if depth >= 2 and spot.run >= _TANGENT:
            return (yield from self._count_along_a_run(spot))
        if depth == len(_SIDES):
            return (yield from self._count_as_touching(spot))
        low = spot.cells.min(0) - spot.reach
        high = spot.cells.max(0) + spot.reach
        needed = _MARGIN * float((high - low).max()) + 2 * spot.reach
        shown = yield from self._look((low + high) / 2, max(_SIDES[depth] * self._view, needed))
        total = 0
        for seen in shown:
            # The close-up also shows its neighbours' crossings, which are counted with them.
            gaps = np.abs(seen.cells[:, None] - spot.cells).max(2).min(1)
            if np.average(gaps <= spot.reach, weights=seen.weights) > 0.5:
                total += yield from self._count_in(seen, depth + 1)
        return total

    def _count_as_touching(self, spot: Spot) -> Generator[Item, None, int]:
        """What no close-up parts is taken to touch exactly."""
        if spot.density > _MORE_THAN_ONE and (yield from self._met_before(spot)):
            return 0
        return 0 if spot.doubled else round(spot.if_touching)

    def _met_before(self, spot: Spot) -> Generator[Item, None, bool]:
        """Whether an earlier picture shows a crossing in the same place, at the closest."""
        steps = range(self._first_step, len(self._steps))
        drawings = [index for index in steps if self._steps[index].region is None]
        for index in drawings[1:-1][: max(_MOST_STEPS - len(self._steps), 0)]:
            shown = yield from self._look(spot.middle, _SIDES[-1] * self._view, index)
            for seen in shown:
                if seen.if_touching > 0.5 and np.abs(seen.middle - spot.middle).max() < spot.reach:
                    return True
        return False

    def _count_along_a_run(self, spot: Spot) -> Generator[Item, None, int]:
        """Outlines that run together are tangent if they still do in the middle, at the closest."""
        middle = np.average(spot.cells, 0, spot.together)
        closest = yield from self._look(middle, _SIDES[-1] * self._view)
        if not any(seen.run >= _TANGENT for seen in closest):
            return spot.count
        return 0 if spot.joined else 1  # The point is not new if two earlier shapes meet there.

    def _look(
        self, middle: Position, side: float, step: int | None = None
    ) -> Generator[Item, None, list[Spot]]:
        """Take a close-up, and give its spots where they lie in the whole drawing."""
        side = min(max(side, MIN_CLOSE_UP), 1)
        corner = np.clip(middle - side / 2, 0, 1 - side)
        left, top = corner.tolist()
        yield CloseUp(left, top, min(left + side, 1), min(top + side, 1), step=step)
        spots = self._reader.read(self._steps[-1].image)
        return [replace(s, cells=corner + s.cells * side, reach=s.reach * side) for s in spots]
