"""`ChainOfImages`: the settings of the loop, and the ways to call it."""

from collections.abc import AsyncGenerator, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.images import ImageLike
from chainofimages._core.stored import StrPath
from chainofimages._core.values import Message, Step
from chainofimages._loop import bridges
from chainofimages._loop.driver import Run
from chainofimages._protocols import Canvas, Imaginer, Language, Rasterizer, SymbolicDrawer, VLMLike
from chainofimages._runtime.backends import as_vlm, require_method
from chainofimages._runtime.identity import changed
from chainofimages._runtime.threads import merged
from chainofimages._sketchpad.pad import Sketchpad
from chainofimages._sketchpad.settings import DEFAULT, Settings
from chainofimages.drawers._prompted import PromptedDrawer
from chainofimages.drawers._scene import SceneDrawer
from chainofimages.drawers._symllm import SyMLLM
from chainofimages.rasterizers import Resvg

_SHOWN_WHEN_SET = ("languages", "instructions", "max_tokens")
_ASKED = ("question", "images", "data", "history", "answer_type")


@dataclass(frozen=True, kw_only=True, repr=False)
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
    size: int = DEFAULT.size
    """The longer side of each drawing, in pixels."""
    max_steps: int = DEFAULT.max_steps
    max_chars: int = DEFAULT.max_chars
    """The most text in a question, and the most that a drawer may write in one run."""
    max_pixels: int = DEFAULT.max_pixels
    """The most pixels in all the pictures of one run."""
    timeout: float = DEFAULT.timeout
    """Seconds for one run. It stops renders and requests; other backends are not interrupted."""
    languages: Sequence[Language] = ()
    """What a prompted model may draw in, besides SVG."""
    instructions: str | None = None
    """Your system prompt, for every call to a model."""
    max_tokens: int | None = None
    """A budget for one run, read and written. Near it, the model is told to answer."""

    def __post_init__(self) -> None:
        Settings(**self._settings())
        object.__setattr__(self, "languages", tuple(self.languages))
        if not isinstance(self.instructions, str | None):
            raise TypeError(f"instructions must be text, not {type(self.instructions).__name__}.")
        if self.max_tokens is not None and not self.max_tokens > 0:
            raise ValueError(f"max_tokens must be above 0, not {self.max_tokens!r}.")
        require_method(self._roles()[0], "drawer", "draw")

    def __repr__(self) -> str:
        return changed(self, tuple(f.name for f in fields(self) if f.name not in _SHOWN_WHEN_SET))

    def _settings(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(Settings)}

    def _roles(self) -> tuple[SymbolicDrawer, VLMLike | None]:
        """Who draws, and who then reads the pictures, if that is anyone else."""
        reader = None if self.vlm is None else as_vlm(self.vlm)
        if self.drawer is not None:
            return self.drawer, reader
        if self.imaginer is not None:
            return SceneDrawer(), reader
        if reader is None:
            raise TypeError("ChainOfImages needs a drawer, an imaginer or a vlm.")
        return PromptedDrawer(reader), None

    def _start(
        self,
        question: str,
        images: Sequence[ImageLike],
        data: Mapping[str, Any] | None,
        history: Sequence[Message],
        answer_type: Any,
    ) -> Run:
        canvas = Canvas(
            question,
            can_imagine=self.imaginer is not None,
            size=self.size,
            languages=tuple(self.languages),
            instructions=self.instructions,
            history=tuple(history or ()),
            answer_type=answer_type,
            max_tokens=self.max_tokens,
        )
        make_pad = partial(Sketchpad, images=images, data=data, **self._settings())
        return Run(*self._roles(), canvas, make_pad, self.max_chars, self.timeout)

    @classmethod
    def from_pretrained(cls, name: StrPath, /, **overrides: Any) -> "ChainOfImages":
        """Load `"geometry"`, `"chess"`, `"symllm-geometry"`, `"symllm-chess"`, or a checkpoint.

        A checkpoint is named by its folder or hub id. Keywords are the constructor's, and override
        the loaded parts.
        """
        from chainofimages._tasks import DRAWERS

        if name in DRAWERS:
            parts = {"drawer": DRAWERS[str(name)].load("drawer", "readers").Drawer()}
        else:
            parts = {"drawer": (model := SyMLLM.from_pretrained(name)), "size": model.size}
        return cls(**parts | overrides)

    def run(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] = (),
        answer_type: Any = None,
    ) -> Chain:
        """Answer one question.

        Args:
            images: Pillow images, files' paths or files' bytes.
            data: Tables by name. Each is a list of numbers or of dictionaries, a dictionary of
                columns, a pandas or polars frame, or a CSV file's `Path`.
            history: The conversation before this question.
            answer_type: Any type that pydantic can validate, for `chain.value`. Needs the `typed`
                extra.
        """
        return _last(self._start(question, images, data, history, answer_type).events())

    def stream(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] = (),
        answer_type: Any = None,
    ) -> Generator[Step | Chain, None, None]:
        """Yield each `Step` as it is made, and last the `Chain`. Closing it closes the drawer."""
        return bridges.isolated(self._start(question, images, data, history, answer_type))

    async def arun(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] = (),
        answer_type: Any = None,
    ) -> Chain:
        """`run`, on a thread of its own. An async VLM runs on the caller's event loop."""
        async with aclosing(
            bridges.on_a_thread(self._start(question, images, data, history, answer_type))
        ) as events:
            return _last([event async for event in events])

    async def astream(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] = (),
        answer_type: Any = None,
    ) -> AsyncGenerator[Step | Chain, None]:
        """`stream`, as `arun` is `run`. Cancelling either stops the run and closes the drawer."""
        async with aclosing(
            bridges.on_a_thread(self._start(question, images, data, history, answer_type))
        ) as events:
            async for event in events:
                yield event

    def run_many(
        self,
        questions: Iterable[str | Mapping[str, Any]],
        *,
        concurrency: int = 8,
        progress: bool = False,
    ) -> list[Chain | ChainOfImagesError]:
        """Answer on `concurrency` threads. Each question gives its chain or error, in order.

        A question is text, or a dictionary of `run`'s arguments.
        """
        from tqdm import tqdm

        listed = questions if isinstance(questions, str | Mapping) else list(questions)
        with closing(self.stream_many(listed, concurrency=concurrency)) as results:
            found = dict(tqdm(results, total=len(listed)) if progress else results)
        return [found[index] for index in range(len(found))]

    def stream_many(
        self, questions: Iterable[str | Mapping[str, Any]], *, concurrency: int = 8
    ) -> Generator[tuple[int, Chain | ChainOfImagesError], None, None]:
        """`run_many`, but yield each result as it finishes, after its question's index.

        Only `concurrency` questions are held at a time. Closing it stops those under way.
        """
        if isinstance(questions, str | Mapping):
            raise TypeError("This takes several questions; use run for one.")

        def attempt(entry: tuple[int, Any]) -> Iterator[tuple[int, Chain | ChainOfImagesError]]:
            index, asked = entry
            asked = (
                {"question": None, **asked} if isinstance(asked, Mapping) else {"question": asked}
            )
            try:
                if unknown := [key for key in asked if key not in _ASKED]:
                    raise ChainOfImagesError(
                        f"A question has {', '.join(_ASKED)}, not {unknown[0]!r}."
                    )
                yield index, self.run(**asked)
            except ChainOfImagesError as error:
                yield index, error

        return merged(attempt, enumerate(questions), concurrency)


def _last(events: Iterable[Step | Chain]) -> Chain:
    *_, chain = events
    assert isinstance(chain, Chain)
    return chain
