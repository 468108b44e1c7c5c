"""What a checkpoint says of its model, in `symllm.json`."""

from dataclasses import dataclass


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
