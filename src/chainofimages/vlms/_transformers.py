"""A local model from transformers, and messages as its processor gets them, in training too."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from PIL import ImageOps

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._core.replies.answers import marks_thoughts
from chainofimages._core.sight import UNLIMITED
from chainofimages._core.values import Message, Reply, Usage
from chainofimages._runtime import threads
from chainofimages._runtime.backends import LocalModel
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import call_repr, digest_of_model, repr_with, unknown
from chainofimages.vlms._batches import Batcher
from chainofimages.vlms._hosts import as_sent, check_max_images, finished, rest_of

if TYPE_CHECKING:
    from chainofimages.vlms._generating import Calls

_LOADING = threading.Lock()  # transformers changes torch's own settings while it loads.
_IN_USE: WeakKeyDictionary[Any, threading.Lock] = WeakKeyDictionary()  # Two may share a model.
# With any other argument for `generate`, such as beams, each call runs alone.
_FIT_FOR_A_BATCH = {"max_new_tokens", "min_new_tokens", "stop_strings", "repetition_penalty"}
_FIT_FOR_A_BATCH |= {"do_sample", "temperature", "top_k", "top_p", "min_p"}


def for_processor(messages: Sequence[Message], processor: Any, name: str) -> list[Message]:
    tokenizer = getattr(processor, "tokenizer", processor)
    special = list(special_tokens(tokenizer).values())
    messages = [_escape_special_tokens(message, special) for message in messages]
    if getattr(getattr(processor, "image_processor", None), "do_center_crop", False):
        messages = [_squared(message, processor.image_processor) for message in messages]
    if any(message.images for message in messages):
        if processor is tokenizer:
            raise ChainOfImagesError(
                f"{name} reads only text, and was sent a picture. Have it draw with "
                "LLMDrawer, ahead of a VLM."
            )
        if not processor.chat_template:
            raise ChainOfImagesError(f"{name} has no chat template to place pictures by.")
    return messages


def special_tokens(tokenizer: Any) -> dict[int, str]:
    """`all_special_tokens` leaves out those that only tokenizer.json declares."""
    added = tokenizer.added_tokens_decoder.items()
    return {id: token.content for id, token in added if token.special}


def _squared(message: Message, image_processor: Any) -> Message:
    """A processor that crops the centre, as LLaVA's does, would lose a wide picture's sides."""
    if getattr(image_processor, "image_grid_pinpoints", None):  # It crops only its own tiles.
        return message
    parts = [
        part if isinstance(part, str) else ImageOps.pad(part, (max(part.size),) * 2, color="white")
        for part in message.parts
    ]
    return Message(message.role, parts)


def _escape_special_tokens(message: Message, tokens: Sequence[str]) -> Message:
    """Text that spells a special token, such as <image>, must not act as one."""
    parts = list(message.parts)
    for token in tokens:
        spaced = f"{token[0]} {token[1:]}"
        parts = [part.replace(token, spaced) if isinstance(part, str) else part for part in parts]
    return Message(message.role, parts)


class TransformersChat(LocalModel):
    """A VLM or a text-only causal model, loaded at the first call. Needs the `local` extra.

    Calls that wait at the same time run as one batch. A model with no chat template gets the
    messages' text as it is.

    Args:
        model: A hub id or a folder, of a whole model or of a PEFT adapter. Or a loaded model.
        processor: With a loaded model, its processor or tokenizer.
        device: By default CUDA or Apple's MPS where there is one, otherwise the CPU.
        dtype: By default bfloat16 where the hardware has it. Otherwise it is float16 on a GPU,
            and float32 on a CPU and for models that are unstable in float16, such as Gemma.
        processor_options: For the processor, such as `{"do_image_splitting": False}`.
        extra: More arguments for `generate`. Decoding is greedy unless they say otherwise.
        max_images: Show at most so many pictures.
        device_map: Instead of `device`, spread the model over several, as with `"auto"`.
        quantize: Load the weights in 4 bits (nf4). Needs bitsandbytes, from the `train` extra.
    """

    def __init__(
        self,
        model: Any,
        *,
        processor: Any = None,
        device: str | None = None,
        dtype: str | None = None,
        max_new_tokens: int = 2048,
        processor_options: Mapping[str, Any] | None = None,
        extra: Mapping[str, Any] | None = None,
        max_images: int | None = None,
        device_map: str | Mapping[str, Any] | None = None,
        quantize: bool = False,
    ) -> None:
        self._is_named = isinstance(model, str | os.PathLike)
        if self._is_named == (processor is not None):
            raise ValueError("Give a model's name alone, or a loaded model with its processor=.")
        if not self._is_named and (device or dtype or device_map or quantize or processor_options):
            raise ValueError("A loaded model is used as it is, so it takes no options for loading.")
        if device and device_map:
            raise ValueError("Give device or device_map, not both.")
        self._name = str(model) if self._is_named else type(model).__name__
        self._loaded = None if self._is_named else (processor, model)
        self._weights: str | None = None  # of the folder, once it has been loaded
        self.device, self._device_map = device, device_map
        self._dtype, self._quantize = dtype, quantize
        self._processor_options = dict(processor_options or {})
        self._max_images = check_max_images(max_images)
        self._extra = {"max_new_tokens": max_new_tokens, "do_sample": False, **(extra or {})}
        self._batcher = Batcher(self._generate)

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or cut off is an error."""
        return self._chat(messages)

    def stream(self, messages: Sequence[Message], /) -> Iterator[str | Reply]:
        """Yield the next turn's text as it comes, and last its usage. Errors are as in `chat`."""
        processor, _ = self._ready()
        tokenizer = getattr(processor, "tokenizer", processor)
        sent = ""
        with closing(threads.handed_over(lambda put: put(self._chat(messages, put)))) as arrivals:
            for arrival in arrivals:
                if isinstance(arrival, Reply):
                    yield rest_of(arrival, sent)
                # A letter may take several tokens, and the next one may change the last word.
                elif (text := _settled(_text_of(arrival, tokenizer))).startswith(sent):
                    yield text.removeprefix(sent)
                    sent = text

    def _chat(
        self, messages: Sequence[Message], progress: Callable[[list[int]], None] | None = None
    ) -> Reply:
        messages, warnings = as_sent(messages, UNLIMITED, self._max_images)
        processor, model = self._ready()
        tokenizer = getattr(processor, "tokenizer", processor)
        messages = for_processor(messages, processor, self._name)
        may_share = self._extra.keys() <= _FIT_FOR_A_BATCH
        has_beams = (model.generation_config.num_beams or 1) > 1
        has_pictures = any(message.images for message in messages)
        kind = has_pictures if may_share and not has_beams else object()
        written = self._batcher.call(messages, kind, progress)
        usage = Usage(input_tokens=written.read, output_tokens=len(written.tokens))
        return finished(
            self._name,
            Reply(_text_of(written.tokens, tokenizer), usage=usage, warnings=warnings),
            "length" if written.is_cut_off else "stop",
            length_setting="max_new_tokens",
        )

    def _ready(self) -> tuple[Any, Any]:
        if self._loaded is None:
            with scope.taking_turns(_LOADING):
                self._loaded = self._loaded or self._load()
        return self._loaded

    def _generate(self, calls: "Calls") -> None:
        with needs("local"):
            from chainofimages.vlms._generating import generate
        processor, model = self._ready()
        with _IN_USE.setdefault(model, threading.Lock()):
            generate(calls, processor, model, self._extra)

    def _load(self) -> tuple[Any, Any]:
        with needs("local"):
            from chainofimages.vlms._generating import load
        try:
            self._weights = digest_of_model(self._name)
            return load(
                self._name,
                device=self.device,
                device_map=self._device_map,
                dtype=self._dtype,
                quantize=self._quantize,
                processor_options=self._processor_options,
            )
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            raise retryable(ChainOfImagesError(f"Cannot load {self._name}: {error}")) from error

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None if self._is_named else self._loaded, "_batcher": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _batcher=Batcher(self._generate))

    def __repr__(self) -> str:
        if not self._is_named:  # Its weights may have been changed since it was loaded.
            return unknown(self)
        call = call_repr(
            self,
            self._name,
            dtype=self._dtype,
            processor_options=self._processor_options,
            extra=self._extra,
            max_images=self._max_images,
            device_map=self._device_map,
            quantize=self._quantize or None,
        )
        return repr_with(
            call, device=self.device, weights=self._weights or digest_of_model(self._name)
        )


def _text_of(ids: Sequence[int], tokenizer: Any) -> str:
    """Without the special tokens, but for those that tell thoughts from the answer."""
    special = special_tokens(tokenizer)
    kept = [id for id in ids if id not in special or marks_thoughts(special[id])]
    return str(tokenizer.decode(kept)).strip()


def _settled(text: str) -> str:
    """Up to its last space, or else all of it but for half a letter."""
    return text.rpartition(" ")[0] or text.rstrip("\ufffd")
