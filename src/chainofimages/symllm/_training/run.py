"""Tune SyMLLM from a recipe."""

import hashlib
import json
import math
import random
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from pathlib import Path
from pickle import UnpicklingError

import torch
from accelerate import Accelerator
from safetensors.torch import load_file, save
from torch import Tensor

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath, atomic_write
from chainofimages._learning.devices import choose
from chainofimages._learning.fit import Plan, fit, make_accelerator
from chainofimages._runtime import user_code
from chainofimages._tasks import transcript_task
from chainofimages._tasks.transcripts import Example
from chainofimages.symllm import _checkpoint
from chainofimages.symllm._language_model import make_base
from chainofimages.symllm._model import IGNORED, Batch, Config, Model
from chainofimages.symllm._training.card import write_card
from chainofimages.symllm._training.data import Data, Row
from chainofimages.symllm._training.examples import read_examples
from chainofimages.symllm._training.recipe import Recipe


def run(recipe: Recipe, out: StrPath) -> None:
    folder, accelerator = Path(out), make_accelerator(recipe.trackers, Path(out) / "logs")
    state = folder / "training" / "state.safetensors"
    if (folder / _checkpoint.CONFIG).exists() and not state.exists():
        raise ChainOfImagesError(f"{folder} already holds a checkpoint; choose another folder.")
    examples = read_examples(recipe, resuming=state.exists())
    torch.manual_seed(recipe.seed)
    try:
        model = _model(recipe, examples, state.with_name("base"), accelerator)
    except (OSError, ValueError, UnpicklingError) as error:
        raise ChainOfImagesError(f"Cannot load the recipe's models: {error}") from error
    if model.device.type == "cpu" and model.lm.dtype == torch.bfloat16:
        model.lm.set_attn_implementation("eager")  # The fused kernel is slow at this precision.
    data = Data(examples, model, recipe)

    settings = recipe.settings() | {"processes": accelerator.num_processes}
    settings["data"] = _digest([example[:2] for example in examples])  # its content, not its path
    if model.encoder and model.frozen and not data.described:
        key = _digest([settings[name] for name in ("data", "encoder", "size", "rasterizer")])
        cache = state.with_name(f"features-{key}.safetensors")
        with accelerator.main_process_first():
            if not cache.exists():
                with atomic_write(cache) as file:
                    file.write(save({"features": data.encode()}))
        data.use(features := load_file(cache)["features"])
        if recipe.alignment:
            _align(model, features, examples, recipe)

    count = len(data.taught)

    @lru_cache(maxsize=2)
    def order(epoch: int) -> list[Row]:
        return random.Random(f"{recipe.seed} {epoch}").sample(data.taught, count)

    def batch_at(index: int) -> Batch:
        places = range(index * recipe.batch_size, (index + 1) * recipe.batch_size)
        return data.batch([order(place // count)[place % count] for place in places])

    per_step = recipe.batch_size * recipe.accumulation * accelerator.num_processes
    layers = [value for name, value in model.lm.named_parameters() if ".layers." in name]
    plan = Plan(
        learning_rate=recipe.learning_rate,
        steps=math.ceil(recipe.epochs * count / per_step),
        accumulation=recipe.accumulation,
        seed=recipe.seed,
        every=recipe.checkpoint_every,
        state=state,
        settings=settings,
        muon=[] if recipe.base_model else [value for value in layers if value.ndim == 2],
    )
    figures = fit(model, batch_at, plan, accelerator, lambda: _validate(model, data, recipe))
    if accelerator.is_main_process:
        if figures or not (folder / "README.md").exists():
            write_card(recipe, figures, folder)
        _checkpoint.save(model, folder)
    accelerator.wait_for_everyone()


def _model(
    recipe: Recipe, examples: Sequence[Example], base: Path, accelerator: Accelerator
) -> Model:
    config = Config(
        base_model=recipe.base_model,
        encoder=user_code.without_folder(recipe.encoder) if recipe.images else "",
        size=recipe.size,
        task=recipe.shared_task(),
        prefix=recipe.shared_prefix(),
        quantize=recipe.quantize,
        lora_rank=recipe.lora_rank,
        memory=recipe.memory,
    )
    own = user_code.resolve(recipe.encoder) if user_code.names_code(config.encoder) else None
    # Weights that are themselves updated need all their digits.
    place = choose(accelerator.device, None if recipe.lora_rank else "float32")
    if recipe.start:
        model = _checkpoint.load(recipe.start, *place, own)
        model.config = config
        return model
    if not recipe.layers:
        return Model(config, *place, None, own)
    with accelerator.main_process_first():
        if not base.with_name("state.safetensors").exists() and accelerator.is_main_process:
            words = [w for s in recipe.sources() if s.task for w in transcript_task(s.task).words]
            texts = (e.question + e.transcript.removeprefix(config.prefix) for e in examples)
            make_base(base, recipe.layers, recipe.width, words, texts)
    torch.manual_seed(recipe.seed)
    return Model(config, *place, base, own)


def _validate(model: Model, data: Data, recipe: Recipe) -> dict[str, float]:
    """A transcript whose every token is predicted is one that greedy decoding would write."""
    loss = tokens = 0.0
    wrong: list[Row] = []
    for start in range(0, len(data.held), recipe.batch_size):
        rows = data.held[start : start + recipe.batch_size]
        embeddings, labels = model.inputs(data.batch(rows))
        output, labels_next = model.lm(inputs_embeds=embeddings, labels=labels), labels[:, 1:]
        written = labels_next != IGNORED
        loss += float(output.loss * written.sum())
        tokens += float(written.sum())
        wrong += compress(
            rows, ((output.logits[:, :-1].argmax(-1) != labels_next) & written).any(1)
        )
    if not tokens:
        return {}
    right = 1 - len({row.example for row in wrong}) / recipe.validation
    figures = {"validation loss": loss / tokens, "transcripts right": right}
    by_turns = recipe.memory and model.encoder
    return figures | ({"turns right": 1 - len(wrong) / len(data.held)} if by_turns else {})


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
