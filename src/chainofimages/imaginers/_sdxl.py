"""Stable Diffusion XL, on diffusers."""

import os
import threading
from pathlib import Path
from typing import Any

from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import spelled, with_more

_BASE = "stabilityai/stable-diffusion-xl-base-1.0"
_HAVE_FP16_FILES = (_BASE, "stabilityai/sdxl-turbo")
_TURBO = {"num_inference_steps": 4, "guidance_scale": 0.0, "width": 512, "height": 512}
_LOCK = threading.Lock()  # a pipeline's scheduler has state, and two imaginers may share a pipeline


class SDXL:
    """Paints locally, loading the model at the first call. Needs the `sdxl` extra.

    Settings left out are the pipeline's own for the base model (50 steps, guidance 5, 1024 px),
    and 4 steps, no guidance and 512 px for Turbo.

    Args:
        model: A hub id, a folder, or your own diffusers pipeline, which is used as it is.
        size: The side in pixels, a multiple of 8.
        seed: The same seed and prompt give the same picture. `None` gives a new one each time.
        device: By default CUDA or Apple's MPS where there is one, otherwise the CPU.
        dtype: By default float16 on a GPU, and float32 on the CPU.
    """

    _is_local_model = True

    def __init__(
        self,
        model: Any = _BASE,
        *,
        steps: int | None = None,
        guidance: float | None = None,
        size: int | None = None,
        negative_prompt: str | None = None,
        seed: int | None = 0,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        if size is not None and (size < 8 or size % 8):
            raise ValueError(f"size must be a multiple of 8, not {size}.")
        self._named = isinstance(model, str | os.PathLike)
        self._pipeline = None if self._named else model
        self._name = str(
            model if self._named else getattr(model, "name_or_path", None) or object.__repr__(model)
        )
        self._seed, self._device, self._dtype = seed, device, dtype
        self._given = {
            "steps": steps,
            "guidance": guidance,
            "size": size,
            "negative_prompt": negative_prompt,
        }

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture. `image.info` has a warning if the prompt was too long."""
        with needs("sdxl"):
            import torch
        generator = None if self._seed is None else torch.Generator("cpu").manual_seed(self._seed)
        with _LOCK:
            pipeline = self._pipeline = self._pipeline or self._load()
            image: Image = pipeline(
                prompt=prompt, generator=generator, **self._settings(pipeline)
            ).images[0]
            tokenizer = pipeline.tokenizer or pipeline.tokenizer_2
            ids, most = tokenizer(prompt, verbose=False).input_ids, tokenizer.model_max_length
            if len(ids) > most:
                lost = tokenizer.decode(ids[most - 1 : -1])[:200]
                image.info["warnings"] = [f"The prompt was cut at {most} tokens, before {lost!r}."]
        return image

    def _settings(self, pipeline: Any) -> dict[str, Any]:
        # Turbo under another name is still known by its schedule.
        ancestral = "Ancestral" in type(pipeline.scheduler).__name__
        trailing = pipeline.scheduler.config.get("timestep_spacing") == "trailing"
        turbo = "turbo" in Path(self._name).name.lower() or (ancestral and trailing)
        names = {"num_inference_steps": "steps", "guidance_scale": "guidance", "width": "size"}
        names |= {"height": "size", "negative_prompt": "negative_prompt"}
        given = {
            theirs: self._given[ours]
            for theirs, ours in names.items()
            if self._given[ours] is not None
        }
        return (_TURBO if turbo else {}) | given

    def _load(self) -> Any:
        with needs("sdxl"):
            import torch
            from diffusers import StableDiffusionXLPipeline

            from chainofimages._learning.devices import choose
        device, _ = choose(self._device, None, half=True)
        _, dtype = choose(device, self._dtype or ("float32" if device.type == "cpu" else "float16"))
        variant = "fp16" if dtype == torch.float16 and self._name in _HAVE_FP16_FILES else None
        try:
            pipeline = StableDiffusionXLPipeline.from_pretrained(
                self._name,
                dtype=dtype,
                variant=variant,
                use_safetensors=True,
                add_watermarker=False,
            )
        except (OSError, ValueError) as error:
            raise retryable(ChainOfImagesError(f"Cannot load {self._name}: {error}")) from error
        pipeline.set_progress_bar_config(disable=True)
        return pipeline.to(device)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_pipeline": None} if self._named else {})

    def __repr__(self) -> str:
        call = spelled(self, self._name, **self._given, seed=self._seed, dtype=self._dtype)
        return with_more(call, device=self._device)
