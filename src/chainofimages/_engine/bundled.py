"""The short names of what ships in `_tasks/`. Each stands for code or a file, as a user's would."""

import pkgutil
from pathlib import Path
from typing import Any, NamedTuple

from chainofimages._runtime.extras import needs

_FOLDER = Path(__file__).parents[1] / "_tasks"


class Code(NamedTuple):
    name: str  # module:name, within `_tasks`
    extras: tuple[str, ...] = ()

    def load(self) -> Any:
        with needs(*self.extras):
            return pkgutil.resolve_name(f"chainofimages._tasks.{self.name}")


# For `ChainOfImages.from_pretrained`, and the CoIEval task that each answers.
DRAWERS = {
    "geometry": Code("geometry.drawer:GeometryDrawer", ("readers",)),
    "chess": Code("chess.drawer:MateDrawer", ("readers", "chess")),
}
DRAWER_OF_BENCHMARK = {"intersect_geometry": "geometry", "checkmate_in_one": "chess"}
# For a recipe's `task` and `encoder`.
TASKS = {
    "geometry": Code("geometry.transcripts:SUMS"),
    "geometry-general": Code("geometry.transcripts:GENERAL"),
    "geometry-paper": Code("geometry.transcripts:PAPER"),
    "geometry-words": Code("geometry.transcripts:WORDS"),
    "chess": Code("chess.transcripts:WHOLE_BOARDS", ("chess",)),
    "chess-moves": Code("chess.transcripts:MOVES", ("chess",)),
    "chess-general": Code("chess.transcripts:GENERAL", ("chess",)),
}
ENCODERS = {
    "geometry": Code("geometry.encoder:CrossingEncoder", ("local",)),
    "chess": Code("chess.encoder:MateEncoder", ("local", "chess")),
    "chess-moves": Code("chess.piece_encoder:PieceEncoder", ("local", "chess")),
}
# For `chainofimages train`.
READER_TRAINERS = {
    "geometry-reader": Code("geometry.training.reader:train", ("train", "cairo")),
    "chess-reader": Code("chess.training.reader:train", ("train", "cairo", "chess")),
}


def checkpoints() -> dict[str, Path]:
    """`geometry/symllm-general` is "symllm-geometry-general"."""
    return {
        folder.name.replace("symllm", f"symllm-{task}"): folder
        for task in DRAWERS
        for folder in sorted(_FOLDER.glob(f"{task}/symllm*"))
    }


def recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*/recipes/*.toml"))}
