"""From examples to rows: the sequences of tokens that a model is trained on."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages.symllm import _memory
from chainofimages.symllm._model import Model
from chainofimages.symllm._task import Example, Lesson

# What a transcript says of a picture: up to the end of its next comment, unless it first draws on.
_ABOUT_THE_PICTURE = re.compile(r".*?(?:-->|(?=<[A-Za-z])|\Z)", re.DOTALL)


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
