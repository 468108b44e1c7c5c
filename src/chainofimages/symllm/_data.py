"""From a recipe's examples to checked sequences and their pictures."""

import multiprocessing
import os
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from chainofimages._core.errors import ChainOfImagesError, DrawingError
from chainofimages._svg.scan import MARKER_PATTERN, Scanner
from chainofimages._tasks import course_of
from chainofimages._tasks.course import Example
from chainofimages._util.files import json_lines
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.rasterizers._drawing import Drawing, prepared
from chainofimages.symllm._model import Batch, Model
from chainofimages.symllm._recipe import Recipe

_CHUNK = 16  # examples whose pictures are encoded together


class _Row(NamedTuple):
    ids: Tensor
    prompt: int


def read_examples(recipe: Recipe) -> list[Example]:
    """The validation examples, followed by the training ones."""
    path = Path(recipe.data) if recipe.data else None
    found = course_of(recipe.task).examples(path, recipe.seed) if recipe.task else _own(recipe)
    found = (e for e in found if len(e.question) <= (recipe.max_question_chars or len(e.question)))
    examples = list(islice(found, recipe.examples + recipe.validation if recipe.examples else None))
    if len(examples) <= recipe.validation:
        raise ChainOfImagesError(
            f"There are {len(examples)} examples, and validation={recipe.validation} leaves none "
            "to train on."
        )
    random.Random(recipe.seed).shuffle(examples)
    return examples


def _own(recipe: Recipe) -> Iterator[Example]:
    for place, row in json_lines(recipe.data):
        for key in ("question", "transcript"):
            if not isinstance(row.get(key), str) or not row[key].strip():
                raise ChainOfImagesError(f'{place}: "{key}" must be some text.')
        if not row["transcript"].startswith(recipe.prefix):
            raise ChainOfImagesError(f"{place}: the transcript does not start with the prefix.")
        example = Example(row["question"], row["transcript"], place)
        drawings(example, recipe.size)
        yield example


def drawings(example: Example, size: int) -> list[Drawing]:
    """What the loop would have drawn last at each marker."""
    scanner, found, start = Scanner(), [], 0
    latest: Drawing | None = None
    try:
        for marker in MARKER_PATTERN.finditer(example.transcript):
            for picture in scanner.feed(example.transcript[start : marker.end()]):
                latest = prepared(picture.xml, size)
            if latest is None:
                raise DrawingError("A marker comes before any drawing.")
            found.append(latest)
            start = marker.end()
    except DrawingError as error:
        raise ChainOfImagesError(f"{example.place}: {error}") from error
    return found


class Data:
    """A frozen encoder sees each picture once. One that learns has them drawn as needed."""

    def __init__(self, examples: Sequence[Example], model: Model, recipe: Recipe) -> None:
        self._examples, self._model, self._size = examples, model, recipe.size
        self._rasterizer = CairoSVG() if recipe.rasterizer == "cairo" else Resvg()
        self._rows = [self._row(example) for example in examples]
        self._features: Sequence[Tensor] | None = None

    def _row(self, example: Example) -> _Row:
        prompt = self._model.prompt(example.question)
        ids = prompt + self._model.sequence(example.transcript)
        if len(ids) > self._model.context:
            raise ChainOfImagesError(
                f"{example.place}: the example takes {len(ids)} tokens, and the model's context "
                f"holds {self._model.context}."
            )
        return _Row(torch.tensor(ids, dtype=torch.int32), len(prompt))

    def _pixels(self, numbers: Sequence[int]) -> Tensor | None:
        pixels = [
            self._model.encoder.pixels(self._rasterizer.rasterize(drawing, size=self._size))
            for number in numbers
            for drawing in drawings(self._examples[number], self._size)
        ]
        return torch.stack(pixels) if pixels else None

    @torch.no_grad()
    def encode(self) -> Tensor:
        """A frozen encoder's features for every picture."""
        forks = multiprocessing.get_start_method() == "fork"  # others would pickle the whole model
        loader: DataLoader[int] = DataLoader(
            range(len(self._examples)),  # type: ignore[arg-type]
            _CHUNK,
            collate_fn=self._pixels,
            num_workers=max((os.cpu_count() or 1) - 2, 0) if forks else 0,
        )
        encoder, device = self._model.encoder, self._model.device
        chunks = tqdm(loader, "encoding pictures", mininterval=5)
        features = [encoder(pixels.to(device)).cpu() for pixels in chunks if pixels is not None]
        return torch.cat([torch.empty(0, encoder.tokens, encoder.width), *features])

    def use(self, features: Tensor) -> None:
        counts = [len(MARKER_PATTERN.findall(example.transcript)) for example in self._examples]
        self._features = features.split(counts)

    def batch(self, numbers: Sequence[int]) -> Batch:
        pictures = None
        if self._features is not None:
            pictures = torch.cat([self._features[number] for number in numbers])
        elif self._model.encoder:
            pictures = self._pixels(numbers)
        rows = [self._rows[number] for number in numbers]
        return Batch([row.ids for row in rows], [row.prompt for row in rows], pictures)
