"""The exact drawer and its reader: one shape a picture, with a close-up wherever it is unsure."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from chainofimages import Canvas, CloseUp, Item, StrPath
from chainofimages._runtime.identity import repr_with
from chainofimages._svg.limits import MIN_CLOSE_UP
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.review import check_count
from chainofimages._tasks.geometry.shapes import CANVAS, Shape, fit, frame_of, header
from chainofimages.symllm._learning.inference import Network

STRIDE = 8  # pixels to a cell
FLOOR = 0.01  # a cell's density below this is noise
_CONTEXT = 3  # cells that the network sees round a place that it judges
_NEIGHBOURS = ((-1, 0), (1, 0), (0, -1), (0, 1))
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
WEIGHTS = Path(__file__).with_name("reader.safetensors")
_FAINT = 0.06  # in the second and third maps, less than this is noise
_DOUBT = 0.13  # one above this is worth a close-up; chosen on generated questions
_FRACTION = 0.22  # and so is a density this far from a whole number
_WAVERING = 0.12  # in a whole picture, so is this much of the two together; chosen likewise
_INKED, _TWICE = 0.3, 0.75  # One stroke covers at most 0.6 of a pixel, and two cover 0.84.
_SIDES = (1 / 7, 1 / 40, 1 / 240)  # of each successive close-up, as a share of the first view's
_MARGIN = 1.15  # A close-up is so much larger than what it must show.
_SMALL = 1 / 20  # of the drawing's side; a shape below this is counted in a close-up of its own
_TANGENT = 9  # cells; from the second close-up on, a crossing's outlines part sooner
_MORE_THAN_ONE = 1.25  # a density from which a touch may be where two earlier shapes meet
_MOST_CLOSE_UPS, _MOST_STEPS = 36, 200  # for one shape, and before which they may be taken
Position = NDArray[np.float64]  # x and y, in fractions of the whole drawing


def as_pixels(image: Image) -> Pixels:
    """The picture's bytes, padded with white to whole cells."""
    extra = [(0, -side % STRIDE) for side in (image.height, image.width)]
    return np.pad(np.asarray(image), [*extra, (0, 0)], constant_values=255)


def in_cells(marked: Mask) -> Mask:
    """The cells that have a marked pixel."""
    rows = np.asarray(marked.reshape(-1, STRIDE, marked.shape[1]).any(1))
    return np.asarray(rows.reshape(len(rows), -1, STRIDE).any(2))


def grown(mask: Mask, cells: int) -> Mask:
    for _ in range(2):  # down, and then across
        wide = np.pad(mask, ((cells, cells), (0, 0)))
        mask = np.logical_or.reduce([wide[n : n + len(mask)] for n in range(2 * cells + 1)]).T
    return mask


def patches(mask: Mask, *, corners: bool) -> Iterator[Mask]:
    """Each connected part. With `corners`, cells that only share one are connected too."""
    steps = list(product((-1, 0, 1), repeat=2)) if corners else _NEIGHBOURS
    left = {(row, column) for row, column in np.argwhere(mask).tolist()}
    while left:
        left.remove(first := min(left))
        found = [first]
        for row, column in found:
            near = {(row + down, column + across) for down, across in steps} & left
            left -= near
            found += near
        patch = np.zeros_like(mask)
        patch[tuple(zip(*found, strict=True))] = True
        yield patch


def windows(pixels: Pixels) -> Iterator[tuple[tuple[slice, slice], tuple[slice, slice], Mask]]:
    """Each region round cells that hold both colours: in pixels, in cells, and those to judge."""
    # Red ink takes away blue light, and blue ink red light.
    red, blue = (grown(in_cells(pixels[..., channel] < 235), 1) for channel in (2, 0))
    for patch in patches(grown(both := red & blue, _CONTEXT), corners=False):
        rows, columns = (slice(at.min(), at.max() + 1) for at in np.nonzero(patch))
        down, across = (slice(part.start * STRIDE, part.stop * STRIDE) for part in (rows, columns))
        yield (down, across), (rows, columns), (both & patch)[rows, columns]


