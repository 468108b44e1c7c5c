"""The one seam from the engine to the layer above: default drawers, and what ships in `_tasks/`.

Each name stands for code or a file, as a user's would, and is loaded only when it is used.
"""

import pkgutil
from pathlib import Path
from typing import Any, NamedTuple

from chainofimages._runtime.extras import needs

_FOLDER = Path(__file__).parents[1] / "_tasks"


class Code(NamedTuple):
    name: str  # module:name, within the package
    extras: tuple[str, ...] = ()

    def load(self) -> Any:
        with needs(*self.extras):
            return pkgutil.resolve_name(f"chainofimages.{self.name}")


PROMPTED_DRAWER = Code("drawers:PromptedDrawer")
SCENE_DRAWER = Code("drawers._scene:SceneDrawer")
TEACHING = Code("drawers._tuned")
TRAINED_DRAWER = Code("drawers._tuned:load_trained")

# For `ChainOfImages.from_pretrained`, and the CoIEval task that each answers.
DRAWERS = {
    "geometry": Code("_tasks.geometry.drawer:GeometryDrawer", ("readers",)),
    "chess": Code("_tasks.chess.drawer:MateDrawer", ("readers", "chess")),
}
DRAWER_OF_BENCHMARK = {"intersect_geometry": "geometry", "checkmate_in_one": "chess"}
# For a recipe's `task` and `encoder`.
TASKS = {
    "geometry": Code("_tasks.geometry.transcripts:SUMS"),
    "geometry-general": Code("_tasks.geometry.transcripts:GENERAL"),
    "geometry-paper": Code("_tasks.geometry.transcripts:PAPER"),
    "geometry-words": Code("_tasks.geometry.transcripts:WORDS"),
    "chess": Code("_tasks.chess.transcripts:WHOLE_BOARDS", ("chess",)),
    "chess-moves": Code("_tasks.chess.transcripts:MOVES", ("chess",)),
    "chess-general": Code("_tasks.chess.transcripts:GENERAL", ("chess",)),
}
ENCODERS = {
    "geometry": Code("_tasks.geometry.network:CrossingEncoder", ("local",)),
    "chess": Code("_tasks.chess.network:MateEncoder", ("local", "chess")),
    "chess-moves": Code("_tasks.chess.network:PieceEncoder", ("local", "chess")),
}
# For `chainofimages train`.
READER_TRAINERS = {
    "geometry-reader": Code("_tasks.geometry.training:train", ("train", "cairo")),
    "chess-reader": Code("_tasks.chess.training.reader:train", ("train", "cairo", "chess")),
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
