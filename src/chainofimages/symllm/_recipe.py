"""A recipe: everything that decides what training produces."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath
from chainofimages._svg.limits import MAX_SIZE
from chainofimages._tasks import COURSES, course_of, recipes
from chainofimages._util.files import read_text

RECIPES = recipes()


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The documentation's page on training describes each key."""

    base_model: str = ""
    encoder: str = ""
    images: bool = True
    size: int = 448
    rasterizer: str = "resvg"
    task: str = ""
    data: str = ""
    prefix: str = ""
    examples: int = 0
    validation: int = 64
    max_question_chars: int = 0
    quantize: bool = True
    alignment: int = 0
    lora_rank: int = 16
    batch_size: int = 2
    accumulation: int = 8
    epochs: float = 5
    learning_rate: float = 2e-4
    seed: int = 0
    checkpoint_every: int = 100


def typed(kind: type, given: Mapping[str, Any], source: StrPath) -> dict[str, Any]:
    """Check `given` against the fields of the dataclass `kind`."""
    hints = get_type_hints(kind)
    for key, value in given.items():
        if key not in hints:
            close = difflib.get_close_matches(key, list(hints), 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(hints)}."
            raise ChainOfImagesError(f"{source}: unknown key {key!r}. {hint}")
        if type(value) is not hints[key] and (type(value), hints[key]) != (int, float):
            raise ChainOfImagesError(
                f"{source}: {key} must be {hints[key].__name__}, not {value!r}."
            )
    return dict(given)


def load_recipe(source: StrPath, overrides: Mapping[str, Any]) -> Recipe:
    path = RECIPES.get(str(source), Path(source))
    if not path.is_file():
        raise ChainOfImagesError(f"{source} is not a file, nor one of {', '.join(RECIPES)}.")
    try:
        given = typed(Recipe, tomllib.loads(read_text(path)), source)
    except tomllib.TOMLDecodeError as error:
        raise ChainOfImagesError(f"{source} is not valid TOML: {error}") from error
    overrides = {key: str(v) if isinstance(v, Path) else v for key, v in overrides.items()}
    for values, folder in ((given, path.parent), (overrides, Path())):
        for key in ("base_model", "encoder", "data"):
            name = values.get(key)
            local = isinstance(name, str) and name and (key == "data" or name not in COURSES)
            if local and (key == "data" or (folder / values[key]).is_dir()):
                values[key] = str((folder / values[key]).resolve())
    recipe = Recipe(**given | typed(Recipe, overrides, source))

    def require(condition: object, message: str) -> None:
        if not condition:
            raise ChainOfImagesError(f"{source}: {message}.")

    for field in fields(Recipe):
        value = getattr(recipe, field.name)
        if type(value) in (int, float):
            optional = field.default == 0 or field.name == "validation"
            usable = 0 < value < math.inf or (optional and value == 0)
            require(usable, f"{field.name} cannot be {value}")
    require(recipe.base_model, "base_model is missing")
    require(recipe.encoder or not recipe.images, "encoder is missing")
    require(recipe.task or recipe.data, "give a task, or data in JSON Lines")
    require(not recipe.task or recipe.task in COURSES, f"task must be one of {', '.join(COURSES)}")
    require(not (recipe.task and recipe.prefix), "a task has its own prefix")
    course = course_of(recipe.task) if recipe.task else None
    generated = course and course.generated
    require(recipe.examples or recipe.data or not generated, "examples is missing")
    require(recipe.rasterizer in ("resvg", "cairo"), 'rasterizer must be "resvg" or "cairo"')
    captioned = course and course.captioned and recipe.encoder == COURSES[recipe.task].name
    require(
        captioned or not recipe.alignment, "alignment needs a task with captions, and its encoder"
    )
    require(recipe.size <= MAX_SIZE, f"size cannot be above {MAX_SIZE}")
    return recipe
