"""The readers answer through ONNX Runtime, and must agree with the networks that were trained."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CROSSING

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._tasks.chess import drawer as chess_drawer
from chainofimages._tasks.chess.network import MateNet
from chainofimages._tasks.geometry import drawer
from chainofimages._tasks.geometry.network import CrossingNet
from chainofimages.symllm._learning.inference import Network
from chainofimages.symllm._learning.weights import load_weights, save_weights

SCHOLARS = "1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6"
EXPORT = Path(__file__).parents[2] / "scripts" / "export_graphs.py"
READERS = {
    "geometry": (CrossingNet, drawer.WEIGHTS, CROSSING, lambda i: drawer.as_pixels(i)[None]),
    "chess": (MateNet, chess_drawer.WEIGHTS, SCHOLARS, lambda i: chess_drawer.as_pixels([i])),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(("retrained", "exported"), [(False, False), (True, False), (False, True)])
@torch.no_grad()
def test_the_graph_agrees_with_the_trained_network(name, retrained, exported, tmp_path):
    kind, weights, question, as_pixels = READERS[name]
    graph = weights.with_suffix(".onnx")
    if exported:
        runpy.run_path(str(EXPORT))["export"](name, graph := tmp_path / "reader.onnx")
    if retrained:  # as a user's own weights are
        torch.manual_seed(0)
        save_weights(kind(), weights := tmp_path / "own.safetensors")
    pixels = as_pixels(ChainOfImages.from_pretrained(name).run(question).steps[-1].image)
    expected = load_weights(kind(), weights)(torch.from_numpy(pixels.copy()))[0]
    np.testing.assert_allclose(Network(graph, weights)(pixels)[0], expected, atol=2e-3)


@pytest.mark.parametrize(
    "asked", ["Whose turn is it?", "How many pawns are left?", "Find a mate in two.", "Who won?"]
)
def test_chess_answers_no_other_question(asked):
    with pytest.raises(ChainOfImagesError, match="only finds a mate in one"):
        ChainOfImages.from_pretrained("chess").run(f"{SCHOLARS} {asked}")


@pytest.mark.parametrize("asked", ["What is the mate?", "White to move. What wins?", ""])
def test_chess_answers_its_own_in_any_words(asked):
    assert ChainOfImages.from_pretrained("chess").run(f"{SCHOLARS} {asked}").answer == "Qxf7#"


def test_moves_with_two_readings_are_refused():
    with pytest.raises(ChainOfImagesError, match="stands apart"):
        ChainOfImages.from_pretrained("chess").run(SCHOLARS.replace("Nc6", "N c6"))
