import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import torch
from helpers import MARK, OPEN
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._tasks.geometry.parse import parse
from chainofimages._tasks.geometry.transcripts import WORDS
from chainofimages.drawers import SyMLLM
from chainofimages.rasterizers import CairoSVG
from chainofimages.symllm import train
from chainofimages.symllm._training.stages import IGNORES_PICTURES
from chainofimages.testing import BlankRasterizer

COMMAND = ["-m", "chainofimages", "train"]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def row(colour):
    square = f'<rect width="99" height="99" fill="{colour}"/>'
    return json.dumps(
        {"question": f"Draw {colour}.", "transcript": f"{OPEN}{square}{MARK}</svg>Answer: {colour}"}
    )


@pytest.fixture
def recipe(models, tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(row, ["red", "blue", "tan"] * 3)))
    keys = {
        "base_model": str(models / "llama"),
        "encoder": str(models / "clip"),
        "data": "rows.jsonl",
    }
    keys |= {"prefix": OPEN, "size": 28, "validation": 1, "quantize": False, "accumulation": 1}
    keys |= {"epochs": 2, "learning_rate": 0.01, "checkpoint_every": 2}
    (tmp_path / "recipe.toml").write_text(
        "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())
    )
    return tmp_path / "recipe.toml"


def state(folder):
    return load_file(folder / "training" / "state.safetensors")


def test_a_model_learns_the_users_own_transcripts(recipe, tmp_path, capsys):
    train(recipe, tmp_path / "out", epochs=60, checkpoint_every=999)
    assert "transcripts right 1" in capsys.readouterr().out
    system = ChainOfImages.from_pretrained(tmp_path / "out")
    chains = system.run_many(["Draw red.", "Draw blue."])
    assert [(c.answer, c.steps[0].image.getpixel((5, 5))) for c in chains] == [
        ("red", (255, 0, 0)),
        ("blue", (0, 0, 255)),
    ]


def test_the_text_baseline_never_looks(recipe, tmp_path):
    train(recipe, tmp_path / "out", images=False, epochs=60, checkpoint_every=999)
    assert not any("projector" in name or "encoder" in name for name in state(tmp_path / "out"))
    assert (
        ChainOfImages.from_pretrained(tmp_path / "out", rasterizer=BlankRasterizer())
        .run("Draw tan.")
        .answer
        == "tan"
    )


@pytest.mark.parametrize(
    ("name", "base"), [("paper-geometry", "vicuna"), ("paper-chess", "chessgpt")]
)
@pytest.mark.parametrize("images", [True, False])
def test_the_papers_recipes_run_end_to_end(models, tmp_path, name, base, images):
    small = {
        "base_model": models / base,
        "encoder": models / "clip",
        "examples": 4,
        "validation": 1,
    }
    if name == "paper-chess":
        small["data"] = tmp_path / "games.pgn"
        small["data"].write_text('[Event "?"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n1. e4 e5 *\n\n' * 5)
    train(
        name, tmp_path / "out", images=images, epochs=1, accumulation=2, checkpoint_every=1, **small
    )
    moved = {
        key.split(".")[0]
        for key, value in state(tmp_path / "out").items()
        if key.endswith("exp_avg") and value.any()
    }
    assert moved == ({"lm", "encoder", "projector"} if images else {"lm"})
    drawer = SyMLLM.from_pretrained(tmp_path / "out", max_new_tokens=5)
    assert "Linear4bit" in str(drawer._decoder.model.lm)
    with pytest.raises(ChainOfImagesError, match="max_new_tokens=5"):
        ChainOfImages(drawer=drawer).run("1. f3 e5 2. g4")


def test_a_frozen_readers_features_are_cached(models, tmp_path):
    small = {
        "base_model": models / "llama",
        "examples": 2,
        "validation": 1,
        "batch_size": 2,
        "size": 64,
    }
    train("geometry", tmp_path, **small)
    (cache,) = (tmp_path / "training").glob("features-*")
    features = load_file(cache)["features"]
    assert features.shape[1] == 2 and (features != features.round()).any()
    assert (tmp_path / "encoder.safetensors").exists()


