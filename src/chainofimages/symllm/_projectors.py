"""Projectors, which map an encoder's features to the language model's embeddings."""

import math

import torch
from torch import Tensor, nn

_HIDDEN = 128
_DETECTORS = 64
_PLACE_SCALE = 0.05  # about that of a new projector's output
_MOMENTUM = 0.05  # of the running statistics


def token_by_token(features: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(features, width), nn.GELU(), nn.Linear(width, width))


class GridProjector(nn.Module):
    """Keeps a token for each cell of a square grid, and adds an embedding of its row and column."""

    def __init__(self, features: int, width: int, tokens: int) -> None:
        super().__init__()
        side = math.isqrt(tokens)
        self.project = token_by_token(features, width)
        self.rows = nn.Parameter(_PLACE_SCALE * torch.randn(side, 1, width))
        self.columns = nn.Parameter(_PLACE_SCALE * torch.randn(1, side, width))

    def forward(self, features: Tensor) -> Tensor:
        places = (self.rows + self.columns).flatten(0, 1)
        embeddings: Tensor = self.project(features)
        # A vision transformer's class token comes first, and has no place.
        return embeddings + nn.functional.pad(places, (0, 0, features.shape[1] - len(places), 0))


class PoolingProjector(nn.Module):
    """Runs learned detectors on every patch, and keeps the sum and the maximum of each.

    The maximum says whether something is there, which is learned first. The sum can count it.
    """

    def __init__(self, features: int, width: int, tokens: int) -> None:
        super().__init__()
        self._tokens = tokens
        self.detect = nn.Sequential(
            nn.Linear(features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _DETECTORS)
        )
        self.norm = _BatchRenorm(2 * _DETECTORS)
        self.embed = nn.Sequential(
            nn.Linear(2 * _DETECTORS, 2 * _HIDDEN),
            nn.GELU(),
            nn.Linear(2 * _HIDDEN, tokens * width),
        )

    def forward(self, features: Tensor) -> Tensor:
        found = self.detect(features).float()
        sums = found.relu().sum(dim=1) / found.shape[1] ** 0.5
        # In half precision, counts that differ by one would be hard to tell apart.
        with torch.autocast(features.device.type, enabled=False):
            embeddings: Tensor = self.embed(self.norm(torch.cat([sums, found.amax(dim=1)], dim=1)))
        return embeddings.view(len(embeddings), self._tokens, -1)


class _BatchRenorm(nn.Module):
    """Batch renormalization (Ioffe, 2017): a batch norm's gradient, with the running statistics.

    Drawings are mostly white, so their pooled features differ little until they are normalized.
    But under a plain batch norm, a picture's count would depend on the others in its batch.
    """

    running_mean: Tensor
    running_std: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_std", torch.ones(width))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or len(values) == 1:
            return (values - self.running_mean) / self.running_std
        mean = values.mean(dim=0)
        std = (values.var(dim=0) + 1e-3).sqrt()
        with torch.no_grad():
            self.running_mean.lerp_(mean, _MOMENTUM)
            self.running_std.lerp_(std, _MOMENTUM)
            scale = (std / self.running_std).clamp(1 / 3, 3)
            shift = ((mean - self.running_mean) / self.running_std).clamp(-3, 3)
        return (values - mean) / std * scale + shift
