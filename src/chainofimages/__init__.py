"""Let any vision-language model think with pictures."""

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.values import CloseUp, Edit, Message, Reply, Scene, Step, Table, Usage
from chainofimages._loop.system import ChainOfImages
from chainofimages._protocols import (
    VLM,
    Canvas,
    Figure,
    Imaginer,
    Language,
    Rasterizer,
    SymbolicDrawer,
)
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
