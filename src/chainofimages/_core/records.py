"""A chain's fields as JSON, and back. Where the pictures' bytes go is the caller's choice."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar

from PIL import Image

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.images import on_white, opened, to_png
from chainofimages._core.stored import check_stamp, stamp
from chainofimages._core.values import CloseUp, Step, Usage

VERSION = 2
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RuntimeError, OSError, OverflowError)
_MAX_BYTES = 4 * 2**30
_FREE_BYTES = 64 * 2**20
_MOST_PACKING = 1400  # deflate stops at 1,032 to 1, and a pixel of 3 bytes takes 4 in memory

_T = TypeVar("_T")
Entry = dict[str, Any]


class Allowance:
    """What a stored chain may unpack to: no more than an honest one of its size could."""

    def __init__(self, source: object, size: int) -> None:
        self.source, self._most = source, min(_FREE_BYTES + _MOST_PACKING * size, _MAX_BYTES)
        self._spent = 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > self._most:
            raise ChainOfImagesError(
                f"{self.source} is damaged, or too large: it unpacks to more than "
                f"{self._most // 2**20:,} MiB."
            )


def encode(fields: Mapping[str, Any], keep: Callable[[str, bytes], Entry]) -> dict[str, Any]:
    """`keep` takes each picture's name and bytes, and says where they are."""

    def picture(name: str, image: Image.Image) -> Entry:
        info = {k: image.info[k] for k in ("revised_prompt", "warnings") if k in image.info}
        return keep(name, to_png(image)) | {"info": info}

    data = stamp("chain", VERSION) | dict(fields)
    data["usage"] = asdict(fields["usage"])
    data["value"] = json.loads(json.dumps(fields["value"], default=_plain))
    data["images"] = [picture(f"images/{n}.png", image) for n, image in enumerate(fields["images"])]
    data["steps"] = [
        vars(step)
        | {"image": picture(f"steps/{n}.png", step.image)}
        | {"region": step.region and asdict(step.region)}
        for n, step in enumerate(fields["steps"])
    ]
    return dict(json.loads(json.dumps(data)))


def _plain(value: object) -> object:
    from pydantic_core import to_jsonable_python  # Only pydantic makes such a value.

    return to_jsonable_python(value)


def decode(data: Any, fetch: Callable[[Entry], bytes], allowance: Allowance) -> dict[str, Any]:
    check_stamp(data, "chain", VERSION, str(allowance.source))

    def picture(entry: Entry) -> Image.Image:
        image = opened(content := fetch(entry))
        allowance.spend(len(content) + 4 * image.width * image.height)  # before it is decoded
        image = on_white(image)
        image.info.update(entry["info"])
        return image

    def step(entry: Entry) -> Step:
        return Step(
            text=_typed(entry["text"], str),
            image=picture(entry["image"]),
            warnings=_texts(entry["warnings"]),
            region=entry["region"] and _region(**entry["region"]),
            seconds=float(entry["seconds"]),
            **_optional(entry, "svg", "source", "language"),
        )

    return _optional(data, "answer", "reply", "prompt") | {
        "question": _typed(data["question"], str),
        "images": tuple(map(picture, data["images"])),
        "steps": tuple(map(step, data["steps"])),
        "value": data.get("value"),
        "warnings": _texts(data["warnings"]),
        "usage": Usage(**{name: int(count) for name, count in data["usage"].items()}),
        "timings": {name: float(seconds) for name, seconds in data["timings"].items()},
    }


def _region(image: Any = None, step: Any = None, **sides: Any) -> CloseUp:
    image, step = (None if index is None else _typed(index, int) for index in (image, step))
    return CloseUp(**{name: float(side) for name, side in sides.items()}, image=image, step=step)


def _optional(entry: Entry, *names: str) -> dict[str, Any]:
    return {name: entry.get(name) and _typed(entry[name], str) for name in names}


def _typed(value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def _texts(values: object) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))
