"""What a checkpoint says of its model in `symllm.json`, and the check of its or a recipe's keys."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_origin, get_type_hints

from chainofimages import ChainOfImagesError, StrPath


def check_keys(kind: type, given: Mapping[str, Any], source: StrPath) -> dict[str, Any]:
    """Check `given` against the fields of the dataclass `kind`."""
    hints = get_type_hints(kind)
    for key, value in given.items():
        if key not in hints:
            close = difflib.get_close_matches(key, list(hints), 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(hints)}."
            raise ChainOfImagesError(f"{source}: unknown key {key!r}. {hint}")
        wanted = get_origin(hints[key]) or hints[key]
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise ChainOfImagesError(f"{source}: {key} must be {wanted.__name__}, not {value!r}.")
    return dict(given)


@dataclass(frozen=True, kw_only=True)
class Config:
    base_model: str  # empty for one that was trained from scratch
    encoder: str  # empty for the text baseline
    size: int
    task: str
    prefix: str  # given to the canvas; being constant, it takes up none of the model's context
    quantize: bool
    lora_rank: int  # 0 if all of the base is trained, and then kept in the checkpoint
    # Since version 2:
    memory: int = 0  # how many pictures a turn sees; 0 if nothing is ever forgotten
    # Since version 3:
    rasterizer: str = "resvg"
    encoder_layers: int = 0  # 0 for all
    picture_tokens: int = 0  # 0 for as many as the encoder gives
    # Since version 4:
    picture_grid: bool = False  # each of a picture's tokens knows its row and its column
    pictures_first: bool = False  # a turn's pictures come before its cue, and see each other
