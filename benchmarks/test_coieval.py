"""The CoIEval tasks through a general VLM."""

import pytest
from helpers import SMOLVLM

from chainofimages import ChainOfImages
from chainofimages._cli import system
from chainofimages.evaluation import TASKS, Task, load_task
from chainofimages.evaluation._task import sampled
from chainofimages.vlms import TransformersChat

FILES = {
    name: f"agieval/{name.replace('_', '-')}.jsonl" for name in ("aqua_rat", "logiqa_en", "lsat_ar")
}
FILES |= {"high_school_mathematics": "mmlu", "location": "nycc", "unusual": "nycc"}


def load(name, data, judge):
    return load_task(name, data / FILES.get(name, name), judge=judge if name == "unusual" else None)


@pytest.fixture(scope="module")
def smolvlm():
    return TransformersChat(
        SMOLVLM, processor_options={"do_image_splitting": False}, max_new_tokens=512
    )


@pytest.mark.needs("--data")
@pytest.mark.parametrize("name", TASKS)
def test_the_path_works_with_smolvlm(run, option, smolvlm, name):
    """Three questions show that a task runs. They can show no gain."""
    task = load(name, option("--data"), smolvlm)
    few = Task(name, sampled(task, 3, 0)[:3], scorer=task.scorer)
    report = run(
        ChainOfImages(drawer=task.drawer, vlm=smolvlm), few, arms=["text", "images"], concurrency=1
    )
    assert [report.accuracy(arm).n for arm in report.arms] == [3, 3]
    assert all(report.mean("errors", arm) < 1 for arm in report.arms), "an arm finished no reply"


@pytest.mark.needs("--data", "--vlm", "--imaginer")
@pytest.mark.parametrize("name", ["location", "unusual"])
def test_table_3(run, option, flags, name):
    task = load(name, option("--data"), system.make_vlm(flags, option("--judge") or flags.vlm))
    report = run(system.build(flags), task, sample=option("--sample"))
    # The paper's claim is that the painted scene helps. It must beat the controls as well.
    assert all(report.difference("images", arm).value > 0 for arm in report.arms if arm != "images")
