"""Let any vision-language model think with pictures."""

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.protocols import VLM, Imaginer, Rasterizer, SymbolicDrawer
from chainofimages._core.types import Canvas, CloseUp, Message, Reply, Scene, Step, Usage
from chainofimages._run.system import ChainOfImages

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
