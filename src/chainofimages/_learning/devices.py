"""Where a local model runs, and at what precision."""

from typing import Any

import torch

from chainofimages._runtime.extras import needs


def choose(
    device: str | torch.device | None, dtype: str | None, *, half: bool = False
) -> tuple[torch.device, torch.dtype]:
    """By default CUDA if there is one, and bfloat16 only where the hardware makes it fast.

    With `half`, for models that only infer, Apple's GPU counts too, and a GPU with no bfloat16
    gets float16.
    """
    apple = "mps" if half and torch.backends.mps.is_available() else "cpu"
    place = torch.device(device or ("cuda" if torch.cuda.is_available() else apple))
    if dtype is not None:
        if dtype not in ("float32", "bfloat16", "float16"):
            raise ValueError(f'dtype must be "float32", "bfloat16" or "float16", not {dtype!r}.')
        return place, getattr(torch, dtype)
    if place.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = place.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    fallback = torch.float16 if half and place.type != "cpu" else torch.float32
    return place, torch.bfloat16 if native else fallback


def in_four_bits(dtype: torch.dtype) -> dict[str, Any]:
    """Arguments for transformers' `from_pretrained`."""
    with needs("train"):
        import bitsandbytes  # noqa: F401
        from transformers import BitsAndBytesConfig
    options = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
    return {"quantization_config": BitsAndBytesConfig(**options)}
