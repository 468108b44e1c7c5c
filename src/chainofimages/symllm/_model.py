"""The model: a language model, an image encoder, and a projector from the one to the other."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor, nn

from chainofimages._runtime.pretrained import has_bfloat16
from chainofimages._tables.numbers import plain
from chainofimages.symllm import _memory
from chainofimages.symllm._config import Config
from chainofimages.symllm._encoders import ConvolutionalEncoder, load_encoder, with_lora
from chainofimages.symllm._language_model import load_base
from chainofimages.symllm._task import TranscriptTask

_HIDDEN = 128
_DETECTORS = 64
_PLACE_SCALE = 0.05  # about that of a new projector's output
_MOMENTUM = 0.05  # of the running statistics
PICTURE = -1  # in a sequence of token ids, a place for one of a picture's embeddings
IGNORED = -100  # the label that transformers leaves out of the loss
_SHORT_CUE = 64  # characters; such cues repeat, so their tokens are remembered
_FULL_WEIGHT = 64  # tokens; a batch with fewer to learn from counts for less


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


class Batch(NamedTuple):
    """Padding is on the right, where attention never sees it."""

    ids: Tensor
    written: Tensor  # which of the ids are the model's to write
    pictures: Tensor | None  # of all the sequences in order: pixels, or `frozen_features`
    turns: Tensor | None = None  # with `pictures_first`, each id's turn; a picture's is 0


class Model(nn.Module):
    def __init__(
        self,
        config: Config,
        device: torch.device,
        dtype: torch.dtype,
        *,
        base: Path | None = None,
        own_encoder: Callable[[], Any] | None = None,
        encoder_architecture: Path | None = None,
    ) -> None:
        """`base` is a folder to load in place of the `config`'s base model."""
        super().__init__()
        self.config, self.device = config, device
        self.tokenizer, self.lm = load_base(
            str(base or config.base_model), device, dtype, quantize=config.quantize
        )
        if config.lora_rank:
            self.lm = with_lora(self.lm, config.lora_rank, "CAUSAL_LM")
        self.cached_tokens = lru_cache(2**16)(self.tokens)
        self.context: int = getattr(self.lm.config, "max_position_embeddings", 2**31)
        self.task: TranscriptTask | None = None  # Whoever names the model gives it its task.
        self.encoder: Any = None
        self.picture_tokens = 0
        self.frozen_encoder = self.frozen_projector = False
        if config.encoder:
            self.encoder = load_encoder(config, own_encoder, encoder_architecture).to(device)
            self.picture_tokens = config.picture_tokens or self.encoder.tokens
            self.frozen_encoder = not any(p.requires_grad for p in self.encoder.parameters())
            self.projector = self._make_projector().to(device)

    def _make_projector(self) -> nn.Module:
        width = self.lm.get_input_embeddings().embedding_dim
        if self.config.picture_tokens:
            return PoolingProjector(self.encoder.width, width, self.config.picture_tokens)
        if self.config.picture_grid:
            return GridProjector(self.encoder.width, width, self.encoder.tokens)
        return token_by_token(self.encoder.width, width)

    def freeze_encoder_and_projector(self) -> None:
        self.encoder.requires_grad_(False)
        self.projector.requires_grad_(False)
        self.frozen_encoder = self.frozen_projector = True

    def frozen_features(self, pixels: Tensor) -> Tensor:
        """Pictures as far as they get without passing anything that still learns."""
        features: Tensor = self.encoder.eval()(pixels.to(self.device))
        return self.projector.eval()(features) if self.frozen_projector else features

    def tokens(self, text: str) -> list[int]:
        """Text stays text: a special token that is spelled out in it is not taken as one."""
        ids: list[int] = self.tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return ids

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def prompt(self, question: str) -> list[int]:
        tokenize = self.cached_tokens if len(question) < _SHORT_CUE else self.tokens
        ids = tokenize(" ".join(plain(question).split()) + "\n")
        start = self.tokenizer.bos_token_id
        return [*ids] if start is None else [start, *ids]

    def cues(self, question: str) -> list[str]:
        """With `memory`, what each turn is told."""
        return self.task.cues(question) if self.task and self.task.cues else _memory.lines(question)

    def placeholders(self, pictures: int = 1) -> list[int]:
        return [PICTURE] * self.picture_tokens * pictures

    def sequence(self, transcript: str) -> list[int]:
        """The ids that follow the prompt. No token spans a marker's end, where decoding stops."""
        *marked, last = _memory.split(transcript.removeprefix(self.config.prefix))
        ids = [token for text in marked for token in self.tokens(text) + self.placeholders()]
        return [*ids, *self.tokens(last), self.tokenizer.eos_token_id]

    def embed(self, ids: Tensor | Sequence[int]) -> Tensor:
        ids = torch.as_tensor(ids, dtype=torch.long, device=self.device)
        return self.lm.get_input_embeddings()(ids.clamp(min=0))  # type: ignore[no-any-return]

    def see(self, image: Image) -> Tensor:
        """One picture's embeddings."""
        features = self.encoder(self.encoder.pixels(image)[None].to(self.device))
        return self.projector(features)[0]  # type: ignore[no-any-return]

    def inputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Embeddings and labels."""
        ids = batch.ids.to(self.device)
        embeddings = self.embed(ids)
        if batch.pictures is not None:
            seen = self._see_all(batch.pictures.to(self.device)).to(embeddings.dtype)
            embeddings = embeddings.masked_scatter((ids == PICTURE)[..., None], seen)
        written = batch.written.to(self.device)
        return embeddings, ids.masked_fill(~written | (ids == PICTURE), IGNORED)

    def attention(self, batch: Batch) -> dict[str, Tensor]:
        """The language model's arguments by which each turn sees only itself and the pictures.

        So turns that share a row are learned just as if each had a row of its own.
        """
        if batch.turns is None:
            return {}
        turns = batch.turns.to(self.device)
        is_own_turn = (turns[:, :, None] == turns[:, None, :]).tril()
        sees = is_own_turn | (turns == 0)[:, None, :]
        places = torch.arange(turns.shape[1], device=self.device)
        positions = torch.where(turns == 0, places, sees.sum(dim=2) - 1)
        mask = torch.zeros_like(sees, dtype=self.lm.dtype).masked_fill(~sees, -torch.inf)
        return {"attention_mask": mask[:, None], "position_ids": positions}

    def _see_all(self, pictures: Tensor) -> Tensor:
        if self.frozen_projector:
            return pictures
        if self.frozen_encoder:
            return self.projector(pictures)  # type: ignore[no-any-return]
        convolutional = isinstance(self.encoder, ConvolutionalEncoder)
        with self._in_bfloat16(convolutional and has_bfloat16(self.device)):
            return self.projector(self.encoder(pictures))  # type: ignore[no-any-return]

    def forward(self, batch: Batch) -> Tensor:
        embeddings, labels = self.inputs(batch)
        first_written = int((labels != IGNORED).any(0).int().argmax())
        labels = labels[:, first_written - 1 :]  # The question needs no logits.
        with self._in_bfloat16(embeddings.dtype == torch.bfloat16):  # the adapters too
            loss: Tensor = self.lm(
                inputs_embeds=embeddings,
                labels=labels,
                logits_to_keep=labels.shape[1],
                use_cache=False,
                **self.attention(batch),
            ).loss
        # As a plain mean, the few tokens of a refusal would teach the model to refuse everything.
        weight = ((labels != IGNORED).sum() / _FULL_WEIGHT).clamp(max=1)
        return loss * weight

    def _in_bfloat16(self, wanted: bool) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16) if wanted else nullcontext()
