"""The paper's own drawer. Importing this file loads no model library."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from chainofimages._core.stored import StrPath
from chainofimages._core.values import Reply
from chainofimages._protocols import Canvas
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import with_more

_MAX_NEW_TOKENS = 4096


class SyMLLM:
    """A tuned language model that writes SVG, sees each picture, and reasons on.

    Questions that run at the same time, as in `run_many`, share their forward passes.
    Make one with `from_pretrained`.
    """

    size: int
    """The picture size that the model was trained at."""
    _decoder: Any
    _is_local_model = True
    _device: str | None
    _name: str
    _folder: Path
    _options: dict[str, Any]

    def __init__(self) -> None:
        raise TypeError("Load a checkpoint with SyMLLM.from_pretrained(name).")

    @classmethod
    def from_pretrained(
        cls,
        name: StrPath,
        /,
        *,
        device: str | None = None,
        dtype: str | None = None,
        speculative: bool = True,
        max_new_tokens: int = _MAX_NEW_TOKENS,
        encoder: Callable[[], Any] | None = None,
    ) -> "SyMLLM":
        """Load `"symllm-geometry"`, `"symllm-chess"`, or a checkpoint's folder or hub id.

        Args:
            device: By default CUDA where there is one, otherwise the CPU.
            dtype: By default bfloat16 where the hardware has it, otherwise float32.
            speculative: Verify drafted tokens many at a time. The text is that of greedy decoding.
            max_new_tokens: The most that the model may write for one question.
            encoder: For a checkpoint that was trained with an encoder of your own, its class.
        """
        with needs("local"):
            from chainofimages._learning.devices import choose
            from chainofimages.symllm import _checkpoint, _decoding
        folder = _checkpoint.locate(name)
        model = _checkpoint.load(folder, *choose(device, dtype), encoder)
        options: dict[str, Any] = {"speculative": speculative, "max_new_tokens": max_new_tokens}
        drawer = object.__new__(cls)
        drawer.size, drawer._decoder = model.config.size, _decoding.Decoder(model, **options)
        drawer._name, drawer._device, drawer._folder = str(name), device, folder.resolve()
        drawer._options = options | {"device": device, "dtype": dtype, "encoder": encoder}
        return drawer

    def draw(self, canvas: Canvas, /) -> Iterator[str | Reply]:
        """Decode greedily. At each marker, the new picture's embeddings join the sequence."""
        yield from self._decoder.draw(canvas)

    def __repr__(self) -> str:
        most = self._options["max_new_tokens"]
        call = f"SyMLLM.from_pretrained({self._name!r})"
        most = None if most == _MAX_NEW_TOKENS else most
        return with_more(
            call, device=self._device, dtype=self._options["dtype"], max_new_tokens=most
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process, such as a Ray worker, may share no disk with this one.
        from chainofimages.symllm._checkpoint import FILES

        paths = (path for pattern in FILES for path in self._folder.glob(pattern))
        files = {path.relative_to(self._folder).as_posix(): path.read_bytes() for path in paths}
        return _unpack, (self._name, files, self._options)


def _unpack(name: str, files: dict[str, bytes], options: dict[str, Any]) -> SyMLLM:
    folder = tempfile.TemporaryDirectory(prefix="chainofimages-")
    for relative, content in files.items():
        (path := Path(folder.name, relative)).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    drawer = SyMLLM.from_pretrained(folder.name, **options)
    drawer._name = name
    weakref.finalize(drawer, folder.cleanup)
    return drawer
