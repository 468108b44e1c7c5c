"""Where a local model runs, and at what precision."""

from typing import Any

import torch

from chainofimages._runtime.extras import needs
from chainofimages._runtime.pretrained import import_bitsandbytes

# These overflow in float16, so they get float32 on a GPU that has no bfloat16.
_UNSTABLE_IN_FLOAT16 = ("gemma", "paligemma", "glm4")


def choose_device(device: str | torch.device | None, *, apple: bool = False) -> torch.device:
    """By default CUDA if there is one. With `apple`, for inference, Apple's GPU counts too."""
    if device:
        return torch.device(device)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if apple and torch.backends.mps.is_available() else "cpu")


def choose_dtype(device: torch.device, dtype: str | None) -> torch.dtype:
    """By default bfloat16 where the hardware makes it fast, and otherwise float32."""
    if dtype is None:
        return torch.bfloat16 if has_bfloat16(device) else torch.float32
    if dtype not in ("float32", "bfloat16", "float16"):
        raise ValueError(f'dtype must be "float32", "bfloat16" or "float16", not {dtype!r}.')
    named: torch.dtype = getattr(torch, dtype)
    return named


def inference_dtype(device: torch.device, dtype: str | None, model_type: str) -> torch.dtype:
    """Like `choose_dtype`, but a GPU with no bfloat16 gets float16 if the model is stable so."""
    if dtype or device.type == "cpu" or model_type.startswith(_UNSTABLE_IN_FLOAT16):
        return choose_dtype(device, dtype)
    return torch.bfloat16 if has_bfloat16(device) else torch.float16


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def in_four_bits(dtype: torch.dtype) -> dict[str, Any]:
    """Arguments for transformers' `from_pretrained`."""
    import_bitsandbytes()
    with needs("train"):
        import bitsandbytes  # noqa: F401
        from transformers import BitsAndBytesConfig
    options = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": dtype}
    return {"quantization_config": BitsAndBytesConfig(**options)}
