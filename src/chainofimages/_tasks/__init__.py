"""The bundled tasks. Each is one folder and one line of `BUNDLES`, and is imported when named.

| In its folder | Gives |
|---|---|
| `drawer.py` with `Drawer` | `from_pretrained(NAME)` |
| `symllm/`, a checkpoint | `from_pretrained("symllm-NAME")` |
| `training.py` with `train` | `chainofimages train NAME-reader` |
| `transcripts.py` with `TRANSCRIPT_TASKS`, `encoder.py` with `Encoder` | A recipe's `task` and `encoder` |
| `recipes/*.toml` | `chainofimages train RECIPE` |
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from chainofimages._runtime.extras import needs
from chainofimages._tasks.transcripts import TranscriptTask


@dataclass(frozen=True)
class Bundle:
    name: str
    benchmark: str  # the CoIEval task that it answers
    extras: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()  # its courses besides the one of its own name

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    def load(self, module: str, *extras: str) -> Any:
        with needs(*extras, *self.extras):
            return import_module(f"{__name__}.{self.name}.{module}")


BUNDLES = (
    Bundle("geometry", "intersect_geometry", variants=("geometry-paper", "geometry-words")),
    Bundle("chess", "checkmate_in_one", extras=("chess",), variants=("chess-moves",)),
)

DRAWERS = {bundle.name: bundle for bundle in BUNDLES}
TRANSCRIPT_TASKS = {name: bundle for bundle in BUNDLES for name in (bundle.name, *bundle.variants)}


def checkpoints() -> dict[str, Path]:
    folders = {f"symllm-{bundle.name}": bundle.folder / "symllm" for bundle in BUNDLES}
    return {name: folder for name, folder in folders.items() if folder.is_dir()}


def recipes() -> dict[str, Path]:
    return {path.stem: path for b in BUNDLES for path in sorted(b.folder.glob("recipes/*.toml"))}


def transcript_task(task: str) -> TranscriptTask:
    course: TranscriptTask = TRANSCRIPT_TASKS[task].load("transcripts").TRANSCRIPT_TASKS[task]
    return course
