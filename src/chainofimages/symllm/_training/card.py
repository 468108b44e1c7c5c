"""A finished checkpoint's model card."""

import json
from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from chainofimages._runtime.user_code import names_code
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.validation import IGNORES_PICTURES, ignores_pictures


def write_card(recipe: Recipe, figures: Mapping[str, float], path: Path) -> None:
    local = not recipe.base_model or Path(recipe.base_model).is_absolute()
    data = ModelCardData(
        library_name="chainofimages",
        base_model=None if local else recipe.base_model,
        tags=["symllm", "chain-of-images"],
    )
    keys = [
        f"{key} = {json.dumps(_shown(value))}"
        for key, value in recipe.settings().items()
        if value != ""
    ]
    own = ", encoder=YourEncoder" if names_code(recipe.encoder) else ""
    own += ", task=YOUR_TASK" if names_code(recipe.task) else ""
    lines = [
        f"---\n{data.to_yaml()}\n---",
        "# A SyMLLM checkpoint\n",
        "This model writes SVG and answers from the pictures. Load it by its folder or hub id:\n",
        "```python",
        "from chainofimages import ChainOfImages",
        "from chainofimages.drawers import SyMLLM\n",
        f"drawer = SyMLLM.from_pretrained(name{own})",
        "chain = ChainOfImages(drawer=drawer).run(question)",
        "```\n",
        f"## At the end of training\n\nValidation is on {recipe.validation} held-out examples.\n",
        *(f"- {name}: {value:.4g}" for name, value in figures.items()),
        *([f"\n{IGNORES_PICTURES}"] if ignores_pictures(figures) else []),
        "\n## Recipe\n\n```",
        *keys,
        "```\n",
    ]
    ModelCard("\n".join(lines)).save(path)


def _shown(value: object) -> object:
    """A card is made to be shared, so it names files without their folders."""
    if isinstance(value, list):
        return list(map(_shown, value))
    if isinstance(value, dict):
        return {key: _shown(entry) for key, entry in value.items()}
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
