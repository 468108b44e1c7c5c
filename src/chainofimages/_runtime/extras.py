"""Optional dependencies, and the command that installs them."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from chainofimages._core.errors import ChainOfImagesError

_importing: list[int] = []  # the threads that are within `needs`
_LONGEST_IMPORT = 60  # seconds


class MissingExtraError(ChainOfImagesError, ImportError):
    """A feature's packages are not installed."""

    retryable = True


def _switch_off_telemetry() -> None:
    """onnxruntime reports to its maker unless this is set before it is imported."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _finish_imports() -> None:
    """A child that is forked while another thread imports would wait for that import for ever."""
    deadline = time.monotonic() + _LONGEST_IMPORT
    while set(_importing) - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.01)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_imports)


@contextmanager
def needs(*extras: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs `extras`."""
    _switch_off_telemetry()  # Other libraries import onnxruntime too, wherever it is installed.
    _importing.append(threading.get_ident())
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. This feature needs the extra "
            f"[{','.join(extras)}]: pip install {' '.join(sorted(_packages(extras)))}"
        ) from error
    finally:
        _importing.remove(threading.get_ident())


def _packages(extras: tuple[str, ...]) -> set[str]:
    """The command names the packages themselves, so it works however this one was installed."""
    from importlib.metadata import PackageNotFoundError, requires

    try:
        lines = requires("chainofimages") or []
    except PackageNotFoundError:  # as on a Ray node that was only sent the code
        return {f'"/path/to/clone[{",".join(extras)}]"'}
    wanted = re.compile(rf"extra == .({'|'.join(extras)}).$")
    return {f'"{line.split(";")[0].strip()}"' for line in lines if wanted.search(line)}


def require(extra: str, *modules: str) -> None:
    """Give the install command now, for libraries that only a worker imports."""
    with needs(extra):
        for module in modules:
            if find_spec(module) is None:
                raise ModuleNotFoundError(name=module)
