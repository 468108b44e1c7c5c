"""A local model from transformers."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._core.messages import convert
from chainofimages._core.stored import StrPath
from chainofimages._core.values import Message, Reply
from chainofimages._runtime import scope
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import spelled, with_more
from chainofimages.vlms._limits import check_max_images, keep_images
from chainofimages.vlms._replies import finished

_LOCK = threading.Lock()  # generation already uses every core, or the whole GPU


class TransformersChat:
    """An image-text-to-text model, loaded at the first call. Needs the `local` extra.

    Args:
        model: A hub id or a folder.
        device: By default CUDA or Apple's MPS where there is one, otherwise the CPU.
        dtype: By default bfloat16 where the hardware has it, otherwise float16 on a GPU and
            float32 on a CPU.
        processor_options: For the processor, such as `{"do_image_splitting": False}`.
        extra: More arguments for `generate`. Decoding is greedy unless they say otherwise.
        max_images: Show at most so many pictures.
        device_map: Instead of `device`, spread the model over several, as with `"auto"`.
        quantize: Load the weights in 4 bits (nf4). Needs bitsandbytes, from the `train` extra.
    """

    _is_local_model = True

    def __init__(
        self,
        model: StrPath,
        *,
        device: str | None = None,
        dtype: str | None = None,
        max_new_tokens: int = 2048,
        processor_options: Mapping[str, Any] | None = None,
        extra: Mapping[str, Any] | None = None,
        max_images: int | None = None,
        device_map: str | Mapping[str, Any] | None = None,
        quantize: bool = False,
    ) -> None:
        if device and device_map:
            raise ValueError("Give device or device_map, not both.")
        self._device_map, self._quantize = device_map, quantize
        self._name, self._device, self._dtype = str(model), device, dtype
        self._processing, self._max_images = (
            dict(processor_options or {}),
            check_max_images(max_images),
        )
        self._extra = {"max_new_tokens": max_new_tokens, "do_sample": False, **(extra or {})}
        self._loaded: tuple[Any, Any] | None = None

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or cut off is an error."""
        messages, warnings = keep_images(messages, self._max_images)
        with _LOCK:
            processor, model = self._loaded = self._loaded or self._load()
            turns = convert(messages, "transformers")
            for part in (part for turn in turns for part in turn["content"] if "text" in part):
                # Text that spells a special token, such as <image>, must not act as one.
                for token in processor.tokenizer.all_special_tokens:
                    part["text"] = part["text"].replace(token, f"{token[0]} {token[1:]}")
            inputs = processor.apply_chat_template(
                turns,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(model.device, model.dtype)
            read = inputs["input_ids"].shape[1]
            watch = {"stopping_criteria": [_check_the_run]}
            written = model.generate(**inputs, **watch | self._extra)[0, read:].tolist()
            text = processor.decode(written, skip_special_tokens=True).strip()
        ends = model.generation_config.eos_token_id
        cut = len(written) >= self._extra["max_new_tokens"] and written[-1] not in (
            ends if isinstance(ends, list) else [ends]
        )
        return finished(
            self._name,
            text,
            (read, len(written)),
            warnings,
            "length" if cut else "stop",
            "max_new_tokens",
        )

    def _load(self) -> tuple[Any, Any]:
        with needs("local"):
            from transformers import AutoModelForImageTextToText, AutoProcessor

            from chainofimages._learning.devices import choose, in_four_bits
        device, dtype = choose(self._device, self._dtype, half=True)
        placement = {"dtype": dtype, "device_map": self._device_map or {"": device}}
        placement |= in_four_bits(dtype) if self._quantize else {}
        try:
            processor = AutoProcessor.from_pretrained(
                self._name, trust_remote_code=False, **self._processing
            )
            model = AutoModelForImageTextToText.from_pretrained(
                self._name, trust_remote_code=False, **placement
            )
        except (OSError, ValueError, ImportError) as error:
            raise retryable(ChainOfImagesError(f"Cannot load {self._name}: {error}")) from error
        return processor, model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}

    def __repr__(self) -> str:
        call = spelled(
            self,
            self._name,
            dtype=self._dtype,
            processor_options=self._processing,
            extra=self._extra,
            max_images=self._max_images,
            device_map=self._device_map,
            quantize=self._quantize or None,
        )
        return with_more(call, device=self._device)


def _check_the_run(*_: Any, **__: Any) -> bool:
    """`generate` calls this after each token, so a timeout or a cancellation stops it."""
    scope.check()
    return False
