"""Train SyMLLM from a recipe, into a folder that may also hold files of the user's."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from pickle import UnpicklingError

import torch
from accelerate import Accelerator
from huggingface_hub import ModelCard, ModelCardData
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from tqdm import tqdm
from transformers.modeling_layers import GradientCheckpointingLayer

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._core.storage.files import atomic_write, would_replace
from chainofimages._runtime import user_files
from chainofimages._runtime.pretrained import choose_dtype
from chainofimages._runtime.user_files import names_code
from chainofimages.symllm import _checkpoint
from chainofimages.symllm._config import Config
from chainofimages.symllm._language_model import make_base
from chainofimages.symllm._learning.fit import make_accelerator
from chainofimages.symllm._model import Model
from chainofimages.symllm._task import Example, task_named
from chainofimages.symllm._training.data import Data, read_examples
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.stages import (
    IGNORES_PICTURES,
    PICTURE_STATE,
    STATE,
    STILL_IMPROVING,
    Stages,
    ignores_pictures,
    is_still_improving,
)

_PICTURES_A_PART = 512


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = path / "README.md"
        self.work = path / "training"  # what is needed only to resume
        self.new_model = self.work / "base"  # the first weights of one trained from scratch
        self._claim = self.work / ".chainofimages"

    def has_state(self) -> bool:
        return (self.work / STATE).exists() or (self.work / PICTURE_STATE).exists()

    def claim(self) -> None:
        """Mark `new_model` as this run's own, before there is any state to show that."""
        self.work.mkdir(parents=True, exist_ok=True)
        self._claim.touch()

    def check_is_free(self) -> None:
        """Refuse to start if a file that the run writes is there, and is not the run's own."""
        if self.path.exists() and not self.path.is_dir():
            raise ChainOfImagesError(f"{self.path} is a file, and a checkpoint needs a folder.")
        is_finished = (self.path / _checkpoint.CONFIG).exists()
        if is_finished and not self.has_state():
            raise ChainOfImagesError(
                f"{self.path} already holds a checkpoint; choose another folder."
            )
        at_risk = [] if is_finished else [self.card]  # The card is written last.
        if not self.has_state():
            at_risk += _checkpoint.files_in(self.path)
            if not self._claim.exists():
                at_risk.append(self.new_model)
        for path in at_risk:
            if os.path.lexists(path):
                raise would_replace(path)


def write_card(recipe: Recipe, figures: Mapping[str, float], steps: int, path: Path) -> None:
    """`steps` is how many were run."""
    base = recipe.vlm or recipe.base_model
    is_local = Path(base).is_absolute()
    data = ModelCardData(
        library_name="peft" if recipe.vlm else "chainofimages",
        base_model=base if base and not is_local else None,
        tags=["lora" if recipe.vlm else "symllm", "chain-of-images"],
    )
    settings = recipe.settings() | {"steps": steps}
    if recipe.steps:  # They take the place of epochs.
        del settings["epochs"]
    keys = [
        f"{key} = {json.dumps(_shown(value))}" for key, value in settings.items() if value != ""
    ]
    does = "writes SVG and answers from the pictures"
    needed = [
        f"It needs `{_shown(name)}`, which is not in this folder.\n"
        for name in (base, recipe.encoder if recipe.images else "", recipe.task)
        if names_code(name) or Path(name).is_absolute()
    ]
    lines = [
        f"---\n{data.to_yaml()}\n---",
        "# A VLM that is tuned to draw and look\n"
        if recipe.vlm and recipe.images
        else "# A checkpoint of chainofimages\n",
        f"This model {does if recipe.images else 'is a text baseline, and sees no picture'}.",
        "Load it by its folder or hub id:\n",
        f"```python\n{_loading(recipe)}\nchain = system.run(question)\n```\n",
        *needed,
        *([f"\n## On {recipe.validation} held-out examples\n"] if figures else []),
        *(f"- {name}: {value:.4g}" for name, value in figures.items()),
        *([f"\n{IGNORES_PICTURES}"] if ignores_pictures(figures) else []),
        "\n## Recipe\n\n```",
        *keys,
        "```\n",
    ]
    ModelCard("\n".join(lines)).save(path)


