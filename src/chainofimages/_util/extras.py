"""Optional dependencies, and the command that installs them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from chainofimages._core.errors import ChainOfImagesError


class MissingExtraError(ChainOfImagesError, ImportError):
    """A feature's packages are not installed."""


@contextmanager
def needs(*extras: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs `extras`."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        # The command names the packages themselves, so it works however this one was installed.
        wanted = re.compile(rf"extra == .({'|'.join(extras)}).")
        lines = [line for line in requires("chainofimages") or () if wanted.search(line)]
        packages = " ".join(sorted({f'"{line.split(";")[0].strip()}"' for line in lines}))
        raise MissingExtraError(
            f"{error.name} is not installed. This feature needs the extra "
            f"[{','.join(extras)}]: pip install {packages}"
        ) from error
