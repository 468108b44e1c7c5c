"""A recipe: everything that decides what training produces, as read from its TOML file."""

import math
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._engine.bundled import ENCODERS, TASKS, recipes
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_files import names_code, read_text
from chainofimages._svg.limits import MAX_SIZE
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm._config import check_keys
from chainofimages.symllm._task import task_named

VLM_KEYS = (  # all that a recipe with `vlm` may have
    *("vlm", "task", "data", "generator", "examples", "mix", "images", "size", "rasterizer"),
    *("validation", "max_question_chars", "quantize", "lora_rank", "batch_size", "accumulation"),
    *("epochs", "steps", "learning_rate", "seed", "gradient_checkpointing", "checkpoint_every"),
    "trackers",
)
_WIDTH_OF_A_HEAD = 32
_MAY_BE_ZERO = ("validation", "lora_rank")  # beside the keys whose default is zero
# These do not change what is learned, so a resumed run may change them.
_FREE_KEYS = ("checkpoint_every", "trackers", "compile", "gradient_checkpointing")
# The first release had none of these, so a run's stored settings have them only if they are set.
_LATER_KEYS = (
    *("generator", "layers", "width", "start", "memory", "mix", "encoder_layers"),
    *("picture_tokens", "picture_epochs", "picture_batch_size", "easy_first", "freeze_encoder"),
    *("picture_grid", "pictures_first", "steps", "plain_svg", "vlm"),
)
_PATH_KEYS = ("vlm", "base_model", "encoder", "start", "data", "generator", "task")
_SHAPE_KEYS = (
    *("base_model", "encoder", "encoder_layers", "picture_tokens", "picture_grid"),
    *("pictures_first", "quantize", "lora_rank"),
)
# What a recipe gets when it names no language model, or no encoder. These learn in minutes on a
# CPU.
_DEFAULT_MODEL = {"layers": 4, "batch_size": 16, "accumulation": 1, "learning_rate": 2e-3}
_DEFAULT_ENCODER = {"encoder": "microsoft/resnet-18", "size": 224}
_FOR_A_VLM = {"quantize": False, "batch_size": 2, "accumulation": 1, "epochs": 2, "validation": 8}
_RATE_TIMES_WIDTH, _HIGHEST_RATE = 0.85, 2e-3  # 1.5e-3 for SmolVLM-256M, and 2e-4 at 7B
# What a new language model, and a convolutional encoder, get in place of the usual defaults.
_FOR_A_NEW_MODEL = {"lora_rank": 0, "quantize": False}
_FOR_CONVOLUTIONS = {"encoder_layers": 2, "picture_tokens": 1, "picture_epochs": 2}
_FOR_A_GRID = {"picture_tokens": 0, "picture_epochs": 0}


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

    vlm: str = ""
    base_model: str = ""
    layers: int = 0
    width: int = 128
    start: str = ""
    encoder: str = ""
    encoder_layers: int = 0
    picture_tokens: int = 0
    picture_grid: bool = False
    pictures_first: bool = False
    images: bool = True
    memory: int = 0
    size: int = 448
    rasterizer: str = "resvg"
    plain_svg: bool = False
    mix: list[dict[str, Any]] = field(default_factory=list)
    validation: int = 64
    max_question_chars: int = 0
    quantize: bool = True
    alignment: int = 0
    picture_epochs: float = 0
    picture_batch_size: int = 16
    easy_first: bool = False
    freeze_encoder: bool = False
    lora_rank: int = 16
    batch_size: int = 2
    accumulation: int = 8
    epochs: float = 5
    steps: int = 0
    learning_rate: float = 2e-4
    seed: int = 0
    compile: bool = False
    gradient_checkpointing: bool = False
    checkpoint_every: int = 100
    trackers: list[str] = field(default_factory=list)

    def sources(self) -> list[Source]:
        return [Source(**entry) for entry in self.mix] or [self]

    def shared_task(self) -> str:
        tasks = {source.task for source in self.sources()}
        return tasks.pop() if len(tasks) == 1 else ""

    def shared_prefix(self) -> str:
        """Where the sources' prefixes differ, the model learns to write them."""
        prefixes = {
            task_named(source.task).prefix if source.task else source.prefix
            for source in self.sources()
        }
        return prefixes.pop() if len(prefixes) == 1 else ""

    def settings(self) -> dict[str, Any]:
        """What a resumed run must share with the run that it resumes."""
        settings, defaults = asdict(self), asdict(Recipe())
        unset = [key for key in _LATER_KEYS if settings[key] == defaults[key]]
        for key in (*unset, *_FREE_KEYS):
            del settings[key]
        return {key: value for key, value in settings.items() if key in VLM_KEYS or not self.vlm}

    def check(self) -> None:
        """Raise a ValueError that names the first fault, if there is one."""
        self._check_numbers()
        if self.rasterizer not in BY_NAME:
            raise ValueError(f"rasterizer must be one of {', '.join(BY_NAME)}")
        if not self.vlm:
            self._check_model()
        elif not self.lora_rank:
            raise ValueError("a vlm is tuned with LoRA, so lora_rank cannot be 0")
        own_keys = [key for key in vars(Source()) if getattr(self, key)]
        if self.mix and own_keys:
            raise ValueError(f"with mix, each entry has its own {', '.join(own_keys)}")
        for source in self.sources():
            self._check_source(source)

    def _check_numbers(self) -> None:
        for key, value in vars(self).items():
            if type(value) not in (int, float):
                continue
            if value == 0 and (getattr(Recipe, key) == 0 or key in _MAY_BE_ZERO):
                continue
            if not 0 < value < math.inf:
                raise ValueError(f"{key} cannot be {value}")
        if self.size > MAX_SIZE:
            raise ValueError(f"size cannot be above {MAX_SIZE}")
        if self.width % _WIDTH_OF_A_HEAD:
            raise ValueError(f"width must be a multiple of {_WIDTH_OF_A_HEAD}")

    def _check_model(self) -> None:
        if not (self.base_model or self.layers or self.start):
            raise ValueError("base_model is missing")
        if self.layers and (self.base_model or self.start):
            raise ValueError("layers makes a new model, so it cannot go with base_model or start")
        if self.layers and self.lora_rank:
            raise ValueError("a new model takes no lora_rank")
        if self.quantize and not self.lora_rank:
            raise ValueError("lora_rank = 0 needs quantize = false")
        if self.images and not self.encoder:
            raise ValueError("encoder is missing")
        if self.freeze_encoder and not self.picture_epochs:
            raise ValueError("freeze_encoder needs picture_epochs")
        if self.picture_grid and self.picture_tokens:
            raise ValueError("picture_grid keeps all of a picture's tokens, so picture_tokens is 0")
        if self.pictures_first and not self.memory:
            raise ValueError("pictures_first needs memory of 1 or more")

    def _check_source(self, source: Source) -> None:
        if not (source.task or source.data or source.generator):
            raise ValueError("give a task, a generator, or data")
        if source.generator and (source.task or source.data):
            raise ValueError("a generator needs no task or data")
        if source.examples < 0 or (source.generator and not source.examples):
            raise ValueError("examples is missing")
        if source.task:
            self._check_task(source)
        elif self.alignment:
            raise ValueError("alignment needs a task with captions, and its encoder")

    def _check_task(self, source: Source) -> None:
        if source.task not in TASKS and not names_code(source.task):
            raise ValueError(f"task must be module:name, or one of {', '.join(TASKS)}")
        task = task_named(source.task)
        if source.prefix:
            raise ValueError("a task has its own prefix")
        if task.generated and not (source.examples or source.data):
            raise ValueError("examples is missing")
        if task.cues and not self.shared_task():
            raise ValueError(f"{source.task} mixes with no other task")
        if task.cues and not self.memory:
            raise ValueError(f"{source.task} needs memory of 1 or more")
        if self.memory and not task.cues and source.task in TASKS:
            raise ValueError(f"{source.task} needs memory of 0")
        if self.alignment and self.encoder not in ENCODERS and not names_code(self.encoder):
            raise ValueError("alignment needs a task with captions, and its encoder")


