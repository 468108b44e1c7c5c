"""Keep libraries from fetching compiled kernels from the Hub, which would run remote code."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

# For transformers' `from_pretrained`. Of a `.bin` file, nothing but tensors is read.
SAFELY: dict[str, Any] = {"trust_remote_code": False, "weights_only": True, "use_kernels": False}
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
