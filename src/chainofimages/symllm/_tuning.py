"""Tune a recipe's `vlm` on the very tokens that it is served, into an ordinary PEFT adapter."""

import hashlib
import json
import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from accelerate import PartialState
from datasets import Dataset
from peft import LoraConfig
from PIL.Image import Image
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from chainofimages import ChainOfImagesError, DrawingError, Message, StrPath
from chainofimages._core.messages import convert
from chainofimages._core.storage.files import atomic_write, check_settings, stamp, would_replace
from chainofimages._engine import bundled
from chainofimages._runtime.pretrained import has_bfloat16, import_bitsandbytes
from chainofimages._svg.scan import MARKER
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm._task import DECLINED, Example
from chainofimages.symllm._training.data import read_examples
from chainofimages.symllm._training.recipe import Recipe
from chainofimages.symllm._training.trainer import write_card
from chainofimages.vlms._generating import ends_of_a_turn, load
from chainofimages.vlms._transformers import for_processor

_IGNORED = -100  # a label on which no loss falls
_WARM_UP = 0.08  # of the steps
_SPARE = 2  # A served model may write so many times the turns and tokens that it was taught.
_WRITTEN = ("README.md", "adapter_config.json", "tokenizer_config.json", "chainofimages.json")


class Span(NamedTuple):
    """One of the model's own turns."""

    prompt: str  # all that it is served before it
    pictures: int  # in that
    reply: str  # up to the token that ends it


class Sample(NamedTuple):
    spans: list[Span]  # Each prompt starts with the one before it and its reply.
    images: list[Image]

    @property
    def text(self) -> str:
        return self.spans[-1].prompt + self.spans[-1].reply


@dataclass(frozen=True)
class Sampler:
    processor: Any
    ends: Sequence[str]  # the tokens at which generation stops

    def samples(self, conversation: Sequence[Message]) -> list[Sample]:
        """One, unless the chat template writes earlier turns otherwise than they were generated."""
        messages = convert(for_processor(conversation, self.processor, "The vlm"), "transformers")
        samples: list[Sample] = []
        images: list[Image] = []
        for index, message in enumerate(messages):
            images += [part["image"] for part in message["content"] if part["type"] == "image"]
            if message["role"] != "assistant":
                continue
            span = self._span(messages[: index + 1], len(images))
            goes_on = samples and span.prompt.startswith(samples[-1].text)
            earlier = samples.pop().spans if goes_on else []
            samples.append(Sample([*earlier, span], list(images)))
        return samples

    def _span(self, messages: list[dict[str, Any]], pictures: int) -> Span:
        template = self.processor.apply_chat_template
        prompt = template(messages[:-1], add_generation_prompt=True, tokenize=False)
        whole = template(messages, tokenize=False)
        text = messages[-1]["content"][0]["text"]
        reply = whole.removeprefix(prompt) if whole.startswith(prompt) else text
        closed = [reply[: reply.index(end) + len(end)] for end in self.ends if end in reply]
        return Span(prompt, pictures, min(closed, key=len, default=reply.rstrip() + self.ends[0]))

    def batch(self, samples: Sequence[Sample]) -> dict[str, Any]:
        inputs = self._encoded([sample.text for sample in samples], [x.images for x in samples])
        ids = inputs["input_ids"]
        labels = torch.full_like(ids, _IGNORED)
        for row, sample in enumerate(samples):
            for prompt, pictures, reply in sample.spans:
                served = self._encoded([prompt], [sample.images[:pictures]])["input_ids"][0]
                start = len(served)
                if not torch.equal(ids[row, : start - 1], served[:-1]):
                    raise ChainOfImagesError("The vlm's processor rewrites a conversation's start.")
                end = len(
                    self._encoded([prompt + reply], [sample.images[:pictures]])["input_ids"][0]
                )
                start -= int(ids[row, start - 1] != served[-1])  # It has joined the reply's first.
                labels[row, start:end] = ids[row, start:end]
        return {**inputs, "labels": labels}

    def _encoded(self, texts: list[str], images: list[list[Image]]) -> Any:
        start = self.processor.tokenizer.bos_token
        return self.processor(
            text=texts,
            images=images if any(images) else None,
            add_special_tokens=not (start and texts[0].startswith(start)),
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )


def run(recipe: Recipe, out: StrPath) -> None:
    folder = Path(out)
    state = PartialState(cpu=not torch.cuda.is_available())
    examples = read_examples(recipe, resuming=False)
    conversations = _conversations(examples, recipe)
    with state.main_process_first():
        _claim(folder, recipe, examples)
    processor, model = _load(recipe, state.device)
    ends = processor.tokenizer.convert_ids_to_tokens(ends_of_a_turn(model, processor.tokenizer))
    sampler = Sampler(processor, ends)
    by_example = [sampler.samples(conversation) for conversation in conversations]
    samples = [sample for own in by_example for sample in own]
    held_out = sum(map(len, by_example[: recipe.validation]))
    rows = Dataset.from_dict({"index": range(len(samples))})
    trainer: Any = SFTTrainer(
        model,
        _settings(recipe, folder, len(samples) - held_out, state),
        data_collator=lambda batch: sampler.batch([samples[row["index"]] for row in batch]),
        train_dataset=rows.select(range(held_out, len(rows))),
        eval_dataset=rows.select(range(held_out)) if held_out else None,
        processing_class=processor,
        peft_config=_lora(model, recipe.lora_rank),
    )
    # The trainer's own state is written last, so a checkpoint without one is not whole.
    whole = [path.parent for path in folder.glob("training/checkpoint-*/trainer_state.json")]
    trainer.train(max(whole, key=lambda path: int(path.name.split("-")[1]), default=None))
    figures = {"validation loss": trainer.evaluate()["eval_loss"]} if held_out else {}
    if state.is_main_process:
        _save(trainer, recipe, samples, figures, folder)
    state.wait_for_everyone()


