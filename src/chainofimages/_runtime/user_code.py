"""The user's own code. Only a recipe or an argument names it, and never a checkpoint."""

import pkgutil
import re
import runpy
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError


def names_code(name: str) -> bool:
    return bool(re.fullmatch(r"(?:[\w.]+|.+\.py):\w+", name))


def resolve(name: str) -> Any:
    """What `module:name` or `file.py:name` stands for."""
    where, _, attribute = name.rpartition(":")
    try:
        if where.endswith(".py"):
            return runpy.run_path(where)[attribute]
        return pkgutil.resolve_name(name)
    except (ImportError, OSError, AttributeError, KeyError, ValueError) as error:
        raise ChainOfImagesError(
            f"Cannot find {name}, which must be module:name or file.py:name: {error!r}"
        ) from error


def without_folder(name: str) -> str:
    """For a checkpoint, which may be shared."""
    return Path(name).name if names_code(name) else name
