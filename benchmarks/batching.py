"""Our batches against one call of transformers' `generate`, on the same weights."""

import copy
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import torch
from timing import ratio

from chainofimages import Message
from chainofimages.symllm._packing import Packer
from chainofimages.vlms import TransformersChat


def exactly(tokens):
    return {"max_new_tokens": tokens, "min_new_tokens": tokens, "do_sample": False}


def at_once(call, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


def chat_against_generate(model, tokenizer, calls, tokens, repeats):
    """The speed of so many calls at once, as a share of that of one batch."""
    prompts = [f"Draw {n + 10} circles in a row." for n in range(calls)]
    # The turn must end by itself, since a reply that is cut off is an error.
    ends = model.generation_config.eos_token_id
    model.generation_config.forced_eos_token_id = ends
    vlm = TransformersChat(model, processor=tokenizer, extra=exactly(tokens))
    inputs = tokenizer(prompts, return_tensors="pt").to(model.device)
    return ratio(
        lambda: model.generate(**inputs, **exactly(tokens)).cpu(),
        lambda: at_once(lambda prompt: vlm.chat([Message("user", prompt)]), prompts),
        repeats,
    )


def packed_against_generate(lm, questions, prompt, tokens, repeats):
    """The speed of SyMLLM's decoding with no drafts, as a share of that of one batch."""
    return ratio(*_generate_and_packed(lm, questions, prompt, tokens), repeats)


def seconds_a_token(lm, questions, prompt, tokens):
    """Those of `generate`, and then ours. Each is a median, so reading the prompt is left out."""
    starts, medians = [], []
    with lm.register_forward_pre_hook(lambda *_: starts.append(time.perf_counter())):
        for decode in _generate_and_packed(lm, questions, prompt, tokens):
            starts.clear()
            decode()
            medians.append(statistics.median(later - start for start, later in pairwise(starts)))
    return medians


def _generate_and_packed(lm, questions, prompt, tokens):
    ids = torch.randint(3, 200, (questions, prompt), device=lm.device)
    embed = lm.get_input_embeddings()
    shared = {id(tensor): tensor for tensor in (*lm.parameters(), *lm.buffers())}
    packer = Packer(copy.deepcopy(lm, shared))

    @torch.inference_mode()
    def decode(unread):
        with packer.cache() as cache:
            for _ in range(tokens):
                unread = torch.tensor(packer.predict(cache, embed(unread), 1), device=lm.device)

    return (
        lambda: lm.generate(ids, attention_mask=torch.ones_like(ids), **exactly(tokens)).cpu(),
        lambda: at_once(decode, list(ids)),
    )
