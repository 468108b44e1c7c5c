"""From examples to batches: sequences of tokens, and their pictures."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tasks.transcripts import DECLINED, Example
from chainofimages.symllm import _memory
from chainofimages.symllm._model import PICTURE, Batch, Model
from chainofimages.symllm._training.examples import drawings
from chainofimages.symllm._training.recipe import Recipe

_CHUNK = 64  # pictures that are encoded together


class Row(NamedTuple):
    """One sequence: a whole example or, where pictures are the only memory, one turn of it."""

    example: int
    parts: Sequence[list[int]]  # what the model is given and what it writes, by turns
    pictures: range  # among its example's
    captions: Sequence[str] = ()  # of pictures that are not its example's


class Data:
    """A frozen encoder sees each picture once. One that learns has them drawn as needed.

    One that has `described(captions)` tells what it would see, so that nothing need be drawn.
    """

    def __init__(self, examples: Sequence[Example], model: Model, recipe: Recipe) -> None:
        self._examples, self._model, self._recipe = examples, model, recipe
        self._rasterizer = recipe.make_rasterizer()
        self._drawings = lru_cache(None if recipe.memory else 1)(
            lambda number: drawings(examples[number], recipe)
        )
        self._features: tuple[Tensor, list[int]] | None = None
        self.described = hasattr(model.encoder, "described") and all(e.captions for e in examples)
        self.held = [row for number in range(recipe.validation) for row in self._rows(number)]
        self.taught: list[Row] = []
        for number in range(recipe.validation, len(examples)):
            rows, repeats = list(self._rows(number)), examples[number].repeats
            for row, times in zip(
                rows, repeats if rows[1:] and repeats else [1] * len(rows), strict=True
            ):
                self.taught += [row] * times
            for cue, caption, text in examples[number].drills if self.described else ():
                given = model.prompt(cue) + [PICTURE] * model.encoder.tokens
                written = [*model.spelled(text), model.tokenizer.eos_token_id]
                self.taught.append(Row(number, (given, written), range(0), (caption,)))
            for question in examples[number].declined:
                self.taught.append(
                    Row(number, (model.prompt(question), model.tokens(DECLINED)), range(0))
                )

    def _rows(self, number: int) -> Iterator[Row]:
        example, model = self._examples[number], self._model
        for row in self._by_turns(number) if model.config.memory else [self._whole(number)]:
            if (length := sum(map(len, row.parts))) > model.context:
                raise ChainOfImagesError(
                    f"{example.place}: the example takes {length} tokens, and the model's context "
                    f"holds {model.context}."
                )
            yield row

    def _whole(self, number: int) -> Row:
        example, model = self._examples[number], self._model
        parts = model.prompt(example.question), model.sequence(example.transcript)
        return Row(number, parts, range(self._count(example)))

    def _by_turns(self, number: int) -> list[Row]:
        example, model = self._examples[number], self._model
        texts = _memory.split(example.transcript.removeprefix(model.config.prefix))
        written = [model.spelled(text) for text in texts]
        written[-1] = [*written[-1], model.tokenizer.eos_token_id]
        cues = map(model.prompt, example.cues or _memory.lines(example.question))
        turns = list(zip(cues, written, strict=False))  # A declined question has one.
        if not model.encoder:  # The text is all the memory that it has.
            return [Row(number, [part for turn in turns for part in turn], range(0))]
        rows = []
        for made, (cue, ids) in enumerate(turns, bool(model.config.prefix)):
            seen = range(max(made - model.config.memory, 0), made)
            rows.append(
                Row(number, (cue + [PICTURE] * model.encoder.tokens * len(seen), ids), seen)
            )
        return rows

    def _count(self, example: Example) -> int:
        first = bool(self._recipe.memory and self._model.config.prefix)
        return len(_memory.split(example.transcript)) - 1 + first

    def _pixels(self, wanted: Sequence[tuple[int, int]]) -> Tensor | None:
        pixels = [
            self._model.encoder.pixels(
                self._rasterizer.rasterize(self._drawings(number)[index], size=self._recipe.size)
            )
            for number, index in wanted
        ]
        return torch.stack(pixels) if pixels else None

    @torch.no_grad()
    def encode(self) -> Tensor:
        """A frozen encoder's features for every picture."""
        wanted = [(n, i) for n, e in enumerate(self._examples) for i in range(self._count(e))]
        forks = multiprocessing.get_start_method() == "fork"  # others would pickle the whole model
        loader: DataLoader[tuple[int, int]] = DataLoader(
            wanted,  # type: ignore[arg-type]
            _CHUNK,
            collate_fn=self._pixels,
            num_workers=max((os.cpu_count() or 1) - 2, 0) if forks else 0,
        )
        encoder, device = self._model.encoder.eval(), self._model.device
        chunks = tqdm(loader, "encoding pictures", mininterval=5)
        features = [encoder(pixels.to(device)).cpu() for pixels in chunks]
        return torch.cat([torch.empty(0, encoder.tokens, encoder.width), *features])

    def use(self, features: Tensor) -> None:
        self._features = features, list(accumulate(map(self._count, self._examples), initial=0))

    def batch(self, rows: Sequence[Row]) -> Batch:
        wanted = [(row.example, index) for row in rows for index in row.pictures]
        if self.described:
            pictures = self._model.encoder.described(
                [
                    caption
                    for row in rows
                    for caption in row.captions
                    or (self._examples[row.example].captions[i] for i in row.pictures)
                ]
            )
        elif not self._model.encoder or not wanted:
            pictures = None
        elif self._features:
            features, starts = self._features
            pictures = features[[starts[number] + index for number, index in wanted]]
        else:
            pictures = self._pixels(wanted)
        return Batch(
            [torch.tensor([token for part in row.parts for token in part]) for row in rows],
            [
                torch.tensor([n % 2 == 1 for n, part in enumerate(row.parts) for _ in part])
                for row in rows
            ],
            pictures,
        )
