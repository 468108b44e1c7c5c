"""A checkpoint: a folder of JSON and safetensors. Nothing in one is ever executed or unpickled."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from huggingface_hub import snapshot_download
from peft import get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._core.storage.files import atomic_write, check_stamp, stamp
from chainofimages._engine.bundled import DRAWERS, TASKS, checkpoints
from chainofimages._runtime.user_files import names_code, read_text
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm._config import Config, check_keys
from chainofimages.symllm._encoders import ConvolutionalEncoder, TransformerEncoder
from chainofimages.symllm._learning.weights import load_weights, save_tensors, save_weights
from chainofimages.symllm._model import Model
from chainofimages.symllm._task import task_named

VERSION = 4  # `Config` says what each version added.
CONFIG = "symllm.json"
_BASE = "base"
_ADAPTER = "adapter_model.safetensors"
_ENCODER = "encoder"
_ARCHITECTURE = f"{_ENCODER}/config.json"  # of a convolutional encoder
_PROJECTOR_WEIGHTS, _ENCODER_WEIGHTS = "projector.safetensors", "encoder.safetensors"
FILES = (
    CONFIG,
    _PROJECTOR_WEIGHTS,
    _ENCODER_WEIGHTS,
    _ARCHITECTURE,
    "adapter/adapter_*",
    f"{_ENCODER}/adapter_*",
    f"{_BASE}/*",
)
_UNREADABLE = OSError, ValueError, TypeError, RuntimeError, SafetensorError, UnpicklingError


def _parts(model: Model) -> tuple[dict[str, Any], dict[str, torch.nn.Module]]:
    """The PEFT adapters by folder, and the other networks by file."""
    adapters = {"adapter": model.lm} if model.config.lora_rank else {}
    networks: dict[str, torch.nn.Module] = {}
    if model.encoder:
        networks[_PROJECTOR_WEIGHTS] = model.projector
        if isinstance(model.encoder, TransformerEncoder):
            adapters[_ENCODER] = model.encoder.model
        else:  # kept whole, so that retraining a bundled reader breaks no checkpoint
            networks[_ENCODER_WEIGHTS] = model.encoder
    return adapters, networks


def files_in(folder: Path) -> list[Path]:
    """Those of a checkpoint's files that are there."""
    return sorted(path for pattern in FILES for path in folder.glob(pattern) if path.is_file())


def save(model: Model, folder: Path) -> None:
    adapters, networks = _parts(model)
    for name, tuned in adapters.items():
        save_tensors(
            get_peft_model_state_dict(tuned, save_embedding_layers=False), folder / name / _ADAPTER
        )
        tuned.peft_config["default"].save_pretrained(folder / name)
    for name, network in networks.items():
        save_weights(network, folder / name)
    if isinstance(model.encoder, ConvolutionalEncoder):
        model.encoder.model.config.save_pretrained(folder / _ENCODER)
    if not model.config.lora_rank:
        model.tokenizer.save_pretrained(folder / _BASE)
        model.lm.save_pretrained(folder / _BASE)
    with atomic_write(folder / CONFIG) as file:  # last, so that a folder that has it is complete
        file.write(
            json.dumps(stamp("symllm", VERSION) | asdict(model.config), indent=2).encode() + b"\n"
        )


@contextmanager
def _loading(name: StrPath) -> Iterator[Path]:
    try:
        yield locate(name)
    except _UNREADABLE as error:
        raise ChainOfImagesError(f"Cannot load the checkpoint {name}: {error}") from error


def read_config(name: StrPath) -> Config:
    with _loading(name) as folder:
        data = json.loads(read_text(folder / CONFIG))
        check_stamp(data, "symllm", VERSION, folder / CONFIG)
        del data["format"], data["version"]
        config = Config(**check_keys(Config, data, folder / CONFIG))
        if config.task and config.task not in TASKS and not names_code(config.task):
            raise ValueError(f"it is for an unknown task, {config.task!r}")
        if config.rasterizer not in BY_NAME:
            raise ValueError(f"it is for an unknown rasterizer, {config.rasterizer!r}")
        return config


def load(
    name: StrPath,
    device: torch.device,
    dtype: torch.dtype,
    own_encoder: Callable[[], Any] | None = None,
) -> Model:
    with _loading(name) as folder:
        config = read_config(folder)
        if own_encoder and not names_code(config.encoder):
            raise ValueError("it takes no encoder argument")
        if names_code(config.encoder) and not own_encoder:
            raise ValueError(
                f"it has an encoder of its own, {config.encoder}, and a checkpoint runs no code. "
                "Pass the class: SyMLLM.from_pretrained(name, encoder=...)"
            )
        model = Model(
            config,
            device,
            dtype,
            base=None if config.lora_rank else folder / _BASE,
            own_encoder=own_encoder,
            encoder_architecture=folder / _ENCODER if (folder / _ARCHITECTURE).exists() else None,
        )
        adapters, networks = _parts(model)
        for part, tuned in adapters.items():
            tensors = load_file(folder / part / _ADAPTER)
            expected = get_peft_model_state_dict(tuned, save_embedding_layers=False)
            if tensors.keys() != expected.keys():
                raise ValueError(f"{part}/{_ADAPTER} does not fit its base model")
            set_peft_model_state_dict(tuned, tensors)
        for part, network in networks.items():
            load_weights(network, folder / part)
    model.task = task_named(config.task) if config.task in TASKS else None
    return model.eval()


def locate(name: StrPath) -> Path:
    if name in (bundled := checkpoints()):
        return bundled[str(name)]
    if Path(name).is_dir():
        return Path(name)
    if isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        try:
            return Path(snapshot_download(name, allow_patterns=[*FILES, "chainofimages.json"]))
        except Exception as error:  # The hub's errors have no common root.
            raise ChainOfImagesError(
                f"{name} is not a folder, and the hub says: {error}"
            ) from error
    raise ChainOfImagesError(
        f"{str(name)!r} is not a checkpoint's folder or hub id. The bundled models are "
        f"{', '.join([*DRAWERS, *bundled])}."
    )
