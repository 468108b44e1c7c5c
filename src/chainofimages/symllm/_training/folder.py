"""The folder that a run writes to, which may hold files of the user's, and its model card."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.user_code import names_code
from chainofimages.symllm import _checkpoint
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.stages import (
    IGNORES_PICTURES,
    PICTURE_STATE,
    STATE,
    ignores_pictures,
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = path / "README.md"
        self.work = path / "training"  # what is needed only to resume
        self.new_model = self.work / "base"  # the first weights of one trained from scratch
        self._claim = self.work / ".chainofimages"

    def has_state(self) -> bool:
        return (self.work / STATE).exists() or (self.work / PICTURE_STATE).exists()

    def claim(self) -> None:
        """Mark `new_model` as this run's own, before there is any state to show that."""
        self.work.mkdir(parents=True, exist_ok=True)
        self._claim.touch()

    def check_is_free(self) -> None:
        """Refuse to start if a file that the run writes is there, and is not the run's own."""
        if self.path.exists() and not self.path.is_dir():
            raise ChainOfImagesError(f"{self.path} is a file, and a checkpoint needs a folder.")
        is_finished = (self.path / _checkpoint.CONFIG).exists()
        if is_finished and not self.has_state():
            raise ChainOfImagesError(
                f"{self.path} already holds a checkpoint; choose another folder."
            )
        at_risk = [] if is_finished else [self.card]  # The card is written last.
        if not self.has_state():
            at_risk += _checkpoint.files_in(self.path)
            if not self._claim.exists():
                at_risk.append(self.new_model)
        for path in at_risk:
            if os.path.lexists(path):
                raise ChainOfImagesError(
                    f"Training would replace {path}, which it did not write. Choose another folder."
                )


def write_card(recipe: Recipe, figures: Mapping[str, float], steps: int, path: Path) -> None:
    """`steps` is how many were run."""
    base = recipe.vlm or recipe.base_model
    is_local = Path(base).is_absolute()
    data = ModelCardData(
        library_name="peft" if recipe.vlm else "chainofimages",
        base_model=base if base and not is_local else None,
        tags=["lora" if recipe.vlm else "symllm", "chain-of-images"],
    )
    settings = recipe.settings() | {"steps": steps}
    if recipe.steps:  # They take the place of epochs.
        del settings["epochs"]
    keys = [
        f"{key} = {json.dumps(_shown(value))}" for key, value in settings.items() if value != ""
    ]
    does = "writes SVG and answers from the pictures"
    needed = [
        f"It needs `{_shown(name)}`, which is not in this folder.\n"
        for name in (base, recipe.encoder if recipe.images else "", recipe.task)
        if names_code(name) or Path(name).is_absolute()
    ]
    lines = [
        f"---\n{data.to_yaml()}\n---",
        "# A VLM that is tuned to draw and look\n"
        if recipe.vlm and recipe.images
        else "# A checkpoint of chainofimages\n",
        f"This model {does if recipe.images else 'is a text baseline, and sees no picture'}.",
        "Load it by its folder or hub id:\n",
        f"```python\n{_loading(recipe)}\nchain = system.run(question)\n```\n",
        *needed,
        *([f"\n## On {recipe.validation} held-out examples\n"] if figures else []),
        *(f"- {name}: {value:.4g}" for name, value in figures.items()),
        *([f"\n{IGNORES_PICTURES}"] if ignores_pictures(figures) else []),
        "\n## Recipe\n\n```",
        *keys,
        "```\n",
    ]
    ModelCard("\n".join(lines)).save(path)


def _loading(recipe: Recipe) -> str:
    start = "from chainofimages import ChainOfImages\n"
    own = ", encoder=YourEncoder" if names_code(recipe.encoder) else ""
    own += ", task=YOUR_TASK" if names_code(recipe.task) else ""
    if recipe.vlm or not own:
        return f"{start}\nsystem = ChainOfImages.from_pretrained(name)"
    return (
        f"{start}from chainofimages.drawers import SyMLLM\n\n"
        f"system = ChainOfImages(drawer=SyMLLM.from_pretrained(name{own}))"
    )


def _shown(value: object) -> object:
    """A card is made to be shared, so it names files without their folders."""
    if isinstance(value, list):
        return list(map(_shown, value))
    if isinstance(value, dict):
        return {key: _shown(entry) for key, entry in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