def _loading(recipe: Recipe) -> str:
    start = "from chainofimages import ChainOfImages\n"
    own = ", encoder=YourEncoder" if names_code(recipe.encoder) else ""
    own += ", task=YOUR_TASK" if names_code(recipe.task) else ""
    if recipe.vlm or not own:
        return f"{start}\nsystem = ChainOfImages.from_pretrained(name)"
    return (
        f"{start}from chainofimages.drawers import SyMLLM\n\n"
        f"system = ChainOfImages(drawer=SyMLLM.from_pretrained(name{own}))"
    )


def _shown(value: object) -> object:
    """A card is made to be shared, so it names files without their folders."""
    if isinstance(value, list):
        return list(map(_shown, value))
    if isinstance(value, dict):
        return {key: _shown(entry) for key, entry in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def run(recipe: Recipe, out: StrPath) -> None:
    folder = RunFolder(Path(out))
    folder.check_is_free()
    try:
        _train(recipe, folder)
    except (OSError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ChainOfImagesError(
            f"Cannot write to {out}: {reason}. Mend that, and run the same command to resume."
        ) from error


def _train(recipe: Recipe, folder: RunFolder) -> None:
    accelerator = make_accelerator(recipe.trackers, folder.path / "logs")
    _tell(accelerator, "Reading and checking the examples.")
    examples = read_examples(recipe, resuming=folder.has_state())
    _tell(accelerator, f"Loading the model, for {len(examples):,} examples.")
    if recipe.layers:
        with accelerator.main_process_first():
            if accelerator.is_main_process and not folder.has_state():
                _make_new_model(recipe, examples, folder)
    model = _load_model(recipe, folder, accelerator.device)
    data = Data(examples, model, recipe)
    settings = recipe.settings() | {"processes": accelerator.num_processes}
    # The data is known by its content, since its path may change.
    settings["data"] = _digest([(example.question, example.transcript) for example in examples])
    accelerator.init_trackers("chainofimages")
    stages = Stages(model, data, recipe, accelerator, folder.work, settings)
    figures = _run_the_stages(stages)
    for tracker in accelerator.trackers:
        tracker.finish()

    if accelerator.is_main_process:
        _checkpoint.save(model, folder.path)
        if not folder.card.exists():
            write_card(recipe, figures, stages.on_transcripts().steps, folder.card)
    if ignores_pictures(figures):
        _tell(accelerator, IGNORES_PICTURES)
    elif is_still_improving(figures):
        _tell(accelerator, STILL_IMPROVING)
    accelerator.wait_for_everyone()


def _run_the_stages(stages: Stages) -> dict[str, float]:
    """Returns the last figures."""
    model, data, recipe, settings = stages.model, stages.data, stages.recipe, stages.settings
    freezes = recipe.freeze_encoder and model.encoder and not model.frozen_encoder
    if data.draws_lessons and (model.frozen_encoder or freezes):
        raise ChainOfImagesError("Lessons with drawings need an encoder that learns to the end.")
    encoding = f"encoding pictures, {data.picture_count:,} of them"
    work: list[tuple[str, Callable[[], object]]] = []
    if model.frozen_encoder and not data.works_from_captions:
        key = _digest([settings[name] for name in ("data", "encoder", "size", "rasterizer")])
        work.append((encoding, partial(_encode_once, stages, key)))
    if model.encoder and recipe.alignment:
        work.append((f"alignment, {recipe.alignment:,} steps", stages.align))
    if model.encoder and recipe.picture_epochs:
        first = stages.on_pictures()
        work.append((f"{first.name}, {first.steps:,} steps", partial(stages.run, first)))
    if freezes:
        work.append((encoding, partial(_freeze_and_encode, stages)))
    last = stages.on_transcripts()
    names = [*(name for name, _ in work), f"{last.name}, {last.steps:,} steps"]
    for number, name in enumerate(names, 1):
        _tell(stages.accelerator, f"Stage {number} of {len(names)}: {name}.")
    for _, do in work:
        do()
    return stages.run(last)


def _tell(accelerator: Accelerator, news: str) -> None:
    if accelerator.is_main_process:
        print(news, file=sys.stderr, flush=True)


def _make_new_model(recipe: Recipe, examples: Sequence[Example], folder: RunFolder) -> None:
    tasks = [task_named(source.task) for source in recipe.sources() if source.task]
    words = [word for task in tasks for word in task.words]
    prefix = recipe.shared_prefix()
    texts = (example.question + example.transcript.removeprefix(prefix) for example in examples)
    folder.claim()
    torch.manual_seed(recipe.seed)
    make_base(folder.new_model, recipe.layers, recipe.width, words, texts)


def _load_model(recipe: Recipe, folder: RunFolder, device: torch.device) -> Model:
    task = task_named(recipe.shared_task()) if recipe.shared_task() else None
    is_named = task is not None and task.helps_decoding
    config = replace(
        Config(**{key.name: getattr(recipe, key.name) for key in fields(Config)}),
        encoder=user_files.without_folder(recipe.encoder) if recipe.images else "",
        task=user_files.without_folder(recipe.shared_task()) if is_named else "",
        prefix=recipe.shared_prefix(),
        pictures_first=recipe.pictures_first and recipe.images,
    )
    own = user_files.resolve(recipe.encoder) if user_files.names_code(config.encoder) else None
    # Weights that are themselves updated need all their digits.
    dtype = choose_dtype(device, None if recipe.lora_rank else "float32")
    torch.manual_seed(recipe.seed)
    try:
        if recipe.start:
            model = _checkpoint.load(recipe.start, device, dtype, own)
            model.config = config
        else:
            base = folder.new_model if recipe.layers else None
            model = Model(config, device, dtype, base=base, own_encoder=own)
    except (OSError, ValueError, UnpicklingError) as error:
        raise ChainOfImagesError(f"Cannot load the recipe's models: {error}") from error
    model.task = task
    if device.type == "cpu" and dtype == torch.bfloat16:
        model.lm.set_attn_implementation("eager")  # The fused kernel is slow at this precision.
    if recipe.gradient_checkpointing:
        model.lm.gradient_checkpointing_enable({"use_reentrant": False})
    if recipe.compile:
        for module in model.lm.modules():
            if isinstance(module, GradientCheckpointingLayer):  # as each decoder layer is
                module.compile(dynamic=True)
    return model


def _freeze_and_encode(stages: Stages) -> None:
    stages.model.freeze_encoder_and_projector()
    _encode_once(stages, _digest(stages.settings))


def _encode_once(stages: Stages, key: str) -> None:
    """Each part is saved when it is done, so an interrupted run goes on from there."""
    data = stages.data
    starts = range(0, data.picture_count, _PICTURES_A_PART)
    paths = [stages.folder / f"features-{key}-{start}.safetensors" for start in starts]
    with stages.accelerator.main_process_first():
        done = min(_PICTURES_A_PART * sum(path.exists() for path in paths), data.picture_count)
        with tqdm(desc="encoding pictures", total=data.picture_count, initial=done) as bar:
            for start, path in zip(starts, paths, strict=True):
                if not path.exists():
                    features = data.encode(start, start + _PICTURES_A_PART)
                    with atomic_write(path) as file:
                        file.write(save({"features": features}))
                    bar.update(len(features))
    data.features = torch.cat([load_file(path)["features"] for path in paths] or [torch.empty(0)])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
