"""The language models that draw geometry for themselves."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages._tasks.geometry.transcripts import as_in_figure_6, as_sums
from chainofimages.drawers import SyMLLM
from chainofimages.evaluation import load_questions
from chainofimages.symllm import train

GEOMETRY = ["symllm-geometry-general", "symllm-geometry"]
LEAST = {  # for each number of shapes
    "symllm-geometry-general": {2: 0.95, 3: 0.85, 4: 0.66, 5: 0.5, 6: 0.32},
    "symllm-geometry": {2: 0.97, 3: 0.93, 4: 0.85, 5: 0.75, 6: 0.65},
}
BATCHED = {"concurrency": 16}


def load(name):
    return ChainOfImages(drawer=SyMLLM.from_pretrained(name, dtype="float32"))


@pytest.mark.parametrize(
    ("name", "count", "least"),
    [("symllm-geometry-general", 60, 0.8), ("symllm-geometry", 20, 0.85)],
)
def test_generated(run, option, no_better_than_chance, name, count, least):
    task = sets.geometry(option("--sample") or count, [3])
    report = run(load(name), task, **BATCHED)
    assert report.accuracy().value >= least
    no_better_than_chance(report, task)


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
@pytest.mark.parametrize("name", GEOMETRY)
def test_public(run, option, name, level):
    system = load(name)
    task = sets.public_geometry(option("--data"), level)
    task = sets.with_similarity(task, system.drawer.rasterizer, partial(sets.scene_svg, as_sums))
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


@pytest.mark.needs("--data", "--paper-method")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_what_our_departures_are_worth(run, option, level):
    system = load(option("--paper-method"))
    task = sets.public_geometry(option("--data"), level)
    exact_svg = partial(sets.scene_svg, as_in_figure_6)
    measured = sets.with_similarity(task, system.drawer.rasterizer, exact_svg)
    options = {"arms": ["images"], "sample": option("--sample") or 200, **BATCHED}
    theirs = run(system, measured, **options).accuracy()
    assert theirs.value < LEAST["symllm-geometry-general"][level], "The departures have no use."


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


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_with_only_the_last_picture_swapped(run, option, level):
    task, sample = sets.public_geometry(option("--data"), level), option("--sample") or 100
    report = run(load(GEOMETRY[0]), task, arms=["images", "swapped_last"], sample=sample, **BATCHED)
    assert report.difference("images", "swapped_last").low > 0
