"""The paper's own drawer. Importing this file loads no model library."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from chainofimages._core.stored import StrPath
from chainofimages._core.types import Canvas, Reply
from chainofimages._util.extras import needs


class SyMLLM:
    """A tuned language model that writes SVG, sees each picture, and reasons on.

    Questions that run at the same time, as in `run_many`, share their forward passes.
    Make one with `from_pretrained`.
    """

    size: int
    """The picture size that the model was trained at."""
    _decoder: Any
    _source: tuple[str, dict[str, Any]]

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
        max_new_tokens: int = 4096,
    ) -> "SyMLLM":
        """Load `"symllm-geometry"`, or a checkpoint's folder or hub id.

        Args:
            device: By default CUDA where there is one, otherwise the CPU.
            dtype: By default bfloat16 where the hardware has it, otherwise float32.
            speculative: Verify drafted tokens many at a time. The text is that of greedy decoding.
            max_new_tokens: The most that the model may write for one question.
        """
        with needs("local"):
            from chainofimages._util.devices import choose
            from chainofimages.symllm import _checkpoint, _decoding
        model = _checkpoint.load(name, *choose(device, dtype))
        options: dict[str, Any] = {"speculative": speculative, "max_new_tokens": max_new_tokens}
        drawer = object.__new__(cls)
        drawer.size, drawer._decoder = model.config.size, _decoding.Decoder(model, **options)
        drawer._source = str(name), options | {"device": device, "dtype": dtype}
        return drawer

    def draw(self, canvas: Canvas, /) -> Iterator[str | Reply]:
        """Decode greedily. At each marker, the new picture's embeddings join the sequence."""
        yield from self._decoder.draw(canvas)

    def __repr__(self) -> str:
        return f"SyMLLM.from_pretrained({self._source[0]!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process, such as a Ray worker, loads the checkpoint itself.
        return partial(SyMLLM.from_pretrained, self._source[0], **self._source[1]), ()
