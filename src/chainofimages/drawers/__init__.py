"""Drawers that work for any question."""

from chainofimages.drawers._data import DataDrawer
from chainofimages.drawers._prompted import PromptedDrawer
from chainofimages.drawers._symllm import SyMLLM

__all__ = ["DataDrawer", "PromptedDrawer", "SyMLLM"]
