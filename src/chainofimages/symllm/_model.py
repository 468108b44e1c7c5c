"""The model: a language model, an image encoder and a projector, over one sequence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from PIL.Image import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages._util.devices import in_four_bits
from chainofimages._util.numbers import plain
from chainofimages.symllm._encoders import SAFELY, load_encoder, with_lora

PICTURE = -1  # in a sequence of token ids, a place for one of a picture's embeddings
IGNORED = -100  # the label that transformers leaves out of the loss


@dataclass(frozen=True, kw_only=True)
class Config:
    base_model: str
    encoder: str  # empty for the text baseline
    size: int
    task: str
    prefix: str  # given to the canvas; being constant, it takes up none of the model's context
    quantize: bool
    lora_rank: int


class Batch(NamedTuple):
    ids: Sequence[Tensor]
    prompts: Sequence[int]  # how many of each sequence's ids are the question's
    pictures: Tensor | None  # of all the sequences in order: pixels, or a frozen encoder's features


class Model(nn.Module):
    def __init__(self, config: Config, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.config, self.device = config, device
        self.tokenizer: Any = AutoTokenizer.from_pretrained(
            config.base_model, trust_remote_code=False
        )
        self.lm = with_lora(_backbone(config, device, dtype), config.lora_rank, "CAUSAL_LM")
        self.context: int = getattr(self.lm.config, "max_position_embeddings", 2**31)
        self.encoder: Any = None
        if config.encoder:
            self.encoder = load_encoder(config.encoder, config.lora_rank).to(device)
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
        return [start] * (start is not None) + self.tokens(" ".join(plain(question).split()) + "\n")

    def sequence(self, transcript: str) -> list[int]:
        """The ids that follow the prompt. No token spans a marker's end, where decoding stops."""
        text, start, ids = transcript.removeprefix(self.config.prefix), 0, []
        for marker in MARKER_PATTERN.finditer(text):
            ids += self.tokens(text[start : marker.end()])
            ids += [PICTURE] * (self.encoder.tokens if self.encoder else 0)
            start = marker.end()
        return [*ids, *self.tokens(text[start:]), self.tokenizer.eos_token_id]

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
        given = torch.arange(ids.shape[1]) < torch.tensor(batch.prompts)[:, None]
        return embeddings, ids.masked_fill(given.to(self.device) | (ids == PICTURE), IGNORED)

    def forward(self, batch: Batch) -> Tensor:
        embeddings, labels = self.inputs(batch)
        labels = labels[:, min(batch.prompts) - 1 :]  # the question needs no logits
        options = {"labels": labels, "logits_to_keep": labels.shape[1], "use_cache": False}
        return self.lm(inputs_embeds=embeddings, **options).loss  # type: ignore[no-any-return]


def _backbone(config: Config, device: torch.device, dtype: torch.dtype) -> Any:
    options = SAFELY | {"dtype": dtype, "device_map": {"": device}}
    options |= in_four_bits(dtype) if config.quantize else {}
    model = AutoModelForCausalLM.from_pretrained(config.base_model, **options)
    for module in model.modules():
        # On some CPUs, validation would repack 4-bit weights into a form with no gradient.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            setattr(module, "support_avx512bf16_for_cpu", False)  # noqa: B010
    return model
