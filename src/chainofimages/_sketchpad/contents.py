"""What is on a sketchpad, as its operations see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from PIL.Image import Image

from chainofimages._core.documents import Document, Region
from chainofimages._core.errors import DrawingError
from chainofimages._core.sight import UNLIMITED, Sight
from chainofimages._core.values import Step, Table
from chainofimages._protocols import Canvas, Language


@dataclass
class Contents:
    """Images and steps are filed under their numbers, since a server forgets its oldest ones."""

    documents: dict[int, Document] = field(default_factory=dict)
    steps: dict[int, Step] = field(default_factory=dict)
    data: dict[str, Table] = field(default_factory=dict)
    languages: Sequence[Language] = ()
    sight: Sight = UNLIMITED
    newest_images: Sequence[int] = ()  # those that were attached last, together
    attached_at: int = 0  # how many steps there were then
    opens_files: bool = False  # as a server does, so more may be attached at any time

    @classmethod
    def of(cls, canvas: Canvas, sight: Sight) -> "Contents":
        new_images = range(canvas.earlier.images, len(canvas.images))
        return cls(
            dict(enumerate(canvas.documents)),
            dict(enumerate(canvas.steps)),
            dict(canvas.data),
            canvas.languages,
            sight,
            newest_images=new_images or range(len(canvas.images)),
            attached_at=canvas.earlier.steps if new_images else 0,
        )

    @property
    def images(self) -> dict[int, Image]:
        return {number: document.overview for number, document in self.documents.items()}

    @property
    def has_pages(self) -> bool:
        return self.opens_files or any(
            document.page_count > 1 for document in self.documents.values()
        )

    @property
    def next_step(self) -> int:
        return next(reversed(self.steps), -1) + 1

    def step(self, index: int) -> Step:
        if index not in self.steps:
            known = f"{min(self.steps) + 1} to {self.next_step}" if self.steps else "none yet"
            raise DrawingError(f"There is no such picture. The pictures are: {known}.")
        return self.steps[index]

    def document(self, number: int, page: int | None = None) -> Document:
        if number not in self.documents:
            known = ", ".join(f"attachment:{each}" for each in self.documents) or "none"
            raise DrawingError(f"There is no attachment:{number}. There are: {known}.")
        count = self.documents[number].page_count
        if page is not None and not 1 <= page <= count:
            raise DrawingError(
                f"attachment:{number} has no page {page}. Its pages are 1 to {count}."
            )
        return self.documents[number]

    def size_as_seen(self, number: int, page: int | None) -> tuple[int, int]:
        """Of an attached image, or of a close-up of one whole page."""
        document = self.document(number, page)
        if page is None or document.page_count == 1:
            return self.sight.size_of(document.overview)
        return self.sight.size_of(document.render(page, Region(), 1))

    def latest_whole(self, *, before: int | None = None, drawn: bool = False) -> int | None:
        """The latest step that is no close-up, or with `drawn` the latest such drawing."""
        for index, step in reversed(self.steps.items()):
            is_wanted = step.drawing is not None if drawn else step.region is None
            if is_wanted and (before is None or index < before):
                return index
        return None

    def whole_of(self, index: int) -> int | None:
        """The step that step `index` shows or is a close-up of. `None` if it is of an image."""
        region = self.step(index).region
        if region is None:
            return index
        if region.step is None and region.image is None:  # as chains had it before version 3
            return self.latest_whole(before=index, drawn=True)
        return region.step

    def language_named(self, name: str) -> Language | None:
        offered: Mapping[str, Language] = {each.name.lower(): each for each in self.languages}
        return offered.get(name.lower())

    def describe_images(self, first: int = 0) -> str:
        """Their sizes, as the model sees them."""
        return " ".join(
            "attachment:{} is {} × {} pixels.".format(number, *self.sight.size_of(image))
            for number, image in self.images.items()
            if number >= first and self.documents[number].page_count == 1
        )
