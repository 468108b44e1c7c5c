"""Load a model from transformers, and call its `generate` once for several conversations."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
import transformers
from peft import PeftConfig, PeftModel
from transformers import StopStringCriteria
from transformers.utils.hub import cached_file
from transformers.utils.peft_utils import find_adapter_config_file

from chainofimages._core.errors import LimitError
from chainofimages._core.messages import convert
from chainofimages._core.values import Message
from chainofimages._runtime.pretrained import (
    choose_device,
    decodes_rows_alike,
    import_bitsandbytes,
    in_four_bits,
    inference_dtype,
    load_whole,
)
from chainofimages.vlms._batches import Call

_MOST_PADDED, _FREE_PADDING = 1.5, 32  # A row is padded to so many times its length, and tokens.


def load(
    name: str,
    *,
    device: str | None,
    device_map: str | Mapping[str, Any] | None,
    dtype: str | None,
    quantize: bool,
    processor_options: Mapping[str, Any],
) -> tuple[Any, Any]:
    """The processor or tokenizer, and the model."""
    is_adapter = find_adapter_config_file(name) is not None
    base = str(PeftConfig.from_pretrained(name).base_model_name_or_path) if is_adapter else name
    config = transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
    models: Any = transformers.AutoModelForCausalLM
    processors: Any = transformers.AutoTokenizer
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        models, processors = transformers.AutoModelForImageTextToText, transformers.AutoProcessor

    place = choose_device(device, apple=True)
    precision = inference_dtype(place, dtype, config.model_type)
    options = {"dtype": precision, "device_map": device_map or {"": place}}
    if quantize:
        options |= in_four_bits(precision)
    model = load_whole(models, base, **options)
    if is_adapter:
        import_bitsandbytes()
        # By default PEFT only warns of an adapter that does not fit, and the base would answer.
        model = PeftModel.from_pretrained(model, name, strict_adapter_check="error")
        if not quantize:
            model = model.merge_and_unload()

    # An adapter is often saved without its base's tokenizer.
    has_own = cached_file(
        name, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False
    )
    source = name if has_own else base
    return processors.from_pretrained(source, trust_remote_code=False, **processor_options), model


class Written(NamedTuple):
    tokens: list[int]
    read: int  # tokens of the prompt
    is_cut_off: bool


Calls = Sequence[Call[Sequence[Message], Written]]


def generate(calls: Calls, processor: Any, model: Any, extra: Mapping[str, Any]) -> None:
    if len(calls) > 1 and not decodes_rows_alike(model):
        raise LimitError("This model's calls cannot share a batch.")
    tokenizer = getattr(processor, "tokenizer", processor)
    inputs = _inputs([call.request for call in calls], processor, tokenizer).to(model.device)
    if "pixel_values" in inputs:
        inputs = inputs.to(model.dtype)
    ids = inputs["input_ids"]
    mask = inputs.get("attention_mask", torch.ones_like(ids))
    is_long = (_MOST_PADDED * mask.sum(1) + _FREE_PADDING >= mask.shape[1]).tolist()
    if not all(is_long):
        for wanted in (False, True):
            alike = [call for call, long in zip(calls, is_long, strict=True) if long == wanted]
            generate(alike, processor, model, extra)
        return
    # A repetition penalty counts the padding too, so it repeats a token that the row has anyway.
    inputs["input_ids"] = torch.where(mask.bool(), ids, ids[:, -1:])
    options: dict[str, Any] = {"eos_token_id": ends_of_a_turn(model, tokenizer), **extra}
    options.setdefault("stop_strings", model.generation_config.stop_strings)
    rows = _Rows(calls, mask, options, _context_of(model), tokenizer)
    if len(set(rows.most)) > 1 and not hasattr(model.config.get_text_config(), "rope_parameters"):
        # A row that has ended still advances, and would pass the last position that was learned.
        raise LimitError("These calls have too little room to share a batch.")
    options |= {"max_new_tokens": max(rows.most), "tokenizer": tokenizer}
    options["stopping_criteria"] = [*options.get("stopping_criteria", ()), rows]
    for row, tokens in enumerate(model.generate(**inputs, **options)[: len(calls)]):
        rows.finish(row, tokens)


class _Rows:
    """A stopping criterion that answers each call as soon as its own row has ended."""

    def __init__(
        self, calls: Calls, mask: torch.Tensor, options: Any, context: int | None, tokenizer: Any
    ) -> None:
        self._calls, self._start, self._read = calls, mask.shape[1], mask.sum(1).tolist()
        self._ends = torch.tensor(options["eos_token_id"]).flatten().tolist()
        self.most = [_room_after(read, context, options["max_new_tokens"]) for read in self._read]
        strings = options.get("stop_strings")
        self._at_a_string = StopStringCriteria(tokenizer, strings) if strings else None

    def __call__(self, ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        for row, call in enumerate(self._calls):
            if call.progress and len(ids) == len(self._calls) and not call.is_over.is_set():
                call.progress(ids[row, self._start :].tolist())
        if len(self._calls) == 1:  # It may have several rows, as beams.
            is_over = [self._calls[0].is_over.is_set()] * len(ids)
            return torch.tensor(is_over, device=ids.device)
        at_a_string = self._at_a_string(ids, scores).tolist() if self._at_a_string else None
        for row, last in enumerate(ids[:, -1].tolist()):
            is_full = ids.shape[1] - self._start >= self.most[row]
            if last in self._ends or is_full or (at_a_string and at_a_string[row]):
                self.finish(row, ids[row])
        return torch.tensor([call.is_over.is_set() for call in self._calls], device=ids.device)

    def finish(self, row: int, ids: torch.Tensor) -> None:
        if not self._calls[row].is_over.is_set():
            tokens = ids[self._start :].tolist()
            is_cut_off = len(tokens) >= self.most[row] and tokens[-1] not in self._ends
            self._calls[row].answer(Written(tokens, self._read[row], is_cut_off))


def _inputs(conversations: Sequence[Sequence[Message]], processor: Any, tokenizer: Any) -> Any:
    padding = {"padding": True, "padding_side": "left"} if len(conversations) > 1 else {}
    if padding and tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if not processor.chat_template:
        texts = ["\n\n".join(message.text for message in messages) for messages in conversations]
        return tokenizer(texts, return_tensors="pt", **padding)
    options: dict[str, Any] = {"processor_kwargs": padding}
    if processor is tokenizer:
        side = {"padding_side": "left"}
        options = {"padding": bool(padding), "tokenizer_kwargs": side}
    style: Any = "openai" if processor is tokenizer else "transformers"
    return processor.apply_chat_template(
        [convert(messages, style) for messages in conversations],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        **options,
    )


def _context_of(model: Any) -> int | None:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None)


def _room_after(read: int, context: int | None, most: int) -> int:
    """How many tokens may be written. Beyond its context a model goes on, but in nonsense."""
    if context and read >= context:
        raise LimitError(
            f"The request has {read:,} tokens, and the model's context holds {context:,}."
        )
    return min(most, context - read) if context else most


def ends_of_a_turn(model: Any, tokenizer: Any) -> list[int]:
    """After tuning, the tokenizer may end a turn with another token than the base model does."""
    own = model.generation_config.eos_token_id
    ends = [*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id]
    return [end for end in ends if end is not None]
