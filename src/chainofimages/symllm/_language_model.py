"""The language model under SyMLLM: a pretrained one, or a small Llama to train from scratch."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from chainofimages import ChainOfImagesError
from chainofimages._runtime.pretrained import decodes_rows_alike, in_four_bits, load_whole

HEAD = 32  # of a model's width, for each of its attention heads


@contextmanager
def quietly() -> Iterator[None]:
    """Keep transformers from listing the weights that are left out on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_base(
    name: str, device: torch.device, dtype: torch.dtype, *, quantize: bool
) -> tuple[Any, Any]:
    """The tokenizer and the model."""
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise ChainOfImagesError(
            f"{name} is a {config.model_type} model. base_model must be a causal language model "
            "that reads text alone, such as HuggingFaceTB/SmolLM2-135M-Instruct. To tune a VLM, "
            "name it with the key vlm."
        )
    options: dict[str, Any] = {"dtype": dtype, "device_map": {"": device}}
    if quantize:
        options |= in_four_bits(dtype)
    model = load_whole(AutoModelForCausalLM, name, **options)
    if not decodes_rows_alike(model):
        raise ChainOfImagesError(
            f"{name} has recurrent layers or positions that depend on the length, which SyMLLM "
            "would decode wrongly. Choose a base_model with plain attention."
        )
    for module in model.modules():
        # On some CPUs, validation would repack 4-bit weights into a form with no gradient.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            setattr(module, "support_avx512bf16_for_cpu", False)  # noqa: B010
    return AutoTokenizer.from_pretrained(name, trust_remote_code=False), model


def make_base(
    folder: Path, layers: int, width: int, words: Sequence[str], texts: Iterable[str]
) -> None:
    """Random weights. The tokens are bytes, and `words` or else what is common in `texts`."""
    pairs = Tokenizer(models.BPE())
    pairs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pairs.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1024,
        special_tokens=["</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pairs.train_from_iterator([] if words else texts, trainer)
    pairs.add_tokens(list(words))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pairs, eos_token="</s>")
    sizes: dict[str, Any] = {
        "vocab_size": len(tokenizer),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": width // HEAD,
        "max_position_embeddings": 4096,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    tokenizer.save_pretrained(folder)
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).save_pretrained(folder)
