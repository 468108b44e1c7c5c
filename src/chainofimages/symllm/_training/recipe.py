"""A recipe: everything that decides what training produces."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.stored import StrPath
from chainofimages._inputs.files import read_text
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_code import names_code
from chainofimages._svg.limits import MAX_SIZE
from chainofimages._tasks import TRANSCRIPT_TASKS, recipes, transcript_task
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.symllm._keys import typed

RECIPES = recipes()
_LATER = ("generator", "layers", "width", "start", "memory", "mix")


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where examples come from: a recipe's own keys, or one entry of its `mix`."""

    task: str = ""
    data: str = ""
    generator: str = ""
    prefix: str = ""
    examples: int = 0


@dataclass(frozen=True, kw_only=True)
class Recipe(Source):
    """The documentation's page on training describes each key."""

    base_model: str = ""
    layers: int = 0
    width: int = 128
    start: str = ""
    encoder: str = ""
    images: bool = True
    memory: int = 0
    size: int = 448
    rasterizer: str = "resvg"
    mix: list[dict[str, Any]] = field(default_factory=list)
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
    trackers: list[str] = field(default_factory=list)

    def sources(self) -> list[Source]:
        return [Source(**entry) for entry in self.mix] or [self]

    def shared_task(self) -> str:
        found = {source.task for source in self.sources()}
        return found.pop() if len(found) == 1 else ""

    def shared_prefix(self) -> str:
        """Where the sources' prefixes differ, the model learns to write them."""
        found = {transcript_task(s.task).prefix if s.task else s.prefix for s in self.sources()}
        return found.pop() if len(found) == 1 else ""

    def make_rasterizer(self) -> CairoSVG | Resvg:
        return CairoSVG() if self.rasterizer == "cairo" else Resvg()

    def settings(self) -> dict[str, Any]:
        """What a resumed run must share. Version 1 of the state knows none of `_LATER`."""
        found, usual = asdict(self), asdict(Recipe())
        unused = [key for key in _LATER if found[key] == usual[key]]
        return {
            k: v for k, v in found.items() if k not in (*unused, "checkpoint_every", "trackers")
        }


def load_recipe(source: StrPath, overrides: Mapping[str, Any]) -> Recipe:
    path = RECIPES.get(str(source), Path(source))
    if not path.is_file():
        raise ChainOfImagesError(f"{source} is not a file, nor one of {', '.join(RECIPES)}.")
    try:
        given = typed(Recipe, tomllib.loads(read_text(path)), source)
    except tomllib.TOMLDecodeError as error:
        raise ChainOfImagesError(f"{source} is not valid TOML: {error}") from error
    overrides = {key: str(v) if isinstance(v, Path) else v for key, v in overrides.items()}
    overrides = typed(Recipe, overrides, source)
    keys = _placed(given, path.parent, source) | _placed(overrides, Path(), source)
    if keys.get("layers"):
        keys = {"lora_rank": 0, "quantize": False} | keys
    if keys.get("start"):
        keys = _going_on(keys, source)
    recipe = Recipe(**keys)
    if fault := next((fault for holds, fault in _rules(recipe) if not holds), None):
        raise ChainOfImagesError(f"{source}: {fault}.")
    return recipe


def _placed(keys: dict[str, Any], folder: Path, source: StrPath) -> dict[str, Any]:
    """The keys, with the paths among them taken from `folder`."""
    for key in keys.keys() & {"base_model", "encoder", "start", "data", "generator"}:
        name, colon, attribute = str(keys[key]), "", ""
        if names_code(name):
            name, colon, attribute = name.rpartition(":")
        is_folder = not colon and name not in TRANSCRIPT_TASKS and (folder / name).is_dir()
        if name and (key == "data" or is_folder or name.endswith(".py")):
            keys[key] = f"{(folder / name).resolve()}{colon}{attribute}"
    if "mix" in keys:
        if not all(isinstance(entry, dict) for entry in keys["mix"]):
            raise ChainOfImagesError(f"{source}: each entry of mix must be a table, as [[mix]] is.")
        keys["mix"] = [_placed(typed(Source, e, source), folder, source) for e in keys["mix"]]
    return keys


def _going_on(keys: dict[str, Any], source: StrPath) -> dict[str, Any]:
    """The model's shape is that of the checkpoint that it starts from."""
    with needs("train"):
        from chainofimages.symllm._checkpoint import read_config

    config = asdict(read_config(keys["start"]))
    kept = {key: config[key] for key in ("base_model", "encoder", "quantize", "lora_rank")}
    kept["images"] = bool(config["encoder"])
    if names_code(kept["encoder"]):  # which only a recipe may name
        if not names_code(keys.get("encoder", "")):
            raise ChainOfImagesError(f"{source}: give the encoder that {keys['start']} has.")
        del kept["encoder"]
    for key, value in kept.items():
        if keys.get(key, value) != value:
            raise ChainOfImagesError(f"{source}: {keys['start']} has {key} = {value!r}.")
    usual = {"size": config["size"], "memory": config["memory"]}
    return usual | keys | kept


def _rules(recipe: Recipe) -> Iterator[tuple[object, str]]:
    """What must hold, and what to say if it does not."""
    for key, value in vars(recipe).items():
        if type(value) in (int, float):
            optional = getattr(Recipe, key) == 0 or key in ("validation", "lora_rank")
            yield 0 < value < math.inf or (optional and value == 0), f"{key} cannot be {value}"
    yield recipe.base_model or recipe.layers or recipe.start, "base_model is missing"
    yield (
        not (recipe.layers and (recipe.base_model or recipe.start)),
        ("layers makes a new model, so it cannot go with base_model or start"),
    )
    yield not (recipe.layers and recipe.lora_rank), "a new model takes no lora_rank"
    yield recipe.width % 32 == 0, "width must be a multiple of 32"
    yield recipe.lora_rank or not recipe.quantize, "lora_rank = 0 needs quantize = false"
    yield recipe.encoder or not recipe.images, "encoder is missing"
    own = [key for key in vars(Source()) if getattr(recipe, key)]
    yield not (recipe.mix and own), f"with mix, each entry has its own {', '.join(own)}"
    for part in recipe.sources():
        yield part.task or part.data or part.generator, "give a task, a generator, or data"
        yield not (part.generator and (part.task or part.data)), "a generator needs no task or data"
        yield (
            not part.task or part.task in TRANSCRIPT_TASKS,
            f"task must be one of {', '.join(TRANSCRIPT_TASKS)}",
        )
        yield not (part.task and part.prefix), "a task has its own prefix"
        course = transcript_task(part.task) if part.task else None
        endless = part.generator or (course and course.generated and not part.data)
        yield part.examples > 0 or not (endless or part.examples), "examples is missing"
        if course:
            yield not course.cues or recipe.shared_task(), f"{part.task} mixes with no other task"
            needed = "1 or more" if course.cues else "0"
            yield bool(course.cues) == bool(recipe.memory), f"{part.task} needs memory of {needed}"
        captioned = (
            course and course.captioned and recipe.encoder == TRANSCRIPT_TASKS[part.task].name
        )
        yield (
            captioned or not recipe.alignment,
            ("alignment needs a task with captions, and its encoder"),
        )
    yield recipe.rasterizer in ("resvg", "cairo"), 'rasterizer must be "resvg" or "cairo"'
    yield recipe.size <= MAX_SIZE, f"size cannot be above {MAX_SIZE}"
