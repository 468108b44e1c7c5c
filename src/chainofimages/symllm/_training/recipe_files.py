"""Read a recipe from its TOML file, and fill in what the file leaves out."""

import sys
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import StrPath
from chainofimages._engine.bundled import ENCODERS, TASKS, recipes
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_code import names_code
from chainofimages._runtime.user_files import read_text
from chainofimages.symllm._keys import check_keys
from chainofimages.symllm._training.recipe import VLM_KEYS, Recipe, Source

_PATH_KEYS = ("vlm", "base_model", "encoder", "start", "data", "generator", "task")
_SHAPE_KEYS = (
    *("base_model", "encoder", "encoder_layers", "picture_tokens", "picture_grid"),
    *("pictures_first", "quantize", "lora_rank"),
)

# What a recipe gets when it names no language model, or no encoder. These learn in minutes on a
# CPU.
_DEFAULT_MODEL = {"layers": 4, "batch_size": 16, "accumulation": 1, "learning_rate": 2e-3}
_DEFAULT_ENCODER = {"encoder": "microsoft/resnet-18", "size": 224}
_FOR_A_VLM = {"quantize": False, "batch_size": 4, "accumulation": 1, "epochs": 2, "validation": 8}
_RATE_TIMES_WIDTH, _HIGHEST_RATE = 0.85, 2e-3  # 1.5e-3 for SmolVLM-256M, and 2e-4 at 7B
# What a new language model, and a convolutional encoder, get in place of the usual defaults.
_FOR_A_NEW_MODEL = {"lora_rank": 0, "quantize": False}
_FOR_CONVOLUTIONS = {"encoder_layers": 2, "picture_tokens": 1, "picture_epochs": 2}
_FOR_A_GRID = {"picture_tokens": 0, "picture_epochs": 0}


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