def load_recipe(source: StrPath, overrides: Mapping[str, Any]) -> Recipe:
    path = recipes().get(str(source), Path(source))
    if not path.is_file():
        raise ChainOfImagesError(f"{source} is not a file, nor one of {', '.join(recipes())}.")
    try:
        written = check_keys(Recipe, tomllib.loads(read_text(path)), source)
    except tomllib.TOMLDecodeError as error:
        raise ChainOfImagesError(f"{source} is not valid TOML: {error}") from error
    overrides = {
        k: str(value) if isinstance(value, Path) else value for k, value in overrides.items()
    }
    overrides = check_keys(Recipe, overrides, source)
    print(f"Starting {source}: loading the libraries.", file=sys.stderr, flush=True)
    keys = _with_full_paths(written, path.parent, source)
    keys |= _with_full_paths(overrides, Path(), source)
    try:
        if keys.get("vlm"):
            recipe = Recipe(**_for_a_vlm(keys))
        else:
            recipe = Recipe(
                **(_from_checkpoint(keys) if keys.get("start") else _with_defaults(keys))
            )
        recipe.check()
    except (ValueError, OSError) as error:
        raise ChainOfImagesError(f"{source}: {error}.") from error
    return recipe


def _with_full_paths(keys: dict[str, Any], folder: Path, source: StrPath) -> dict[str, Any]:
    """The keys, with the paths among them taken from `folder`."""
    keys = keys | {key: _full_path(key, keys[key], folder) for key in _PATH_KEYS if keys.get(key)}
    if "mix" in keys:
        if not all(isinstance(entry, dict) for entry in keys["mix"]):
            raise ChainOfImagesError(f"{source}: each entry of mix must be a table, as [[mix]] is.")
        entries = (check_keys(Source, entry, source) for entry in keys["mix"])
        keys["mix"] = [_with_full_paths(entry, folder, source) for entry in entries]
    return keys


