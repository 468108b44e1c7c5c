from dataclasses import replace

import pytest
import sets

from chainofimages import ChainOfImages
from chainofimages.drawers import SyMLLM
from chainofimages.evaluation import load_task

TARGETS = {2: 0.97, 3: 0.93, 4: 0.88, 5: 0.82, 6: 0.75}


def load(name):
    drawer = SyMLLM.from_pretrained(name, dtype="float32", max_new_tokens=800)
    return ChainOfImages(drawer=drawer, size=drawer.size)


def test_generated(run, as_documented):
    system, task = load("symllm-geometry"), sets.with_similarity(sets.geometry(10))
    as_documented(run(system, task, arms=["images"], concurrency=8), "symllm-geometry")
    controls = run(system, task, " controls", arms=["blank", "swapped"], sample=4, concurrency=8)
    assert max(controls.accuracy(arm).value for arm in controls.arms) < 0.4


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_public(run, option, level):
    task = sets.with_similarity(sets.public_geometry(option("--data"), level))
    options = {"arms": ["images"], "sample": option("--sample"), "concurrency": 16}
    assert run(load("symllm-geometry"), task, **options).accuracy().value >= TARGETS[level]


@pytest.mark.needs("--data")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_blank_pictures(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    options = {"arms": ["blank"], "sample": option("--sample"), "concurrency": 16}
    assert run(load("symllm-geometry"), task, **options).accuracy("blank").value < 0.6


@pytest.mark.needs("--data", "--baseline")
@pytest.mark.parametrize("level", sets.LEVELS)
def test_text_baseline(run, option, level):
    task = sets.public_geometry(option("--data"), level)
    options = {"arms": ["images"], "sample": option("--sample"), "concurrency": 16}
    assert run(load(option("--baseline")), task, **options).accuracy().value < TARGETS[level]


@pytest.mark.needs("--data", "--chess-checkpoint")
def test_short_chess_games(run, option):
    task = load_task("checkmate_in_one", option("--data") / "checkmate_in_one")
    short = [q for q in task.questions if q.group in ("1–10 moves", "11–20 moves")]
    task = sets.with_similarity(replace(task, questions=short))
    system = load(option("--chess-checkpoint"))
    report = run(system, task, arms=["images"], sample=option("--sample"), concurrency=32)
    assert report.mean("similarity") > 0