def _conversations(examples: Sequence[Example], recipe: Recipe) -> list[Any]:
    print("Drawing and checking the examples.", file=sys.stderr, flush=True)
    teaching = bundled.TEACHING.load()
    rasterizer = BY_NAME[recipe.rasterizer]()
    system = teaching.tuned(
        size=recipe.size, rasterizer=rasterizer, images=recipe.images, max_turns=256
    )
    conversations = []
    for example in examples:
        try:
            turns = teaching.turns_of(example.transcript, images=recipe.images)
            if recipe.images and len(turns) == 1 and example.transcript != DECLINED:
                raise DrawingError(f"The transcript has no {MARKER}, so the model sees no picture.")
            conversations.append(teaching.conversation(system, example.question, turns))
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"{example.place or 'An example'}: {error}") from error
    return conversations


def _claim(folder: Path, recipe: Recipe, examples: Sequence[Example]) -> None:
    """Start a run, or check that the one in `folder` is the same."""
    content = json.dumps([(example.question, example.transcript) for example in examples])
    settings = recipe.settings() | {"data": hashlib.sha256(content.encode()).hexdigest()[:16]}
    path = folder / "training" / "settings.json"
    if path.exists():
        check_settings(json.loads(path.read_bytes()), settings, folder)
        return
    for name in (*_WRITTEN, "training"):
        if (folder / name).exists():
            raise would_replace(folder / name)
    with atomic_write(path) as file:
        file.write(json.dumps(settings).encode())


def _load(recipe: Recipe, device: torch.device) -> tuple[Any, Any]:
    config = transformers.AutoConfig.from_pretrained(recipe.vlm, trust_remote_code=False)
    if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        raise ChainOfImagesError(f"{recipe.vlm} reads no pictures. Name it as base_model instead.")
    import_bitsandbytes()
    transformers.set_seed(recipe.seed)
    return load(
        recipe.vlm,
        device=str(device),
        device_map=None,
        dtype="bfloat16" if has_bfloat16(device) else "float32",
        quantize=recipe.quantize,
        processor_options=_processor_options(config, recipe.size),
    )


def _processor_options(config: Any, size: int) -> dict[str, Any]:
    """SmolVLM would enlarge any picture to 17 tiles. These options are saved with the adapter."""
    if config.model_type not in ("idefics3", "smolvlm"):
        return {}
    vision = config.vision_config
    pixels_a_token = vision.patch_size * config.scale_factor
    across = math.ceil(min(size, vision.image_size) / pixels_a_token)
    side = {"longest_edge": across * pixels_a_token}
    return {
        "size": side,
        "max_image_size": side,
        "image_seq_len": across**2,
        "do_image_splitting": False,
    }


def _lora(model: Any, rank: int) -> LoraConfig:
    """On the language model and the connector. The vision tower stays as it is."""
    frozen = {*model.get_encoder(modality="image").modules(), model.get_output_embeddings()}
    names = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear) and module not in frozen
    ]
    return LoraConfig(r=rank, lora_alpha=rank, target_modules="|".join(map(re.escape, names)))


def _settings(recipe: Recipe, folder: Path, count: int, state: Any) -> SFTConfig:
    a_step = recipe.batch_size * recipe.accumulation * state.num_processes
    steps = recipe.steps or math.ceil(recipe.epochs * count / a_step)
    return SFTConfig(
        str(folder / "training"),
        max_steps=steps,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.accumulation,
        learning_rate=recipe.learning_rate,
        warmup_steps=int(_WARM_UP * steps),
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": steps // 2, "decay_type": "linear"},
        use_cpu=state.device.type == "cpu",
        bf16=has_bfloat16(state.device),
        gradient_checkpointing=recipe.gradient_checkpointing,
        save_steps=recipe.checkpoint_every,
        save_total_limit=2,
        report_to=recipe.trackers,
        seed=recipe.seed,
        max_length=None,
        remove_unused_columns=False,
        dataset_kwargs={"skip_prepare_dataset": True},
    )


def _save(
    trainer: Any, recipe: Recipe, samples: Sequence[Sample], figures: dict[str, float], folder: Path
) -> None:
    tokenizer = trainer.processing_class.tokenizer
    replies = [span.reply for sample in samples for span in sample.spans]
    stored = stamp("tuned-vlm", 1) | {
        key: getattr(recipe, key) for key in ("size", "rasterizer", "images", "quantize")
    }
    stored["max_turns"] = _SPARE * max(len(sample.images) + 1 for sample in samples)
    stored["max_new_tokens"] = max(_SPARE * max(map(len, tokenizer(replies).input_ids)), 256)
    trainer.model.save_pretrained(folder)
    trainer.processing_class.save_pretrained(folder)
    write_card(recipe, figures, trainer.state.global_step, folder / "README.md")
    with atomic_write(folder / "chainofimages.json") as file:
        file.write(json.dumps(stored, indent=1).encode())
