"""The stages of training, in their order, and how each is validated. Only the last always runs."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from chainofimages import ChainOfImagesError
from chainofimages.symllm._learning.fit import Plan, fit
from chainofimages.symllm._model import IGNORED, Batch, Model
from chainofimages.symllm._training import data
from chainofimages.symllm._training.data import Data, TrainingRow
from chainofimages.symllm._training.recipe import Recipe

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
STATE, PICTURE_STATE = "state.safetensors", "pictures.safetensors"
_ALIGNMENT_RATE, _ALIGNMENT_BATCH = 3e-3, 128
_HARDEST_FROM = 0.6  # With `easy_first`, the hardest rows join in after this share of an epoch.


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


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One pass of the training loop."""

    name: str
    taught: Sequence[TrainingRow]
    held_out: Sequence[TrainingRow]
    steps: int
    epochs: float
    batch_size: int
    accumulation: int
    easy_first: bool
    state: str  # the name of its file


@dataclass(frozen=True)
class Stages:
    model: Model
    data: Data
    recipe: Recipe
    accelerator: Accelerator
    folder: Path  # for each stage's state
    settings: dict[str, Any]  # what a resumed run must share

    def align(self) -> None:
        """Fit the projector to the embeddings of the pictures' captions, and freeze it.

        This needs no pass through the language model, so it takes seconds instead of hours.
        """
        model, examples = self.model, self.data.examples
        if self.data.features is None or not all(example.captions for example in examples):
            raise ChainOfImagesError(
                "alignment needs a task with captions, and its frozen encoder."
            )
        features = self.data.features.to(model.device)
        captions = [caption for example in examples for caption in example.captions]
        held_out = sum(len(example.captions) for example in examples[: self.recipe.validation])
        with torch.no_grad():
            targets = model.embed(torch.tensor([_spell(model, text) for text in captions])).float()

        def batch_at(_: int) -> tuple[Tensor, Tensor]:
            chosen = torch.randint(held_out, len(captions), (_ALIGNMENT_BATCH,))
            return features[chosen], targets[chosen]

        steps = self.recipe.alignment
        plan = Plan(name="alignment", learning_rate=_ALIGNMENT_RATE, steps=steps, every=steps)
        fit(_Distance(model.projector), batch_at, plan, self.accelerator)
        model.projector.requires_grad_(False)

    def on_pictures(self) -> Stage:
        """Each picture and what follows it, with no other text to answer from."""
        recipe = self.recipe
        held_out, taught = self._picture_rows()
        if not taught:
            raise ChainOfImagesError(
                "picture_epochs needs transcripts that say something straight after a marker."
            )
        rows_a_step = recipe.picture_batch_size * self.accelerator.num_processes
        return Stage(
            name="pictures",
            taught=taught,
            held_out=held_out,
            steps=math.ceil(recipe.picture_epochs * len(taught) / rows_a_step),
            epochs=recipe.picture_epochs,
            batch_size=recipe.picture_batch_size,
            accumulation=1,
            easy_first=recipe.easy_first,
            state=PICTURE_STATE,
        )

    def on_transcripts(self) -> Stage:
        """The whole examples."""
        recipe = self.recipe
        held_out, taught = self._transcript_rows()
        rows_a_step = recipe.batch_size * recipe.accumulation * self.accelerator.num_processes
        epochs = recipe.epochs + self._epochs_in_place_of_pictures(len(taught))
        if recipe.steps:
            epochs = recipe.steps * rows_a_step / len(taught)
        return Stage(
            name="transcripts",
            taught=taught,
            held_out=held_out,
            steps=recipe.steps or math.ceil(epochs * len(taught) / rows_a_step),
            epochs=epochs,
            batch_size=recipe.batch_size,
            accumulation=recipe.accumulation,
            easy_first=recipe.easy_first and not recipe.picture_epochs,
            state=STATE,
        )

    def _picture_rows(self) -> tuple[list[TrainingRow], list[TrainingRow]]:
        """Those that are held out, and those that are taught."""
        held_out, taught = list[TrainingRow](), list[TrainingRow]()
        for number, example in enumerate(self.data.examples):
            part = held_out if number < self.recipe.validation else taught
            part += data.picture_rows(number, example, self.model)
        return held_out, taught

    def _transcript_rows(self) -> tuple[list[TrainingRow], list[TrainingRow]]:
        held_out, taught = list[TrainingRow](), list[TrainingRow]()
        for number, example in enumerate(self.data.examples):
            is_held_out = number < self.recipe.validation
            if self.data.makes_lessons and is_held_out:
                held_out += self.data.lesson_rows(number, seed=number)
            elif self.data.makes_lessons:
                taught.append(TrainingRow(number, parts=()))  # Its lesson is made in its turn.
            elif is_held_out:
                held_out += data.transcript_rows(number, example, self.model)
            else:
                taught += data.training_rows(number, example, self.model)
        return held_out, taught

    def _epochs_in_place_of_pictures(self, rows_an_epoch: int) -> float:
        """The text baseline has no stage on pictures, and must get no fewer steps for that."""
        recipe = self.recipe
        if self.model.encoder or not recipe.picture_epochs:
            return 0
        steps = recipe.picture_epochs * len(self._picture_rows()[1]) / recipe.picture_batch_size
        as_many_steps = math.ceil(steps) * recipe.batch_size * recipe.accumulation / rows_an_epoch
        return max(as_many_steps, recipe.picture_epochs)

    def run(self, stage: Stage) -> dict[str, float]:
        """Returns the last figures, if any step was left to take."""
        model, recipe, data = self.model, self.recipe, self.data
        plan = Plan(
            name=stage.name if stage.state == PICTURE_STATE else "",  # which starts each figure's
            learning_rate=recipe.learning_rate,
            steps=stage.steps,
            accumulation=stage.accumulation,
            seed=recipe.seed,
            every=recipe.checkpoint_every,
            state=self.folder / stage.state,
            settings=self.settings,
            prepares_ahead=data.renders,
            muon=[] if recipe.base_model else _layer_matrices(model),
        )
        row_at = _order(stage.taught, recipe.seed, stage.epochs, stage.easy_first)
        validations: list[dict[str, float]] = []

        def batch_at(index: int) -> Batch:
            places = range(index * stage.batch_size, (index + 1) * stage.batch_size)
            if not data.makes_lessons:
                return data.batch([row_at(place) for place in places])
            lessons = (data.lesson_rows(row_at(place).example, place) for place in places)
            return data.batch([row for lesson in lessons for row in lesson])

        def validation() -> dict[str, float]:
            with torch.compiler.set_stance("force_eager"):  # or it would all be compiled again
                validations.append(validate(model, data, stage.held_out, stage.batch_size))
            return validations[-1]

        figures = fit(model, batch_at, plan, self.accelerator, validation)
        if len(validations) > 1 and LOSS in figures:
            figures[LOSS_BEFORE] = validations[-2][LOSS]
        return figures


