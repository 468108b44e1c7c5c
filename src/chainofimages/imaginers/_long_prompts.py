"""Give a pipeline the whole of a prompt, of which its text encoders would read only the start."""

import inspect
import re
from itertools import zip_longest
from typing import Any

import torch

from chainofimages._core.errors import LimitError

_PIECE = re.compile(r"\s*\S{1,16}")  # a word, or a stretch of a script that has no spaces
# What `encode_prompt` returns, for Stable Diffusion the first two, and for SDXL all four.
_EMBEDDINGS = (
    "prompt_embeds",
    "negative_prompt_embeds",
    "pooled_prompt_embeds",
    "negative_pooled_prompt_embeds",
)


def with_whole_prompt(pipeline: Any, prompt: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The pipeline's arguments, with the prompt as text or, if it is long, as embeddings."""
    parts = pipeline.components
    tokenizers = [
        getattr(part, "tokenizer", part)  # It may be a processor.
        for name, part in parts.items()
        if "tokenizer" in name
        and part
        and parts.get(name.replace("tokenizer", "text_encoder"), part)
    ]
    if not tokenizers:
        return arguments | {"prompt": prompt}
    widest = max(tokenizers, key=lambda tokenizer: tokenizer.model_max_length)
    own_limit = inspect.signature(pipeline).parameters.get("max_sequence_length")
    limit = arguments.get("max_sequence_length", own_limit.default if own_limit else None)
    limit = min(limit or widest.model_max_length, widest.model_max_length)  # SD3 may lack its T5.
    chunks = _chunks(prompt, widest, limit)
    negatives = _chunks(arguments.get("negative_prompt", ""), widest, limit)
    if len(chunks) == len(negatives) == 1:
        return arguments | {"prompt": prompt}
    if own_limit or not hasattr(pipeline, "unet") or not hasattr(pipeline, "encode_prompt"):
        raise LimitError(f"The scene is longer than the {limit} tokens that this pipeline reads.")
    rest = {name: value for name, value in arguments.items() if name != "negative_prompt"}
    return rest | _embeddings(pipeline, chunks, negatives)


def _chunks(text: str, tokenizer: Any, limit: int) -> list[str]:
    chunks = [""]
    for piece in _PIECE.findall(text):
        if len(tokenizer(chunks[-1] + piece, verbose=False).input_ids) <= limit:
            chunks[-1] += piece
        else:
            chunks.append(piece)
    return chunks


@torch.no_grad()
def _embeddings(pipeline: Any, chunks: list[str], negatives: list[str]) -> dict[str, torch.Tensor]:
    """Cross-attention takes any length, so the chunks' embeddings are laid end to end."""
    encoded = [
        pipeline.encode_prompt(
            prompt=chunk,
            negative_prompt=negative or None,
            device=pipeline._execution_device,
            num_images_per_prompt=1,
            do_classifier_free_guidance=True,
        )
        for chunk, negative in zip_longest(chunks, negatives, fillvalue="")
    ]
    return {
        name: torch.stack(parts).mean(dim=0) if "pooled" in name else torch.cat(parts, dim=1)
        for name, parts in zip(_EMBEDDINGS, zip(*encoded, strict=True), strict=False)
    }
