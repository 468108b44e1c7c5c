"""SyMLLM's decoding against transformers' `generate`, with the same weights, dtype and tokens.

Neither side counts rasterizing or encoding: pictures and their embeddings are made beforehand.
"""

import copy
import time
from functools import cache

import sets
import torch

from chainofimages import ChainOfImages
from chainofimages.drawers import SyMLLM
from chainofimages.rasterizers import Resvg


class Remembering:
    rasterize = staticmethod(cache(Resvg().rasterize))


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


@torch.inference_mode()
def generate(model, lm, chain, **options):
    """Write the chain's text again with `generate`, a segment at a time on one cache."""
    text = "".join(step.text for step in chain.steps).removeprefix(model.config.prefix)
    prompt = model.prompt(chain.question)
    ids = torch.tensor([prompt])
    pictures, past, written = iter(chain.steps), None, 0
    lengths = [len(model.tokens(part + "<!--Image-->")) for part in text.split("<!--Image-->")[:-1]]
    embed, seen = lm.get_input_embeddings(), {}

    def with_pictures(module, inputs, output):
        for position, embedding in seen.items():
            index = position - past.get_seq_length()
            if 0 <= index < output.shape[1]:
                output[0, index] = embedding
        return output

    hook = embed.register_forward_hook(with_pictures)
    for length in [*lengths, chain.usage.output_tokens - sum(lengths)]:
        result = lm.generate(
            ids, attention_mask=torch.ones_like(ids), past_key_values=past, do_sample=False,
            max_new_tokens=length, return_dict_in_generate=True, **options,
        )  # fmt: skip
        end = ids.shape[1] + length
        written += result.sequences[:, :end].shape[1] - ids.shape[1]
        ids, past = result.sequences[:, :end], result.past_key_values
        if step := next(pictures, None):
            seen[end] = model.see(step.image)[0]
            ids = torch.cat([ids, torch.zeros_like(ids[:, :1])], 1)
    hook.remove()
    assert written == chain.usage.output_tokens
    return model.text(ids[0, len(prompt) :][ids[0, len(prompt) :] != 0]).startswith(text)


def test_drafting_and_batching_beat_plain_generate(show):
    drawer = SyMLLM.from_pretrained("symllm-geometry", device="cpu")
    asked = [question.text for question in sets.geometry(3).questions]
    few = asked[::6]  # two, four and six shapes
    system = ChainOfImages(drawer=drawer, rasterizer=Remembering())
    model, see, embeddings = drawer._decoder.model, drawer._decoder.model.see, {}

    def remembered(image):
        key = hash(image.tobytes())
        return embeddings[key] if key in embeddings else embeddings.setdefault(key, see(image))

    model.see = remembered
    _, whole = timed(lambda: [system.run(question) for question in few])
    system.run_many(asked)
    lm = copy.deepcopy(model.lm)
    lm.set_attn_implementation("sdpa")

    chains, ours = timed(lambda: [system.run(question) for question in few])
    batch, batched = timed(lambda: system.run_many(asked))
    same, plain = timed(lambda: [generate(model, lm, chain) for chain in chains])
    _, lookup = timed(lambda: [generate(model, lm, c, prompt_lookup_num_tokens=10) for c in chains])
    tokens, all_tokens = (sum(chain.usage.output_tokens for chain in c) for c in (chains, batch))
    throughput = (all_tokens / batched) / (tokens / plain)
    show(f"{lm.dtype}, {len(few)} questions, {tokens} tokens; generate wrote the same text: {same}")
    show(f"generate: {plain / len(few):.2f} s a question; with prompt lookup {plain / lookup:.1f}×")
    show(f"ours: {plain / ours:.1f}×; {whole / len(few):.2f} s a question with the pictures")
    show(f"run_many over {len(asked)} questions: {throughput:.1f}× the throughput")
    assert plain / ours >= 3 and throughput >= 6
