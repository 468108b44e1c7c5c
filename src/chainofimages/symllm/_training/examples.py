"""A recipe's examples, from each of its sources. The user's own are checked before training."""

import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError, DrawingError
from chainofimages._core.images import is_blank
from chainofimages._inputs.files import json_lines
from chainofimages._runtime import user_code
from chainofimages._svg.scan import MARKER, Scanner
from chainofimages._tasks import transcript_task
from chainofimages._tasks.transcripts import DECLINED, Example
from chainofimages.rasterizers._drawing import Drawing, prepared
from chainofimages.symllm import _memory
from chainofimages.symllm._training.recipe import Recipe, Source


def read_examples(recipe: Recipe, *, resuming: bool) -> list[Example]:
    """The validation examples, followed by the training ones."""
    examples: list[Example] = []
    for source in recipe.sources():
        path = Path(source.data) if source.data else None
        if source.task:
            found = transcript_task(source.task).examples(path, recipe.seed)
        else:
            found = (_checked(*row, source, recipe) for row in _rows(source, recipe.seed))
            if recipe.images and not resuming:
                found = (_shown(example, recipe) for example in found)
        longest = recipe.max_question_chars
        found = (e for e in found if not longest or len(e.question) <= longest)
        held = 0 if recipe.mix else recipe.validation
        examples += islice(found, source.examples + held if source.examples else None)
    if len(examples) <= recipe.validation:
        raise ChainOfImagesError(
            f"There are {len(examples)} examples, and validation={recipe.validation} leaves none "
            "to train on."
        )
    random.Random(recipe.seed).shuffle(examples)
    return examples


def _rows(source: Source, seed: int) -> Iterable[tuple[str, Any]]:
    if source.data:
        return json_lines(source.data)
    rows = enumerate(user_code.resolve(source.generator)(seed), 1)
    return ((f"{source.generator}, example {number}", row) for number, row in rows)


def _checked(place: str, row: Any, source: Source, recipe: Recipe) -> Example:
    def require(condition: object, message: str) -> None:
        if not condition:
            raise ChainOfImagesError(f"{place}: {message}.")

    require(isinstance(row, Mapping), 'expected a dictionary with "question" and "transcript"')
    for key in ("question", "transcript"):
        require(isinstance(row.get(key), str) and row[key].strip(), f'"{key}" must be some text')
    example = Example(row["question"], row["transcript"], place)
    if example.transcript == DECLINED:
        return example
    require(
        example.transcript.startswith(source.prefix),
        "the transcript does not start with the prefix",
    )
    turns = len(_memory.split(example.transcript))
    told = len(_memory.lines(example.question))
    require(
        not recipe.memory or turns == told,
        f"with memory, each line of the question gets one turn, and all but the last end in "
        f"{MARKER}; there are {told} lines and {turns} turns",
    )
    drawings(example, recipe)
    return example


def _shown(example: Example, recipe: Recipe) -> Example:
    """A model that is to answer from pictures must be shown some."""
    if example.transcript == DECLINED:
        return example
    # With memory, the prefix is a picture too, and may be an empty canvas.
    made = drawings(example, recipe)[bool(recipe.memory and recipe.shared_prefix()) :]
    try:
        if not made:
            raise DrawingError(f"The transcript has no {MARKER}, so the model sees no picture.")
        for number, drawing in enumerate(made, 1):
            if is_blank(recipe.make_rasterizer().rasterize(drawing, size=recipe.size)):
                raise DrawingError(f"Its picture {number} is blank.")
    except DrawingError as error:
        raise ChainOfImagesError(f"{example.place}: {error}") from error
    return example


def drawings(example: Example, recipe: Recipe) -> list[Drawing]:
    """What the model is shown: with `memory` the prefix, and then the drawing at each marker."""
    try:
        if not recipe.memory:
            return [prepared(xml, recipe.size) for xml in _scanned(example.transcript)]
        prefix, sheet = recipe.shared_prefix(), _memory.Sheet()
        *texts, _ = _memory.split(example.transcript.removeprefix(prefix))
        pictures = [sheet.write(text) for text in [prefix] * bool(prefix) + texts]
        if warnings := [warning for picture in pictures for warning in picture.warnings]:
            raise DrawingError(warnings[0])
        return [prepared(picture.xml, recipe.size) for picture in pictures]
    except DrawingError as error:
        raise ChainOfImagesError(f"{example.place}: {error}") from error


def _scanned(transcript: str) -> Iterator[str]:
    scanner, latest = Scanner(), None
    for text in _memory.split(transcript)[:-1]:
        for picture in scanner.feed(text):
            latest = picture.xml
        if latest is None:
            raise DrawingError("A marker comes before any drawing.")
        yield latest
