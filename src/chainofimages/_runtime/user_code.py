"""The user's own code. Only a recipe, an argument or a flag names it, and never a checkpoint."""

import pkgutil
import re
import runpy
import sys
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError


def names_code(name: str) -> bool:
    return bool(re.fullmatch(r"(?:[\w.]+|.+\.py):\w+", name))


def resolve(name: str) -> Any:
    """What `module:name` or `file.py:name` stands for. A module may be in the current folder."""
    if str(Path.cwd()) not in sys.path:  # It comes last, where it shadows no library.
        sys.path.append(str(Path.cwd()))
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
