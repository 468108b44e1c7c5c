"""Regenerate the documentation's pictures from real chains: python scripts/make_pictures.py"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from chainofimages import Chain, ChainOfImages

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"
ASK = "How many intersection points are there?"
CHAIN = (
    "There is a circle centered at (0.0, 0.5) with radius 3.0. There is a polygon with "
    "coordinates [(-3.8, -2.0), (3.9, -1.4), (0.4, 4.6)]. There is a line segment from "
    f"(-4.0, 2.8) to (3.7, -3.0). {ASK}"
)
NEAR_MISS = f"A circle at (0, 0) with radius 3. A segment from (-4.5, 4) to (-1.8, 2.405). {ASK}"


def strip(chain: Chain, name: str) -> None:
    """The chain's pictures side by side, each with its caption."""
    side, gap = chain.steps[0].image.width + 2, 16
    sheet = Image.new("RGB", (len(chain.steps) * (side + gap) - gap, side + 44), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(24)
    for index, step in enumerate(chain.steps):
        left = index * (side + gap)
        sheet.paste(ImageOps.expand(step.image, 1, "#c8ced8"), (left, 0))
        caption = f"{index + 1}. {'Close-up' if step.region else 'Drawing'}"
        if step is chain.steps[-1]:
            caption += f". Answer: {chain.answer}"
        pen.text((left + 2, side + 8), caption, "#1c2430", font)
    sheet.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    geometry = ChainOfImages.from_pretrained("geometry")
    strip(geometry.run(CHAIN), "chain")
    strip(geometry.run(NEAR_MISS), "close-up")
    strip(ChainOfImages.from_pretrained("chess").run("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6"), "chess")
