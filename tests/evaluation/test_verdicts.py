"""What a report may claim, and what a researcher gets out of a run."""

import math

import pytest
from helpers import RED, SMOLVLM, SVG, Drawer, middle
from PIL import ImageColor

from chainofimages import (
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    Figure,
    Message,
    Narrated,
    ServiceError,
)
from chainofimages._cli import main
from chainofimages.evaluation import Question, Task, evaluate, load_task, to_dataset
from chainofimages.testing import ScriptedVLM
from chainofimages.vlms import TransformersChat

COLOURS = ["red", "blue", "green", "orange", "purple", "teal", "navy", "pink", "gold", "brown"]
TASK = Task("colours", [Question(f"Is it {colour}", [colour]) for colour in COLOURS])
PAINTER = Drawer(
    lambda canvas: [
        Narrated(Figure(SVG.replace("red", canvas.question[6:]), "svg"), "", words="It is so.")
    ]
)


def looks(messages):
    seen = [middle(image) for image in messages[-1].images]
    return next((colour for colour in COLOURS if [ImageColor.getrgb(colour)] == seen), "white")


def needs_only_a_cue(messages):
    return (
        next(colour for colour in COLOURS if colour in messages[-1].text)
        if messages[-1].images
        else "white"
    )


def reads_the_words(messages):
    return needs_only_a_cue(messages) if "It is so." in messages[-1].text else "white"


def is_down_for_pictures(messages):
    if messages[-1].images:
        raise ServiceError("Overloaded.", status=503)
    return needs_only_a_cue([Message("user", [messages[-1].text, object()])])


@pytest.mark.parametrize(
    ("vlm", "arms", "verdict"),
    [
        (looks, ["text", "images", "blank", "swapped"], "Pictures helped"),
        (reads_the_words, ["text", "images", "blank", "swapped"], "Pictures helped"),
        (needs_only_a_cue, ["text", "images", "blank"], "may not come from what the pictures show"),
        (looks, ["text", "images"], "no control was run"),
        (is_down_for_pictures, ["text", "images"], "cannot yet say"),
    ],
)
def test_a_verdict_needs_evidence(tmp_path, vlm, arms, verdict):
    report = evaluate(ChainOfImages(drawer=PAINTER, vlm=vlm, size=20), TASK, tmp_path, arms=arms)
    assert verdict in str(report).splitlines()[-1] and "commonest answer" in str(report)


def test_unknown_tokens_are_not_shown_as_none(tmp_path):
    report = evaluate(
        ChainOfImages(drawer=PAINTER, vlm=looks, size=20), TASK, tmp_path, arms=["images"]
    )
    assert math.isnan(report.mean("tokens")) and "unknown" in str(report)


@pytest.mark.parametrize(
    ("reply", "is_right", "by_the_paper"),
    [
        ("In an office.", True, True),
        ("It is not an office.", False, True),
        ("A dog sits at a desk in an office. Where does this take place?", False, True),
        ("An officer's mess.", False, True),
        ("A farm.", False, False),
    ],
)
def test_location_is_scored_rightly_with_the_papers_rule_beside_it(
    tmp_path, reply, is_right, by_the_paper
):
    (tmp_path / "s.jsonl").write_text(
        '{"image_description": "A dog sits at a desk in an office", "image_location": "an office"}'
    )
    task = load_task("location", tmp_path / "s.jsonl")
    scored = task.questions[0], Chain(question="", reply=reply, answer=reply)
    assert (task.scorer(*scored), *task.measure(*scored).values()) == (is_right, by_the_paper)


@pytest.mark.parametrize("name", ["results.csv", "report.html"])
def test_the_command_replaces_no_file_of_the_users(tmp_path, capsys, name):
    (tmp_path / "q.csv").write_text("question,answer\nOne?,1\n")
    (tmp_path / name).write_text("mine")
    assert (
        main(["eval", str(tmp_path / "q.csv"), "--model", "geometry", "--out", str(tmp_path)]) == 1
    )
    assert name in capsys.readouterr().err and (tmp_path / name).read_text() == "mine"
    assert not (tmp_path / "results.jsonl").exists()


def test_every_chain_is_kept_on_request(tmp_path):
    system = ChainOfImages(drawer=PAINTER, vlm=ScriptedVLM("red"), size=20)
    report = evaluate(system, TASK, tmp_path / "all", arms=["images"], keep="all")
    (right,) = report.chains(right=True)
    assert (len(report.chains()), middle(right.steps[0].image)) == (10, RED)
    assert right.messages[0].text in [call[0].text for call in system.vlm.calls]
    with pytest.raises(ChainOfImagesError, match='keep="all"'):
        evaluate(system, TASK, tmp_path / "few", arms=["images"]).chains()


def test_trl_tunes_a_vlm_on_the_chains_and_the_adapter_loads(tmp_path):
    from peft import LoraConfig
    from transformers import AutoProcessor
    from trl import SFTConfig, SFTTrainer

    system = ChainOfImages(drawer=PAINTER, vlm=looks, size=20)
    dataset = to_dataset(
        evaluate(system, TASK, tmp_path / "run", arms=["images"], sample=1, keep="all").chains(
            right=True
        )
    )
    small = {
        "do_image_splitting": False,
        "size": {"longest_edge": 128},
        "max_image_size": {"longest_edge": 128},
        "image_seq_len": 4,
    }
    settings = SFTConfig(
        tmp_path / "trl", max_steps=3, learning_rate=2e-3, logging_steps=1, use_cpu=True, bf16=False,
        gradient_checkpointing=False, save_strategy="no", report_to=[], max_length=None,
    )  # fmt: skip
    trainer = SFTTrainer(
        SMOLVLM, settings, train_dataset=dataset, processing_class=AutoProcessor.from_pretrained(SMOLVLM, **small),
        peft_config=LoraConfig(target_modules=r".*text_model.*\.[qv]_proj"),
    )  # fmt: skip
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < losses[0]
    trainer.save_model(tmp_path / "adapter")
    assert (
        TransformersChat(tmp_path / "adapter", max_new_tokens=30)
        .chat([Message("user", "Is grass green? Say yes or no.")])
        .text
    )
