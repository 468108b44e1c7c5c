"""The small networks' weights: versioned safetensors files, stored at half precision."""

from collections.abc import Mapping
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath, atomic_write, check_stamp, stamp

VERSION = 1

Network = TypeVar("Network", bound=torch.nn.Module)


def save_tensors(
    tensors: Mapping[str, torch.Tensor], path: StrPath, metadata: dict[str, str] | None = None
) -> None:
    halved = {name: value.detach().half().cpu().contiguous() for name, value in tensors.items()}
    with atomic_write(path) as file:
        file.write(save(halved, metadata))


def save_weights(network: torch.nn.Module, path: StrPath) -> None:
    metadata = {name: str(value) for name, value in stamp("weights", VERSION).items()}
    save_tensors(network.state_dict(), path, metadata)


def load_weights(network: Network, path: StrPath) -> Network:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            check_stamp(
                metadata | {"version": int(metadata.get("version", 0))}, "weights", VERSION, path
            )
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, RuntimeError, ValueError) as error:
        raise ChainOfImagesError(f"Cannot load the weights in {path}: {error}") from error
    return network.eval()
