"""The two examples that train a model, run as the documentation gives them."""

import runpy
from pathlib import Path

import pytest
import smolvlm

TRAINING = Path(__file__).parent.parent / "examples" / "training"


@pytest.mark.needs("--slow")
def test_a_tuned_svg_model_ahead_of_an_untuned_vlm(show, option, tmp_path, target):
    main = runpy.run_path(str(TRAINING / "balls.py"))["main"]
    report = main(
        (option("--out") or tmp_path) / "balls", option("--sample") or 100, smolvlm.remembering()
    )
    show(report)
    assert report.mean("drawing right") >= 0.8
    assert min(report.difference("images", arm).value for arm in ("text", "blank")) >= 0.4
    drawn = report.mean("drawing right")
    target(drawn >= 0.9, "90% of the drawings exactly right", f"{drawn:.0%}")


@pytest.mark.needs("--slow")
def test_a_symllm_for_a_task_of_your_own(show, option, tmp_path):
    report = runpy.run_path(str(TRAINING / "clock.py"))["main"](
        (option("--out") or tmp_path) / "clock"
    )
    show(report)
    assert min(report.difference("images", arm).value for arm in ("blank", "swapped")) >= 0.6
