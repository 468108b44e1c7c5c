"""From examples to rows: the sequences of tokens that a model is trained on."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages._tasks.transcripts import DECLINED, Example, Lesson
from chainofimages.symllm import _memory
from chainofimages.symllm._model import Model

# What a transcript says of a picture: up to the end of its next comment, unless it first draws on.
_ABOUT_THE_PICTURE = re.compile(r".*?(?:-->|(?=<[A-Za-z])|\Z)", re.DOTALL)


class Row(NamedTuple):
    example: int
    parts: Sequence[list[int]]  # what the model is given and what it writes, by turns
    pictures: range = range(0)  # which of its example's pictures it sees
    captions: Sequence[str] = ()  # instead, of pictures that are not its example's
    drawing: str = ""  # or a lesson's picture


def count_pictures(example: Example, model: Model) -> int:
    markers = len(_memory.split(example.transcript)) - 1
    return markers + _pictures_before_the_first_marker(model)


def _pictures_before_the_first_marker(model: Model) -> int:
    """With `memory`, the prefix is a whole drawing and the first picture."""
    return 1 if model.config.memory and model.config.prefix else 0


def transcript_rows(number: int, example: Example, model: Model) -> list[Row]:
    """One row for the whole example or, where pictures are the only memory, one for each turn."""
    if model.config.memory:
        rows = _turn_rows(number, example, model)
    else:
        parts = model.prompt(example.question), model.sequence(example.transcript)
        rows = [Row(number, parts, range(count_pictures(example, model)))]
    length = max(sum(map(len, row.parts)) for row in rows)
    if length > model.context:
        raise ChainOfImagesError(
            f"{example.place}: the example takes {length} tokens, and the model's context "
            f"holds {model.context}."
        )
    return rows


def _turn_rows(number: int, example: Example, model: Model) -> list[Row]:
    texts = _memory.split(example.transcript.removeprefix(model.config.prefix))
    written = [model.cached_tokens(text) for text in texts]
    written[-1] = [*written[-1], model.tokenizer.eos_token_id]
    cues = map(model.prompt, example.cues or _memory.lines(example.question))
    turns = list(zip(cues, written, strict=False))  # A declined question has only one.
    if not model.encoder:  # The text is all the memory that it has.
        return [Row(number, [part for turn in turns for part in turn])]
    rows = []
    for made, (cue, ids) in enumerate(turns, _pictures_before_the_first_marker(model)):
        seen = range(max(made - model.config.memory, 0), made)
        rows.append(Row(number, (_with_pictures(cue, len(seen), model), ids), seen))
    return rows


def _with_pictures(cue: list[int], count: int, model: Model) -> list[int]:
    pictures = model.placeholders(count)
    return pictures + cue if model.config.pictures_first else cue + pictures


def lesson_rows(number: int, lesson: Lesson, model: Model) -> Iterator[Row]:
    """A row for each turn or, if the picture comes first, one row that all its turns share."""
    pairs = [(model.prompt(cue), _written(text, model)) for cue, text in lesson.turns]
    for group in [pairs] if model.config.pictures_first else [[pair] for pair in pairs]:
        first, *rest = (part for pair in group for part in pair)
        yield Row(number, (_with_pictures(first, 1, model), *rest), drawing=lesson.drawing)


def _written(text: str, model: Model) -> list[int]:
    """A turn ends in a marker, or else it is the last."""
    ids = model.cached_tokens(text)
    return ids if MARKER_PATTERN.search(text) else [*ids, model.tokenizer.eos_token_id]


def training_rows(number: int, example: Example, model: Model, *, drills: bool) -> Iterator[Row]:
    """The transcript's rows, each as often as it is to be taught, and the example's extra ones."""
    rows = transcript_rows(number, example, model)
    if example.repeats and len(rows) > 1:
        for row, times in zip(rows, example.repeats, strict=True):
            yield from [row] * times
    else:
        yield from rows
    if drills:
        for drill in example.drills:
            given = model.prompt(drill.cue) + model.placeholders()
            written = [*model.cached_tokens(drill.text), model.tokenizer.eos_token_id]
            yield Row(number, (given, written), captions=(drill.caption,))
    for question in example.declined:
        yield Row(number, (model.prompt(question), model.tokens(DECLINED)))


def picture_rows(number: int, example: Example, model: Model) -> Iterator[Row]:
    """A row for each picture that the transcript says something about, with nothing else in it."""
    _, *following = _memory.split(example.transcript)
    for index, text in enumerate(following, _pictures_before_the_first_marker(model)):
        said = _ABOUT_THE_PICTURE.match(text)
        if said and said[0].strip():
            parts = model.placeholders(), model.cached_tokens(said[0])
            yield Row(number, parts, range(index, index + 1))
