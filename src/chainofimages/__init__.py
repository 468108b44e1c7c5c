"""Let any vision-language model think with pictures."""

from chainofimages._core.chain import Chain
from chainofimages._core.documents import (
    Document,
    File,
    Heading,
    Line,
    PageFacts,
    PagePrint,
    Region,
)
from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.messages import MessageFormat
from chainofimages._core.protocols import (
    VLM,
    AsyncImaginer,
    AsyncVLM,
    Conclusion,
    Imaginer,
    ImaginerLike,
    Item,
    Language,
    Narrated,
    Note,
    RasterizeFunction,
    Rasterizer,
    RasterizerLike,
    Restatement,
    StreamingVLM,
    SymbolicDrawer,
    VLMLike,
    Warn,
)
from chainofimages._core.sight import Boxes, Sight
from chainofimages._core.values import (
    CloseUp,
    Fault,
    Message,
    NoAnswer,
    Reply,
    Request,
    Step,
    StrPath,
    Table,
    Text,
    Usage,
)
from chainofimages._documents.sources import ImageLike
from chainofimages._engine.canvas import Canvas, Earlier, Numbered
from chainofimages._engine.conversation import Conversation
from chainofimages._engine.operations.draw import Edit, Figure
from chainofimages._engine.operations.scene import Scene
from chainofimages._engine.operations.search import Find, Search
from chainofimages._engine.sketchpad import Sketchpad, ToolFormat, ToolResult
from chainofimages._engine.system import ChainOfImages

__version__ = "0.5.0"

__all__ = [
    "VLM",
    "AsyncImaginer",
    "AsyncVLM",
    "Boxes",
    "Canvas",
    "Chain",
    "ChainOfImages",
    "ChainOfImagesError",
    "CloseUp",
    "Conclusion",
    "Conversation",
    "Document",
    "DrawingError",
    "Earlier",
    "Edit",
    "Fault",
    "Figure",
    "File",
    "Find",
    "Heading",
    "ImageLike",
    "Imaginer",
    "ImaginerLike",
    "Item",
    "Language",
    "LimitError",
    "Line",
    "Message",
    "MessageFormat",
    "Narrated",
    "NoAnswer",
    "Note",
    "Numbered",
    "PageFacts",
    "PagePrint",
    "RasterizeFunction",
    "Rasterizer",
    "RasterizerLike",
    "Region",
    "Reply",
    "Request",
    "Restatement",
    "Scene",
    "Search",
    "ServiceError",
    "Sight",
    "Sketchpad",
    "Step",
    "StrPath",
    "StreamingVLM",
    "SymbolicDrawer",
    "Table",
    "Text",
    "ToolFormat",
    "ToolResult",
    "Usage",
    "VLMLike",
    "Warn",
]
