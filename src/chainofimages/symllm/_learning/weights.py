"""A small network's files: its versioned weights at half precision, and its graph for ONNX."""

import copy
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import onnx
import torch
from google.protobuf.message import DecodeError
from safetensors.torch import save

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._core.storage.files import atomic_write, stamp
from chainofimages.symllm._learning.inference import VERSION, read_weights

_ModuleT = TypeVar("_ModuleT", bound=torch.nn.Module)
_WEIGHTS = "weights"  # what a graph calls the file that its weights come from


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


def check_outputs(weights: Path) -> None:
    """Refuse to start if a reader's weights, or their graph, would replace a file of the user's."""
    graph = weights.with_suffix(".onnx")
    if weights == graph:
        raise ChainOfImagesError(f"{weights} is where the graph goes. Name a .safetensors file.")
    if weights.exists():
        try:
            read_weights(weights)
        except ChainOfImagesError:
            raise _not_ours(weights) from None
    if graph.exists() and not (weights.exists() and _is_exported(graph)):
        raise _not_ours(graph)


def _is_exported(graph: Path) -> bool:
    try:
        tensors = onnx.load(graph, load_external_data=False).graph.initializer
    except DecodeError:
        return False
    return any(entry.value == _WEIGHTS for tensor in tensors for entry in tensor.external_data)


def _not_ours(path: Path) -> ChainOfImagesError:
    return ChainOfImagesError(
        f"Training would replace {path}, which it did not write. Choose another name."
    )


def export(
    network: torch.nn.Module, pixels: torch.Tensor, path: Path, free: Mapping[int, str]
) -> None:
    """`pixels` is a sample input, and `free` names its axes that may have any length."""
    network = copy.deepcopy(network).cpu().eval()
    file = io.BytesIO()
    for value in network.parameters():
        torch.nn.init.normal_(value, std=0.01)  # The exporter would merge weights that are equal.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network, (pixels,), file, input_names=["pixels"], dynamic_axes={"pixels": dict(free)},  # type: ignore[arg-type]
            do_constant_folding=False, opset_version=17, dynamo=False,
        )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    weights = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, _WEIGHTS)
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("doc_string")  # which holds paths of this machine
    with atomic_write(path) as out:
        out.write(model.SerializeToString())
