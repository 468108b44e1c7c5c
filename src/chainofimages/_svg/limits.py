"""What one drawing may contain. The documentation's page on limits repeats these.

They are cheap to check, and they shield a rasterizer that runs in the user's own process. What a
drawing costs to paint is not guessed: a worker's deadline and memory cap bound that.
"""

MAX_SIZE = 4096  # pixels on the longer side
MAX_CHARS = 2_000_000
MAX_DEPTH = 64  # levels of nesting, counted through <use> and other references
MAX_ELEMENTS = 100_000
MAX_COPIES = 300_000  # elements, counting those of a definition each time that it is used
MAX_LETTERS = 100_000
MAX_EMBEDDED_PIXELS = 100_000_000
MAX_NUMBER = 1e15
MIN_CLOSE_UP = 0.001
SECONDS = 10.0  # to clean one drawing, and by default to render it


def check_size(size: int) -> None:
    if not isinstance(size, int) or not 1 <= size <= MAX_SIZE:
        raise ValueError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}.")
