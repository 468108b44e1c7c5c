"""The model: a language model, an image encoder and a projector, over one sequence."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from chainofimages._inputs.numbers import plain
from chainofimages.symllm import _memory
from chainofimages.symllm._encoders import load_encoder, with_lora
from chainofimages.symllm._language_model import load_base

PICTURE = -1  # in a sequence of token ids, a place for one of a picture's embeddings
IGNORED = -100  # the label that transformers leaves out of the loss
_FEW = 64  # tokens


@dataclass(frozen=True, kw_only=True)
class Config:
    base_model: str  # empty for one that was trained from scratch
    encoder: str  # empty for the text baseline
    size: int
    task: str
    prefix: str  # given to the canvas; being constant, it takes up none of the model's context
    quantize: bool
    lora_rank: int  # 0 if all of the base is trained, and then kept in the checkpoint
    memory: int = 0  # how many pictures a turn sees; 0 if nothing is ever forgotten


class Batch(NamedTuple):
    ids: Sequence[Tensor]
    written: Sequence[Tensor]  # which of each sequence's ids are the model's to write
    pictures: Tensor | None  # of all the sequences in order: pixels, or a frozen encoder's features


class Model(nn.Module):
    def __init__(
        self,
        config: Config,
        device: torch.device,
        dtype: torch.dtype,
        base: Path | None = None,
        own_encoder: Callable[[], Any] | None = None,
    ) -> None:
        """`base` is a folder to load in place of the `config`'s base model."""
        super().__init__()
        self.config, self.device = config, device
        self.tokenizer, self.lm = load_base(
            str(base or config.base_model), device, dtype, quantize=config.quantize
        )
        if config.lora_rank:
            self.lm = with_lora(self.lm, config.lora_rank, "CAUSAL_LM")
        self.spelled = lru_cache(2**16)(self.tokens)  # for turns, which repeat
        self.context: int = getattr(self.lm.config, "max_position_embeddings", 2**31)
        self.encoder: Any = None
        if config.encoder:
            self.encoder = load_encoder(config.encoder, config.lora_rank, own_encoder).to(device)
            self.frozen = not any(value.requires_grad for value in self.encoder.parameters())
            width = self.lm.get_input_embeddings().embedding_dim
            layers = nn.Linear(self.encoder.width, width), nn.GELU(), nn.Linear(width, width)
            self.projector = nn.Sequential(*layers).to(device)

    def tokens(self, text: str) -> list[int]:
        """Text stays text: a special token that is spelled out in it is not taken as one."""
        ids: list[int] = self.tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return ids

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def prompt(self, question: str) -> list[int]:
        start = self.tokenizer.bos_token_id
        spell = self.spelled if len(question) < _FEW else self.tokens
        return [start] * (start is not None) + spell(" ".join(plain(question).split()) + "\n")

    def sequence(self, transcript: str) -> list[int]:
        """The ids that follow the prompt. No token spans a marker's end, where decoding stops."""
        *marked, last = _memory.split(transcript.removeprefix(self.config.prefix))
        picture = [PICTURE] * (self.encoder.tokens if self.encoder else 0)
        ids = [token for text in marked for token in self.tokens(text) + picture]
        return [*ids, *self.tokens(last), self.tokenizer.eos_token_id]

    def embed(self, ids: Tensor | Sequence[int]) -> Tensor:
        ids = torch.as_tensor(ids, dtype=torch.long, device=self.device)
        return self.lm.get_input_embeddings()(ids.clamp(min=0))  # type: ignore[no-any-return]

    def see(self, image: Image) -> Tensor:
        """One picture's embeddings."""
        features = self.encoder(self.encoder.pixels(image)[None].to(self.device))
        return self.projector(features)[0]  # type: ignore[no-any-return]

    def inputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Embeddings and labels. Padding is on the right, where attention never sees it."""
        ids = pad_sequence(list(batch.ids), True, IGNORED).long().to(self.device)
        embeddings = self.embed(ids)
        if batch.pictures is not None:
            pictures = batch.pictures.to(self.device)
            seen = self.projector(pictures if self.frozen else self.encoder(pictures))
            embeddings = embeddings.masked_scatter(
                (ids == PICTURE)[..., None], seen.to(embeddings.dtype)
            )
        written = pad_sequence(list(batch.written), True).to(self.device)
        return embeddings, ids.masked_fill(~written | (ids == PICTURE), IGNORED)

    def forward(self, batch: Batch) -> Tensor:
        embeddings, labels = self.inputs(batch)
        first = int((labels != IGNORED).any(0).int().argmax())
        labels = labels[:, first - 1 :]  # the question needs no logits
        options = {"labels": labels, "logits_to_keep": labels.shape[1], "use_cache": False}
        half = embeddings.dtype == torch.bfloat16  # then the adapters compute in it too
        with torch.autocast(self.device.type, torch.bfloat16) if half else nullcontext():
            loss: Tensor = self.lm(inputs_embeds=embeddings, **options).loss
        # As a plain mean, the few tokens of a refusal would teach the model to refuse everything.
        return loss * ((labels != IGNORED).sum() / _FEW).clamp(max=1)
