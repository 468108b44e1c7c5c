"""The results file: JSON Lines, with the run's settings first and then one row a result."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.storage.files import atomic_write, check_settings, check_stamp, stamp
from chainofimages._core.storage.migration import comparable_settings, current_result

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
