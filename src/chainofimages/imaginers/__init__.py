"""Imaginers, which paint a described scene."""

from chainofimages._runtime.cache import CachedImaginer
from chainofimages.imaginers._openai import OpenAIImages
from chainofimages.imaginers._sdxl import SDXL

__all__ = ["SDXL", "CachedImaginer", "OpenAIImages"]
