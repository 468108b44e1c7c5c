from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from chainofimages import DrawingError


@dataclass(frozen=True)
class PhotoAlbum:
    """Paints nothing: it takes the photo whose file's name shares most words with the prompt."""

    folder: Path

    def imagine(self, prompt: str, /) -> Image.Image:
        words = set(prompt.lower().split())
        shared = {
            path: len(words & set(path.stem.split("-")))
            for path in sorted(self.folder.glob("*.png"))
        }
        if not any(shared.values()):
            raise DrawingError(f"The album has no photo of {prompt!r}.")
        with Image.open(max(shared, key=shared.__getitem__)) as photo:
            picture: Image.Image = photo.convert("RGB")
            return picture
