"""Vision-language models. A plain function from messages to text works as one too."""

from chainofimages._core.messages import convert_messages
from chainofimages._runtime.cache import CachedVLM
from chainofimages.vlms._anthropic import AnthropicChat
from chainofimages.vlms._openai import OpenAIChat
from chainofimages.vlms._transformers import TransformersChat

__all__ = ["AnthropicChat", "CachedVLM", "OpenAIChat", "TransformersChat", "convert_messages"]
