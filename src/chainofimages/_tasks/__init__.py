"""The bundled tasks. Each is one folder and one entry of `BUNDLES`, and is imported when named.

| In its folder | Gives |
|---|---|
| `drawer.py`, with `Drawer` | `from_pretrained(NAME)` |
| `symllm/` or `symllm-X/`, a checkpoint | `from_pretrained("symllm-NAME")` or `"symllm-NAME-X"` |
| `transcripts.py`, with `TRANSCRIPT_TASKS` | A recipe's `task` |
| `encoder.py`, with `Encoder` | A recipe's `encoder` |
| `training/reader.py`, with `train` | `chainofimages train NAME-reader` |
| `training/recipes/*.toml` | `chainofimages train RECIPE` |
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
    variants: tuple[str, ...] = ()  # its transcript tasks, besides the one of its own name

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    def load(self, module: str, *extras: str) -> Any:
        with needs(*extras, *self.extras):
            return import_module(f"{__name__}.{self.name}.{module}")


BUNDLES = (
    Bundle(
        "geometry",
        "intersect_geometry",
        variants=("geometry-general", "geometry-paper", "geometry-words"),
    ),
    Bundle(
        "chess", "checkmate_in_one", extras=("chess",), variants=("chess-moves", "chess-general")
    ),
)

DRAWERS = {bundle.name: bundle for bundle in BUNDLES}
BUNDLE_OF_TASK = {name: bundle for bundle in BUNDLES for name in (bundle.name, *bundle.variants)}


def checkpoints() -> dict[str, Path]:
    return {
        folder.name.replace("symllm", f"symllm-{bundle.name}"): folder
        for bundle in BUNDLES
        for folder in sorted(bundle.folder.glob("symllm*"))
    }


def recipes() -> dict[str, Path]:
    return {
        path.stem: path
        for bundle in BUNDLES
        for path in sorted(bundle.folder.glob("training/recipes/*.toml"))
    }


def transcript_task(name: str) -> TranscriptTask:
    task: TranscriptTask = BUNDLE_OF_TASK[name].load("transcripts").TRANSCRIPT_TASKS[name]
    return task
