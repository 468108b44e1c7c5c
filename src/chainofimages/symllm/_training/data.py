"""From a recipe's sources to checked examples, to rows of tokens, and to batches."""

import io
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import resvg_py
import torch
from PIL import Image
from torch import Tensor

from chainofimages import ChainOfImagesError, DrawingError
from chainofimages._core.pixels import is_blank
from chainofimages._core.values import faults_among
from chainofimages._runtime import user_files
from chainofimages._runtime.user_files import json_lines, read_text
from chainofimages._svg.scan import MARKER, MARKER_PATTERN, Scanner
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm import _memory
from chainofimages.symllm._learning.ahead import ahead
from chainofimages.symllm._model import IGNORED, PICTURE, Batch, Model
from chainofimages.symllm._task import DECLINED, Example, Lesson, task_named
from chainofimages.symllm._training.recipe import Recipe, Source

# What a transcript says of a picture: up to the end of its next comment, unless it first draws on.
_ABOUT_THE_PICTURE = re.compile(r".*?(?:-->|(?=<[A-Za-z])|\Z)", re.DOTALL)
_CHUNK = 8  # pictures that are encoded together
PictureId = tuple[int, int]  # an example's number, and which of its pictures


def read_examples(recipe: Recipe, *, resuming: bool) -> list[Example]:
    """The validation examples, followed by the training ones."""
    examples: list[Example] = []
    for source in recipe.sources():
        found = _examples_of(source, recipe, resuming)
        if recipe.max_question_chars:
            found = (each for each in found if len(each.question) <= recipe.max_question_chars)
        if source.examples:
            held_out = 0 if recipe.mix else recipe.validation
            found = islice(found, source.examples + held_out)
        examples += found
    if len(examples) <= recipe.validation:
        raise ChainOfImagesError(
            f"There are {len(examples)} examples, and validation={recipe.validation} leaves none "
            "to train on."
        )
    random.Random(recipe.seed).shuffle(examples)
    return examples


def _examples_of(source: Source, recipe: Recipe, resuming: bool) -> Iterator[Example]:
    if source.task:
        data = Path(source.data) if source.data else None
        yield from task_named(source.task).examples(data, recipe.seed)
        return
    for place, row in _rows(source, recipe.seed):
        try:
            example = _example(row, place, source, recipe)
            if example.transcript != DECLINED and not recipe.vlm:  # Its rows are checked later.
                made = drawings(example, recipe)
                if recipe.images and not resuming:
                    _check_pictures(made, recipe)
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"{place}: {error}") from error
        yield example


def _rows(source: Source, seed: int) -> Iterable[tuple[str, Any]]:
    if source.data:
        return json_lines(read_text(source.data), source.data)
    rows = enumerate(user_files.resolve(source.generator)(seed), 1)
    return ((f"{source.generator}, example {number}", row) for number, row in rows)


def _example(row: Any, place: str, source: Source, recipe: Recipe) -> Example:
    if not isinstance(row, Mapping):
        raise ChainOfImagesError('expected a dictionary with "question" and "transcript".')
    for key in ("question", "transcript"):
        if not isinstance(row.get(key), str) or not row[key].strip():
            raise ChainOfImagesError(f'"{key}" must be some text.')
    example = Example(row["question"], row["transcript"], place)
    if example.transcript == DECLINED:
        return example
    if not example.transcript.startswith(source.prefix):
        raise ChainOfImagesError("the transcript does not start with the prefix.")
    turns = len(_memory.split(example.transcript))
    lines = len(_memory.lines(example.question))
    if recipe.memory and turns != lines:
        raise ChainOfImagesError(
            "with memory, each line of the question gets one turn, and all but the last end in "
            f"{MARKER}; there are {lines} lines and {turns} turns."
        )
    return example


def _check_pictures(made: list[str], recipe: Recipe) -> None:
    """A model that is to answer from pictures must be shown some, and true ones."""
    if recipe.memory and recipe.shared_prefix():
        made = made[1:]  # The prefix is a picture too, and may be an empty canvas.
    if not made:
        raise DrawingError(f"The transcript has no {MARKER}, so the model sees no picture.")
    for number, drawing in enumerate(made, 1):
        picture = BY_NAME[recipe.rasterizer]().rasterize(drawing, size=recipe.size)
        if is_blank(picture):
            raise DrawingError(f"Its picture {number} is blank.")
        if faults := faults_among(picture.info.get("warnings", ())):
            raise DrawingError(f"Its picture {number} is damaged. {faults[0]}")


def drawings(example: Example, recipe: Recipe) -> list[str]:
    """What the model is shown: with `memory` the prefix, and then the drawing at each marker."""
    if not recipe.memory:
        return list(_at_each_marker(example.transcript))
    prefix = recipe.shared_prefix()
    drawing = _memory.EditedSvg()
    *turns, _ = _memory.split(example.transcript.removeprefix(prefix))
    if prefix:
        turns.insert(0, prefix)
    made = []
    for text in turns:
        if warnings := drawing.write(text):
            raise DrawingError(warnings[0])
        made.append(drawing.svg)
    return made


