"""How alike two drawings are."""

from PIL import Image, ImageChops, ImageStat


def similarity(
    drawn: Image.Image, exact: Image.Image, *, background: Image.Image | None = None
) -> float:
    """From 0 to 1: one minus the pictures' difference, as a share of all the ink in both.

    Ink is whatever differs from `background`, which is white unless given. So matching
    backgrounds earn nothing, and a blank picture scores 0.
    """
    exact = exact.convert("RGB")
    drawn = drawn.convert("RGB").resize(exact.size)
    paper = (background or Image.new("RGB", (1, 1), "white")).convert("RGB").resize(exact.size)

    def distance(first: Image.Image, second: Image.Image) -> float:
        return sum(ImageStat.Stat(ImageChops.difference(first, second)).sum)

    ink = distance(drawn, paper) + distance(exact, paper)
    return 1 - distance(drawn, exact) / ink if ink else 0.0
