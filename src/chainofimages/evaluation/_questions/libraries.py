"""Parquet, xlsx and `datasets.Dataset`, each read by its own library."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, time
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._inputs.delimited import Row
from chainofimages._runtime.extras import needs

_BATCH = 64  # rows in memory at a time, each of which may hold pictures
_MAX_UNPACKED = 500 * 2**20


def parquet(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with needs("parquet"):
        import pyarrow
        import pyarrow.parquet
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            notes = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = notes.get("info", {}).get("features", {})
            yield from _rows(file.iter_batches(_BATCH, use_threads=False), features, path)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise ChainOfImagesError(f"Cannot read {path} as Parquet: {error}") from error


def dataset(given: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Through Arrow, which gives each picture's bytes without decoding them."""
    if isinstance(given, Mapping):
        raise TypeError(f"Pass one split of the dataset, from {', '.join(given)}.")
    if not hasattr(given, "with_format"):
        raise TypeError(f"Questions come from a path or a datasets.Dataset, not {given!r:.60}.")
    features = given.features.to_dict() if given.features else {}
    return _rows(given.with_format("arrow").iter(_BATCH), features, "The dataset")


def _rows(
    batches: Iterable[Any], features: Mapping[str, Any], source: object
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A `ClassLabel` is stored as a number, which stands for a name."""
    labels = {k: v["names"] for k, v in features.items() if isinstance(v, dict) and "names" in v}
    for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
        for column, names in labels.items():
            row[column] = names[row[column]] if row[column] in range(len(names)) else None
        yield f"{source}, row {number}", row


def sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each visible sheet, with each cell as text."""
    with needs("xlsx"):
        import openpyxl
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {_MAX_UNPACKED // 2**20} MiB")
            if any(name.startswith("xl/media/") for name in archive.namelist()):
                raise ValueError(
                    "it has pictures in it; put their paths in an image column instead"
                )
        with path.open("rb") as file:
            book, found = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
            for sheet in filter(lambda sheet: sheet.sheet_state == "visible", book.worksheets):
                sheet.reset_dimensions()  # Many writers state them wrongly.
                rows = enumerate((list(map(_shown, cells)) for cells in sheet.iter_rows()), 1)
                found[sheet.title] = [row for row in rows if any(row[1])]
            return found
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise ChainOfImagesError(f"Cannot read {path} as a workbook: {error}.") from error


def _shown(cell: Any) -> str:
    """About as the spreadsheet shows it."""
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    if type(value) in (int, float) and "%" in cell.number_format:
        return f"{100 * value:.12g}%"
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
