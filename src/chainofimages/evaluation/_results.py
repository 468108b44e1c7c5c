"""The results file: JSON Lines, with what a resumed run must share first, and one row a result."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._core.storage.files import atomic_write, check_settings, check_stamp, stamp
from chainofimages._core.storage.migration import comparable_settings, current_result
from chainofimages._runtime.identity import identity, is_known
from chainofimages.evaluation._arms import vlm_of
from chainofimages.evaluation._questions.cells import fingerprint
from chainofimages.evaluation._questions.coieval import ModelJudge
from chainofimages.evaluation._task import Question, Task

# Raise one when a text of ours changes that no repr shows: the lines that teach the sketchpad's
# operations, or how a question's images and tables are introduced and shown.
_PROMPTED_WORDING, _ATTACHED_WORDING = 5, 6
VERSION = 4
FILE = "results.jsonl"
COLUMNS = (
    "number",
    "arm",
    "group",
    "question",
    "expected",
    "answer",
    "right",
    "error",
    "pictures",
    "tokens",
    "seconds",
    "id",
    "input_tokens",
    "calls",
    "warnings",
    "drawn_right",
)


def settings_of(
    system: ChainOfImages, baseline: ChainOfImages | None, task: Task, questions: Sequence[Question]
) -> dict[str, Any]:
    digest = hashlib.sha256()
    tables = dict[Path, str]()
    for question in questions:
        whole = [question.prompt, question.answers, question.group, *fingerprint(question, tables)]
        whole += filter(None, [question.transcript])
        digest.update(json.dumps(whole).encode())
    drawers = [*system.drawers, *(baseline.drawers if baseline else ())]
    is_prompted = any(vlm_of(drawer) is not None for drawer in drawers)
    wording = _PROMPTED_WORDING if is_prompted else None
    if any(question.images or question.data for question in questions):
        wording = _ATTACHED_WORDING
    return {
        "task": task.name,
        "system": identity(system),
        "baseline": baseline and identity(baseline),
        "judge": identity(task.scorer.vlm) if isinstance(task.scorer, ModelJudge) else None,
        "scorer": identity(task.scorer),
        "measure": task.measure and identity(task.measure),
        "wording": wording,
        "count": len(questions),
        "questions": digest.hexdigest(),
    }


def check_known(systems: Mapping[str, ChainOfImages | None], task: Task, folder: Path) -> None:
    """Refuse to reuse results, where a change to what made them could not be seen."""
    parts = {**systems, "scorer": task.scorer, "measure": task.measure}
    for role, part in parts.items():
        if not is_known(part):
            raise ChainOfImagesError(
                f"Cannot resume {folder}: the {role} has a part that does not show its settings, "
                f"so it may have changed: {identity(part):.400}. Use another folder. To be able to "
                "resume, pass name= or --name from the first run on, or give that part a repr."
            )


def chain_path(folder: Path, row: dict[str, Any]) -> Path:
    return folder / "chains" / f"{row['arm']}-{row['number']}.chain"


def open_run(folder: Path, settings: dict[str, Any], skipped: dict[str, str]) -> None:
    """Start a run, or check that the one in `folder` is the same and drop its half-written row."""
    path = folder / FILE
    if not path.exists():
        if theirs := sorted(folder.glob("chains/*-*.chain")):
            raise ChainOfImagesError(f"The run could replace {theirs[0]}. Choose another folder.")
        header = stamp("results", VERSION) | {"settings": settings, "skipped": skipped}
        with atomic_write(path) as file:
            file.write(json.dumps(header).encode() + b"\n")
    header = read_header(folder)
    stored = header["settings"]
    check_settings(stored, comparable_settings(settings, stored, header["version"]), path)
    with path.open("rb+") as file:
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def _lines(folder: Path) -> Iterator[Any]:
    path = folder / FILE
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.endswith(b"\n"):
                        yield json.loads(line)
                except ValueError as error:
                    raise ChainOfImagesError(f"{path} is damaged at line {number}.") from error
    except OSError as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error


def read_header(folder: Path) -> dict[str, Any]:
    header: dict[str, Any] = next(_lines(folder), {})
    check_stamp(header, "results", VERSION, folder / FILE)
    return header


def read_rows(folder: Path) -> Iterator[dict[str, Any]]:
    """Each result once, even if two runs at the same time both wrote it.

    A row marked `retry` records a failure that was not the model's, and a later row replaces it.
    """
    settings = read_header(folder)["settings"]
    seen = {arm: bytearray(settings["count"]) for arm in settings["arms"]}
    unserved: dict[tuple[str, int], dict[str, Any]] = {}
    lines = _lines(folder)
    next(lines)
    for number, row in enumerate(lines, 2):
        try:
            repeated = seen[row["arm"]][row["number"]]
            row = current_result(row)
            row = {name: row[name] for name in (*COLUMNS, "measures", "chain", "retry")}
        except (KeyError, IndexError, TypeError) as error:
            raise ChainOfImagesError(f"{folder / FILE} is damaged at line {number}.") from error
        if repeated:
            continue
        unserved[row["arm"], row["number"]] = row
        if not row["retry"]:
            seen[row["arm"]][row["number"]] = True
            yield unserved.pop((row["arm"], row["number"]))
    yield from unserved.values()
