"""Decoding, with tiny random weights, and the bundled checkpoint."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from helpers import CROSSING, DOT, MARK, OPEN
from PIL import Image

from chainofimages import ChainOfImages, ChainOfImagesError, LimitError, Step
from chainofimages.drawers import SyMLLM
from chainofimages.symllm import _checkpoint, _packing
from chainofimages.symllm._decoding import Decoder, _Context
from chainofimages.symllm._model import IGNORED, PICTURE, Batch, Config, Model
from chainofimages.testing import BlankRasterizer, check_drawer

CPU = torch.device("cpu")
PICTURES = [Image.effect_mandelbrot((40, 30), (-2, -1, n, 1), 20).convert("RGB") for n in (0, 1)]


def tiny_model(models, base="llama", encoder="clip"):
    torch.manual_seed(0)
    encoder = encoder if "/" in encoder else str(models / encoder)
    config = Config(
        base_model=str(models / base),
        encoder=encoder,
        size=28,
        task="",
        prefix=OPEN,
        quantize=False,
        lora_rank=2,
    )
    model = Model(config, CPU, torch.float32).eval()
    for name, value in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(value, std=0.05)
    return model


@torch.inference_mode()
def uncached(model, question, image, count):
    row, ids = torch.cat([model.embed(model.prompt(question)), model.see(image)]), []
    while len(ids) < count and model.tokenizer.eos_token_id not in ids:
        ids.append(
            int(
                model.lm(inputs_embeds=torch.cat([row, model.embed(ids)])[None])
                .logits[0, -1]
                .argmax()
            )
        )
    return ids


@torch.inference_mode()
def cached(decoder, question, image, draft=None):
    with decoder.packer.cache() as cache:
        return written_by(_Context(decoder, question, cache), decoder, question, image, draft)


def written_by(writer, decoder, question, image, draft):
    writer.tell(question)
    writer.look(image)
    writer._draft = draft or writer._draft
    written, one_pass = [], writer._one_pass

    def recorded(ids):
        new = one_pass(ids)
        written.extend(new)
        return new

    writer._one_pass = recorded
    try:
        list(writer.write())
    except LimitError:
        assert writer._tokens_written == decoder.max_new_tokens
    return written


@pytest.mark.parametrize(
    ("base", "encoder"), [("llama", "clip"), ("neox", "vit"), ("mistral", "clip")]
)
def test_cached_uncached_batched_and_speculative_decoding_agree(models, base, encoder, monkeypatch):
    model, cases = (
        tiny_model(models, base, encoder),
        [("a b " * n + "?", PICTURES[n % 2]) for n in range(1, 7)],
    )
    expected = [uncached(model, *case, 30) for case in cases]
    assert uncached(model, cases[0][0], PICTURES[0], 30) != expected[0]
    plain = Decoder(model, speculative=False, max_new_tokens=30)
    assert [cached(plain, *case) for case in cases] == expected

    sizes, run = [], _packing.Packer._run
    monkeypatch.setattr(
        _packing.Packer, "_run", lambda self, batch: (sizes.append(len(batch)), run(self, batch))
    )

    def drafted(case, ids):  # three right guesses, and then wrong ones
        return cached(plain, *case, lambda done: [*ids[len(done) :][:3], 5, 6])

    assert list(map(drafted, cases, expected)) == expected
    assert len(sizes) < sum(map(len, expected)) / 3

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda case: cached(plain, *case), cases)) == expected
        assert list(pool.map(drafted, cases, expected)) == expected
    assert max(sizes) > 1


def test_training_and_decoding_see_the_same_sequence(models):
    model, text = tiny_model(models), f"{DOT}{MARK}<!--1-->{DOT}<!-- image --></svg>Answer: é"
    prompt, written = model.prompt("Why </s>?"), model.sequence(OPEN + text)
    pixels = torch.stack([model.encoder.pixels(image) for image in PICTURES])
    embeddings, labels = model.inputs(
        Batch(
            torch.tensor([prompt + written]),
            torch.arange(len(prompt + written))[None] >= len(prompt),
            pixels,
        )
    )
    targets = [token for token in written if token != PICTURE]
    assert labels[labels != IGNORED].tolist() == targets and model.text(targets[:-1]) == text
    assert model.tokenizer.eos_token_id not in prompt

    decoder, fed, script, steps = (
        Decoder(model, speculative=False, max_new_tokens=999),
        [],
        iter(targets),
        [],
    )
    canvas = SimpleNamespace(
        restated="Why </s>?", steps=steps, size=model.config.size, images=(), data={}
    )
    decoder.packer.predict = lambda cache, row, wanted: (fed.append(row), [next(script)])[1]
    for item in decoder.draw(canvas):
        assert not torch.is_inference_mode_enabled()
        if isinstance(item, str) and item.endswith("-->"):
            steps.append(Step(text="", svg="", image=PICTURES[len(steps)]))
    torch.testing.assert_close(torch.cat(fed), embeddings[0, :-1].detach())


def test_a_pretrained_encoder_joins_in(models):
    assert tiny_model(models, encoder="facebook/dinov2-small").see(PICTURES[0]).shape == (257, 64)


@pytest.fixture
def checkpoint(models, tmp_path):
    _checkpoint.save(tiny_model(models), tmp_path)
    return tmp_path


def test_a_checkpoint_round_trips(models, checkpoint):
    torch.manual_seed(1)
    loaded = _checkpoint.load(checkpoint, CPU, torch.float32).state_dict()
    torch.testing.assert_close(loaded, tiny_model(models).state_dict(), atol=1e-3, rtol=0)
    assert {path.suffix for path in checkpoint.rglob("*.*")} == {".json", ".safetensors"}
    assert pickle.loads(pickle.dumps(SyMLLM.from_pretrained(checkpoint))).size == 28


def test_a_hub_id_loads(checkpoint, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("hub")
    repository = cache / "models--someone--drawer"
    shutil.copytree(checkpoint, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ChainOfImages.from_pretrained("someone/drawer").size == 28


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer version"),
        ({"lora_rank": 3}, "Cannot load"),
        ({"size": "big"}, "size"),
    ],
)
def test_a_bad_checkpoint_says_why(checkpoint, change, message):
    path = checkpoint / "symllm.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ChainOfImagesError, match=message):
        ChainOfImages.from_pretrained(checkpoint)


def test_a_question_too_long_for_the_context(checkpoint):
    with pytest.raises(ChainOfImagesError, match=r"too long.*2048"):
        ChainOfImages.from_pretrained(checkpoint).run("z" * 3000)


def test_the_bundled_model_counts_what_it_sees(rasterizer):
    system = ChainOfImages.from_pretrained("symllm-geometry", rasterizer=rasterizer)
    chain = system.run(CROSSING)
    assert (chain.answer, len(chain.steps), chain.warnings) == ("2", 2, ())
    assert replace(system, rasterizer=BlankRasterizer()).run(CROSSING).answer is None
    plain = replace(
        system, drawer=SyMLLM.from_pretrained("symllm-geometry", speculative=False)
    ).run(CROSSING)
    assert [step.text for step in plain.steps] == [step.text for step in chain.steps]
    check_drawer(system.drawer, CROSSING)


def test_the_bundled_model_reads_ordinary_words_and_declines_other_questions():
    asked = [
        "How often does the circle of radius 3 about (1, 0) meet the square with corners (0, -1), (5, -1), (5, 4), (0, 4)?",
        "Which river flows through Vienna?",
    ]
    counted, declined = ChainOfImages.from_pretrained("symllm-geometry").run_many(asked)
    assert (counted.answer, len(counted.steps)) == ("2", 2)
    assert (declined.answer, declined.steps) == (None, ()) and "declined" in declined.warnings[0]


def test_the_model_with_a_general_encoder_counts_from_its_pictures():
    system = ChainOfImages.from_pretrained("symllm-geometry-general")
    question = (
        "There is a circle centered at (0.3, 0.5) with radius 2.0. There is a line segment from "
        "(-3.6, 0.4) to (3.5, 1.1). How many intersection points are there?"
    )
    assert system.run(question).answer == "2"
    assert replace(system, rasterizer=BlankRasterizer()).run(question).answer is None
