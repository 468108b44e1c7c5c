"""Train the reader on small crops of generated scenes, most of them near misses."""

import math
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from chainofimages._learning.fit import Plan, fit, make_accelerator
from chainofimages._learning.pool import Batch, Pool
from chainofimages._learning.weights import save_weights
from chainofimages._svg.values import Point
from chainofimages._tasks.geometry.network import STRIDE, CrossingNet
from chainofimages._tasks.geometry.questions import new_crossings, outline, random_shape
from chainofimages._tasks.geometry.shapes import Shape, header
from chainofimages.rasterizers import CairoSVG, Resvg

CROP = 96
CELLS = CROP // STRIDE
_VALIDATION = 2**40  # seeds from here on are never trained on


def _on(rng: random.Random, shape: Shape, corner: float) -> Point:
    """A point of the outline: one of its corners, with chance `corner`."""
    if not shape.radius and rng.random() < corner:
        return rng.choice(shape.points)
    x, y = outline(shape).interpolate(rng.random(), normalized=True).coords[0]
    return x, y


def _near_miss(rng: random.Random, shapes: list[Shape], pixel: float) -> Point:
    """Move the newest shape to within a few pixels of touching something, and say where."""
    new, old = shapes[-1], rng.choice(shapes[:-1])
    here, there, kind = _on(rng, new, 0.6), _on(rng, old, 0.4), rng.random()
    if kind < 0.35:  # a tangent, or a corner that grazes a side
        angle = rng.uniform(0, math.tau)
        far = rng.uniform(5, 12)
        new = new.moved(far * math.cos(angle), far * math.sin(angle))
        here, there = shapely.shortest_line(outline(new), outline(old)).coords
    elif kind < 0.45 and new.radius and old.radius:  # one circle inside the other
        (x, y), (ox, oy) = new.points[0], old.points[0]
        ratio = new.radius / old.radius
        here = x + (there[0] - ox) * ratio, y + (there[1] - oy) * ratio
    elif kind < 0.75 and (earlier := [p for found in new_crossings(shapes[:-1]) for p in found]):
        here, there = _on(rng, new, 0.1), rng.choice(earlier)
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


def _examples(rng: random.Random) -> list[tuple[Tensor, Tensor, bool]]:
    whole = rng.random() < 0.2  # whole-number coordinates, where outlines often touch exactly
    shapes = [
        random_shape(rng, 0 if whole else 1) for _ in range(rng.choice([2, 3, 3, 4, 5, 6, 7]))
    ]
    zoom = 1 if whole else rng.choice([1, 1, 1, 1, 4, 7, 20])
    scale = zoom * math.exp(rng.uniform(math.log(17), math.log(120)))
    places = [] if whole or rng.random() < 0.3 else [_near_miss(rng, shapes, 1 / scale)]
    *earlier, points = new_crossings(shapes, touch=1e-4 if whole else 0)
    others = points * 3 + [p for found in earlier for p in found] + [_on(rng, shapes[-1], 0.5)]
    if whole:  # Look where it touches, whether or not the point counts.
        others += [
            p for p in others if abs(p[0] - round(p[0])) + abs(p[1] - round(p[1])) < 0.01
        ] * 4
    examples = []
    for x, y in places + rng.choices(others, k=3 if whole else 2 - len(places)):
        x, y = (rng.uniform(0.2, 0.8) * CROP / scale - value for value in (x, y))
        svg = header(CROP) + "".join(shape.moved(x, y, scale).element() for shape in shapes)
        image = (CairoSVG() if rng.random() < 1 / 3 else Resvg()).rasterize(
            svg + "</g></svg>", size=CROP
        )
        density = _density([((px + x) * scale, (py + y) * scale) for px, py in points])
        examples.append((torch.from_numpy(np.array(image)), density, whole))
    return examples


def make_batch(seed: int, count: int = 128) -> Batch:
    rng = random.Random(f"geometry crops {seed}")
    examples: list[tuple[Tensor, Tensor, bool]] = []
    while len(examples) < count:
        try:
            examples += _examples(rng)
        except ValueError:  # outlines that overlap have no count
            continue
    pixels, density, whole = zip(*examples, strict=True)
    return {
        "pixels": torch.stack(pixels),
        "density": torch.stack(density),
        "whole": torch.tensor(whole),
    }


def _turned(batch: Batch, index: int) -> Batch:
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

    def forward(self, batch: Batch) -> Tensor:
        maps, _ = self.network(batch["pixels"])
        errors = maps[:, ::2] - batch["density"][:, None]
        near, wide = _summed(errors, 3), _summed(errors, 7)
        missed = (errors**2 + near**2 / 6 + wide**2 / 49 + 0.02 * errors.abs()).sum((2, 3))
        whole = batch["whole"].float()
        counting = missed[:, 0] * (1 - 0.9 * whole) + missed[:, 1] * whole
        # Doubt is the error in the count nearby, where there is something to count.
        weight = (maps[:, :1] + batch["density"][:, None]).clamp(max=1)
        error = _summed(errors[:, :1], 5).abs() * weight
        doubting = ((maps[:, 1:2] - error.detach()) ** 2).sum((1, 2, 3))
        return (counting + doubting).mean()  # type: ignore[no-any-return]


def train(out: Path, minutes: float, data: Path | None) -> None:
    """Write the reader's weights to `out`."""
    if data is not None:
        raise ValueError("geometry-reader generates its own examples, and takes no --data.")
    accelerator, objective = make_accelerator(), _Objective()
    gpu = accelerator.device.type == "cuda"
    held = {name: v.to(accelerator.device) for name, v in make_batch(_VALIDATION, 512).items()}
    with closing(Pool(make_batch, 1_200_000 if gpu else 60_000, accelerator.device)) as pool:

        def validate() -> dict[str, float]:
            error = objective.network(held["pixels"])[0][:, 0] - held["density"]
            right = error.sum((1, 2)).abs()[~held["whole"]] < 0.5
            return {"crops right": right.float().mean().item(), "crops generated": pool.made}

        def batch_at(index: int) -> Batch:
            return _turned(pool.sample(512 if gpu else 32), index)

        plan = Plan(
            learning_rate=2e-3 if gpu else 1e-3, minutes=minutes, every=2000 if gpu else 200
        )
        fit(objective, batch_at, plan, accelerator, validate)
    save_weights(objective.network, out)
