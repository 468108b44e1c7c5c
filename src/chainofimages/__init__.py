"""Let any vision-language model think with pictures."""

from chainofimages._chain import Chain
from chainofimages._errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._pipeline import ChainOfImages
from chainofimages._protocols import VLM, Imaginer, Rasterizer, SymbolicDrawer
from chainofimages._types import Canvas, CloseUp, Message, Reply, Scene, Step, Usage

__all__ = [
    "VLM",
    "Canvas",
    "Chain",
    "ChainOfImages",
    "ChainOfImagesError",
    "CloseUp",
    "DrawingError",
    "Imaginer",
    "LimitError",
    "Message",
    "Rasterizer",
    "Reply",
    "Scene",
    "ServiceError",
    "Step",
    "SymbolicDrawer",
    "Usage",
]
