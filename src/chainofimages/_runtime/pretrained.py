"""Load pretrained models: whole, on a device, and with no kernels from the Hub, which are code."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import torch

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.extras import needs

# For transformers' `from_pretrained`. Of a `.bin` file, nothing but tensors is read.
SAFELY: dict[str, Any] = {"trust_remote_code": False, "weights_only": True, "use_kernels": False}
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_SWITCH = "USE_HUB_KERNELS"
_LOCK = threading.Lock()
# These overflow in float16, so they get float32 on a GPU that has no bfloat16.
_UNSTABLE_IN_FLOAT16 = ("gemma", "paligemma", "glm4")


def import_bitsandbytes() -> None:
    """Call this before PEFT or transformers imports it, if it is installed at all.

    On some CPUs its import asks the package `kernels` for one, and does without if that is missing.
    """
    with _LOCK:
        if "bitsandbytes" in sys.modules:
            return
        kernels = sys.modules.get("kernels")
        sys.modules["kernels"] = None  # type: ignore[assignment]  # Python's mark of a missing one
        try:
            with suppress(ImportError):
                import_module("bitsandbytes")
        finally:
            del sys.modules["kernels"]
            if kernels:
                sys.modules["kernels"] = kernels


@contextmanager
def without_hub_kernels() -> Iterator[None]:
    """For a loader that passes no options on to transformers. The user's own setting stands."""
    is_ours = _SWITCH not in os.environ
    os.environ.setdefault(_SWITCH, "NO")
    try:
        yield
    finally:
        if is_ours:
            os.environ.pop(_SWITCH, None)


def load_whole(models: Any, name: str, **options: Any) -> Any:
    """`models.from_pretrained`, safely. By itself it fills missing weights at random."""
    model, report = models.from_pretrained(name, **SAFELY, **options, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise ChainOfImagesError(
            f"{name} lacks {len(missing):,} of its weights, such as {missing[0]}. If it was tuned "
            "with LoRA, save the adapter itself, or merge it first."
        )
    return model


def decodes_rows_alike(model: Any) -> bool:
    """Whether its only memory is attention, with positions that do not depend on the length.

    Any other model gives other results when its rows are padded or packed together.
    """
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    has_state = getattr(model, "_is_stateful", False) or not kinds <= _ATTENTION_LAYERS
    has_state |= not hasattr(config, "num_attention_heads")
    rotary = str(getattr(config, "rope_parameters", ""))
    return not has_state and "longrope" not in rotary and "dynamic" not in rotary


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
