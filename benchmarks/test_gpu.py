"""The paper's sizes on CUDA, with random weights, so that nothing is downloaded.

With no GPU, `--slow` runs the same tests at tiny sizes on the CPU.
"""

import shutil
import time
from typing import NamedTuple

import batching
import diffusers
import pytest
import sets
import tiny
import torch
import transformers

from chainofimages import ChainOfImages, ChainOfImagesError, Message
from chainofimages._engine.bundled import checkpoints
from chainofimages.drawers import SyMLLM
from chainofimages.imaginers import SDXL
from chainofimages.symllm import train
from chainofimages.symllm._learning import fit
from chainofimages.symllm._model import IGNORED
from chainofimages.vlms import TransformersChat

HAS_CUDA = torch.cuda.is_available()
DEVICE = "cuda" if HAS_CUDA else "cpu"
pytestmark = [] if HAS_CUDA else [pytest.mark.needs("--slow")]
RECIPE_STEPS = 5 * 50_000 // 16  # epochs, examples, and examples a step
CARD_GB = 24


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """On CUDA, Vicuna-7B's and CLIP ViT-L/14's shapes take the place of the tiny ones."""
    tiny.build(folder := tmp_path_factory.mktemp("models"))
    if HAS_CUDA:
        config = transformers.LlamaConfig(bos_token_id=0, eos_token_id=1)
        config.max_position_embeddings = 4096
        with torch.device(DEVICE):
            llama = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        llama.save_pretrained(folder / "llama")
        del llama
        vision = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24}
        vision |= {"num_attention_heads": 16, "patch_size": 14}
        clip = transformers.CLIPModel(transformers.CLIPConfig(vision_config=vision))
        clip.save_pretrained(folder / "clip")
        transformers.CLIPImageProcessorPil().save_pretrained(folder / "clip")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", checkpoints())
def test_a_bundled_model_keeps_its_accuracy(run, name):
    count = 24 if HAS_CUDA else 6
    least = 0.4 if name == "symllm-chess-general" else 0.75  # It finds random games hard.
    task = sets.short_random_games(count) if "chess" in name else sets.geometry(count, [2])
    system = ChainOfImages(drawer=SyMLLM.from_pretrained(name, device=DEVICE))
    assert run(system, task, arms=["images"], concurrency=count).accuracy().value >= least


class Batch(NamedTuple):
    asked_at: float
    ready_at: float
    tokens: int


class InterruptionError(Exception):
    pass


def test_the_papers_recipe_trains_resumes_and_answers(models, tmp_path, monkeypatch, show):
    steps, a_step = (6, 8) if HAS_CUDA else (4, 1)
    batches, prepare = [], fit.ahead

    def timed(make, items):
        asked_at = time.perf_counter()
        for batch in prepare(make, items):
            tokens = int((batch.ids != IGNORED).sum())
            batches.append(Batch(asked_at, time.perf_counter(), tokens))
            if len(batches) == (steps - 1) * a_step + 1:
                raise InterruptionError
            yield batch
            asked_at = time.perf_counter()

    monkeypatch.setattr(fit, "ahead", timed)
    keys = {"base_model": models / "llama", "encoder": models / "clip", "validation": 2}
    keys |= {"examples": 2 * steps * a_step, "accumulation": a_step, "epochs": 1}
    with pytest.raises(InterruptionError):
        train("paper-geometry", tmp_path, checkpoint_every=steps - 1, **keys)
    warm = batches[a_step:]
    total = warm[-1].asked_at - warm[0].asked_at
    waiting = sum(batch.ready_at - batch.asked_at for batch in warm[:-1]) / total
    a_batch = total / (len(warm) - 1)
    speed = sum(batch.tokens for batch in warm[:-1]) / total
    show(f"{speed:,.0f} tokens a second, and {waiting:.1%} of the time spent waiting")
    show(f"The whole recipe would take {8 * a_batch * RECIPE_STEPS / 3600:.1f} hours")
    train("paper-geometry", tmp_path, checkpoint_every=steps - 1, **keys)
    assert len(batches) == steps * a_step + 1, "It did not resume at its last step."

    drawer = SyMLLM.from_pretrained(tmp_path, device=DEVICE, max_new_tokens=8)
    with pytest.raises(ChainOfImagesError, match="max_new_tokens=8"):  # Random weights never end.
        ChainOfImages(drawer=drawer).run(sets.geometry(1, [2]).questions[0].text)
    if HAS_CUDA:
        peak = torch.cuda.max_memory_allocated() / 1e9
        show(f"{torch.cuda.get_device_name()}: a peak of {peak:.1f} GB")
        assert waiting < 0.1 and peak < CARD_GB


