"""Tune SyMLLM from a recipe."""

import hashlib
import json
import math
import random
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath, atomic_write
from chainofimages._learning.fit import Plan, fit, make_accelerator
from chainofimages._tasks import course_of
from chainofimages._tasks.course import Example
from chainofimages._util.devices import choose
from chainofimages.symllm import _checkpoint
from chainofimages.symllm._data import Data, read_examples
from chainofimages.symllm._model import IGNORED, Batch, Config, Model
from chainofimages.symllm._recipe import Recipe


def run(recipe: Recipe, out: StrPath) -> None:
    folder, examples = Path(out), read_examples(recipe)
    state = folder / "training" / "state.safetensors"
    if (folder / _checkpoint.CONFIG).exists() and not state.exists():
        raise ChainOfImagesError(f"{folder} already holds a checkpoint; choose another folder.")
    accelerator = make_accelerator()
    config = Config(
        base_model=recipe.base_model,
        encoder=recipe.encoder if recipe.images else "",
        size=recipe.size,
        task=recipe.task,
        prefix=course_of(recipe.task).prefix if recipe.task else recipe.prefix,
        quantize=recipe.quantize,
        lora_rank=recipe.lora_rank,
    )
    torch.manual_seed(recipe.seed)
    try:
        model = Model(config, *choose(accelerator.device, None))
    except (OSError, ValueError) as error:
        raise ChainOfImagesError(f"Cannot load the recipe's models: {error}") from error
    data = Data(examples, model, recipe)

    settings = asdict(recipe) | {"processes": accelerator.num_processes}
    settings["data"] = _digest([example[:2] for example in examples])  # its content, not its path
    del settings["checkpoint_every"]
    if model.encoder and model.frozen:
        key = _digest([settings[name] for name in ("data", "encoder", "size", "rasterizer")])
        cache = state.with_name(f"features-{key}.safetensors")
        with accelerator.main_process_first():
            if not cache.exists():
                with atomic_write(cache) as file:
                    file.write(save({"features": data.encode()}))
        data.use(features := load_file(cache)["features"])
        if recipe.alignment:
            _align(model, features, examples, recipe)

    held, count = range(recipe.validation), len(examples) - recipe.validation

    @lru_cache(maxsize=2)
    def order(epoch: int) -> list[int]:
        return random.Random(f"{recipe.seed} {epoch}").sample(
            range(len(held), len(examples)), count
        )

    def batch_at(index: int) -> Batch:
        places = range(index * recipe.batch_size, (index + 1) * recipe.batch_size)
        return data.batch([order(place // count)[place % count] for place in places])

    def validate() -> dict[str, float]:
        """A transcript whose every token is predicted is one that greedy decoding would write."""
        loss = tokens = whole = 0.0
        for start in held[:: recipe.batch_size]:
            embeddings, labels = model.inputs(data.batch(held[start : start + recipe.batch_size]))
            output, labels_next = model.lm(inputs_embeds=embeddings, labels=labels), labels[:, 1:]
            written = labels_next != IGNORED
            loss += float(output.loss * written.sum())
            tokens += float(written.sum())
            whole += float(
                ((output.logits[:, :-1].argmax(-1) == labels_next) | ~written).all(1).sum()
            )
        return (
            {"validation loss": loss / tokens, "transcripts right": whole / len(held)}
            if held
            else {}
        )

    per_step = recipe.batch_size * recipe.accumulation * accelerator.num_processes
    plan = Plan(
        learning_rate=recipe.learning_rate,
        steps=math.ceil(recipe.epochs * count / per_step),
        accumulation=recipe.accumulation,
        seed=recipe.seed,
        every=recipe.checkpoint_every,
        state=state,
        settings=settings,
    )
    fit(model, batch_at, plan, accelerator, validate)
    if accelerator.is_main_process:
        _checkpoint.save(model, folder)
    accelerator.wait_for_everyone()


def _align(model: Model, features: Tensor, examples: Sequence[Example], recipe: Recipe) -> None:
    """Fit the projector to the embeddings of the pictures' captions, and freeze it.

    This needs no pass through the language model, so it takes seconds instead of hours.
    """
    captions = [caption for example in examples for caption in example.captions]
    held = sum(len(example.captions) for example in examples[: recipe.validation])
    room = model.encoder.tokens
    spelled = {text: model.tokens(text.ljust(room))[-room:] for text in set(captions)}
    ids = [(spelled[text] + spelled[text][-1:] * room)[:room] for text in captions]
    with torch.no_grad():
        targets = model.embed(torch.tensor(ids)).float()
    features = features.to(model.device)
    optimizer = torch.optim.AdamW(model.projector.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=recipe.alignment)
    for _ in range(recipe.alignment):
        rows = torch.randint(held, len(captions), (128,))
        (model.projector(features[rows]) - targets[rows]).abs().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.projector.requires_grad_(False)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