def test_ordinary_wordings_go_on_from_a_checkpoint(models, tmp_path):
    small = {"validation": 1, "alignment": 5, "accumulation": 1, "epochs": 1}
    train("geometry", tmp_path / "first", base_model=models / "llama", size=64, examples=2, **small)
    second = small | {"start": tmp_path / "first", "examples": 8, "learning_rate": 1e-9}
    train("geometry-words", tmp_path / "second", **second)
    first, second = (
        load_file(tmp_path / name / "adapter" / "adapter_model.safetensors")
        for name in ("first", "second")
    )
    torch.testing.assert_close(first, second, atol=1e-6, rtol=0)


def test_a_model_learns_which_questions_to_decline(recipe, tmp_path):
    declined = json.dumps({"question": "Who is there?", "transcript": "<!--Declined-->"})
    (tmp_path / "rows.jsonl").write_text("\n".join([row("red"), declined] * 4))
    train(recipe, tmp_path / "out", epochs=40, checkpoint_every=999)
    system = ChainOfImages.from_pretrained(tmp_path / "out")
    drawn, other = system.run_many(["Draw red.", "Who is there?"])
    assert drawn.answer == "red" and (other.answer, other.steps) == (None, ())
    assert "declined" in other.warnings[-1]


def test_a_convolutional_encoder_learns_to_see_from_transcripts_alone(tmp_path, capsys):
    """Only the picture tells the answer: the picture stage has no question and no SVG in sight."""
    (tmp_path / "rows.jsonl").write_text("\n".join(map(row, ["red", "blue", "tan"] * 30)))
    (tmp_path / "recipe.toml").write_text(f"data = 'rows.jsonl'\nprefix = '{OPEN}'\n")
    small = {"size": 32, "validation": 6, "picture_epochs": 8, "epochs": 12, "rasterizer": "cairo"}
    train(tmp_path / "recipe.toml", tmp_path / "out", **small)
    last = re.findall(r"pictures step .*", capsys.readouterr().out)[-1]
    real, swapped = map(float, re.findall(r"validation loss[a-z ]* ([\d.e-]+)", last))
    assert 3 * real < swapped
    system = ChainOfImages.from_pretrained(tmp_path / "out")
    assert isinstance(system.rasterizer, CairoSVG) and system.run("Draw tan.").answer == "tan"


def test_training_says_so_when_the_model_ignores_its_pictures(recipe, tmp_path, capsys):
    train(recipe, tmp_path / "out", validation=3, epochs=1, learning_rate=1e-6)
    assert IGNORES_PICTURES in capsys.readouterr().err


