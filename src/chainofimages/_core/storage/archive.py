"""The saved chain: a zip file with `chain.json` and one file a picture."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.storage.files import atomic_write
from chainofimages._core.storage.pictures import Allowance
from chainofimages._core.storage.records import MALFORMED, decode, encode
from chainofimages._core.values import StrPath

_RECORD = "chain.json"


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
