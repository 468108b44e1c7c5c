"""The untuned VLM of the benchmarks."""

import hashlib
from functools import cache

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from chainofimages import Message
from chainofimages._runtime.pretrained import choose_dtype
from chainofimages.vlms import TransformersChat

NAME = "HuggingFaceTB/SmolVLM-500M-Instruct"


def plain(*, tiling=False):
    """Without `tiling`, it sees each picture as one tile of 512 px."""
    options = {"do_image_splitting": tiling}
    return TransformersChat(NAME, processor_options=options, max_new_tokens=32, device="cpu")


@cache
def remembering(*, tiling=False):
    """The same replies sooner, since arms share most of their pictures. Never time this one."""
    dtype = choose_dtype(torch.device("cpu"), None)
    model = AutoModelForImageTextToText.from_pretrained(NAME, dtype=dtype)
    vision, seen = model.model.vision_model, {}
    look = vision.forward

    def forward(pixel_values, patch_attention_mask, **options):
        outputs = []
        for pixels, mask in zip(pixel_values.split(1), patch_attention_mask.split(1), strict=True):
            key = hashlib.sha256(pixels.float().numpy().tobytes()).digest()
            if key not in seen:
                seen[key] = look(pixels, mask, **options)
            outputs.append(seen[key])
        return type(outputs[0])(
            last_hidden_state=torch.cat([each.last_hidden_state for each in outputs])
        )

    vision.forward = forward
    processor = AutoProcessor.from_pretrained(NAME, do_image_splitting=tiling)
    return TransformersChat(model, processor=processor, max_new_tokens=32)


def blind(vlm):
    """The VLM with every picture taken away, so that it has only the text."""
    return lambda messages: vlm.chat([Message(message.role, message.text) for message in messages])
