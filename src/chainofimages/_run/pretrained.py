"""What each name given to `ChainOfImages.from_pretrained` stands for."""

from typing import Any

from chainofimages._util.extras import needs
from chainofimages._util.files import StrPath


def load(name: StrPath) -> dict[str, Any]:
    """Return constructor arguments for `ChainOfImages`."""
    if name == "geometry":
        with needs("local"):
            from chainofimages._tasks.geometry.drawer import GeometryDrawer
        return {"drawer": GeometryDrawer()}
    if name == "chess":
        with needs("local", "chess"):
            from chainofimages._tasks.chess.drawer import MateDrawer
        return {"drawer": MateDrawer()}
    from chainofimages.drawers import SyMLLM

    drawer = SyMLLM.from_pretrained(name)
    return {"drawer": drawer, "size": drawer.size}
