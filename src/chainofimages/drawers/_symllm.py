"""The paper's own drawer. Importing this file loads no model library."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from chainofimages import Canvas, ChainOfImagesError, Item, Rasterizer, StrPath
from chainofimages._runtime.backends import LocalModel
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import digest_of_files, digest_of_model, repr_with
from chainofimages._runtime.user_files import names_code
from chainofimages.rasterizers import BY_NAME
from chainofimages.symllm import TranscriptTask

_MAX_NEW_TOKENS = 4096


class SyMLLM(LocalModel):
    """A tuned language model that writes SVG, sees each picture, and reasons on.

    Questions that run at the same time, as in `run_many`, share their forward passes.
    Make one with `from_pretrained`.
    """

    size: int
    """The picture size that the model was trained at."""
    rasterizer: Rasterizer
    """The rasterizer that it was trained with."""
    _decoder: Any
    _name: str
    _files: dict[str, Path]
    _weights: str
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
        task: TranscriptTask | None = None,
    ) -> "SyMLLM":
        """Load a bundled model, or a checkpoint's folder or hub id.

        The bundled ones are `"symllm-geometry-general"`, `"symllm-geometry"`,
        `"symllm-chess-general"` and `"symllm-chess"`.

        Args:
            device: By default CUDA where there is one, otherwise the CPU.
            dtype: By default bfloat16 for a pretrained language model where the hardware has it,
                and otherwise float32.
            speculative: Verify drafted tokens many at a time. The text is that of greedy decoding.
            max_new_tokens: The most that the model may write for one question.
            encoder: For a checkpoint that was trained with an encoder of your own, its class.
            task: For one that was trained on a `TranscriptTask` of your own, that task.
        """
        with needs("local"):
            from chainofimages._runtime.pretrained import choose_device, choose_dtype
            from chainofimages.symllm import _checkpoint, _decoding
        folder = _checkpoint.locate(name).absolute()
        place = choose_device(device)
        config = _checkpoint.read_config(folder)
        precision = choose_dtype(place, dtype or (None if config.base_model else "float32"))
        if names_code(config.task) and task is None:
            raise ChainOfImagesError(
                f"{name} needs its task, {config.task}, and a checkpoint runs no code. Pass it: "
                "SyMLLM.from_pretrained(name, task=...)"
            )
        model = _checkpoint.load(folder, place, precision, encoder)
        model.task = task or model.task
        options: dict[str, Any] = {"speculative": speculative, "max_new_tokens": max_new_tokens}
        drawer = object.__new__(cls)
        drawer.size = config.size
        drawer.rasterizer = BY_NAME[config.rasterizer]()
        drawer.device = device
        drawer._name = str(name)
        drawer._decoder = _decoding.Decoder(model, **options)
        drawer._files = {p.relative_to(folder).as_posix(): p for p in _checkpoint.files_in(folder)}
        drawer._weights = digest_of_files(drawer._files.values())
        drawer._weights += digest_of_model(config.base_model) or ""
        drawer._options = options | {
            "device": device,
            "dtype": dtype,
            "encoder": encoder,
            "task": task,
        }
        return drawer

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Decode greedily. At each marker, the new picture's embeddings join the sequence."""
        yield from self._decoder.draw(canvas)

    def __repr__(self) -> str:
        most = self._options["max_new_tokens"]
        return repr_with(
            f"SyMLLM.from_pretrained({self._name!r})",
            weights=self._weights,
            dtype=self._options["dtype"],
            max_new_tokens=None if most == _MAX_NEW_TOKENS else most,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process, such as a Ray worker, may share no disk with this one.
        contents = {name: path.read_bytes() for name, path in self._files.items()}
        return _unpack, (self._name, contents, self._options)


def _unpack(name: str, files: dict[str, bytes], options: dict[str, Any]) -> SyMLLM:
    folder = tempfile.TemporaryDirectory(prefix="chainofimages-")
    for relative, content in files.items():
        (path := Path(folder.name, relative)).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    drawer = SyMLLM.from_pretrained(folder.name, **options)
    drawer._name = name
    weakref.finalize(drawer, folder.cleanup)
    return drawer