def test_training_replaces_no_file_of_the_users(recipe, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(ChainOfImagesError, match=r"README\.md"):
        train(recipe, tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine."


def test_only_questions_that_ask_for_no_count_are_taught_as_declined():
    examples = list(itertools.islice(WORDS.examples(None, 0), 200))
    declined = [lesson.turns[0] for example in examples for lesson in example.lessons]
    assert len(declined) > 30 and all(parse(example.question) for example in examples)
    for question, *_ in declined:
        with pytest.raises(ChainOfImagesError):
            parse(question)


def test_a_killed_run_resumes_exactly(recipe, tmp_path):
    def start(out):
        return subprocess.Popen(
            [sys.executable, *COMMAND, recipe, "--out", out, "--set", "epochs=10"], env=ONE_THREAD
        )

    whole, killed = start(tmp_path / "whole"), start(tmp_path / "killed")
    while not (tmp_path / "killed" / "training" / "state.safetensors").exists():
        assert killed.poll() is None
        time.sleep(0.005)
    killed.kill()
    killed.wait()
    assert not (tmp_path / "killed" / "symllm.json").exists()
    assert start(tmp_path / "killed").wait() == whole.wait() == 0
    torch.testing.assert_close(
        state(tmp_path / "killed"), state(tmp_path / "whole"), atol=0, rtol=0
    )
    with pytest.raises(ChainOfImagesError, match="epochs was 10 and is now 2"):
        train(recipe, tmp_path / "killed")


def test_two_processes_equal_one_that_accumulates(recipe, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
    ]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = ONE_THREAD
    subprocess.run(
        [*launch, *COMMAND, recipe, "--out", tmp_path / "two"], env=environment, check=True
    )
    subprocess.run(
        [sys.executable, *COMMAND, recipe, "--out", tmp_path / "one", "--set", "accumulation=2"],
        env=environment,
        check=True,
    )
    torch.testing.assert_close(
        state(tmp_path / "two"), state(tmp_path / "one"), atol=1e-3, rtol=1e-3
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lora_rnk = 4", "'lora_rnk'. Did you mean 'lora_rank'"),
        ('seed = "1"', "seed must be int"),
        ("batch_size = 0", "batch_size"),
        ("=", "TOML"),
    ],
)
def test_a_bad_recipe_is_named(recipe, tmp_path, line, message):
    recipe.write_text(recipe.read_text() + line)
    with pytest.raises(ChainOfImagesError, match=message):
        train(recipe, tmp_path / "out")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("{", "JSON"),
        ('{"question": "q"}', "transcript"),
        ('{"question": "q", "transcript": "<svg>"}', "prefix"),
        (row("red").replace("<rect", "<g>" * 99 + "<rect"), "nesting"),
        (row("red").replace(MARK, ""), "no <!--Image-->"),
        (row("white"), "picture 1 is blank"),
        (row("red").replace("Draw", "z" * 3000), "context"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_row_is_reported_by_line_before_training(recipe, tmp_path, bad, message):
    (tmp_path / "rows.jsonl").write_text(f"{row('red')}\n\n{bad}\n{row('tan')}")
    with pytest.raises(ChainOfImagesError, match=f"line 3: .*{message}"):
        train(recipe, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("key", "model", "message"),
    [
        ("base_model", "smolvlm", "causal language model"),
        ("encoder", "llama", "vision"),
    ],
)
def test_a_model_of_the_wrong_kind_is_told_what_is_needed(
    recipe, models, tmp_path, key, model, message
):
    with pytest.raises(ChainOfImagesError, match=message):
        train(recipe, tmp_path / "out", **{key: models / model})


def test_a_bin_file_is_read_as_weights_only(recipe, models, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    base = shutil.copytree(models / "chessgpt", tmp_path / "base")
    torch.save({"weight": Trap()}, base / "pytorch_model.bin")
    with pytest.raises(ChainOfImagesError, match="Cannot load"):
        train(recipe, tmp_path / "out", base_model=base)
    assert not (tmp_path / "sprung").exists()


def test_accelerate_launch_on_cpus_says_how_to_use_two(recipe, tmp_path):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", "--num_processes=2"]
    result = subprocess.run(
        [*launch, *COMMAND, recipe, "--out", tmp_path / "out"], capture_output=True, text=True
    )
    assert result.returncode and "torchrun --nproc-per-node" in result.stderr


def test_figures_reach_tensorboard_and_the_model_card(recipe, tmp_path):
    train(recipe, tmp_path / "out", trackers=["tensorboard"])
    events = EventAccumulator(str(tmp_path / "out" / "logs" / "chainofimages")).Reload()
    assert [event.step for event in events.Scalars("validation loss")] == [2, 4, 6, 8]
    card = ModelCard.load(tmp_path / "out" / "README.md")
    assert card.data.library_name == "chainofimages" and "validation loss" in card.text
    assert str(tmp_path) not in card.content
    with pytest.raises(ChainOfImagesError, match=r"'abacus'.*tensorboard"):
        train(recipe, tmp_path / "other", trackers=["abacus"])
