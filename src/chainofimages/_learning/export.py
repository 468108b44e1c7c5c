"""Export a small network's graph for `runtime`."""

import copy
import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch

from chainofimages._core.stored import atomic_write


def export(
    network: torch.nn.Module, pixels: torch.Tensor, path: Path, free: Mapping[int, str]
) -> None:
    """`pixels` is a sample input, and `free` names its axes that may have any length."""
    network, file = copy.deepcopy(network).cpu().eval(), io.BytesIO()
    for value in network.parameters():
        torch.nn.init.normal_(value, std=0.01)  # The exporter would merge weights that are equal.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network, (pixels,), file, input_names=["pixels"], dynamic_axes={"pixels": dict(free)},  # type: ignore[arg-type]
            do_constant_folding=False, opset_version=17, dynamo=False,
        )  # fmt: skip
    model, weights = onnx.load_from_string(file.getvalue()), network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("doc_string")  # which holds paths of this machine
    with atomic_write(path) as out:
        out.write(model.SerializeToString())
