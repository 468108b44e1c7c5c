"""A recipe's examples, from each of its sources. The user's own are checked before training."""

import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImagesError, DrawingError
from chainofimages._core.pixels.images import is_blank
from chainofimages._core.values import faults_among
from chainofimages._runtime import user_files
from chainofimages._runtime.user_files import json_lines, read_text
from chainofimages._svg.scan import MARKER, Scanner
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm import _memory
from chainofimages.symllm._task import DECLINED, Example, task_named
from chainofimages.symllm._training.recipe import Recipe, Source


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
