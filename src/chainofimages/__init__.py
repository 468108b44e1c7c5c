"""Let any vision-language model think with pictures."""

from chainofimages._conversation import Conversation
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
    Usage,
)
from chainofimages._documents.sources import ImageLike
from chainofimages._sketchpad.canvas import Canvas, Earlier, Numbered
from chainofimages._sketchpad.formats import ToolFormat
from chainofimages._sketchpad.operations.draw import Figure
from chainofimages._sketchpad.operations.edit import Edit
from chainofimages._sketchpad.operations.find import Find
from chainofimages._sketchpad.operations.scene import Scene
from chainofimages._sketchpad.operations.search import Search
from chainofimages._sketchpad.pad import Sketchpad
from chainofimages._sketchpad.tools import ToolResult

# isort: split
# This comes last, since the bundled drawers import the names above from here, as yours do.
from chainofimages._loop.system import ChainOfImages

__version__ = "0.4.0"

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
    "SymbolicDrawer",
    "Table",
    "ToolFormat",
    "ToolResult",
    "Usage",
    "VLMLike",
    "Warn",
]
