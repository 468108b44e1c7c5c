"""How many different cells does a route visit? Draw it, and look."""

from grid_routes.counter import CellCounter
from grid_routes.drawer import RouteDrawer

__all__ = ["CellCounter", "RouteDrawer"]
