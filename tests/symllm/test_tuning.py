"""A recipe with `vlm`, on SmolVLM and on a tiny LLaVA."""

import json
import shutil

import pytest
import torch
from helpers import SMOLVLM
from safetensors.torch import load_file

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._core.messages import convert
from chainofimages.drawers import TunedDrawer
from chainofimages.drawers._tuned import conversation, tuned, turns_of
from chainofimages.evaluation import to_dataset
from chainofimages.symllm import train
from chainofimages.symllm._tuning import Sampler
from chainofimages.testing import ScriptedDrawer, ScriptedVLM

TWO_PICTURES = (
    '<svg viewBox="0 0 9 9"><circle r="4" fill="red"/><!--Image--><!--One so far.-->'
    '<circle cx="9" r="4"/><!--Image--></svg><!--Answer: 2-->'
)
ROW = {"question": "How many <image> dots?", "transcript": TWO_PICTURES}


def recipe(folder, vlm, rows=(ROW,) * 4, more=""):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    keys = f'vlm = "{vlm}"\ndata = "rows.jsonl"\nsize = 64\nvalidation = 1\nsteps = 2\nbatch_size = 2\n{more}'
    (folder / "r.toml").write_text(keys)
    return folder / "r.toml"


@pytest.mark.parametrize("name", ["SmolVLM", "llava"])
def test_training_and_serving_hold_one_conversation_token_for_token(name, models, tmp_path):
    train(recipe(tmp_path, SMOLVLM if name == "SmolVLM" else models / name), tmp_path / "out")
    system = ChainOfImages.from_pretrained(tmp_path / "out")
    processor, model = system.drawer.vlm._ready()
    turns, served = turns_of(TWO_PICTURES), []
    end = processor.tokenizer.eos_token

    def dictated(input_ids, **more):
        served.append(input_ids[0].tolist())
        reply = processor.tokenizer(
            turns[len(served) - 1] + end, add_special_tokens=False
        ).input_ids
        return torch.tensor([served[-1] + reply])

    model.generate = dictated
    chain = system.run(ROW["question"])
    assert (chain.answer, [step.image.size for step in chain.steps]) == ("2", [(64, 64)] * 2)
    assert len(served[1]) - len(served[0]) < 150  # A small size is a small cost.

    sampler = Sampler(processor, [end])
    samples = sampler.samples(conversation(tuned(size=64), ROW["question"], turns))
    batch = sampler.batch(samples)
    rows = batch["input_ids"].tolist()
    assert all(any(row[: len(prompt) - 1] == prompt[:-1] for row in rows) for prompt in served)
    learned = processor.tokenizer.decode(batch["labels"][batch["labels"] >= 0])
    assert ["".join(turn.split()) for turn in learned.split(end)[:-1]] == [
        "".join(turn.split()) for turn in turns
    ]
    weights = load_file(tmp_path / "out" / "adapter_model.safetensors")
    assert not any("vision" in key for key in weights) and any(
        "connector" in key or "projector" in key for key in weights
    )
    card = (tmp_path / "out" / "README.md").read_text()
    assert "steps = 2" in card and "epochs" not in card and str(tmp_path) not in card


def test_a_run_resumes_to_the_same_weights_and_only_with_its_own_settings(models, tmp_path):
    path, out = recipe(tmp_path, models / "llava", more="checkpoint_every = 1"), tmp_path / "out"
    train(path, out)
    whole = load_file(out / "adapter_model.safetensors")
    shutil.rmtree(out / "training" / "checkpoint-2")
    train(path, out)
    assert all(
        torch.allclose(value, whole[key])
        for key, value in load_file(out / "adapter_model.safetensors").items()
    )
    with pytest.raises(ChainOfImagesError, match="seed was 0"):
        train(path, out, seed=1)


def test_the_text_baseline_in_four_bits_never_looks(models, tmp_path):
    train(recipe(tmp_path, models / "llava"), tmp_path / "out", images=False, quantize=True)
    drawer = ChainOfImages.from_pretrained(tmp_path / "out").drawer
    assert not drawer.images and "sees no picture" in (tmp_path / "out" / "README.md").read_text()
    (result,) = ChainOfImages(drawer=drawer).run_many(["How many?"])
    chain = getattr(result, "partial", result)
    assert chain.usage.output_tokens and not chain.steps


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        ([ROW] * 4, "encoder = 'x'", "takes no encoder"),
        ([ROW, ROW | {"transcript": "<!--Answer: 1-->"}], "", "line 2.* no <!--Image-->"),
        (
            [ROW, ROW, ROW | {"transcript": TWO_PICTURES.replace("red", "reddish")}],
            "",
            "line 3.* damaged",
        ),
    ],
)
def test_a_bad_key_or_row_is_named_before_anything_is_written(
    models, tmp_path, rows, more, message
):
    with pytest.raises(ChainOfImagesError, match=message):
        train(recipe(tmp_path, models / "llava", rows, more), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "serve", [lambda vlm: {"vlm": vlm}, lambda vlm: {"drawer": TunedDrawer(vlm)}]
)
def test_a_datasets_rows_are_what_the_system_will_send(serve):
    (row,) = to_dataset([ROW], system=ChainOfImages(**serve(ScriptedVLM("")), size=32))
    student = ScriptedVLM(
        *(turn["content"][0]["text"] for turn in row["messages"] if turn["role"] == "assistant")
    )
    chain = ChainOfImages(**serve(student), size=32).run(ROW["question"])

    def texts(turns):
        return [[part.get("text") for part in turn["content"]] for turn in turns]

    assert chain.answer == "2" and texts(convert(chain.messages, "transformers")) == texts(
        row["messages"]
    )
    assert [image.tobytes() for image in row["images"]] == [
        step.image.tobytes() for step in chain.steps
    ]


def test_a_chain_gives_the_row_of_its_transcript():
    chain = ChainOfImages(drawer=ScriptedDrawer(TWO_PICTURES)).run(ROW["question"])
    assert to_dataset([chain])["messages"] == to_dataset([ROW])["messages"][:]


def test_a_tuned_model_draws_for_the_users_own():
    reader = ScriptedVLM("Answer: two")
    chain = ChainOfImages(drawer=TunedDrawer(ScriptedVLM(*turns_of(TWO_PICTURES))), vlm=reader).run(
        "How many?"
    )
    assert chain.answer == "two" and len(reader.calls[0][-1].images) == 2
