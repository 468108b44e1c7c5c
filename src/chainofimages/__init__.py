"""Let any vision-language model think with pictures."""

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.figures import Figure, Language, Table
from chainofimages._core.protocols import VLM, Imaginer, Rasterizer, SymbolicDrawer
from chainofimages._core.types import Canvas, CloseUp, Edit, Message, Reply, Scene, Step, Usage
from chainofimages._run.system import ChainOfImages
from chainofimages._sketchpad.pad import Sketchpad

__all__ = [
    "VLM",
    "Canvas",
    "Chain",
    "ChainOfImages",
    "ChainOfImagesError",
    "CloseUp",
    "DrawingError",
    "Edit",
    "Figure",
    "Imaginer",
    "Language",
    "LimitError",
    "Message",
    "Rasterizer",
    "Reply",
    "Scene",
    "ServiceError",
    "Sketchpad",
    "Step",
    "SymbolicDrawer",
    "Table",
    "Usage",
]
