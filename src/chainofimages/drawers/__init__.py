"""Each `SymbolicDrawer`: tuned models, any language model, a prompted VLM, data, and search."""

from chainofimages.drawers._data.drawer import DataDrawer
from chainofimages.drawers._llm import LLMDrawer
from chainofimages.drawers._prompted.drawer import PromptedDrawer
from chainofimages.drawers._search import SearchDrawer
from chainofimages.drawers._symllm import SyMLLM
from chainofimages.drawers._tuned import TunedDrawer

__all__ = ["DataDrawer", "LLMDrawer", "PromptedDrawer", "SearchDrawer", "SyMLLM", "TunedDrawer"]
