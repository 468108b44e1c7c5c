"""SyMLLM: a language model that writes SVG and looks at its own drawings.

`train` makes one, for any task. The drawer is `chainofimages.drawers.SyMLLM`.
"""

from typing import Any

from chainofimages import StrPath
from chainofimages._runtime.extras import needs
from chainofimages.symllm._task import Example, Lesson, TranscriptTask, Turn

__all__ = ["Example", "Lesson", "TranscriptTask", "Turn", "train"]


def train(recipe: StrPath, out: StrPath, **overrides: Any) -> None:
    """Train a checkpoint, or tune a `vlm`, into the folder `out`, or resume the run that is there.

    Args:
        recipe: A TOML file, or the name of a bundled recipe, such as `"geometry-general"`.
        overrides: Replace the recipe's keys. `images=False` trains the paper's text baseline.
    """
    from chainofimages.symllm._training.recipe import load_recipe

    settings = load_recipe(recipe, overrides)
    with needs("train"):
        if settings.vlm:
            from chainofimages.symllm._tuning import run
        else:
            from chainofimages.symllm._training.trainer import run
        run(settings, out)
