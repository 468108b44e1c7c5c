from PIL import Image

from chainofimages import ChainOfImages
from chainofimages.testing import ScriptedDrawer

OPEN = '<svg viewBox="0 0 100 100">'
DOT = '<circle cx="50" cy="50" r="20" fill="red"/>'
SVG = f"{OPEN}{DOT}</svg>"
MARK = "<!--Image-->"
RED, WHITE = (255, 0, 0), (255, 255, 255)
CROSSING = (
    "There is a line segment from (-3.0, 0.4) to (3.0, 0.9). There is a circle centered at "
    "(0.0, 0.0) with radius 2.0. How many intersection points are there?"
)
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def drawn(*items, **options):
    """The chain of a drawer that yields `items`."""
    return ChainOfImages(drawer=ScriptedDrawer(*items), **{"size": 100} | options).run("Where?")


class Drawer:
    """A drawer made from a generator function."""

    def __init__(self, draw):
        self.draw = draw


def scan(size=(2000, 1000)):
    """A large white page, with a red speck of 10 px at three quarters of its width and height."""
    page = Image.new("RGB", size, "white")
    x, y = size[0] * 3 // 4, size[1] * 3 // 4
    page.paste(RED, (x - 5, y - 5, x + 5, y + 5))
    return page


def middle(image):
    return image.getpixel((image.width // 2, image.height // 2))