@pytest.mark.parametrize("questions", [1, 16, 64])
def test_decoding_against_generate(models, show, questions):
    lm = transformers.AutoModelForCausalLM.from_pretrained(models / "llama", device_map=DEVICE)
    speed = batching.packed_against_generate(lm, questions, prompt=100, tokens=32, repeats=3)
    show(f"{questions} questions: {speed:.2f} of the speed of one batch")
    assert speed >= (0.8 if HAS_CUDA else 0.1)  # A tiny model's time is all overhead.


@pytest.mark.parametrize("options", [{"dtype": "bfloat16"}, {"quantize": True}])
def test_transformers_chat(models, options):
    """Only the tokenizer's own ids may be written, and the last one ends the turn."""
    known = len(transformers.AutoTokenizer.from_pretrained(models / "llama"))
    vocabulary = transformers.AutoConfig.from_pretrained(models / "llama").vocab_size
    extra = batching.exactly(8) | {"forced_eos_token_id": 1}
    extra["suppress_tokens"] = [0, *range(known, vocabulary)]
    vlm = TransformersChat(models / "llama", device=DEVICE, extra=extra, **options)
    assert vlm.chat([Message("user", "Draw a circle.")]).usage.output_tokens == 8


def full_sdxl(tokenizer):
    def text(width, layers, heads):
        return transformers.CLIPTextConfig(
            hidden_size=width, intermediate_size=4 * width, projection_dim=width,
            num_hidden_layers=layers, num_attention_heads=heads, bos_token_id=0, eos_token_id=1,
        )  # fmt: skip

    unet = diffusers.UNet2DConditionModel(
        sample_size=128, block_out_channels=(320, 640, 1280), attention_head_dim=(5, 10, 20),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        transformer_layers_per_block=(1, 2, 10), cross_attention_dim=2048,
        use_linear_projection=True, addition_embed_type="text_time", addition_time_embed_dim=256,
        projection_class_embeddings_input_dim=2816,
    )  # fmt: skip
    vae = diffusers.AutoencoderKL(
        block_out_channels=(128, 256, 512, 512), layers_per_block=2, sample_size=1024,
        down_block_types=["DownEncoderBlock2D"] * 4, up_block_types=["UpDecoderBlock2D"] * 4,
    )  # fmt: skip
    first = transformers.CLIPTextModel(text(768, 12, 12))
    second = transformers.CLIPTextModelWithProjection(text(1280, 32, 20))
    return diffusers.StableDiffusionXLPipeline(
        vae, first, second, tokenizer, tokenizer, unet, diffusers.EulerDiscreteScheduler()
    )


def test_sdxl_paints_the_end_of_a_long_prompt():
    pipeline, side = tiny.sdxl(), 32
    if HAS_CUDA:
        with torch.device(DEVICE):
            pipeline, side = full_sdxl(pipeline.tokenizer), 1024
    imaginer = SDXL(pipeline, steps=2)
    cat, dog = (imaginer.imagine("a room. " * 30 + last) for last in ("a cat", "a dog"))
    assert cat.size == (side, side) and cat.tobytes() != dog.tobytes()
