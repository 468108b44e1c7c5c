"""Train the reader on small crops of generated scenes, most of them near misses."""

import cmath
import math
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from chainofimages._svg.values import Point
from chainofimages._tasks.geometry.drawer import STRIDE
from chainofimages._tasks.geometry.network import CrossingNet
from chainofimages._tasks.geometry.shapes import Shape, header
from chainofimages._tasks.geometry.solver import grazes, new_crossings, touches
from chainofimages._tasks.geometry.transcripts import random_shape
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.symllm._learning.ahead import NamedTensors, generated_batches
from chainofimages.symllm._learning.fit import Plan, fit, make_accelerator
from chainofimages.symllm._learning.weights import check_is_free, load_weights, save_weights

CROP = 96
CELLS = CROP // STRIDE
_VALIDATION = 2**40  # seeds from here on are never trained on
_ANGLES = np.linspace(0, math.tau, 1025)
_RING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)


def _outline(shape: Shape) -> shapely.LineString:
    if shape.radius:
        return shapely.LineString(_RING * shape.radius + shape.points[0])
    if len(shape.points) == 2:
        return shapely.LineString(shape.points)
    return shapely.LineString([*shape.points, shape.points[0]])


def _on(rng: random.Random, shape: Shape, corner: float) -> Point:
    """A point of the outline: one of its corners, with chance `corner`."""
    if not shape.radius and rng.random() < corner:
        return rng.choice(shape.points)
    x, y = _outline(shape).interpolate(rng.random(), normalized=True).coords[0]
    return x, y


def _near_miss(rng: random.Random, shapes: list[Shape], pixel: float) -> Point:
    """Move the newest shape to within a few pixels of touching something, and say where."""
    new = shapes[-1]
    old = rng.choice(shapes[:-1])
    here = _on(rng, new, 0.6)
    there = _on(rng, old, 0.4)
    kind = rng.random()
    if kind < 0.35:  # a tangent, or a corner that grazes a side
        angle = rng.uniform(0, math.tau)
        far = rng.uniform(5, 12)
        new = new.moved(far * math.cos(angle), far * math.sin(angle))
        here, there = shapely.shortest_line(_outline(new), _outline(old)).coords
    elif kind < 0.45 and new.radius and old.radius:  # one circle inside the other
        (x, y), (ox, oy) = new.points[0], old.points[0]
        ratio = new.radius / old.radius
        here = x + (there[0] - ox) * ratio, y + (there[1] - oy) * ratio
    elif kind < 0.75 and (earlier := [p for found in new_crossings(shapes[:-1]) for p in found]):
        here = _on(rng, new, 0.1)
        there = rng.choice(earlier)
    spread = pixel * rng.choice([0.5, 1, 2, 5])
    shapes[-1] = new.moved(
        *(b - a + rng.gauss(0, spread) for a, b in zip(here, there, strict=True))
    )
    return there


def _density(points: list[Point]) -> Tensor:
    """Spread each point over the four nearest cells, so that the map's sum is the count."""
    centres = np.arange(CELLS) + 0.5
    density = np.zeros((CELLS, CELLS), np.float32)
    for x, y in points:
        down, across = (np.clip(1 - abs(centres - v / STRIDE), 0, 1) for v in (CROP - y, x))
        density += np.outer(down, across)
    return torch.from_numpy(density)


def _textbook(rng: random.Random) -> tuple[list[Shape], list[Point], float]:
    """Whole-number coordinates, where outlines touch exactly. Also gives places, and a zoom."""
    while True:
        shapes = [random_shape(rng, 0) for _ in range(rng.choice([2, 3, 3, 4, 5]))]
        turn = cmath.rect(1, rng.choice([0, rng.uniform(0, math.tau)]))
        for index, shape in enumerate(shapes):
            turned = (complex(*point) * turn for point in shape.points)
            shapes[index] = Shape(tuple((p.real, p.imag) for p in turned), shape.radius)
        places = touches(shapes)
        tangent = grazes(shapes)
        if places or tangent or rng.random() < 0.02:
            # In a close-up a tangent is longer than a crop, and has no place to be counted in.
            zoom = 1 if tangent else rng.choice([1, 7, 40])
            return shapes, rng.choices(places, k=2) if places else [], zoom


