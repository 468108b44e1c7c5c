"""The language models that draw for themselves."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages.drawers import SyMLLM
from chainofimages.evaluation import load_questions, load_task
from chainofimages.symllm import train

GEOMETRY = ["symllm-geometry-general", "symllm-geometry"]
LEAST = {  # for each number of shapes
    "symllm-geometry-general": {2: 0.95, 3: 0.85, 4: 0.66, 5: 0.5, 6: 0.32},
    "symllm-geometry": {2: 0.97, 3: 0.93, 4: 0.85, 5: 0.75, 6: 0.65},
}
BATCHED = {"concurrency": 16}


def load(name):
    return ChainOfImages(drawer=SyMLLM.from_pretrained(name, dtype="float32"))


@pytest.mark.parametrize("name", GEOMETRY)
def test_generated(run, option, no_better_than_chance, name):
    system = load(name)
    task = sets.geometry(option("--sample") or 20, [3])
    report = run(system, task, sample=option("--sample"), **BATCHED)
    assert report.accuracy().value >= 0.75
    no_better_than_chance(report, task)


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
@pytest.mark.parametrize("name", GEOMETRY)
def test_public(run, option, name, level):
    system = load(name)
    task = sets.with_similarity(sets.public_geometry(option("--data"), level), system.rasterizer)
    report = run(system, task, arms=["images"], sample=option("--sample") or 200, **BATCHED)
    assert report.accuracy().value >= LEAST[name][level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
@pytest.mark.parametrize("name", GEOMETRY)
def test_controls(run, option, no_better_than_chance, name, level):
    task = sets.public_geometry(option("--data"), level)
    sample = option("--sample") or 100
    report = run(load(name), task, arms=["blank", "swapped"], sample=sample, **BATCHED)
    no_better_than_chance(report, task)


@pytest.mark.needs("--data", "--baseline")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_text_baseline(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    options = {"arms": ["images"], "sample": option("--sample") or 200, **BATCHED}
    baseline = run(load(option("--baseline")), task, **options).accuracy()
    pictures = run(load("symllm-geometry-general"), task, " pictures", **options).accuracy()
    assert pictures.low > baseline.high


@pytest.mark.needs("--slow")
@pytest.mark.parametrize("size", [112, 224, 448])
def test_picture_size(show, option, tmp_path, capsys, size):
    """The encoder's stage alone, on the same pictures at each size."""
    out = (option("--out") or tmp_path) / f"size-{size}"
    short = {"examples": 1000, "picture_epochs": 1, "epochs": 0.001, "freeze_encoder": False}
    train("geometry-general", out, size=size, **short)
    last = re.findall(r"pictures step .*", capsys.readouterr().out)[-1]
    show(last)
    real, swapped = map(float, re.findall(r"validation loss[a-z ]* ([\d.]+)", last))
    assert real < swapped


@pytest.mark.needs("--data")
def test_ordinary_wordings(run, show, option):
    """Written by a model that never saw the training templates, and labelled by the solver."""
    task = load_questions(Path(__file__).with_name("wordings.jsonl"))
    task = replace(task, measure=lambda _, chain: {"answered": chain.answer is not None})
    report = run(load("symllm-geometry"), task, arms=["images"], **BATCHED)
    answered = report.mean("answered")
    right = report.accuracy().value / answered
    show(f"It answered {answered:.1%}, and {right:.1%} of those rightly")
    assert answered >= 0.7 and right >= 0.95


def games(option, count):
    task = load_task("checkmate_in_one", option("--data") / "checkmate_in_one")
    chosen = random.Random(0).sample(task.questions, len(task.questions))
    return replace(task, questions=chosen[: option("--sample") or count])


def test_generated_games(run, option):
    task = sets.random_mates(option("--sample") or 12)
    assert run(load("symllm-chess"), task, arms=["images"], **BATCHED).accuracy().value >= 0.75


@pytest.mark.needs("--data")
def test_chess(run, option):
    system = load(option("--chess-checkpoint") or "symllm-chess")
    task = sets.with_similarity(games(option, 500), system.rasterizer)
    assert run(system, task, arms=["images"]).accuracy().value >= 0.96


@pytest.mark.needs("--data")
def test_chess_with_blank_pictures(run, option, no_better_than_chance):
    system = load(option("--chess-checkpoint") or "symllm-chess")
    task = games(option, 50)
    no_better_than_chance(run(system, task, arms=["blank"]), task, ["blank"])


@pytest.mark.needs("--data", "--chess-baseline")
def test_chess_text_baseline(run, option):
    task = games(option, 100)
    baseline = run(load(option("--chess-baseline")), task, arms=["images"]).accuracy()
    assert (
        run(load("symllm-chess"), task, " pictures", arms=["images"]).accuracy().low > baseline.high
    )
