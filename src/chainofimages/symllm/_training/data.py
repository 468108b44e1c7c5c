"""From rows to batches, with their pictures."""

import io
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from random import Random

import resvg_py
import torch
from PIL import Image
from torch import Tensor

from chainofimages._core.errors import ChainOfImagesError
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm._learning.ahead import ahead
from chainofimages.symllm._model import IGNORED, PICTURE, Batch, Model
from chainofimages.symllm._task import Example
from chainofimages.symllm._training.examples import drawings
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.rows import TrainingRow, count_pictures, lesson_rows

_CHUNK = 8  # pictures that are encoded together

PictureId = tuple[int, int]  # an example's number, and which of its pictures


class Data:
    """An encoder that learns has pictures drawn as they are needed.

    A frozen one sees each picture once, in `encode`. And one that has `described(captions)` tells
    what it would see, so that nothing need be drawn.
    """

    def __init__(self, examples: Sequence[Example], model: Model, recipe: Recipe) -> None:
        self.examples = examples
        self.works_from_captions = hasattr(model.encoder, "described") and all(
            example.captions for example in examples
        )
        self.makes_lessons = bool(model.encoder) and all(each.new_lesson for each in examples)
        self.draws_lessons = self.makes_lessons or any(
            lesson.drawing for example in examples for lesson in example.lessons
        )
        self.features: Tensor | None = None  # a frozen encoder's, for every picture in order
        self._model, self._size = model, recipe.size
        self._seed, self._is_plain = recipe.seed, recipe.plain_svg
        self._rasterizer = BY_NAME[recipe.rasterizer]()
        self._counts = [count_pictures(example, model) for example in examples]
        self._starts = list(accumulate(self._counts, initial=0))
        self.picture_count = self._starts[-1]
        # With memory, an example's turns are spread over many batches.
        self._drawings = lru_cache(None if recipe.memory else 1)(
            lambda number: drawings(examples[number], recipe)
        )

    @property
    def renders(self) -> bool:
        """Whether a batch's pictures must be rendered for it."""
        return bool(self._model.encoder) and self.features is None and not self.works_from_captions

    @torch.no_grad()
    def encode(self, start: int, stop: int) -> Tensor:
        """A frozen encoder's features for these of the pictures."""
        wanted = [(n, index) for n, count in enumerate(self._counts) for index in range(count)]
        wanted = wanted[start:stop]
        chunks = [wanted[first : first + _CHUNK] for first in range(0, len(wanted), _CHUNK)]
        pixels = ahead(self._pixels, chunks)
        return torch.cat([self._model.frozen_features(some).cpu() for some in pixels])

    def lesson_rows(self, number: int, seed: int) -> list[TrainingRow]:
        """Those of a new lesson from this example."""
        make = self.examples[number].new_lesson
        assert make is not None
        return list(lesson_rows(number, make(Random(f"{self._seed} {seed}")), self._model))

    def batch(self, rows: Sequence[TrainingRow], *, swapped: bool = False) -> Batch:
        """With `swapped`, each row gets another example's pictures."""
        ids = _padded([[token for part in row.parts for token in part] for row in rows], IGNORED)
        # Of a row's parts, every second one is the model's to write.
        parts = _padded([[n for n, part in enumerate(row.parts) for _ in part] for row in rows], -2)
        turns = (parts // 2 + 1).masked_fill(ids == PICTURE, 0).masked_fill(ids == IGNORED, -1)
        return Batch(
            ids,
            written=parts % 2 == 1,
            pictures=self._pictures(rows, swapped) if self._model.encoder else None,
            turns=turns if self._model.config.pictures_first else None,
        )

    def _pictures(self, rows: Sequence[TrainingRow], swapped: bool) -> Tensor | None:
        if self.works_from_captions:
            captions = [caption for row in rows for caption in self._captions(row, swapped)]
            return self._model.encoder.described(captions) if captions else None
        if self.features is not None:
            wanted = [picture for row in rows for picture in self._shown(row, swapped)]
            places = [self._starts[number] + index for number, index in wanted]
            return self.features[places] if places else None
        if swapped and self.makes_lessons:
            rows = [*rows[1:], rows[0]]
        drawn = [svg for row in rows for svg in self._svgs(row, swapped)]
        return self._rendered(drawn) if drawn else None

    def _shown(self, row: TrainingRow, swapped: bool) -> list[PictureId]:
        own = [(row.example, index) for index in row.pictures]
        return [self._of_the_next_example(*picture) for picture in own] if swapped else own

    def _captions(self, row: TrainingRow, swapped: bool) -> list[str]:
        if row.lesson and row.lesson.caption:
            return [row.lesson.caption]
        return [self.examples[n].captions[index] for n, index in self._shown(row, swapped)]

    def _svgs(self, row: TrainingRow, swapped: bool) -> list[str]:
        if row.lesson and row.lesson.drawing:
            return [row.lesson.drawing]
        return [self._drawings(n)[index] for n, index in self._shown(row, swapped)]

    def _of_the_next_example(self, number: int, index: int) -> PictureId:
        other = (number + 1) % len(self.examples)
        while not self._counts[other]:
            other = (other + 1) % len(self.examples)
        return other, min(index, self._counts[other] - 1)

    def _pixels(self, wanted: Sequence[PictureId]) -> Tensor:
        return self._rendered([self._drawings(number)[index] for number, index in wanted])

    def _rendered(self, drawn: Sequence[str]) -> Tensor:
        if self._is_plain:
            pictures = [_with_bare_resvg(svg, self._size) for svg in drawn]
            as_in_a_run = self._rasterizer.rasterize(drawn[0], size=self._size)
            if pictures[0].tobytes() != as_in_a_run.tobytes():
                raise ChainOfImagesError(
                    "A drawing looks different once it is cleaned, so plain_svg must be false."
                )
        else:
            pictures = [self._rasterizer.rasterize(svg, size=self._size) for svg in drawn]
        return torch.stack([self._model.encoder.pixels(picture) for picture in pictures])


def _with_bare_resvg(svg: str, size: int) -> Image.Image:
    png = resvg_py.svg_to_bytes(
        svg_string=svg, width=size, height=size, background="white", skip_system_fonts=True
    )
    return Image.open(io.BytesIO(bytes(png)), formats=["PNG"]).convert("RGB")


def _padded(rows: Sequence[list[int]], padding: int) -> Tensor:
    length = max(map(len, rows))
    return torch.tensor([row + [padding] * (length - len(row)) for row in rows])