def _at_each_marker(transcript: str) -> Iterator[str]:
    scanner = Scanner()
    latest = None
    for text in _memory.split(transcript)[:-1]:
        for picture in scanner.feed(text):
            latest = picture.xml
        if latest is None:
            raise DrawingError("A marker comes before any drawing.")
        yield latest


class TrainingRow(NamedTuple):
    example: int
    parts: Sequence[list[int]]  # what the model is given and what it writes, by turns
    pictures: range = range(0)  # which of its example's pictures it sees
    lesson: Lesson | None = None  # instead, the lesson whose picture it sees


def count_pictures(example: Example, model: Model) -> int:
    markers = len(_memory.split(example.transcript)) - 1
    return markers + _pictures_before_the_first_marker(model)


def _pictures_before_the_first_marker(model: Model) -> int:
    """With `memory`, the prefix is a whole drawing and the first picture."""
    return 1 if model.config.memory and model.config.prefix else 0


def transcript_rows(number: int, example: Example, model: Model) -> list[TrainingRow]:
    """One row for the whole example or, where pictures are the only memory, one for each turn."""
    if model.config.memory:
        rows = _turn_rows(number, example, model)
    else:
        parts = model.prompt(example.question), model.sequence(example.transcript)
        rows = [TrainingRow(number, parts, range(count_pictures(example, model)))]
    length = max(sum(map(len, row.parts)) for row in rows)
    if length > model.context:
        raise ChainOfImagesError(
            f"{example.place}: the example takes {length} tokens, and the model's context "
            f"holds {model.context}."
        )
    return rows


def _turn_rows(number: int, example: Example, model: Model) -> list[TrainingRow]:
    texts = _memory.split(example.transcript.removeprefix(model.config.prefix))
    written = [model.cached_tokens(text) for text in texts]
    written[-1] = [*written[-1], model.tokenizer.eos_token_id]
    cues = map(model.prompt, model.cues(example.question))
    turns = list(zip(cues, written, strict=False))  # A declined question has only one.
    if not model.encoder:  # The text is all the memory that it has.
        return [TrainingRow(number, [part for turn in turns for part in turn])]
    rows = []
    for made, (cue, ids) in enumerate(turns, _pictures_before_the_first_marker(model)):
        seen = range(max(made - model.config.memory, 0), made)
        rows.append(TrainingRow(number, (_with_pictures(cue, len(seen), model), ids), seen))
    return rows


def _with_pictures(cue: list[int], count: int, model: Model) -> list[int]:
    pictures = model.placeholders(count)
    return pictures + cue if model.config.pictures_first else cue + pictures


def lesson_rows(number: int, lesson: Lesson, model: Model) -> Iterator[TrainingRow]:
    """A row for each turn or, if the picture comes first, one row that all its turns share."""
    pairs = [(model.prompt(cue), _written(text, model)) for cue, text in lesson.turns]
    pictures = 1 if lesson.drawing or lesson.caption else 0
    for group in [pairs] if model.config.pictures_first else [[pair] for pair in pairs]:
        first, *rest = (part for pair in group for part in pair)
        yield TrainingRow(number, (_with_pictures(first, pictures, model), *rest), lesson=lesson)


def _written(text: str, model: Model) -> list[int]:
    """A turn ends in a marker, or else it is the last."""
    ids = model.cached_tokens(text)
    return ids if MARKER_PATTERN.search(text) else [*ids, model.tokenizer.eos_token_id]


def training_rows(number: int, example: Example, model: Model) -> Iterator[TrainingRow]:
    """Those of the lessons that this model can see, and the transcript's if none has a picture."""
    seen = [lesson for lesson in example.lessons if lesson.turns and _can_see(lesson, model)]
    if not any(lesson.drawing or lesson.caption for lesson in seen):
        yield from transcript_rows(number, example, model)
    for lesson in seen:
        yield from lesson_rows(number, lesson, model)


def _can_see(lesson: Lesson, model: Model) -> bool:
    if lesson.caption:
        return hasattr(model.encoder, "described")
    return bool(model.encoder) or not lesson.drawing


def picture_rows(number: int, example: Example, model: Model) -> Iterator[TrainingRow]:
    """A row for each picture that the transcript says something about, with nothing else in it."""
    _, *following = _memory.split(example.transcript)
    for index, text in enumerate(following, _pictures_before_the_first_marker(model)):
        said = _ABOUT_THE_PICTURE.match(text)
        if said and said[0].strip():
            parts = model.placeholders(), model.cached_tokens(said[0])
            yield TrainingRow(number, parts, range(index, index + 1))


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
