"""Train the reader: first on rendered boards, and then on the squares' contents."""

from contextlib import closing
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot, softplus

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tasks.chess.encoding import NO_MATE, SIDE
from chainofimages._tasks.chess.move_net import CONDITIONS, KINDS, MoveNet, choose
from chainofimages._tasks.chess.network import MateNet, SquareNet
from chainofimages._tasks.chess.training import lichess, positions
from chainofimages._tasks.chess.training.reader_data import (
    MATES,
    BoardSupply,
    encode,
    mirrored,
    pictures,
)
from chainofimages.symllm._learning.export import check_outputs, export
from chainofimages.symllm._learning.fit import Plan, fit, make_accelerator
from chainofimages.symllm._learning.pool import ExamplePool, NamedTensors
from chainofimages.symllm._learning.weights import load_weights, save_weights

_RATE = 7e-3
_RATE_FROM_A_START = 3e-3  # The higher rate would undo what given weights have learned.


class _Seeing(nn.Module):
    def __init__(self, eyes: SquareNet) -> None:
        super().__init__()
        self.eyes = eyes

    def forward(self, batch: NamedTensors) -> Tensor:
        pixels = batch["pixels"].float()
        logits, turn = self.eyes(pixels + 6 * torch.randn_like(pixels))
        loss = cross_entropy(logits[..., :13].flatten(0, 1), batch["squares"].flatten())
        loss = loss + 4 * binary_cross_entropy_with_logits(logits[..., 13], batch["lit"])
        return loss + binary_cross_entropy_with_logits(turn, batch["turn"])


class _Solving(nn.Module):
    """The mate, and each of its conditions wherever that has a meaning."""

    def __init__(self, mind: MoveNet) -> None:
        super().__init__()
        self.mind = mind

    def forward(self, batch: NamedTensors) -> Tensor:
        choices = batch["choices"].long()
        bits = batch["bits"]
        logits = self.mind(one_hot(batch["squares"].long(), KINDS).float())
        shifts = torch.arange(CONDITIONS, device=bits.device)
        holds = (bits[:, None] >> shifts[:, None] & 1).float()
        listed = logits.gather(2, choices[:, None].expand(-1, CONDITIONS, -1))
        errors = binary_cross_entropy_with_logits(listed, holds, reduction="none")
        # Whatever is not listed is illegal. Only legal moves check, and only checks are defended.
        legal = softplus(logits[:, 0]).sum() - (listed[:, 0] * holds[:, 0]).sum()
        rules = 0.2 * legal + (errors[:, 1] * holds[:, 0]).sum()
        rules = rules + (errors[:, 2:] * holds[:, 1:2]).sum()

        chances = choose(logits).log_softmax(1)
        mates = bits == MATES
        found = (chances.gather(1, choices) * mates).sum(1) / mates.sum(1).clamp(min=1)
        mate = -torch.where(mates.any(1), found, chances[:, NO_MATE]).mean()
        return torch.add(mate, rules, alpha=0.4 / len(bits))


def _accuracy(mind: MoveNet, batch: NamedTensors) -> float:
    chances = choose(mind(one_hot(batch["squares"].long(), KINDS).float())).softmax(1)
    mates = batch["bits"] == MATES
    found = (mates & (batch["choices"] == chances[:, :NO_MATE].argmax(1, keepdim=True))).any(1)
    return torch.where(chances[:, NO_MATE] > 0.5, ~mates.any(1), found).float().mean().item()


def train(out: Path, minutes: float, data: Path | None, start: Path | None) -> None:
    """Write the reader's weights to `out`. `data` is the folder that `lichess` reads."""
    if data is None:
        raise ValueError("chess-reader needs --data.")
    check_outputs(out)
    source, held = (
        BoardSupply(lichess.games(data, s), lichess.puzzles(data, s))
        for s in ("train", "validation")
    )
    if not (source.games and source.puzzles and held.games and held.puzzles):
        raise ChainOfImagesError(f"{data} has too few games or puzzles to hold some out.")
    accelerator = make_accelerator()
    network = load_weights(MateNet(), start) if start else MateNet()
    device = accelerator.device
    gpu = accelerator.device.type == "cuda"

    with closing(ExamplePool(pictures, 4000, device)) as pool:
        plan = Plan(learning_rate=2e-3, minutes=minutes * 0.04)
        fit(_Seeing(network.eyes), lambda _: pool.sample(32 if gpu else 4), plan, accelerator)

    boards = map(positions.white_to_move, map(lichess.puzzle_board, held.puzzles[:1024]))
    sets = {"puzzles right": encode(boards), "generated right": held(-1)}
    sets = {name: {k: v.to(device) for k, v in batch.items()} for name, batch in sets.items()}
    solving = _Solving(network.mind)
    if gpu:
        solving.compile()
    with closing(ExamplePool(source, 20_000_000 if gpu else 2_000_000, device)) as pool:

        def validate() -> dict[str, float]:
            scores = {name: _accuracy(network.mind, batch) for name, batch in sets.items()}
            return scores | {"positions made": pool.made}

        def batch_at(_: int) -> NamedTensors:
            return mirrored(pool.sample(1024 if gpu else 64))

        state = out.with_name(f"{out.name}.training")
        rate = _RATE_FROM_A_START if start else _RATE
        plan = Plan(learning_rate=rate, minutes=minutes * 0.96, weight_decay=0.02, state=state)
        fit(solving, batch_at, plan, accelerator, validate)
    save_weights(network, out)
    export(network, torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8), out.with_suffix(".onnx"), {})
    state.unlink(missing_ok=True)
