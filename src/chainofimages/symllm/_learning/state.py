"""A training run's state: one safetensors file with the weights and the optimizer's moments."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.storage.files import atomic_write, check_settings, check_stamp, stamp

VERSION = 1


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0


def save_state(
    path: Path,
    model: nn.Module,
    optimizers: Sequence[Optimizer],
    settings: Mapping[str, Any],
    progress: Progress,
) -> None:
    moments = _moments(optimizers)
    tensors = {}
    for name, value in _changing(model).items():
        for part, tensor in {"value": value, **moments.get(value, {})}.items():
            tensors[f"{name}/{part}"] = tensor.detach().cpu().contiguous()
    header = stamp("training", VERSION) | asdict(progress) | {"settings": settings}
    with atomic_write(path) as file:
        file.write(save(tensors, {"header": json.dumps(header)}))


def load_state(
    path: Path, model: nn.Module, optimizers: Sequence[Optimizer], settings: Mapping[str, Any]
) -> Progress:
    """Restore the model and the optimizers, unless the run began with other `settings`."""
    values = _changing(model)
    moments = _moments(optimizers)
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["header"])
            check_stamp(header, "training", VERSION, path)
            check_settings(
                header["settings"], dict.fromkeys(header["settings"]) | {**settings}, path
            )
            for key in file.keys():  # noqa: SIM118
                name, _, part = key.rpartition("/")
                stored = file.get_tensor(key).to(values[name].device)
                if part == "value":
                    values[name].data.copy_(stored)
                elif stored.shape == values[name].shape:  # in the same layout as its weights
                    moments[values[name]][part] = values[name].detach().clone().copy_(stored)
                else:
                    moments[values[name]][part] = stored.clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ChainOfImagesError(f"{path} is damaged: {error!r}") from error
    return Progress(header["step"], header["seconds"])


def _changing(model: nn.Module) -> dict[str, Tensor]:
    """What training changes: the trained weights, and the running statistics of batch norms."""
    found: dict[str, Tensor] = {
        name: value for name, value in model.named_parameters() if value.requires_grad
    }
    for name, module in model.named_modules():
        if hasattr(module, "running_mean"):
            found.update(module.named_buffers(name))
    return found


def _moments(optimizers: Sequence[Optimizer]) -> dict[Tensor, dict[str, Tensor]]:
    return {
        value: optimizer.state[value]
        for optimizer in optimizers
        for value in optimizer.param_groups[0]["params"]
    }
