"""Image encoders.

Each is a module with `pixels(image)`, a `forward` from stacked pixels to features of shape
(pictures, `tokens`, `width`), and those two numbers.
"""

from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image, ImageOps
from torch import Tensor, nn
from transformers import AutoModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from chainofimages._tasks import COURSES

SAFELY: dict[str, Any] = {"trust_remote_code": False, "use_safetensors": True}


def with_lora(model: Any, rank: int, task_type: str | None = None) -> Any:
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type=task_type
    )
    return get_peft_model(model, config)


class PretrainedEncoder(nn.Module):
    """A transformers vision model, such as CLIP, ViT or DINOv2, with a token for each patch."""

    def __init__(self, name: str, rank: int) -> None:
        super().__init__()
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


def load_encoder(name: str, rank: int) -> Any:
    if name in COURSES:
        return COURSES[name].load("encoder", "local").Encoder()
    return PretrainedEncoder(name, rank)