def _examples(rng: random.Random) -> list[tuple[Tensor, Tensor, bool]]:
    whole = rng.random() < 0.33
    scale = math.exp(rng.uniform(math.log(17), math.log(120)))
    if whole:
        shapes, places, zoom = _textbook(rng)
    else:
        shapes = [random_shape(rng) for _ in range(rng.choice([2, 3, 3, 4, 5, 6, 7]))]
        zoom = rng.choice([1, 1, 1, 1, 4, 7, 40])
        places = [] if rng.random() < 0.25 else [_near_miss(rng, shapes, 1 / scale / zoom)]
    scale *= zoom
    *earlier, points = new_crossings(shapes)
    others = points * 4 + [p for found in earlier for p in found] + [_on(rng, shapes[-1], 0.5)]
    crops = 3 if whole else 2
    examples = []
    for x, y in places + rng.choices(others, k=crops - len(places)):
        x, y = (rng.uniform(0.2, 0.8) * CROP / scale - value for value in (x, y))
        svg = header(CROP) + "".join(shape.moved(x, y, scale).precise_element() for shape in shapes)
        rasterizer = CairoSVG() if rng.random() < 1 / 3 else Resvg()
        image = rasterizer.rasterize(svg + "</g></svg>", size=CROP)
        density = _density([((px + x) * scale, (py + y) * scale) for px, py in points])
        examples.append((torch.from_numpy(np.array(image)), density, whole))
    return examples


def make_batch(seed: int, count: int = 256) -> NamedTensors:
    rng = random.Random(f"geometry crops {seed}")
    examples: list[tuple[Tensor, Tensor, bool]] = []
    while len(examples) < count:
        try:
            examples += _examples(rng)
        except ValueError:  # outlines that overlap have no count
            continue
    pixels, density, whole = zip(*examples[:count], strict=True)
    return {
        "pixels": torch.stack(pixels),
        "density": torch.stack(density),
        "whole": torch.tensor(whole),
    }


def _turned(batch: NamedTensors, index: int) -> NamedTensors:
    """One of the square's eight symmetries."""
    for name in ("pixels", "density"):
        value = batch[name].flip([axis for axis in (1, 2) if index & axis])
        batch[name] = (value.transpose(1, 2) if index & 4 else value).contiguous()
    return batch


def _summed(maps: Tensor, side: int) -> Tensor:
    return avg_pool2d(maps, side, 1, side // 2, divisor_override=1)


class _Objective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = CrossingNet()

    def forward(self, batch: NamedTensors) -> Tensor:
        maps, _ = self.network(batch["pixels"])
        errors = maps[:, ::2] - batch["density"][:, None]
        near, wide = _summed(errors, 3), _summed(errors, 7)
        missed = (errors**2 + near**2 / 6 + wide**2 / 49 + 0.02 * errors.abs()).sum((2, 3))
        whole = batch["whole"].float()
        counting = missed[:, 0] * (1 - 0.9 * whole) + missed[:, 1] * (0.05 + 0.95 * whole)
        # Doubt is the error in the count nearby, where there is something to count.
        weight = (maps[:, :1] + batch["density"][:, None]).clamp(max=1)
        error = _summed(errors[:, :1], 5).abs() * weight
        doubting = ((maps[:, 1:2] - error.detach()) ** 2).sum((1, 2, 3))
        return (counting + doubting).mean()  # type: ignore[no-any-return]


def train(out: Path, minutes: float, data: Path | None, start: Path | None) -> None:
    """Write the reader's weights to `out`. `start` has earlier ones."""
    if data is not None:
        raise ValueError("geometry-reader generates its own examples, and takes no --data.")
    check_is_free(out)
    accelerator = make_accelerator()
    objective = _Objective()
    if start:
        load_weights(objective.network, start)
    held = {name: v.to(accelerator.device) for name, v in make_batch(_VALIDATION, 512).items()}

    def validate() -> dict[str, float]:
        error = objective.network(held["pixels"])[0][:, ::2] - held["density"][:, None]
        right = (error.sum((2, 3)).abs() < 0.5).float()
        return {
            "crops right": right[~held["whole"], 0].mean().item(),
            "touches right": right[held["whole"], 1].mean().item(),
        }

    plan = Plan(learning_rate=1e-3, minutes=minutes, every=200)
    with closing(generated_batches(make_batch, 32, accelerator.device)) as batches:
        fit(objective, lambda index: _turned(next(batches), index), plan, accelerator, validate)
    save_weights(objective.network, out)
