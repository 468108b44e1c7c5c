"""`ChainOfImages`: the settings of the loop, and the ways to call it."""

from collections.abc import AsyncGenerator, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, fields, replace
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import CUE
from chainofimages._core.protocols import SymbolicDrawer, VLMLike
from chainofimages._core.values import StrPath
from chainofimages._engine.arguments import History, Images, RunArguments
from chainofimages._engine.bundled import DRAWERS, PROMPTED_DRAWER, SCENE_DRAWER, TRAINED_DRAWER
from chainofimages._engine.run import Event, Run, isolated, on_a_thread
from chainofimages._engine.settings import Settings
from chainofimages._runtime.backends import check_backend
from chainofimages._runtime.identity import changed
from chainofimages._runtime.threads import merged

# The order of the settings in the repr. The later ones are in it only when they are set.
_ALWAYS_SHOWN = (
    *("drawer", "rasterizer", "imaginer", "vlm", "size"),
    *("max_steps", "max_chars", "max_pixels", "timeout"),
)
_SHOWN_IF_SET = (
    *("languages", "instructions", "max_tokens", "cue"),
    *("keep_pictures", "sight", "substitute", "chat"),
)


@dataclass(frozen=True, kw_only=True, repr=False)
class ChainOfImages(Settings):
    """Draws what a question describes, looks at the pictures, and answers.

    It is frozen and keeps nothing between runs, so threads can share one, and
    `dataclasses.replace` makes a variant.
    """

    drawer: SymbolicDrawer | Sequence[SymbolicDrawer] | None = None
    """Several work in turn. Without one, the `imaginer` paints, or else the `vlm` draws."""
    vlm: VLMLike | None = None
    """Answers from the question and the pictures. Without one, the drawer's conclusion stands."""
    instructions: str | None = None
    """Your system prompt, for every call to a VLM."""
    chat: bool = False
    """The model talks to a person. It draws when that helps, and its whole reply is the answer."""
    max_tokens: int | None = None
    """A budget for one run, read and written. Near it, the model is told to answer."""
    cue: str = CUE
    """The sentence that goes with the pictures to the answering VLM. The default is the paper's."""
    keep_pictures: int | None = None
    """How many of the latest pictures the answering VLM gets. By default, all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.drawer, list):
            object.__setattr__(self, "drawer", tuple(self.drawer))
        if not isinstance(self.instructions, str | None) or not isinstance(self.cue, str):
            raise TypeError("instructions and cue must be text.")
        for name, limit in (("max_tokens", self.max_tokens), ("keep_pictures", self.keep_pictures)):
            if limit is not None and not limit > 0:
                raise ValueError(f"{name} must be above 0, not {limit!r}.")
        if self.vlm is not None:
            check_backend(self.vlm, "vlm")
        for drawer in self.drawers:
            check_backend(drawer, "drawer")

    def __repr__(self) -> str:
        return changed(self._with_drawer_defaults(), _ALWAYS_SHOWN, _SHOWN_IF_SET)

    @property
    def drawers(self) -> tuple[SymbolicDrawer, ...]:
        """The drawers that work on a question, in order, the default one included."""
        if isinstance(self.drawer, Sequence) and self.drawer:
            return tuple(self.drawer)
        if not isinstance(self.drawer, Sequence | None):
            return (self.drawer,)
        if self.imaginer is not None:
            return (SCENE_DRAWER.load()(),)
        if self.vlm is None:
            raise TypeError("ChainOfImages needs a drawer, an imaginer or a vlm.")
        return (PROMPTED_DRAWER.load()(self.vlm, keep_pictures=self.keep_pictures),)

    def _with_drawer_defaults(self) -> "ChainOfImages":
        """With the first size and rasterizer that a drawer states, where the user has set none."""
        size, rasterizer = self.size, self.rasterizer
        for drawer in self.drawers:
            if size is None and isinstance(stated := getattr(drawer, "size", None), int):
                size = stated
            if rasterizer is None:
                rasterizer = getattr(drawer, "rasterizer", None)
        return replace(self, size=size, rasterizer=rasterizer)

    def _start(self, asked: RunArguments, text: bool = False) -> Run:
        return Run(self._with_drawer_defaults(), asked, text=text)

    @classmethod
    def from_pretrained(cls, name: StrPath, /, **overrides: Any) -> "ChainOfImages":
        """Load `"geometry"`, `"chess"`, a bundled SyMLLM, or whatever a recipe has trained.

        Keywords are the constructor's, and override the loaded parts.
        """
        if name in DRAWERS:
            return cls(**{"drawer": DRAWERS[str(name)].load()()} | overrides)
        model = TRAINED_DRAWER.load()(name)
        return cls(
            **{"drawer": model, "rasterizer": model.rasterizer, "size": model.size} | overrides
        )

    def run(
        self,
        question: str,
        *,
        images: Images = (),
        data: Mapping[str, Any] | None = None,
        history: History = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> Chain:
        """Answer one question.

        Args:
            images: Pictures and PDFs, each as a path, bytes, a file object, a data URL, a Pillow
                image or a numpy array. In a mapping they have names, which the model is told.
            data: Tables by name. Each is a list of numbers or of dictionaries, a dictionary of
                columns, a pandas or polars frame, or a CSV, xlsx or Parquet file as a `Path`,
                bytes or a file object.
            history: The conversation before this question, as `Message`s or OpenAI's dictionaries.
                Or the `Chain` of the last one, whose images, tables and pictures can then still
                be zoomed and edited.
            answer_type: Any type that pydantic can validate, for `chain.value`. Needs the `typed`
                extra.
            context: Any object, for a drawer of yours. It is not sent to a model, and not stored.
        """
        run = self._start(RunArguments(question, images, data, history, answer_type, context))
        return _last(run.events())

    def stream(
        self,
        question: str,
        *,
        images: Images = (),
        data: Mapping[str, Any] | None = None,
        history: History = (),
        answer_type: Any = None,
        context: Any = None,
        text: bool = False,
    ) -> Generator[Event, None, None]:
        """Yield each `Step` as it is made, and last the `Chain`. Closing it ends the run.

        With `text`, it also yields the answering model's words as they come, each as a `Text`.
        """
        run = self._start(RunArguments(question, images, data, history, answer_type, context), text)
        return isolated(run)

    async def arun(
        self,
        question: str,
        *,
        images: Images = (),
        data: Mapping[str, Any] | None = None,
        history: History = (),
        answer_type: Any = None,
        context: Any = None,
    ) -> Chain:
        """`run`, on a thread of its own. An async VLM or imaginer runs on the caller's loop."""
        run = self._start(RunArguments(question, images, data, history, answer_type, context))
        async with aclosing(on_a_thread(run)) as events:
            return _last([event async for event in events])

    async def astream(
        self,
        question: str,
        *,
        images: Images = (),
        data: Mapping[str, Any] | None = None,
        history: History = (),
        answer_type: Any = None,
        context: Any = None,
        text: bool = False,
    ) -> AsyncGenerator[Event, None]:
        """The async form of `stream`. Cancelling it, or `arun`, stops the run and its drawer."""
        run = self._start(RunArguments(question, images, data, history, answer_type, context), text)
        async with aclosing(on_a_thread(run)) as events:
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
    names = [argument.name for argument in fields(RunArguments)]
    for key in asked:
        if key not in names:
            raise ChainOfImagesError(f"A question has {', '.join(names)}, not {key!r}.")
    return {"question": None, **asked}


def _last(events: Iterable[Event]) -> Chain:
    *_, chain = events
    assert isinstance(chain, Chain)
    return chain
