"""Load a model from transformers: a VLM or a text-only one, whole or as a PEFT adapter."""

from collections.abc import Mapping
from typing import Any

import transformers
from peft import PeftConfig, PeftModel
from transformers.utils.hub import cached_file
from transformers.utils.peft_utils import find_adapter_config_file

from chainofimages._runtime.devices import choose_device, in_four_bits, inference_dtype
from chainofimages._runtime.pretrained import import_bitsandbytes, load_whole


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
