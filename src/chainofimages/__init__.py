"""Let any vision-language model think with pictures."""

from chainofimages._chain.chain import Chain
from chainofimages._core.documents import Document
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.sight import Sight
from chainofimages._core.values import CloseUp, Fault, Message, NoAnswer, Reply, Step, Table, Usage
from chainofimages._loop.system import ChainOfImages
from chainofimages._protocols import (
    VLM,
    Canvas,
    Conclusion,
    Imaginer,
    Language,
    Narrated,
    Rasterizer,
    Restatement,
    SymbolicDrawer,
)
from chainofimages._sketchpad.operations.draw import Figure
from chainofimages._sketchpad.operations.edit import Edit
from chainofimages._sketchpad.operations.find import Find
from chainofimages._sketchpad.operations.scene import Scene
from chainofimages._sketchpad.pad import Sketchpad

__all__ = [
    "VLM",
    "Canvas",
    "Chain",
    "ChainOfImages",
    "ChainOfImagesError",
    "CloseUp",
    "Conclusion",
    "Document",
    "DrawingError",
    "Edit",
    "Fault",
    "Figure",
    "Find",
    "Imaginer",
    "Language",
    "LimitError",
    "Message",
    "Narrated",
    "NoAnswer",
    "Rasterizer",
    "Reply",
    "Restatement",
    "Scene",
    "ServiceError",
    "Sight",
    "Sketchpad",
    "Step",
    "SymbolicDrawer",
    "Table",
    "Usage",
]
