"""Image encoders.

Each is a module with `pixels(image)`, a `forward` from stacked pixels to features of shape
(pictures, `tokens`, `width`), and those two numbers.
"""

from collections.abc import Callable
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image, ImageOps
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._tasks import TRANSCRIPT_TASKS, transcript_task
from chainofimages.symllm._language_model import SAFELY

_RANK = 16  # of an encoder's adapter, where the language model has none


def with_lora(model: Any, rank: int, task_type: str | None = None) -> Any:
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type=task_type
    )
    return get_peft_model(model, config)


class PretrainedEncoder(nn.Module):
    """A transformers vision model, such as CLIP, ViT or DINOv2, with a token for each patch."""

    def __init__(self, name: str, rank: int) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        vision = getattr(config, "vision_config", config)
        if not hasattr(vision, "patch_size") or not hasattr(vision, "num_attention_heads"):
            raise ChainOfImagesError(
                f"{name} is a {config.model_type} model. encoder must be a vision transformer, "
                "such as CLIP, ViT or DINOv2, or your own class as module:Class."
            )
        model = AutoModel.from_pretrained(name, dtype=torch.float32, **SAFELY)
        self.processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        self.model = with_lora(getattr(model, "vision_model", model), rank)
        with torch.no_grad():
            probe = self(self.pixels(Image.new("RGB", (8, 8)))[None])
        self.tokens, self.width = probe.shape[1:]

    def pixels(self, image: Image.Image) -> Tensor:
        # A processor would crop the drawing's edges away, so it is given its final size instead.
        wanted = getattr(self.processor, "crop_size", None) or self.processor.size
        side = wanted["height"] if "height" in wanted else wanted["shortest_edge"]
        square = ImageOps.pad(image, (side, side), color="white")
        processed = self.processor(square, do_resize=False, return_tensors="pt")
        return processed["pixel_values"][0]  # type: ignore[no-any-return]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pixel_values=pixels).last_hidden_state  # type: ignore[no-any-return]


def load_encoder(name: str, rank: int, own: Callable[[], Any] | None) -> Any:
    if own is not None:
        encoder = own()
        wanted = ("pixels", "tokens", "width")
        if not isinstance(encoder, nn.Module) or not all(hasattr(encoder, key) for key in wanted):
            raise ChainOfImagesError(
                f"{name} must make a torch module that has pixels(image), tokens and width."
            )
        return encoder
    if name in TRANSCRIPT_TASKS:
        return TRANSCRIPT_TASKS[name].load(transcript_task(name).encoder, "local").Encoder()
    return PretrainedEncoder(name, rank or _RANK)
