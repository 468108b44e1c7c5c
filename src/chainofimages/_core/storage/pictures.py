"""The pictures of a stored chain. Each is kept once, in the least room that loses nothing.

An entry is one of three kinds: a PNG; an attachment's own file; or a note of how the picture was
cut or scaled from an earlier one.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from PIL import Image, ImageChops

from chainofimages._core.documents import ABOUT, NAME, File, Region
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.pixels import adjusted, cut, on_white, opened, to_png
from chainofimages._core.sight import scaled
from chainofimages._core.values import CloseUp

_MAX_BYTES = 4 * 2**30
_FREE_BYTES = 64 * 2**20
_MOST_PACKING = 1400  # deflate stops at 1,032 to 1, and a pixel of 3 bytes takes 4 in memory
_BYTES_A_PIXEL = 4  # in memory
_PREVIEW = (16, 16)
_MOST_TRIED = 2  # of the pictures that a scaled one may have come from
_STORED_INFO = ("revised_prompt", "warnings", ABOUT, NAME)
_CHEAP_PIXELS = 512 * 512  # So few are always kept as a PNG.

Entry = dict[str, Any]
Keep = Callable[[str, bytes], Entry]  # takes a file's name and bytes, and says where they are
Fetch = Callable[[Entry], bytes]


class Allowance:
    """What a stored chain may unpack to: no more than an honest one of its size could."""

    def __init__(self, source: object, size: int) -> None:
        self.source = source
        self._most = min(_FREE_BYTES + _MOST_PACKING * size, _MAX_BYTES)
        self._spent = self._in_memory = 0

    def spend(self, amount: float) -> None:
        self._spent += abs(int(amount))
        if self._spent > self._most:
            raise self._too_large(self._most)

    def spend_on(self, image: Image.Image, *, is_own_file: bool) -> None:
        """For a picture whose header has been read. A fax packs 32 times as tightly as a photo."""
        in_memory = _BYTES_A_PIXEL * image.width * image.height
        self.spend(_decoded_bytes(image) if is_own_file else in_memory)
        self._in_memory += in_memory
        if self._in_memory > _MAX_BYTES:
            raise self._too_large(_MAX_BYTES)

    def _too_large(self, most: int) -> ChainOfImagesError:
        return ChainOfImagesError(
            f"{self.source} is damaged, or too large: it unpacks to more than "
            f"{most // 2**20:,} MiB."
        )


def _decoded_bytes(image: Image.Image) -> float:
    """In its file's own mode."""
    a_pixel = {"1": 1 / 8, "P": 1 / 8, "L": 1}.get(image.mode, _BYTES_A_PIXEL)
    return a_pixel * image.width * image.height


