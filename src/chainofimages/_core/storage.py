"""The saved chain: a zip file with `chain.json` and one PNG a picture."""

import json
import zipfile
import zlib
from dataclasses import asdict
from typing import Any, TypeVar

from PIL import Image

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.images import from_bytes, to_png
from chainofimages._core.stored import StrPath, atomic_write, check_stamp, stamp
from chainofimages._core.types import CloseUp, Step, Usage

VERSION = 1
MAX_BYTES = 4 * 2**30  # unpacked, with pictures counted as pixels
_DAMAGE = (zipfile.BadZipFile, zlib.error, Image.DecompressionBombError, OSError, EOFError)
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RuntimeError)

T = TypeVar("T")


def save(chain: Chain, path: StrPath) -> None:
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:

        def store(name: str, image: Image.Image) -> dict[str, Any]:
            archive.writestr(name, to_png(image))
            info = {k: image.info[k] for k in ("revised_prompt", "warnings") if k in image.info}
            return {"file": name, "info": info}

        data = stamp("chain", VERSION) | vars(chain)
        data["usage"] = asdict(chain.usage)
        data["images"] = [store(f"images/{n}.png", image) for n, image in enumerate(chain.images)]
        data["steps"] = [
            vars(step)
            | {"image": store(f"steps/{n}.png", step.image)}
            | {"region": step.region and asdict(step.region)}
            for n, step in enumerate(chain.steps)
        ]
        archive.writestr("chain.json", json.dumps(data, indent=1), zipfile.ZIP_DEFLATED)


def load(path: StrPath) -> Chain:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ChainOfImagesError(f"Cannot open {path}: {error.strerror}.") from error
    except (*_DAMAGE, *_MALFORMED) as error:
        raise ChainOfImagesError(f"{path} is damaged, or is not a saved chain: {error}") from error


def _read(archive: zipfile.ZipFile, path: StrPath) -> Chain:
    spent = 0

    def spend(amount: int) -> None:
        nonlocal spent
        spent += amount
        if spent > MAX_BYTES:
            raise ChainOfImagesError(f"{path} unpacks to more than {MAX_BYTES // 2**30} GiB.")

    def picture(entry: dict[str, Any]) -> Image.Image:
        image = from_bytes(archive.read(entry["file"]))
        spend(4 * image.width * image.height)
        image.info.update(entry["info"])
        return image

    spend(sum(member.file_size for member in archive.infolist()))
    data = json.loads(archive.read("chain.json"))
    check_stamp(data, "chain", VERSION, path)
    steps = tuple(
        Step(
            text=_typed(step["text"], str),
            svg=step["svg"] and _typed(step["svg"], str),
            image=picture(step["image"]),
            warnings=_texts(step["warnings"]),
            region=step["region"] and CloseUp(**{k: float(v) for k, v in step["region"].items()}),
            seconds=float(step["seconds"]),
        )
        for step in data["steps"]
    )
    return Chain(
        question=_typed(data["question"], str),
        images=tuple(map(picture, data["images"])),
        steps=steps,
        answer=data["answer"] and _typed(data["answer"], str),
        reply=data["reply"] and _typed(data["reply"], str),
        warnings=_texts(data["warnings"]),
        usage=Usage(**{name: int(count) for name, count in data["usage"].items()}),
        timings={name: float(seconds) for name, seconds in data["timings"].items()},
    )


def _typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def _texts(values: object) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))
