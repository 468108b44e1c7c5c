"""`ChainOfImages`: the settings of the loop, and the ways to call it."""

import asyncio
import contextvars
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PIL.Image import Image
from tqdm import tqdm

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.protocols import (
    Imaginer,
    Rasterizer,
    SymbolicDrawer,
    VLMLike,
    as_vlm,
    require_method,
)
from chainofimages._core.stored import StrPath
from chainofimages._core.types import Step
from chainofimages._run.driver import Run, Setup
from chainofimages._svg.limits import MAX_CHARS
from chainofimages._svg.prepare import check_size
from chainofimages.drawers._prompted import PromptedDrawer
from chainofimages.drawers._scene import SceneDrawer
from chainofimages.drawers._symllm import SyMLLM
from chainofimages.rasterizers import Resvg

_CLOSE_SECONDS = 2  # how long a cancelled async call waits for a busy backend to hand over


@dataclass(frozen=True, kw_only=True)
class ChainOfImages:
    """Draws what a question describes, looks at the pictures, and answers.

    It is frozen and keeps nothing between runs, so threads can share one, and
    `dataclasses.replace` makes a variant.
    """

    drawer: SymbolicDrawer | None = None
    """Without one, the `imaginer` paints the question's scene, or else the `vlm` draws."""
    rasterizer: Rasterizer = field(default_factory=Resvg)
    imaginer: Imaginer | None = None
    vlm: VLMLike | None = None
    """Answers from the question and the pictures. Without one, the drawer's conclusion stands."""
    size: int = 448
    """The longer side of each drawing, in pixels."""
    max_steps: int = 256
    max_chars: int = MAX_CHARS
    """The most text in a question, and the most that a drawer may write in one run."""
    max_pixels: int = 250_000_000
    """The most pixels in all the pictures of one run."""
    timeout: float = 3600.0
    """Seconds for one run, checked whenever a backend hands control back."""

    def __post_init__(self) -> None:
        check_size(self.size)
        for limit in ("max_steps", "max_chars", "max_pixels", "timeout"):
            if not getattr(self, limit) > 0:
                raise ValueError(f"{limit} must be above 0, not {getattr(self, limit)!r}.")
        self._setup()

    def _setup(self) -> Setup:
        drawer, reader = self.drawer, None if self.vlm is None else as_vlm(self.vlm)
        if drawer is None and self.imaginer is not None:
            drawer = SceneDrawer()
        elif drawer is None and reader is not None:
            drawer, reader = PromptedDrawer(reader), None
        elif drawer is None:
            raise TypeError("ChainOfImages needs a drawer, an imaginer or a vlm.")
        require_method(drawer, "drawer", "draw")
        require_method(self.rasterizer, "rasterizer", "rasterize")
        if self.imaginer is not None:
            require_method(self.imaginer, "imaginer", "imagine")
        return Setup(
            drawer=drawer,
            rasterizer=self.rasterizer,
            imaginer=self.imaginer,
            reader=reader,
            size=self.size,
            max_steps=self.max_steps,
            max_chars=self.max_chars,
            max_pixels=self.max_pixels,
            timeout=self.timeout,
        )

    @classmethod
    def from_pretrained(cls, name: StrPath, /, **overrides: Any) -> "ChainOfImages":
        """Load `"geometry"`, `"chess"`, `"symllm-geometry"`, or a checkpoint's folder or hub id.

        Keywords are the constructor's, and override the loaded parts.
        """
        from chainofimages._tasks import DRAWERS

        if name in DRAWERS:
            parts = {"drawer": DRAWERS[str(name)].load("drawer", "local").Drawer()}
        else:
            parts = {"drawer": (model := SyMLLM.from_pretrained(name)), "size": model.size}
        return cls(**parts | overrides)

    def stream(
        self, question: str, *, images: Sequence[Image] = ()
    ) -> Generator[Step | Chain, None, None]:
        """Yield each `Step` as it is made, and last the `Chain`. Closing it closes the drawer."""
        return Run(self._setup(), question, images).events()

    def run(self, question: str, *, images: Sequence[Image] = ()) -> Chain:
        """Answer one question, which may come with pictures of its own."""
        return _finish(Run(self._setup(), question, images))

    def run_many(
        self, questions: Iterable[str], *, concurrency: int = 8, progress: bool = False
    ) -> list[Chain | ChainOfImagesError]:
        """Answer on `concurrency` threads. Each question gives its chain or error, in order."""
        if isinstance(questions, str):
            raise TypeError("run_many takes several questions; use run for one.")
        if concurrency < 1:
            raise ValueError(f"concurrency must be at least 1, not {concurrency}.")
        setup, active = self._setup(), set[Run]()

        def attempt(question: str) -> Chain | ChainOfImagesError:
            active.add(run := Run(setup, question, ()))
            try:
                return _finish(run)
            except ChainOfImagesError as error:
                return error
            finally:
                active.discard(run)

        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = [pool.submit(contextvars.copy_context().run, attempt, q) for q in questions]
            for _ in tqdm(as_completed(futures), total=len(futures), disable=not progress):
                pass
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for run in active.copy():
                run.cancelled.set()

    async def astream(
        self, question: str, *, images: Sequence[Image] = ()
    ) -> AsyncGenerator[Step | Chain, None]:
        """`stream`, on a thread of its own. Cancelling or closing it closes the drawer."""
        run = Run(self._setup(), question, images)
        events, context = run.events(), contextvars.copy_context()
        advance = partial(context.run, lambda: next(events, None))
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1)
        try:
            while event := await loop.run_in_executor(thread, advance):
                yield event
        finally:
            run.cancelled.set()
            closed = loop.run_in_executor(thread, context.run, events.close)
            thread.shutdown(wait=False)
            await asyncio.wait([closed], timeout=_CLOSE_SECONDS)

    async def arun(self, question: str, *, images: Sequence[Image] = ()) -> Chain:
        """`run`, on a thread of its own. Cancelling it closes the drawer."""
        async with aclosing(self.astream(question, images=images)) as events:
            *_, chain = [event async for event in events]
        assert isinstance(chain, Chain)
        return chain


def _finish(run: Run) -> Chain:
    *_, chain = run.events()
    assert isinstance(chain, Chain)
    return chain
