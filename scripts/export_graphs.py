"""Write the readers' ONNX graphs, which is needed only when a network's layers change.

    python scripts/export_graphs.py src/chainofimages/_tasks

A graph holds no weights. They come from the safetensors file that training writes.
"""

import io
import sys
import warnings
from pathlib import Path

import onnx
import torch

from chainofimages._tasks.chess.drawer import SIDE
from chainofimages._tasks.chess.network import MateNet
from chainofimages._tasks.geometry.network import CrossingNet

# Each network, the side of a sample picture, and the axes that may have any length.
READERS = {"geometry": (CrossingNet, 96, {1: "down", 2: "across"}), "chess": (MateNet, SIDE, {})}


def export(name, path):
    kind, side, free_axes = READERS[name]
    network, file = kind().eval(), io.BytesIO()
    for value in network.parameters():
        torch.nn.init.normal_(value, std=0.01)  # The exporter would merge weights that are equal.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
            file,
            input_names=["pixels"],
            dynamic_axes={"pixels": free_axes},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    weights = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("doc_string")  # which holds the paths of source files
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    for name in READERS:
        export(name, Path(sys.argv[1], name, "reader.onnx"))
