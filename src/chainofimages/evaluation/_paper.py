"""The accuracies, in percent, of Tables 1 to 3 in arXiv 2311.09241: by task, method and level."""

_SHAPES = [f"{count} shapes" for count in range(2, 7)]
_MOVES = [f"{start + 1}–{start + 10} moves" for start in range(0, 100, 10)]


def _row(levels: list[str], *figures: float) -> dict[str, float]:
    return dict(zip(levels, figures, strict=True))


PAPER = {
    "intersect_geometry": {
        "text": _row(_SHAPES, 90.75, 48.25, 27.75, 23.25, 16.0),
        "images": _row(_SHAPES, 95.5, 85.75, 64.25, 47.75, 33.25),
    },
    "checkmate_in_one": {
        "text": _row(_MOVES, 19.71, 29.03, 26.3, 28.47, 35.15, 33.01, 36.94, 50.0, 50.0, 33.33),
        "images": _row(_MOVES, 41.73, 39.94, 32.9, 40.28, 40.36, 53.59, 68.47, 83.33, 75.0, 66.66),
    },
    "location": {"text": {"all": 73.63}, "SDXL": {"all": 77.78}, "DALL·E 3": {"all": 82.29}},
    "unusual": {"text": {"all": 90.4}, "SDXL": {"all": 100.0}, "DALL·E 3": {"all": 100.0}},
}
