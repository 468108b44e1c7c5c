"""`ChainOfImages`: the settings of the loop, and the ways to call it."""

from collections.abc import (
    AsyncGenerator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, closing
from dataclasses import dataclass, field, fields
from typing import Any

from chainofimages._chain.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, Step, StrPath
from chainofimages._inputs.images import ImageLike
from chainofimages._loop import bridges
from chainofimages._loop.question import Question
from chainofimages._loop.run import Roles, Run
from chainofimages._messages import CUE
from chainofimages._protocols import ImaginerLike, Language, RasterizerLike, SymbolicDrawer, VLMLike
from chainofimages._runtime.backends import check_backend, sight_of
from chainofimages._runtime.identity import changed
from chainofimages._runtime.threads import merged
from chainofimages._sketchpad.settings import DEFAULT, Settings
from chainofimages._tasks import DRAWERS
from chainofimages.drawers import PromptedDrawer, SyMLLM
from chainofimages.drawers._scene import SceneDrawer
from chainofimages.rasterizers import Resvg

# The first release's settings. Later ones are in the repr only when they are set.
_ALWAYS_SHOWN = (
    *("drawer", "rasterizer", "imaginer", "vlm", "size"),
    *("max_steps", "max_chars", "max_pixels", "timeout"),
)


@dataclass(frozen=True, kw_only=True, repr=False)
class ChainOfImages:
    """Draws what a question describes, looks at the pictures, and answers.

    It is frozen and keeps nothing between runs, so threads can share one, and
    `dataclasses.replace` makes a variant.
    """

    drawer: SymbolicDrawer | Sequence[SymbolicDrawer] | None = None
    """Several work in turn. Without one, the `imaginer` paints, or else the `vlm` draws."""
    rasterizer: RasterizerLike = field(default_factory=Resvg)
    imaginer: ImaginerLike | None = None
    vlm: VLMLike | None = None
    """Answers from the question and the pictures. Without one, the drawer's conclusion stands."""
    size: int = DEFAULT.size
    """The longer side of each drawing, in pixels. Unless it is set, a figure may grow."""
    max_steps: int = DEFAULT.max_steps
    max_chars: int = DEFAULT.max_chars
    """The most text in a question, in its history, and from a drawer in one run."""
    max_pixels: int = DEFAULT.max_pixels
    """The most pixels in all the pictures of one run."""
    timeout: float = DEFAULT.timeout
    """Seconds for one run. Only a backend of your own is not interrupted when they are up."""
    languages: Sequence[Language] = ()
    """What a prompted model may draw in, besides SVG."""
    instructions: str | None = None
    """Your system prompt, for every call to a VLM."""
    max_tokens: int | None = None
    """A budget for one run, read and written. Near it, the model is told to answer."""
    cue: str = CUE
    """The sentence that goes with the pictures to the answering VLM. The default is the paper's."""
    keep_pictures: int | None = None
    """How many of the latest pictures the answering VLM gets. By default, all."""
    sight: Sight | None = None
    """What the models see, and how they write a box. By default, each client knows its own."""
    substitute: Callable[[Step], Step] | None = None
    """Replaces each step as it is made. An evaluation's blank and swapped controls use this."""

    def __post_init__(self) -> None:
        self._settings()
        object.__setattr__(self, "languages", tuple(self.languages))
        if isinstance(self.drawer, list):
            object.__setattr__(self, "drawer", tuple(self.drawer))
        if not isinstance(self.instructions, str | None) or not isinstance(self.cue, str):
            raise TypeError("instructions and cue must be text.")
        for name, limit in (("max_tokens", self.max_tokens), ("keep_pictures", self.keep_pictures)):
            if limit is not None and not limit > 0:
                raise ValueError(f"{name} must be above 0, not {limit!r}.")
        if self.vlm is not None:
            check_backend(self.vlm, "vlm")
        for drawer in self._roles().drawers:
            check_backend(drawer, "drawer")

    def __repr__(self) -> str:
        return changed(self, _ALWAYS_SHOWN)

    @property
    def drawers(self) -> tuple[SymbolicDrawer, ...]:
        """The drawers that work on a question, in order, the default one included."""
        if isinstance(self.drawer, Sequence) and self.drawer:
            return tuple(self.drawer)
        if not isinstance(self.drawer, Sequence | None):
            return (self.drawer,)
        if self.imaginer is not None:
            return (SceneDrawer(),)
        if self.vlm is None:
            raise TypeError("ChainOfImages needs a drawer, an imaginer or a vlm.")
        return (PromptedDrawer(self.vlm, keep_pictures=self.keep_pictures),)

    def _settings(self) -> Settings:
        return Settings(
            **{setting.name: getattr(self, setting.name) for setting in fields(Settings)}
        )

    def _roles(self) -> Roles:
        draws_for_itself = not self.drawer and self.imaginer is None
        return Roles(
            drawers=self.drawers,
            reader=None if draws_for_itself else self.vlm,
            instructions=self.instructions,
            max_tokens=self.max_tokens,
            cue=self.cue,
            keep_pictures=self.keep_pictures,
            sight=sight_of(self.vlm),
        )

    def _start(self, asked: Question) -> Run:
        return Run(self._roles(), self._settings(), asked)

    @classmethod
    def from_pretrained(cls, name: StrPath, /, **overrides: Any) -> "ChainOfImages":
        """Load `"geometry"`, `"chess"`, or any model that `SyMLLM.from_pretrained` takes.

        Keywords are the constructor's, and override the loaded parts.
        """
        if name in DRAWERS:
            parts = {"drawer": DRAWERS[str(name)].load("drawer", "readers").Drawer()}
        else:
            model = SyMLLM.from_pretrained(name)
            parts = {"drawer": model, "rasterizer": model.rasterizer, "size": model.size}
        return cls(**parts | overrides)

    def run(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] | Chain = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> Chain:
        """Answer one question.

        Args:
            images: Pictures and PDFs, each as a path, bytes, a file object, a data URL, a Pillow
                image or a numpy array.
            data: Tables by name. Each is a list of numbers or of dictionaries, a dictionary of
                columns, a pandas or polars frame, or the `Path` of a CSV, xlsx or Parquet file.
            history: The conversation before this question, or the `Chain` of the last one. That
                chain's images, tables and pictures can still be zoomed and edited.
            answer_type: Any type that pydantic can validate, for `chain.value`. Needs the `typed`
                extra.
            context: Any object, for a drawer of yours. It is not sent to a model, and not stored.
        """
        run = self._start(Question(question, images, data, history, answer_type, context))
        return _last(run.events())

    def stream(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] | Chain = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> Generator[Step | Chain, None, None]:
        """Yield each `Step` as it is made, and last the `Chain`. Closing it closes the drawer."""
        run = self._start(Question(question, images, data, history, answer_type, context))
        return bridges.isolated(run)

    async def arun(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] | Chain = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> Chain:
        """`run`, on a thread of its own. An async VLM or imaginer runs on the caller's loop."""
        run = self._start(Question(question, images, data, history, answer_type, context))
        async with aclosing(bridges.on_a_thread(run)) as events:
            return _last([event async for event in events])

    async def astream(
        self,
        question: str,
        *,
        images: Sequence[ImageLike] = (),
        data: Mapping[str, Any] | None = None,
        history: Sequence[Message] | Chain = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> AsyncGenerator[Step | Chain, None]:
        """`stream`, as `arun` is `run`. Cancelling either stops the run and closes the drawer."""
        run = self._start(Question(question, images, data, history, answer_type, context))
        async with aclosing(bridges.on_a_thread(run)) as events:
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
            try:
                yield index, self.run(**_arguments_of(asked))
            except ChainOfImagesError as error:
                yield index, error

        return merged(attempt, enumerate(questions), concurrency)


def _arguments_of(asked: object) -> dict[str, Any]:
    if not isinstance(asked, Mapping):
        return {"question": asked}
    names = [argument.name for argument in fields(Question)]
    for key in asked:
        if key not in names:
            raise ChainOfImagesError(f"A question has {', '.join(names)}, not {key!r}.")
    return {"question": None, **asked}


def _last(events: Iterable[Step | Chain]) -> Chain:
    *_, chain = events
    assert isinstance(chain, Chain)
    return chain
