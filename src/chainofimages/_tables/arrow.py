"""Parquet files and `datasets.Dataset`, whose columns have their names and types already."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.extras import needs
from chainofimages._tables.columns import check_cells

_BATCH = 64  # rows in memory at a time, each of which may hold pictures

ArrowRow = dict[str, Any]


def read_parquet(path: Path | IO[bytes]) -> Iterator[ArrowRow]:
    with needs("parquet"):
        import pyarrow
        import pyarrow.parquet
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            check_cells(file.metadata.num_rows * len(file.schema_arrow), path)
            notes = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = notes.get("info", {}).get("features", {})
            yield from _records(file.iter_batches(_BATCH, use_threads=False), features)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise ChainOfImagesError(f"Cannot read {path} as Parquet: {error}") from error


def read_dataset(given: Any) -> Iterator[ArrowRow]:
    """Through Arrow, which gives each picture's bytes without decoding them."""
    features = given.features.to_dict() if given.features else {}
    return _records(given.with_format("arrow").iter(_BATCH), features)


def _records(batches: Iterable[Any], features: Mapping[str, Any]) -> Iterator[ArrowRow]:
    """A `ClassLabel` is stored as a number, which stands for a name."""
    labels = {k: v["names"] for k, v in features.items() if isinstance(v, dict) and "names" in v}
    for batch in batches:
        scope.check()
        names = batch.schema.names
        for cells in zip(*map(_values, batch.columns), strict=True):
            record = dict(zip(names, cells, strict=True))
            for column, named in labels.items():
                number = record[column]
                record[column] = named[number] if number in range(len(named)) else None
            yield record


def _values(column: Any) -> list[Any]:
    """A float32 goes through its shortest spelling. Otherwise 0.1 would be 0.10000000149."""
    import pyarrow

    text = pyarrow.string()
    number = pyarrow.float64()
    if column.type == pyarrow.float32():
        column = column.cast(text).cast(number)
    elif getattr(column.type, "value_type", None) == pyarrow.float32():
        column = column.cast(pyarrow.list_(text)).cast(pyarrow.list_(number))
    values: list[Any] = column.to_pylist()
    return values
