"""SyMLLM's generated examples: a question, and the transcript that answers it."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from chainofimages._tasks.geometry.shapes import Shape, wording
from chainofimages._tasks.geometry.training import questions
from chainofimages.symllm._task import DECLINED, Example, Lesson, Turn

Transcriber = Callable[
    [Sequence[Shape], Sequence[int]], str
]  # a transcript, from shapes and counts

# Long questions have the large sums, and are where a model loses its place.
_SHAPE_COUNTS = (2, 3, 4, 5, 5, 6, 6, 6, 6, 7)
_PAPERS_SHAPE_COUNTS = range(2, 7)
_TYPED_SHARE = 0.25  # of the questions, which are in other words and at other scales
_TYPED_IN_WORDINGS, _DECLINED_SHARE = 0.85, 0.3  # of the examples of the stage on wordings


def as_in_the_paper(write: Transcriber, seed: int) -> Iterator[Example]:
    """Only BIG-bench's wording, with two to six shapes."""
    return _generated(write, seed, _PAPERS_SHAPE_COUNTS, typed_share=0)


def mostly_big_bench(write: Transcriber, seed: int) -> Iterator[Example]:
    return _generated(write, seed, _SHAPE_COUNTS, _TYPED_SHARE)


def ordinary_wordings(write: Transcriber, seed: int) -> Iterator[Example]:
    """Some come with a question of another kind, to decline."""
    rng = random.Random(f"wordings {seed}")
    for example in _generated(write, seed, _SHAPE_COUNTS, _TYPED_IN_WORDINGS):
        if rng.random() < _DECLINED_SHARE:
            other = questions.of_another_kind(example.question, rng)
            example = replace(example, lessons=[Lesson([Turn(other, DECLINED)])])
        yield example


def _generated(
    write: Transcriber, seed: int, shape_counts: Sequence[int], typed_share: float
) -> Iterator[Example]:
    for number in count():
        rng = random.Random(f"transcripts {seed} {number}")
        if rng.random() < typed_share:
            question, shapes, counts = questions.as_people_type(rng)
        else:
            shapes, counts = questions.labelled(rng, rng.choice(shape_counts))
            question = wording(shapes)
        yield _example(number, write, question, shapes, counts)


def _example(
    number: int, write: Transcriber, question: str, shapes: Sequence[Shape], counts: Sequence[int]
) -> Example:
    captions = tuple(map(str, counts))
    return Example(
        question, write(shapes, counts), f"generated example {number}", captions=captions
    )