def _order(
    taught: Sequence[TrainingRow], seed: int, epochs: float, easy_first: bool
) -> Callable[[int], TrainingRow]:
    """Which row comes at each place of the run. Every epoch has an order of its own."""

    @lru_cache(maxsize=2)
    def order_of(epoch: int) -> list[TrainingRow]:
        rng = random.Random(f"{seed} {epoch}")
        shuffled = rng.sample(taught, len(taught))
        if easy_first and epoch == 0:
            used = math.ceil(min(epochs, 1) * len(taught))
            shuffled[:used] = _easy_first(shuffled[:used], rng)
        return shuffled

    return lambda place: order_of(place // len(taught))[place % len(taught)]


def _easy_first(some: list[TrainingRow], rng: random.Random) -> list[TrainingRow]:
    """A drawing gets harder with each step. Easy rows keep coming once the hard ones have begun."""
    ranked = sorted(some, key=lambda row: row.pictures.stop)
    times = [rng.uniform(_HARDEST_FROM * rank / len(ranked), 1) for rank in range(len(ranked))]
    return [ranked[rank] for rank in sorted(range(len(ranked)), key=times.__getitem__)]


def _layer_matrices(model: Model) -> list[Tensor]:
    named = model.lm.named_parameters()
    return [value for name, value in named if ".layers." in name and value.ndim == 2]


def _spell(model: Model, caption: str) -> list[int]:
    """A caption as exactly one token for each of a picture's embeddings."""
    room = model.picture_tokens
    ids = model.cached_tokens(caption.ljust(room))[-room:]
    return ids + ids[-1:] * (room - len(ids))


class _Distance(nn.Module):
    def __init__(self, projector: nn.Module) -> None:
        super().__init__()
        self.projector = projector

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        features, targets = batch
        return nn.functional.l1_loss(self.projector(features), targets)
