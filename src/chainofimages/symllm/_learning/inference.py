"""Run a small network with ONNX Runtime, and no torch.

A graph, which scripts/export_graphs.py writes, holds no weights. So any weights file runs with the
bundled graph, whichever release trained it.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._core.storage.files import check_stamp
from chainofimages._runtime.extras import needs

with needs("readers"):
    import onnxruntime

VERSION = 1
Weights = dict[str, NDArray[np.float32]]


def read_weights(path: StrPath) -> Weights:
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            version = int(metadata.get("version", 0))
            check_stamp(metadata | {"version": version}, "weights", VERSION, path)
            return {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, ValueError) as error:
        raise ChainOfImagesError(f"Cannot load the weights in {path}: {error}") from error


class Network:
    """Threads may share one. Each call runs on its caller's thread, so a fork is safe too."""

    def __init__(self, graph: Path, weights: StrPath) -> None:
        self.__setstate__((graph.read_bytes(), read_weights(weights), str(weights)))

    def __getstate__(self) -> tuple[bytes, Weights, str]:
        return self._state

    def __setstate__(self, state: tuple[bytes, Weights, str]) -> None:
        graph, weights, source = self._state = state
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        try:
            options.add_external_initializers(list(weights), values)
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no common root.
            raise ChainOfImagesError(
                f"The weights in {source} do not fit the network: {error}"
            ) from error

    def __call__(self, pixels: NDArray[np.uint8]) -> list[Any]:
        return list(self._session.run(None, {"pixels": pixels}))

    @property
    def digest(self) -> str:
        values = sorted(self._state[1].items())
        return hashlib.sha256(b"".join(value.tobytes() for _, value in values)).hexdigest()[:12]