@dataclass(frozen=True)
class Spot:
    """A patch of cells. Positions are fractions of the picture."""

    cells: NDArray[np.float64]  # the centre (x, y) of each
    weights: NDArray[np.float32]  # how much of the spot lies in each
    together: Mask  # whether the red outline lies on a blue one in each
    reach: float  # from a cell's centre to its edge
    density: float
    doubt: float
    if_touching: float  # the density, if outlines that seem to touch do so exactly
    run: int  # for how many cells the red outline lies on a blue one
    joined: bool  # whether a second blue outline meets that run
    doubled: bool  # whether it lies on two blue ones at once

    @property
    def count(self) -> int:
        return round(self.density)

    @property
    def middle(self) -> NDArray[np.float64]:
        return np.asarray(np.average(self.cells, 0, self.weights))

    @property
    def unsure(self) -> bool:
        is_between = abs(self.density - self.count) > _FRACTION
        may_touch = abs(self.if_touching - self.count) > _FRACTION
        runs_along = self.run > 2 and self.count != 1
        return is_between or may_touch or runs_along or self.doubt > _DOUBT

    @property
    def wavers(self) -> bool:
        """A corner within a pixel of an outline looks almost like one plain crossing."""
        return self.doubt + abs(self.density - self.count) / max(self.count, 1) > _WAVERING


class Reader:
    """Sees one square picture at a time, and nothing else."""

    def __init__(self, weights: StrPath = WEIGHTS) -> None:
        self.network = Network(WEIGHTS.with_suffix(".onnx"), weights)

    def read(self, image: Image) -> list[Spot]:
        pixels = as_pixels(image)
        maps = np.zeros((3, *(side // STRIDE for side in pixels.shape[:2])), np.float32)
        together, joining, doubled = np.zeros((3, *maps.shape[1:]), bool)
        for window, place, judged in windows(pixels):
            maps[:, place[0], place[1]] += self.network(pixels[window][None])[0][0] * judged
            parts = _contact(pixels[window])
            for whole, part in zip((together, joining, doubled), parts, strict=True):
                whole[place] |= part & judged
        density, doubt, touching = maps
        marked = (density > FLOOR) | (doubt > _FAINT) | (touching > _FAINT) | together
        spots = []
        for patch in patches(marked, corners=True):
            runs = (np.argwhere(run) for run in patches(patch & together, corners=True))
            run = max(runs, key=len, default=np.zeros((1, 2), int))
            middle = run[np.abs(run - run.mean(0)).max(1) < np.ptp(run, axis=0).max() / 4]
            spot = Spot(
                cells=(np.argwhere(patch)[:, ::-1] + 0.5) * STRIDE / image.size,
                weights=(density + touching + 0.1 * together)[patch] + 1e-9,
                together=together[patch],
                doubled=bool(doubled[patch].any()),
                reach=STRIDE / 2 / image.width,
                density=float(density[patch].sum()),
                doubt=float(doubt[patch].max()),
                if_touching=float(touching[patch].sum()),
                run=int(np.ptp(run, axis=0).max()) + 1,
                joined=bool(joining[tuple(middle.T)].any()),
            )
            spots.append(spot)
        return spots


def _contact(pixels: Pixels) -> tuple[Mask, Mask, Mask]:
    """Cells where red lies on blue; near blue that is doubled or clear of red; and on doubled.

    In a close-up, a tangent is longer than all that the network sees at once.
    """
    red = 1 - pixels[..., 2] / np.float32(255)
    blue = 1 - (pixels[..., 0] / np.float32(255) - red) / np.maximum(1 - red, 1e-3)
    other = (blue > _TWICE) | ((blue > _INKED) & ~grown(red > _INKED / 2, 3))
    once, twice = (in_cells((red > _INKED) & (blue > least)) for least in (_INKED, _TWICE))
    return once, grown(in_cells(other), 1), twice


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
