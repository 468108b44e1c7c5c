"""Where a local model runs, and at what precision."""

import torch


def choose(
    device: str | torch.device | None, dtype: str | None
) -> tuple[torch.device, torch.dtype]:
    """By default CUDA if there is one, and bfloat16 only where the hardware makes it fast."""
    place = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if dtype is not None:
        if dtype not in ("float32", "bfloat16", "float16"):
            raise ValueError(f'dtype must be "float32", "bfloat16" or "float16", not {dtype!r}.')
        return place, getattr(torch, dtype)
    if place.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = place.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return place, torch.bfloat16 if native else torch.float32
