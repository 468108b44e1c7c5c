"""Stable Diffusion XL, or any other text-to-image pipeline of diffusers, given a prompt whole."""

import inspect
import os
import re
import threading
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, retryable
from chainofimages._runtime.backends import LocalModel
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import call_repr, digest_of_model, repr_with, unknown

_BASE = "stabilityai/stable-diffusion-xl-base-1.0"
_HAVE_FP16_FILES = (_BASE, "stabilityai/sdxl-turbo")
_TURBO = {"num_inference_steps": 4, "guidance_scale": 0.0}
_SDXL_TURBO = _TURBO | {"width": 512, "height": 512}  # Its own configuration may say 1,024.
_IGNORED_NEGATIVE = (
    "negative_prompt would be ignored: it needs a pipeline that takes one, and guidance above 1."
)
# A pipeline's scheduler has state, and two imaginers may share a pipeline.
_LOCK = threading.Lock()
_PIECE = re.compile(r"\s*\S{1,16}")  # a word, or a stretch of a script that has no spaces
# What `encode_prompt` returns, for Stable Diffusion the first two, and for SDXL all four.
_EMBEDDINGS = (
    "prompt_embeds",
    "negative_prompt_embeds",
    "pooled_prompt_embeds",
    "negative_pooled_prompt_embeds",
)


