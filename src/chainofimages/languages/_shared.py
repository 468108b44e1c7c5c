"""What the bundled languages share."""

from collections.abc import Callable

from chainofimages._core.errors import DrawingError
from chainofimages._runtime import workers
from chainofimages._svg.limits import MAX_CHARS

SIDE = 448  # Each is laid out for the default size, with letters of at least 12 px.
COLOURS = ("#1f63c6", "#e8590c", "#2b8a3e", "#c2255c", "#7048e8", "#0c8599", "#8d6e00", "#495057")
_SECONDS = 30.0  # with the time that a library takes to load


def in_worker(function: Callable[..., str], source: str, *arguments: object) -> str:
    if not source.strip():
        raise DrawingError("The source is empty.")
    if len(source) > MAX_CHARS:
        raise DrawingError(f"The source has more than {MAX_CHARS:,} characters.")
    text = str(source).encode(errors="replace").decode()  # models can emit half a surrogate pair
    return workers.call(function, text, *arguments, seconds=_SECONDS)
