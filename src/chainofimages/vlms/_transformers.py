"""A local model from transformers."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import convert
from chainofimages._core.stored import StrPath
from chainofimages._core.types import Message, Reply
from chainofimages._util.extras import needs
from chainofimages._util.reprs import spelled
from chainofimages.vlms._replies import check_max_images, finished, keep_last_images

_LOCK = threading.Lock()  # generation already uses every core, or the whole GPU


class TransformersChat:
    """An image-text-to-text model, loaded at the first call. Needs the `local` extra.

    Args:
        model: A hub id or a folder.
        device: By default CUDA where there is one, otherwise the CPU.
        dtype: By default bfloat16 where the hardware has it, otherwise float32.
        processor_options: For the processor, such as `{"do_image_splitting": False}`.
        extra: More arguments for `generate`. Decoding is greedy unless they say otherwise.
        max_images: Show only the last so many pictures.
    """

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
    ) -> None:
        self._name, self._device, self._dtype = str(model), device, dtype
        self._processing, self._max_images = (
            dict(processor_options or {}),
            check_max_images(max_images),
        )
        self._extra = {"max_new_tokens": max_new_tokens, "do_sample": False, **(extra or {})}
        self._loaded: tuple[Any, Any] | None = None

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or cut off is an error."""
        messages, warnings = keep_last_images(messages, self._max_images)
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
            written = model.generate(**inputs, **self._extra)[0, read:].tolist()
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
            cut_off_by="max_new_tokens" if cut else None,
        )

    def _load(self) -> tuple[Any, Any]:
        with needs("local"):
            from transformers import AutoModelForImageTextToText, AutoProcessor

            from chainofimages._util.devices import choose
        device, dtype = choose(self._device, self._dtype)
        try:
            processor = AutoProcessor.from_pretrained(
                self._name, trust_remote_code=False, **self._processing
            )
            model = AutoModelForImageTextToText.from_pretrained(
                self._name, dtype=dtype, device_map={"": device}, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise ChainOfImagesError(f"Cannot load {self._name}: {error}") from error
        return processor, model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}

    def __repr__(self) -> str:
        return spelled(
            self,
            self._name,
            dtype=self._dtype,
            processor_options=self._processing,
            extra=self._extra,
            max_images=self._max_images,
        )