class SDXL(LocalModel):
    """Paints locally, loading the model at the first call. Needs the `sdxl` extra.

    Settings left out are the pipeline's own. But a turbo model gets 4 steps and no guidance, and
    SDXL Turbo also gets 512 px.

    Args:
        model: The hub id or folder of any text-to-image pipeline, or a pipeline that you have
            loaded, which is used as it is.
        size: The side in pixels, or the width and the height. Each is a multiple of 8.
        seed: The same seed and prompt give the same picture. `None` gives a new one each time.
        device: By default CUDA or Apple's MPS where there is one, otherwise the CPU.
        dtype: By default float16 on a GPU, and float32 on the CPU.
        extra: More arguments for each call of the pipeline.
    """

    def __init__(
        self,
        model: Any = _BASE,
        *,
        steps: int | None = None,
        guidance: float | None = None,
        size: int | tuple[int, int] | None = None,
        negative_prompt: str | None = None,
        seed: int | None = 0,
        device: str | None = None,
        dtype: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        width, height = size if isinstance(size, tuple | list) else (size, size)
        if any(side is not None and (side < 8 or side % 8) for side in (width, height)):
            raise ValueError(f"size must be a multiple of 8, not {size}.")
        self._extra = dict(extra or {})
        if self._extra.get("num_images_per_prompt", 1) != 1 or self._extra.get("n", 1) != 1:
            raise ValueError("A scene is one picture, so num_images_per_prompt must be 1.")
        if negative_prompt and guidance is not None and guidance <= 1:
            raise ValueError(_IGNORED_NEGATIVE)
        self._is_named = isinstance(model, str | os.PathLike)
        self._name = str(model if self._is_named else getattr(model, "name_or_path", None) or "")
        self._pipeline = None if self._is_named else model
        self._seed, self.device, self._dtype = seed, device, dtype
        self._shown = {
            "steps": steps,
            "guidance": guidance,
            "size": size,
            "negative_prompt": negative_prompt,
        }
        given = {
            "num_inference_steps": steps,
            "guidance_scale": guidance,
            "width": width,
            "height": height,
            "negative_prompt": negative_prompt,
        }
        self._arguments = {name: value for name, value in given.items() if value is not None}

    def imagine(self, prompt: str, /) -> Image:
        """Paint all of `prompt`, however long. A picture that failed is a `DrawingError`."""
        with needs("sdxl"):
            import numpy as np
            import torch
            from diffusers.utils.pil_utils import numpy_to_pil

        generator = None if self._seed is None else torch.Generator("cpu").manual_seed(self._seed)
        with scope.taking_turns(_LOCK), torch.no_grad():
            pipeline = self._pipeline = self._pipeline or self._load()
            arguments = with_whole_prompt(pipeline, prompt, self._arguments_for(pipeline))
            output = pipeline(**arguments | {"generator": generator, "output_type": "np"})
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise DrawingError("The pipeline's safety checker refused the picture.")
        if not np.isfinite(output.images).all():
            raise DrawingError('The picture has pixels that are not numbers. Try dtype="float32".')
        image: Image = numpy_to_pil(output.images)[0]
        return image

    def _arguments_for(self, pipeline: Any) -> dict[str, Any]:
        arguments = self._usual_arguments(pipeline) | self._arguments | self._extra
        taken = inspect.signature(pipeline).parameters
        if arguments.get("negative_prompt"):
            # Flux's guidance_scale is of another kind, which has no use for a negative prompt.
            scale = "true_cfg_scale" if "true_cfg_scale" in taken else "guidance_scale"
            guidance = arguments.get(scale, taken[scale].default if scale in taken else 0)
            if "negative_prompt" not in taken or float(guidance) <= 1:
                raise ChainOfImagesError(_IGNORED_NEGATIVE)
        if "callback_on_step_end" in taken:
            arguments.setdefault("callback_on_step_end", _check_the_run)
        return arguments

    def _usual_arguments(self, pipeline: Any) -> dict[str, Any]:
        """Under another name, SDXL Turbo is still known by its schedule."""
        is_ancestral = "Ancestral" in type(pipeline.scheduler).__name__
        is_trailing = pipeline.scheduler.config.get("timestep_spacing") == "trailing"
        name = Path(self._name).name.lower()
        if name == "sdxl-turbo" or (is_ancestral and is_trailing):
            return _SDXL_TURBO
        return _TURBO if "turbo" in name else {}

    def _load(self) -> Any:
        with needs("sdxl"):
            import torch
            from diffusers import AutoPipelineForText2Image

            from chainofimages._runtime import pretrained
        device = pretrained.choose_device(self.device, apple=True)
        usual = "float32" if device.type == "cpu" else "float16"
        dtype = pretrained.choose_dtype(device, self._dtype or usual)
        variant = "fp16" if dtype == torch.float16 and self._name in _HAVE_FP16_FILES else None
        try:
            with pretrained.without_hub_kernels():
                pipeline = AutoPipelineForText2Image.from_pretrained(
                    self._name, dtype=dtype, variant=variant, use_safetensors=True
                )
        except (OSError, ValueError) as error:
            raise retryable(ChainOfImagesError(f"Cannot load {self._name}: {error}")) from error
        pipeline.watermark = None  # It is switched on wherever its package happens to be installed.
        pipeline.set_progress_bar_config(disable=True)
        return pipeline.to(device)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pipeline": None} if self._is_named else vars(self)

    def __repr__(self) -> str:
        if not self._is_named:  # It may have gained a LoRA, or another scheduler.
            return unknown(self)
        call = call_repr(
            self, self._name, **self._shown, seed=self._seed, dtype=self._dtype, extra=self._extra
        )
        return repr_with(call, device=self.device, weights=digest_of_model(self._name))


def _check_the_run(
    pipeline: Any, step: int, timestep: Any, tensors: dict[str, Any]
) -> dict[str, Any]:
    scope.check()
    return tensors


def with_whole_prompt(pipeline: Any, prompt: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The pipeline's arguments, with the prompt as text or, if it is long, as embeddings."""
    parts = pipeline.components
    tokenizers = [
        getattr(part, "tokenizer", part)  # It may be a processor.
        for name, part in parts.items()
        if "tokenizer" in name
        and part
        and parts.get(name.replace("tokenizer", "text_encoder"), part)
    ]
    if not tokenizers:
        return arguments | {"prompt": prompt}
    widest = max(tokenizers, key=lambda tokenizer: tokenizer.model_max_length)
    own_limit = inspect.signature(pipeline).parameters.get("max_sequence_length")
    limit = arguments.get("max_sequence_length", own_limit.default if own_limit else None)
    limit = min(limit or widest.model_max_length, widest.model_max_length)  # SD3 may lack its T5.
    chunks = _chunks(prompt, widest, limit)
    negatives = _chunks(arguments.get("negative_prompt", ""), widest, limit)
    if len(chunks) == len(negatives) == 1:
        return arguments | {"prompt": prompt}
    if own_limit or not hasattr(pipeline, "unet") or not hasattr(pipeline, "encode_prompt"):
        raise LimitError(f"The scene is longer than the {limit} tokens that this pipeline reads.")
    rest = {name: value for name, value in arguments.items() if name != "negative_prompt"}
    return rest | _embeddings(pipeline, chunks, negatives)


def _chunks(text: str, tokenizer: Any, limit: int) -> list[str]:
    chunks = [""]
    for piece in _PIECE.findall(text):
        if len(tokenizer(chunks[-1] + piece, verbose=False).input_ids) <= limit:
            chunks[-1] += piece
        else:
            chunks.append(piece)
    return chunks


def _embeddings(pipeline: Any, chunks: list[str], negatives: list[str]) -> dict[str, Any]:
    """Cross-attention takes any length, so the chunks' embeddings are laid end to end."""
    import torch

    encoded = [
        pipeline.encode_prompt(
            prompt=chunk,
            negative_prompt=negative or None,
            device=pipeline._execution_device,
            num_images_per_prompt=1,
            do_classifier_free_guidance=True,
        )
        for chunk, negative in zip_longest(chunks, negatives, fillvalue="")
    ]
    return {
        name: torch.stack(parts).mean(dim=0) if "pooled" in name else torch.cat(parts, dim=1)
        for name, parts in zip(_EMBEDDINGS, zip(*encoded, strict=True), strict=False)
    }
