"""How well a model predicts held-out rows, and whether it needs its pictures for that."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from chainofimages.symllm._model import IGNORED, Model
from chainofimages.symllm._training.data import Data, TrainingRow

LOSS, SWAPPED_LOSS = "validation loss", "validation loss with swapped pictures"
LOSS_BEFORE = "validation loss the time before"
STILL_IMPROVING = (
    "The validation loss was still falling at the end, so more epochs or steps would likely help."
)
IGNORES_PICTURES = (
    "The model ignores its pictures: it predicts the held-out transcripts about as well from "
    "another example's. Use a convolutional encoder, raise picture_epochs, or choose a task whose "
    "answer the text does not give away."
)
_LEAST_FALL = 0.05  # in the loss, as a share of it, between the last two validations
_LEAST_RISE = 0.05  # in the loss, as a share of it, if swapping the pictures matters


class _Score(NamedTuple):
    loss: float
    wrong: list[TrainingRow]  # those with a token that greedy decoding would not write


def validate(
    model: Model, data: Data, rows: Sequence[TrainingRow], batch_size: int
) -> dict[str, float]:
    if not rows:
        return {}
    score = _score(model, data, rows, batch_size, swapped=False)
    figures = {LOSS: score.loss}
    if model.encoder:
        figures[SWAPPED_LOSS] = _score(model, data, rows, batch_size, swapped=True).loss
    examples = {row.example for row in rows}
    figures["transcripts right"] = 1 - len({row.example for row in score.wrong}) / len(examples)
    if len(rows) > len(examples):
        figures["turns right"] = 1 - len(score.wrong) / len(rows)
    return figures


def ignores_pictures(figures: Mapping[str, float]) -> bool:
    return SWAPPED_LOSS in figures and figures[SWAPPED_LOSS] < figures[LOSS] * (1 + _LEAST_RISE)


def is_still_improving(figures: Mapping[str, float]) -> bool:
    return LOSS_BEFORE in figures and figures[LOSS] < figures[LOSS_BEFORE] * (1 - _LEAST_FALL)


def _score(
    model: Model, data: Data, rows: Sequence[TrainingRow], batch_size: int, *, swapped: bool
) -> _Score:
    loss = tokens = 0.0
    wrong: list[TrainingRow] = []
    for start in range(0, len(rows), batch_size):
        some = rows[start : start + batch_size]
        batch = data.batch(some, swapped=swapped)
        embeddings, labels = model.inputs(batch)
        output = model.lm(inputs_embeds=embeddings, labels=labels, **model.attention(batch))
        predicted = output.logits[:, :-1].argmax(-1)
        targets = labels[:, 1:]
        written = targets != IGNORED
        loss += float(output.loss * written.sum())
        tokens += float(written.sum())
        wrong += compress(some, ((predicted != targets) & written).any(dim=1))
    return _Score(loss / tokens, wrong)
