"""From rows to batches, with their pictures."""

import multiprocessing
import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from chainofimages._tasks.transcripts import Example
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm._model import Batch, Model
from chainofimages.symllm._training.examples import drawings
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.rows import Row, count_pictures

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
        self.features: Tensor | None = None  # a frozen encoder's, for every picture in order
        self._model, self._size = model, recipe.size
        self._rasterizer = BY_NAME[recipe.rasterizer]()
        self._counts = [count_pictures(example, model) for example in examples]
        self._starts = list(accumulate(self._counts, initial=0))
        # With memory, an example's turns are spread over many batches.
        self._drawings = lru_cache(None if recipe.memory else 1)(
            lambda number: drawings(examples[number], recipe)
        )

    @torch.no_grad()
    def encode(self) -> Tensor:
        """A frozen encoder's features for every picture."""
        wanted = [(n, index) for n, count in enumerate(self._counts) for index in range(count)]
        forks = multiprocessing.get_start_method() == "fork"  # Others would pickle the whole model.
        loader: DataLoader[PictureId] = DataLoader(
            wanted,  # type: ignore[arg-type]
            _CHUNK,
            collate_fn=self._pixels,
            num_workers=max((os.cpu_count() or 1) - 2, 0) if forks else 0,
        )
        chunks = tqdm(loader, "encoding pictures", mininterval=5)
        features = [self._model.frozen_features(pixels).cpu() for pixels in chunks]
        return torch.cat(features) if features else torch.empty(0)

    def batch(self, rows: Sequence[Row], *, swapped: bool = False) -> Batch:
        """With `swapped`, each row gets another example's pictures."""
        ids, written = [], []
        for row in rows:
            ids.append(torch.tensor([token for part in row.parts for token in part]))
            # Of a row's parts, every second one is the model's to write.
            marks = [index % 2 == 1 for index, part in enumerate(row.parts) for _ in part]
            written.append(torch.tensor(marks))
        return Batch(ids, written, self._pictures(rows, swapped) if self._model.encoder else None)

    def _pictures(self, rows: Sequence[Row], swapped: bool) -> Tensor | None:
        wanted: list[PictureId] = []
        captions: list[str] = []
        for row in rows:
            own = [(row.example, index) for index in row.pictures]
            shown = [self._of_the_next_example(*picture) for picture in own] if swapped else own
            wanted += shown
            if self.works_from_captions:
                captions += row.captions or [self.examples[n].captions[i] for n, i in shown]
        if captions:
            return self._model.encoder.described(captions)  # type: ignore[no-any-return]
        if not wanted:
            return None
        if self.features is not None:
            return self.features[[self._starts[number] + index for number, index in wanted]]
        return self._pixels(wanted)

    def _of_the_next_example(self, number: int, index: int) -> PictureId:
        other = (number + 1) % len(self.examples)
        while not self._counts[other]:
            other = (other + 1) % len(self.examples)
        return other, min(index, self._counts[other] - 1)

    def _pixels(self, wanted: Sequence[PictureId]) -> Tensor:
        pictures = (
            self._rasterizer.rasterize(self._drawings(number)[index], size=self._size)
            for number, index in wanted
        )
        return torch.stack([self._model.encoder.pixels(picture) for picture in pictures])
