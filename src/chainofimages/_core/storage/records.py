"""A chain's fields as JSON and back, and the zip file that holds them with one file a picture.

Each picture is kept once, in a list of `pictures`. Attachments, steps and messages refer
to them by their place in it.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, TypeVar

from PIL import Image

from chainofimages._core.documents import Line, PagePrint, Region
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.storage import pictures as stored_pictures
from chainofimages._core.storage.files import atomic_write, check_stamp, stamp
from chainofimages._core.storage.migration import current_chain
from chainofimages._core.storage.pictures import Allowance, Entry, Fetch, Keep, PictureStore
from chainofimages._core.values import (
    CloseUp,
    Fault,
    Message,
    NotedTable,
    Step,
    StrPath,
    Table,
    Usage,
)

VERSION = 5
MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    OSError,
    OverflowError,
)
_T = TypeVar("_T")
_RECORD = "chain.json"


def encode(fields: Mapping[str, Any], keep: Keep) -> dict[str, Any]:
    writer = PictureStore(keep)
    data = stamp("chain", VERSION) | dict(fields)
    data["usage"] = asdict(fields["usage"])
    data["data"] = {name: dict(table) for name, table in fields["data"].items()}
    data["notes"] = {
        name: vars(table) for name, table in fields["data"].items() if isinstance(table, NotedTable)
    }
    data["recognised"] = [list(pages.items()) for pages in fields["recognised"]]
    files = data.pop("files")[: len(fields["images"])]
    data["images"] = [
        writer.attachment(*attached) for attached in zip_longest(fields["images"], files)
    ]
    for name in ("earlier_steps", "steps"):
        data[name] = [_step_entry(step, writer, data["images"]) for step in fields[name]]
    for name in ("messages", "history"):
        data[name] = [_message_entry(message, writer) for message in fields[name]]
    data["pictures"] = writer.entries
    return dict(json.loads(json.dumps(data, default=_plain)))


def _plain(value: object) -> object:
    from pydantic_core import to_jsonable_python  # Only pydantic makes such a value.

    return to_jsonable_python(value)


def _step_entry(step: Step, writer: PictureStore, attachments: Sequence[int]) -> Entry:
    region = step.region
    if region and region.image is not None and region.image < len(attachments) and not region.page:
        place = writer.close_up(step.image, region, attachments[region.image])
    else:
        place = writer.picture(step.image)
    return {name: value for name, value in vars(step).items() if name != "number"} | {
        "usage": asdict(step.usage),
        "image": place,
        "page": writer.picture(step.page) if step.page else None,
        "region": region and asdict(region),
        "faults": step.faults,
    }


def _message_entry(message: Message, writer: PictureStore) -> Entry:
    if isinstance(message.content, str):
        return {"role": message.role, "content": message.content, "made": []}
    parts = [part if isinstance(part, str) else writer.as_seen(part) for part in message.parts]
    return {"role": message.role, "content": parts, "made": message.made}


def decode(data: Any, fetch: Fetch, allowance: Allowance) -> dict[str, Any]:
    check_stamp(data, "chain", VERSION, str(allowance.source))
    data = current_chain(data)
    pictures, files = stored_pictures.read(data["pictures"], fetch, allowance)
    earlier_count = len(data["earlier_steps"])
    entries = enumerate([*data["earlier_steps"], *data["steps"]], 1)
    steps = tuple(_step(entry, number, pictures) for number, entry in entries)
    return _optional_texts(data, "answer", "reply", "prompt") | {
        "question": _typed(data["question"], str),
        "images": tuple(pictures[place] for place in data["images"]),
        "files": tuple(files[place] for place in data["images"]),
        "recognised": tuple(dict(map(_recognised, pages)) for pages in data["recognised"]),
        "data": {
            name: _table(columns, data["notes"].get(name)) for name, columns in data["data"].items()
        },
        "earlier_steps": steps[:earlier_count],
        "steps": steps[earlier_count:],
        "transcript": _typed(data["transcript"], str),
        "messages": tuple(_message(entry, pictures) for entry in data["messages"]),
        "history": tuple(_message(entry, pictures) for entry in data["history"]),
        "earlier_images": int(data["earlier_images"]),
        "said": _texts(data["said"]),
        "value": data.get("value"),
        "warnings": _texts(data["warnings"]),
        "usage": _usage(data["usage"]),
        "timings": {name: float(seconds) for name, seconds in data["timings"].items()},
    }


def _recognised(entry: Sequence[Any]) -> tuple[int, PagePrint]:
    page, (lines, rotate, is_unreadable, has_small_print_left) = entry
    lines = [Line(_typed(text, str), Region(*map(float, sides))) for text, sides in lines]
    return int(page), PagePrint(lines, int(rotate), bool(is_unreadable), bool(has_small_print_left))


def _usage(entry: Entry) -> Usage:
    return Usage(**{name: int(count) for name, count in entry.items()})


def _step(entry: Entry, number: int, pictures: list[Image.Image]) -> Step:
    faults = _texts(entry["faults"])
    return Step(
        text=_typed(entry["text"], str),
        image=pictures[entry["image"]],
        page=None if entry.get("page") is None else pictures[entry["page"]],
        warnings=tuple(Fault(w) if w in faults else w for w in _texts(entry["warnings"])),
        region=_region(entry["region"]) if entry["region"] else None,
        seconds=float(entry["seconds"]),
        caption=_typed(entry["caption"], str),
        words=_typed(entry["words"], str),
        is_blank=bool(entry["is_blank"]),
        usage=_usage(entry["usage"]),
        number=number,
        **_optional_texts(entry, "svg", "source", "language", "drawing", "scene"),
    )


def _region(entry: Entry) -> CloseUp:
    sides = [float(entry[side]) for side in ("left", "top", "right", "bottom")]
    of = {
        name: _typed(entry[name], int)
        for name in ("image", "step", "page")
        if entry.get(name) is not None
    }
    return CloseUp(
        *sides, rotate=float(entry.get("rotate", 0)), enhance=bool(entry.get("enhance")), **of
    )


def _message(entry: Entry, pictures: list[Image.Image]) -> Message:
    content = entry["content"]
    if not isinstance(content, str):
        content = tuple(part if isinstance(part, str) else pictures[part] for part in content)
    return Message(entry["role"], content, made=tuple(map(int, entry["made"])))


def _table(columns: Entry, noted: Entry | None) -> Table:
    table = NotedTable()
    table.update({name: _typed(cells, list) for name, cells in columns.items()})
    if noted:
        table.notes = list(_texts(noted["notes"]))
        table.infinite = {name: int(count) for name, count in noted["infinite"].items()}
    return table


def _optional_texts(entry: Entry, *names: str) -> dict[str, Any]:
    return {name: None if entry.get(name) is None else _typed(entry[name], str) for name in names}


def _typed(value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def _texts(values: object) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))


def save(fields: Mapping[str, Any], path: StrPath | IO[bytes]) -> None:
    target = atomic_write(path) if isinstance(path, str | os.PathLike) else nullcontext(path)
    with target as file, zipfile.ZipFile(file, "w") as archive:

        def keep(name: str, content: bytes) -> dict[str, Any]:
            archive.writestr(name, content)
            return {"file": name}

        archive.writestr(_RECORD, json.dumps(encode(fields, keep), indent=1), zipfile.ZIP_DEFLATED)


def load(path: StrPath | IO[bytes]) -> tuple[dict[str, Any], int]:
    """The chain's fields, and the version of the file's format."""
    try:
        with _opened(path) as opened, zipfile.ZipFile(opened) as archive:
            allowance = Allowance(path, opened.seek(0, os.SEEK_END))

            def read(name: str) -> bytes:
                member = archive.getinfo(name)
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("it is compressed in an unknown way")
                allowance.spend(member.file_size)
                with archive.open(member) as file:
                    return file.read(member.file_size + 1)

            data = json.loads(read(_RECORD))
            return decode(data, lambda entry: read(entry["file"]), allowance), data["version"]
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, *MALFORMED) as error:
        raise ChainOfImagesError(f"{path} is damaged, or is not a saved chain: {error}") from error


def _opened(path: StrPath | IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    return Path(path).open("rb") if isinstance(path, str | os.PathLike) else nullcontext(path)
