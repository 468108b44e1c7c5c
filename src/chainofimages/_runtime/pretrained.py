"""Load pretrained models whole, and with no kernels from the Hub, which are remote code."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from chainofimages._core.errors import ChainOfImagesError

# For transformers' `from_pretrained`. Of a `.bin` file, nothing but tensors is read.
SAFELY: dict[str, Any] = {"trust_remote_code": False, "weights_only": True, "use_kernels": False}
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_SWITCH = "USE_HUB_KERNELS"
_LOCK = threading.Lock()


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
def switched_off() -> Iterator[None]:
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
