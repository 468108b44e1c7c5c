"""Image encoders.

Each is a module with `pixels(image)`, a `forward` from stacked pixels to features of shape
(pictures, `tokens`, `width`), and those two numbers.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image, ImageOps
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor
from transformers.utils.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from chainofimages import ChainOfImagesError
from chainofimages._engine.bundled import ENCODERS
from chainofimages._runtime.pretrained import SAFELY, import_bitsandbytes
from chainofimages.symllm._config import Config
from chainofimages.symllm._language_model import quietly

_RANK = 16  # of an encoder's adapter, where the language model has none


def with_lora(model: Any, rank: int, task_type: str | None = None) -> Any:
    import_bitsandbytes()
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type=task_type
    )
    return get_peft_model(model, config)


class TransformerEncoder(nn.Module):
    """A vision transformer, such as CLIP, ViT or DINOv2, with a token for each patch."""

    def __init__(self, name: str, rank: int, layers: int) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        vision = getattr(config, "vision_config", config)
        if not hasattr(vision, "patch_size") or not hasattr(vision, "num_attention_heads"):
            raise ChainOfImagesError(
                f"{name} is a {config.model_type} model. encoder must be a convolutional network "
                "such as ResNet, a vision transformer such as CLIP, or your own module:Class."
            )
        if layers:
            vision.num_hidden_layers = min(layers, vision.num_hidden_layers)
        with quietly():
            model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **SAFELY)
        self.processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        self.model = with_lora(getattr(model, "vision_model", model), rank)
        self.tokens, self.width = _shape_of_features(self)

    def pixels(self, image: Image.Image) -> Tensor:
        # A processor would crop the drawing's edges away, so it is given its final size instead.
        wanted = getattr(self.processor, "crop_size", None) or self.processor.size
        side = wanted["height"] if "height" in wanted else wanted["shortest_edge"]
        square = ImageOps.pad(image, (side, side), color="white")
        processed = self.processor(square, do_resize=False, return_tensors="pt")
        return processed["pixel_values"][0]  # type: ignore[no-any-return]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pixel_values=pixels).last_hidden_state  # type: ignore[no-any-return]


class ConvolutionalEncoder(nn.Module):
    """A network such as ResNet or ConvNeXt, with a token for each cell of its last feature map.

    It sees pictures at their own size. A convolution does not know where it is, so each token
    also gets its two coordinates. Its stem stays as it is, which more than halves a step's time.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self.model = model.to(memory_format=torch.channels_last)
        self._size = size
        stem = next(model.children())
        stem.requires_grad_(False)
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_DEFAULT_MEAN), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(IMAGENET_DEFAULT_STD), persistent=False)
        self.tokens, self.width = _shape_of_features(self)

    @classmethod
    def pretrained(cls, name: str, layers: int, size: int) -> "ConvolutionalEncoder":
        """With `layers`, only the stem and the first block of so many stages are kept."""
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if layers:
            config.hidden_sizes = config.hidden_sizes[:layers]
            config.num_stages = len(config.hidden_sizes)
            config.depths = [1] * config.num_stages
        # These describe the classifier, and the stages that are gone.
        dropped = ("id2label", "label2id", "out_features", "out_indices", "stage_names")
        settings = {k: v for k, v in config.to_dict().items() if k.lstrip("_") not in dropped}
        config = type(config).from_dict(settings)
        with quietly():
            model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **SAFELY)
        return cls(model, size)

    @classmethod
    def untrained(cls, folder: Path, size: int) -> "ConvolutionalEncoder":
        """The architecture that a checkpoint describes, ready for that checkpoint's weights."""
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        return cls(AutoModel.from_config(config, trust_remote_code=False), size)

    def pixels(self, image: Image.Image) -> Tensor:
        square = ImageOps.pad(image, (self._size, self._size), color="white")
        flat = torch.frombuffer(bytearray(square.tobytes()), dtype=torch.uint8)
        return flat.view(self._size, self._size, 3)

    def forward(self, pixels: Tensor) -> Tensor:
        normalized = ((pixels - self.mean) / self.std).permute(0, 3, 1, 2)
        maps = self.model(pixel_values=normalized).last_hidden_state
        features = maps.permute(0, 2, 3, 1).flatten(1, 2)
        axes = (torch.linspace(-2, 2, cells) for cells in maps.shape[2:])
        coordinates = torch.cartesian_prod(*axes).to(features)
        return torch.cat([features, coordinates.expand(len(features), -1, -1)], dim=2)


def _shape_of_features(encoder: TransformerEncoder | ConvolutionalEncoder) -> tuple[int, int]:
    with torch.no_grad():
        features = encoder.eval()(encoder.pixels(Image.new("RGB", (8, 8)))[None])
    return features.shape[1], features.shape[2]


def is_convolutional(name: str) -> bool:
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    has_stages = hasattr(config, "depths") and hasattr(config, "hidden_sizes")
    return has_stages and not hasattr(config, "num_attention_heads")


def load_encoder(config: Config, own: Callable[[], Any] | None, architecture: Path | None) -> Any:
    """`own` makes the user's encoder. `architecture` is where a checkpoint describes its own."""
    name = config.encoder
    if own is not None:
        encoder = own()
        wanted = ("pixels", "tokens", "width")
        if not isinstance(encoder, nn.Module) or not all(hasattr(encoder, key) for key in wanted):
            raise ChainOfImagesError(
                f"{name} must make a torch module that has pixels(image), tokens and width."
            )
        return encoder
    if name in ENCODERS:
        return ENCODERS[name].load()()
    if architecture is not None:
        return ConvolutionalEncoder.untrained(architecture, config.size)
    if is_convolutional(name):
        return ConvolutionalEncoder.pretrained(name, config.encoder_layers, config.size)
    return TransformerEncoder(name, config.lora_rank or _RANK, config.encoder_layers)