class PictureStore:
    """Each method returns the picture's place in `entries`."""

    def __init__(self, keep: Keep) -> None:
        self.entries: list[Entry] = []
        self._keep = keep
        self._images: list[Image.Image] = []
        self._places: dict[object, int] = {}  # by an image's id, and by its contents
        self._previews: dict[int, Image.Image] = {}
        self._stored_bytes = self._unpacked_bytes = 0

    def attachment(self, image: Image.Image, file: File | None) -> int:
        if file is None or not file.belongs_to(image):
            return self.picture(image)
        name = f"attachments/{len(self.entries)}"
        if file.has_pages:
            return self._add(
                image, self._png(image) | {"document": self._stored(name, file.content)}
            )
        if _decoded_bytes(opened(file.content)) > _MOST_PACKING * len(file.content):
            return self.picture(image)  # It packs so tightly that it would be taken for a bomb.
        return self._add(image, self._stored(name, file.content) | {"is_own_file": True})

    def close_up(self, image: Image.Image, region: CloseUp, whole: int) -> int:
        box = [region.left, region.top, region.right, region.bottom]
        recipe = {"of": whole, "box": box, "side": max(image.size)}
        return self.picture(image, [recipe | {"rotate": region.rotate, "enhance": region.enhance}])

    def as_seen(self, image: Image.Image) -> int:
        """A picture of a message, which may be an earlier one scaled down for the model."""
        return self.picture(image, self._scalings(image))

    def _scalings(self, image: Image.Image) -> Iterator[Entry]:
        """Scaling is slow, so only the pictures that look most like this one are tried."""
        preview = _preview(image)
        distances = {}
        for place, other in enumerate(self._images):
            has_its_shape = abs(other.height * image.width / other.width - image.height) < 2
            if other.width > image.width and has_its_shape:
                if place not in self._previews:
                    self._previews[place] = _preview(other)
                difference = ImageChops.difference(preview, self._previews[place])
                distances[place] = sum(difference.tobytes())
        for place in sorted(distances, key=distances.__getitem__)[:_MOST_TRIED]:
            yield {"of": place, "size": list(image.size)}

    def picture(self, image: Image.Image, recipes: Iterable[Entry] = ()) -> int:
        if id(image) in self._places:
            return self._places[id(image)]
        plain = on_white(image)
        key = plain.size, hashlib.sha256(plain.tobytes()).digest(), repr(_info(image))
        if key not in self._places:
            recipe = next(self._that_make(plain, recipes), None)
            self._places[key] = self._add(image, {"made": recipe} if recipe else self._png(plain))
        return self._places[key]

    def _that_make(self, image: Image.Image, recipes: Iterable[Entry]) -> Iterator[Entry]:
        pixels = image.width * image.height
        allowed = _MOST_PACKING * self._stored_bytes - self._unpacked_bytes
        if _CHEAP_PIXELS < pixels < allowed / _BYTES_A_PIXEL:
            made = ((recipe, _made(recipe, self._images)) for recipe in recipes)
            yield from (recipe for recipe, copy in made if copy.tobytes() == image.tobytes())

    def _png(self, image: Image.Image) -> Entry:
        return self._stored(f"pictures/{len(self.entries)}.png", to_png(image))

    def _stored(self, name: str, content: bytes) -> Entry:
        self._stored_bytes += len(content)
        return self._keep(name, content)

    def _add(self, image: Image.Image, entry: Entry) -> int:
        self._places[id(image)] = len(self.entries)
        self._unpacked_bytes += _BYTES_A_PIXEL * image.width * image.height
        if self._unpacked_bytes > _MAX_BYTES:
            raise LimitError(
                f"The chain's pictures take more than {_MAX_BYTES // 2**30} GiB, so it could not "
                "be loaded again, and was not saved."
            )
        self._images.append(image)
        self.entries.append(entry | {"info": _info(image)})
        return len(self.entries) - 1


def _preview(image: Image.Image) -> Image.Image:
    return image.resize(_PREVIEW, Image.Resampling.BOX).convert("RGB")


def _info(image: Image.Image) -> dict[str, Any]:
    return {key: image.info[key] for key in _STORED_INFO if key in image.info}


def _made(recipe: Entry, earlier: Sequence[Image.Image]) -> Image.Image:
    whole = earlier[recipe["of"]]
    if "size" in recipe:
        return scaled(whole, tuple(recipe["size"]))
    return adjusted(
        cut(whole, Region(*recipe["box"]), recipe["side"]), recipe["rotate"], recipe["enhance"]
    )


def read(
    entries: Iterable[Entry], fetch: Fetch, allowance: Allowance
) -> tuple[list[Image.Image], list[File | None]]:
    images: list[Image.Image] = []
    files: list[File | None] = []
    for entry in entries:
        file = None
        if recipe := entry.get("made"):
            width, height = recipe.get("size") or (recipe["side"], recipe["side"] / 2)
            allowance.spend(2 * width * height)
            if not all(0 <= side <= 1 for side in recipe.get("box", ())):
                raise ValueError("a close-up lies outside its picture")
            image = _made(recipe, images)
        else:
            content = fetch(entry)
            image = opened(content)
            allowance.spend(len(content))
            allowance.spend_on(image, is_own_file=entry.get("is_own_file", False))
            image = on_white(image)
            if entry.get("is_own_file"):
                file = File.of(content, image, has_pages=False)
        if "document" in entry:
            file = File.of(fetch(entry["document"]), image, has_pages=True)
        image.info.update(entry["info"])
        images.append(image)
        files.append(file)
    return images, files
