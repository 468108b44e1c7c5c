"""What one drawing may contain. The documentation's page on limits repeats these."""

MAX_SIZE = 4096  # pixels on the longer side
MAX_CHARS = 2_000_000
MAX_DEPTH = 64  # levels of nesting, counted through <use> and other references
MAX_ELEMENTS = 10_000  # counting each copy made by <use>, markers and patterns
MAX_POINTS = 100_000  # in paths and polygons, likewise
MAX_LETTERS = 20_000
MAX_STYLE_CHARS = 100_000
MAX_STYLE_MATCHES = 200_000  # selectors times elements
MAX_NUMBER = 1e15
MAX_REACH = 4e6  # pixels from the canvas; Cairo's fixed-point coordinates end at twice this
MAX_WORK = 4e9  # estimated nanoseconds of painting
MIN_CLOSE_UP = 0.001
