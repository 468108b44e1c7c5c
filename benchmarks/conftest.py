"""Options and fixtures of the benchmarks. docs/results.md says what each run gives."""

import argparse
from collections import Counter
from pathlib import Path

import pytest

from chainofimages._cli import system
from chainofimages.evaluation import evaluate

_ALONE = ("--data", "--mmlongbench", "--slow")
_OUTCOMES = ("passed", "failed", "xfailed")


def pytest_addoption(parser):
    add = parser.getgroup("chainofimages").addoption
    add("--data", type=Path, help="a folder of public sets, laid out as in docs/evaluation.md")
    add("--mmlongbench", type=Path, help="the folder `data` of MMLongBench-Doc's repository")
    add("--slow", action="store_true", help="run the long benchmarks, which need no data")
    add("--sample", type=int, help="questions a level (default: all of a public set, or a few)")
    add("--cache", help="keep and replay the VLM's replies in this folder")
    add("--out", type=Path, help="keep results here, so that a run can resume")
    add("--baseline", help="a geometry checkpoint trained with --no-images")
    add("--paper-method", help="a checkpoint of the recipe geometry-small-paper")
    add("--chess-checkpoint", help="a checkpoint to measure in symllm-chess-general's place")
    add("--chess-baseline", help="the folder that chess_text_rival.py wrote")
    add("--vlm", help="a model, as for `chainofimages ask`")
    add("--base-url", help="the server of --vlm")
    add("--imaginer", help="an imaginer, as for `chainofimages ask`")
    add("--judge", help="the model that judges the task Unusual (default: --vlm)")


def pytest_collection_modifyitems(config, items):
    """A test marked `needs("--x")` runs only with --x. With one of `_ALONE`, no other runs."""

    def wanted(item):
        options = [option for mark in item.iter_markers("needs") for option in mark.args]
        return (
            all(map(config.getoption, options))
            if options
            else not any(map(config.getoption, _ALONE))
        )

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def pytest_terminal_summary(terminalreporter):
    reports = [r for kind in _OUTCOMES for r in terminalreporter.getreports(kind)]
    for report in sorted(reports, key=lambda report: report.nodeid):
        terminalreporter.section(report.nodeid)
        for _, text in report.user_properties:
            terminalreporter.write_line(text)


@pytest.fixture
def show(record_property):
    """Print text in the closing summary."""
    return lambda text: record_property("figure", str(text))


@pytest.fixture
def option(request):
    return request.config.getoption


@pytest.fixture
def flags(option):
    """The options that `chainofimages ask` shares with the benchmarks, as it would parse them."""
    system.configure(parser := argparse.ArgumentParser())
    shared = ("--vlm", "--imaginer", "--base-url", "--cache")
    return parser.parse_args([f"{flag}={option(flag)}" for flag in shared if option(flag)])


@pytest.fixture
def run(request, tmp_path, show):
    """`evaluate`, into a folder of this test's, with the report shown."""

    def run(system, task, suffix="", **options):
        root = request.config.getoption("--out") or tmp_path
        folder = root / request.path.stem / (request.node.name + suffix)
        report = evaluate(system, task, folder, **{"concurrency": 2} | options)
        show(report)
        return report

    return run


@pytest.fixture
def target():
    """For a target that has been missed so far. It comes last, after the limits that must hold."""

    def check(is_met, goal, figure):
        if not is_met:
            pytest.xfail(f"The target is {goal}, and the figure is {figure}.")

    return check


@pytest.fixture
def no_better_than_chance():
    """Fail if a control clearly beats giving the commonest answer every time."""

    def check(report, task, arms=("blank", "swapped")):
        answers = Counter(answer for question in task.questions for answer in question.answers)
        chance = max(answers.values()) / len(task.questions)
        for arm in arms:
            assert report.accuracy(arm).low <= chance, f"{arm}: {report.accuracy(arm)}"

    return check
