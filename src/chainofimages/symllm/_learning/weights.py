"""A small network's weights: versioned, and at half precision."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import save

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._core.storage.files import atomic_write, stamp, would_replace
from chainofimages.symllm._learning.inference import VERSION, read_weights

_ModuleT = TypeVar("_ModuleT", bound=torch.nn.Module)


def save_tensors(
    tensors: Mapping[str, torch.Tensor], path: StrPath, metadata: dict[str, str] | None = None
) -> None:
    halved = {name: value.detach().half().cpu().contiguous() for name, value in tensors.items()}
    with atomic_write(path) as file:
        file.write(save(halved, metadata))


def save_weights(network: torch.nn.Module, path: StrPath) -> None:
    metadata = {name: str(value) for name, value in stamp("weights", VERSION).items()}
    save_tensors(network.state_dict(), path, metadata)


def load_weights(network: _ModuleT, path: StrPath) -> _ModuleT:
    try:
        network.load_state_dict({k: torch.from_numpy(v) for k, v in read_weights(path).items()})
    except RuntimeError as error:
        raise ChainOfImagesError(f"Cannot load the weights in {path}: {error}") from error
    return network.eval()


def check_is_free(weights: Path) -> None:
    """Refuse to start if a reader's weights would replace a file of the user's."""
    if weights.exists():
        try:
            read_weights(weights)
        except ChainOfImagesError:
            raise would_replace(weights) from None
