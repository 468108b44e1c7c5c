"""Regenerate the documentation's pictures from real chains: python scripts/make_pictures.py"""

import math
import random
import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from chainofimages import Chain, ChainOfImages, CloseUp, Figure, Sketchpad, languages
from chainofimages.drawers import DataDrawer

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"
ASK = "How many intersection points are there?"
CHAIN = (
    "There is a circle centered at (0.0, 0.5) with radius 3.0. There is a polygon with "
    "coordinates [(-3.8, -2.0), (3.9, -1.4), (0.4, 4.6)]. There is a line segment from "
    f"(-4.0, 2.8) to (3.7, -3.0). {ASK}"
)
NEAR_MISS = f"A circle at (0, 0) with radius 3. A segment from (-4.5, 4) to (-1.8, 2.405). {ASK}"


WORD = "#   #  ###\n#   #   #\n#####   #\n#   #   #\n#   #  ###"
SIDE, GAP, CAPTION = 450, 16, 44


def sheet(name: str, panels: Sequence[tuple[Image.Image, str]], across: int = 0) -> None:
    """The pictures side by side, each with its caption."""
    across = across or len(panels)
    size = across * (SIDE + GAP) - GAP, math.ceil(len(panels) / across) * (SIDE + CAPTION)
    page = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(page)
    font = ImageFont.load_default(24)
    for index, (image, caption) in enumerate(panels):
        left, top = index % across * (SIDE + GAP), index // across * (SIDE + CAPTION)
        square = ImageOps.pad(image, (SIDE - 2, SIDE - 2), color="white")
        page.paste(ImageOps.expand(square, 1, "#c8ced8"), (left, top))
        pen.text((left + 2, top + SIDE + 8), caption, "#1c2430", font)
    page.quantize(128).save(FOLDER / f"{name}.png", optimize=True)


def strip(chain: Chain, name: str) -> None:
    panels = [
        (step.image, f"{number}. {'Close-up' if step.region else 'Drawing'}")
        for number, step in enumerate(chain.steps, 1)
    ]
    sheet(name, [*panels[:-1], (panels[-1][0], f"{panels[-1][1]}. Answer: {chain.answer}")])


def story(chain: Chain, name: str) -> None:
    """The question above its pictures, with the answer under the last."""
    strip(chain, name)
    pictures = Image.open(FOLDER / f"{name}.png")
    page = ImageOps.expand(pictures.convert("RGB"), (0, 2 * CAPTION, 0, 0), "white")
    question = textwrap.fill(chain.question, 120)
    ImageDraw.Draw(page).text((2, 8), question, "#1c2430", ImageFont.load_default(24), spacing=10)
    page.quantize(128).save(FOLDER / f"{name}.png", optimize=True)


def load() -> dict[str, list[float]]:
    rng = random.Random(0)
    hours = range(2000)
    usual = [300 + 90 * math.sin(hour / 27) + rng.gauss(0, 12) for hour in hours]
    return {"hour": list(hours), "requests": [*usual[:1400], 900, *usual[1401:]]}


def close_up() -> Image.Image:
    """A page of small print with one part boxed, and the close-up of that part laid over it."""
    page = Image.new("RGB", (3000, 3000), "#fbfaf6")
    rng = random.Random(0)
    for row in range(70):
        text = "    ".join(f"Part {rng.randrange(9000) + 1000}-{'ABCD'[n % 4]}" for n in range(14))
        ImageDraw.Draw(page).text((110, 100 + 40 * row), text, "#222", font_size=28)
    pad = Sketchpad(images=[page])
    box = '<rect x="2070" y="2520" width="450" height="300" fill="none" stroke="#e8590c" stroke-width="20"/>'
    whole = pad.add(f'<svg><image href="attachment:0"/>{box}</svg>').image.resize((SIDE, SIDE))
    detail = pad.add(CloseUp(0.69, 0.84, 0.84, 0.94, image=0)).image
    whole.paste(ImageOps.expand(ImageOps.contain(detail, (360, 240)), 3, "#e8590c"), (30, 100))
    return whole


if __name__ == "__main__":
    geometry = ChainOfImages.from_pretrained("geometry")
    story(ChainOfImages.from_pretrained("symllm-geometry").run(CHAIN), "chain")
    strip(geometry.run(NEAR_MISS), "close-up")
    strip(ChainOfImages.from_pretrained("chess").run("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6"), "chess")
    general = ChainOfImages.from_pretrained("symllm-chess-general")
    played = general.run("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6")
    boards = [step.image.resize((SIDE, SIDE), Image.Resampling.NEAREST) for step in played.steps]
    captions = ["After 2... Nc6", "After 3. Bc4", f"After 3... Nf6. Answer: {played.answer}"]
    sheet("chess-general", list(zip(boards[-3:], captions, strict=True)))

    chart = ChainOfImages(drawer=DataDrawer()).run("Any spike?", data={"load": load()}).steps[0]
    drawn = ChainOfImages.from_pretrained("symllm-chess").run("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6")
    panels = [(chart.image, "Your data, drawn"), (close_up(), "A close-up of your image")]
    sheet("overview", [*panels, (drawn.steps[-1].image, f"A model draws, and says {drawn.answer}")])
    figures = [
        Figure("y = 1/(x - 1)\ny = sin(3x)\nx from -3 to 4", languages.FunctionPlot()),
        Figure("digraph { a -> b -> c -> a; c -> d [label=4]; e }", languages.Graphviz()),
        Figure("Park: POLYGON ((0 0, 4 0, 5 3, 1 4, 0 0))\nRoad: LINESTRING (-1 1, 6 2)", languages.GeoShapes()),
        Figure(WORD, languages.TextGrid()),
        Figure("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", languages.ChessBoard()),
    ]  # fmt: skip
    steps = [chart, *map(Sketchpad().add, figures)]
    sheet("languages", [(step.image, step.language) for step in steps], 3)
