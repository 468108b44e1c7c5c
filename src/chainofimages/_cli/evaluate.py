"""Measure whether pictures help."""

import argparse
import os
from pathlib import Path

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._cli import system
from chainofimages._core.storage.files import would_replace
from chainofimages._engine.bundled import DRAWER_OF_BENCHMARK
from chainofimages.evaluation import TASKS, Task, evaluate, gate_share, load_questions, load_task
from chainofimages.evaluation._results import COLUMNS, FILE

_PAGE, _SHEET = "report.html", "results.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        type=Path,
        help="your questions (CSV, JSON, Parquet, xlsx or an imagefolder), or a task's files",
    )
    add("--task", choices=TASKS, metavar="NAME", help=f"read the data as one of {', '.join(TASKS)}")
    add(
        "--column", metavar="ROLE=NAME", action="append", default=[], help="say what a column holds"
    )
    add("--out", type=Path, help="the folder for results; run again with it to resume")
    add(
        "--arms",
        default="text,images,blank,swapped",
        help="also thinking, gold and swapped_last (default: %(default)s)",
    )
    add("--sample", type=int, help="questions from each group (default: all)")
    add("--keep", choices=["failures", "all"], default="failures", help="which chains to store")
    add(
        "--name",
        help="vouches for the parts of a --system that have no repr, so that it can resume",
    )
    add("--seed", type=int, default=0, help="chooses the sample")
    add("--concurrency", type=int, default=4, help="threads, or Ray workers (default: 4)")
    add("--ray", metavar="ADDRESS", help='a Ray cluster, or "local"')
    add(
        "--baseline",
        metavar="CHECKPOINT",
        help="for the text arm: a model trained with --no-images",
    )
    add("--exact-drawer", action="store_true", help="draw with the task's exact drawer, for --vlm")
    add("--judge", metavar="KIND:MODEL", help="the model that scores the task unusual")
    add(
        "--gate-share", action="store_true", help="only report how often --vlm would want a picture"
    )
    system.configure(parser)


def run(options: argparse.Namespace) -> None:
    task = _task(options)
    shared = {
        "sample": options.sample,
        "seed": options.seed,
        "concurrency": options.concurrency,
        "progress": True,
    }
    if (options.gate_share or options.exact_drawer) and not options.vlm:
        raise ValueError("--gate-share and --exact-drawer need --vlm.")
    if options.gate_share:
        share = gate_share(system.make_vlm(options, options.vlm), task, **shared)
        print(f"A picture would help with {share}% of {share.n} questions (model-judged).")
        return
    if options.out is None:
        raise ValueError("--out is required.")
    _check_is_free(options.out)
    if options.exact_drawer and task.drawer is None:
        raise ValueError(f"{task.name} has no exact drawer.")
    report = evaluate(
        system.build(
            options,
            task.drawer if options.exact_drawer else None,
            DRAWER_OF_BENCHMARK.get(options.task),
        ),
        task,
        options.out,
        arms=[arm.strip() for arm in options.arms.split(",")],
        baseline=options.baseline and ChainOfImages.from_pretrained(options.baseline),
        ray=options.ray,
        keep=options.keep,
        name=options.name,
        **shared,
    )
    report.to_html(options.out / _PAGE)
    report.to_csv(options.out / _SHEET)
    print(f"The report is in {options.out / _PAGE}\n\n{report}")
    if all(report.mean("errors", arm) == 1 for arm in report.arms):
        raise ChainOfImagesError("Every question ended in an error.")


def _task(options: argparse.Namespace) -> Task:
    if options.judge and not options.task:
        raise ValueError("--judge is for --task unusual.")
    columns: dict[str, list[str]] = {}
    for given in options.column:
        role, equals, name = given.partition("=")
        if not equals or options.task:
            raise ValueError("--column takes ROLE=NAME, and is for your own questions.")
        columns.setdefault(role.strip(), []).append(name)
    if not options.task:
        return load_questions(options.data, columns=columns)
    judge = system.make_vlm(options, options.judge) if options.judge else None
    return load_task(options.task, options.data, judge=judge)


def _check_is_free(folder: Path) -> None:
    """A page or a sheet that is there must be one that an earlier run in this folder wrote."""
    for name, mark in ((_PAGE, ": do pictures help?</title>"), (_SHEET, ",".join(COLUMNS[:6]))):
        path = folder / name
        is_ours = (folder / FILE).exists() and path.is_file() and mark.encode() in path.read_bytes()
        if os.path.lexists(path) and not is_ours:
            raise would_replace(path)