def _full_path(key: str, value: str, folder: Path) -> str:
    """A hub id, a module or a bundled name stays as it is."""
    if names_code(value):
        file, _, name = value.rpartition(":")
        return f"{(folder / file).resolve()}:{name}" if file.endswith(".py") else value
    is_folder = value not in ENCODERS | TASKS and (folder / value).is_dir()
    return str((folder / value).resolve()) if key == "data" or is_folder else value


def _for_a_vlm(keys: dict[str, Any]) -> dict[str, Any]:
    if others := [key for key in keys if key not in VLM_KEYS]:
        raise ValueError(f"a recipe with vlm takes no {', '.join(others)}")
    with needs("train"):
        from transformers import AutoConfig
    width = AutoConfig.from_pretrained(keys["vlm"]).get_text_config().hidden_size
    rate = float(f"{min(_RATE_TIMES_WIDTH / width, _HIGHEST_RATE):.2g}")
    return _FOR_A_VLM | {"learning_rate": rate} | keys


def _with_defaults(keys: dict[str, Any]) -> dict[str, Any]:
    if "base_model" not in keys and "layers" not in keys:
        keys = _DEFAULT_MODEL | keys
    if keys.get("layers"):
        keys = _FOR_A_NEW_MODEL | keys
    if keys.get("images", True) and "encoder" not in keys:
        keys = _DEFAULT_ENCODER | keys
    if _names_convolutions(str(keys.get("encoder", ""))):
        keys = _FOR_CONVOLUTIONS | (_FOR_A_GRID if keys.get("picture_grid") else {}) | keys
        keys.setdefault("freeze_encoder", bool(keys["picture_epochs"]))
    return keys


def _names_convolutions(encoder: str) -> bool:
    if not encoder or encoder in ENCODERS or names_code(encoder):
        return False
    with needs("train"):
        from chainofimages.symllm._encoders import is_convolutional
    return is_convolutional(encoder)


def _from_checkpoint(keys: dict[str, Any]) -> dict[str, Any]:
    """The model's shape is that of the checkpoint that it starts from."""
    with needs("train"):
        from chainofimages.symllm._checkpoint import read_config

    config = asdict(read_config(keys["start"]))
    fixed = {key: config[key] for key in _SHAPE_KEYS} | {"images": bool(config["encoder"])}
    if names_code(config["encoder"]):  # Only a recipe may name code to run.
        if not names_code(keys.get("encoder", "")):
            raise ValueError(f"give the encoder that {keys['start']} has")
        del fixed["encoder"]
    for key, value in fixed.items():
        if keys.get(key, value) != value:
            raise ValueError(f"{keys['start']} has {key} = {value!r}")
    inherited = {key: config[key] for key in ("size", "memory", "rasterizer")}
    return inherited | keys | fixed
