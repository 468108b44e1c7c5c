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
from chainofimages.symllm._model import PICTURE

FIRST_SPARE = 3  # SmolLM2's ids from 3 to 16 are special tokens that no transcript uses


class Remembering:
    rasterize = staticmethod(cache(Resvg().rasterize))


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


@torch.inference_mode()
def generate(model, lm, chain, **options):
    """Write the chain's text again with `generate`, and say whether it came out the same.

    After each marker, spare special tokens are forced, and read as that picture's embeddings.
    """
    text = "".join(step.text for step in chain.steps).removeprefix(model.config.prefix)
    prompt = model.prompt(chain.question)
    places = [n for n, token in enumerate(prompt + model.sequence(text)) if token == PICTURE]
    forced = {place: token for token, place in enumerate(places, FIRST_SPARE)}
    seen = torch.cat([model.see(step.image) for step in chain.steps])

    def force(ids, scores):
        if ids.shape[1] in forced:
            scores[0, forced[ids.shape[1]]] = 1e4
        return scores

    def with_pictures(module, inputs, output):
        for index, token in enumerate(inputs[0][0].tolist()):
            if token in forced.values():
                output[0, index] = seen[token - FIRST_SPARE]

    ids = torch.tensor([prompt])
    length = chain.usage.output_tokens + len(forced)
    with lm.get_input_embeddings().register_forward_hook(with_pictures):
        written = lm.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=length,
            logits_processor=[force], **options,
        )[0, len(prompt) :].tolist()  # fmt: skip
    assert len(written) == length
    return model.text([token for token in written if token not in forced.values()]).startswith(text)


def remembering_pictures():
    """A drawer and its system, which render and encode each picture only once."""
    drawer = SyMLLM.from_pretrained("symllm-geometry", device="cpu", dtype="float32")
    see = drawer._decoder.model.see
    embeddings = {}

    def remembered(image):
        key = hash(image.tobytes())
        return embeddings[key] if key in embeddings else embeddings.setdefault(key, see(image))

    drawer._decoder.model.see = remembered
    return drawer, ChainOfImages(drawer=drawer, rasterizer=Remembering(), size=drawer.size)


def test_drafting_and_batching_beat_plain_generate(show):
    drawer, system = remembering_pictures()
    model = drawer._decoder.model
    asked = [question.text for question in sets.geometry(3, [2, 3, 4]).questions]
    few = asked[::6]  # two and four shapes
    _, whole = timed(lambda: [system.run(question) for question in few])
    system.run_many(asked)
    lm = copy.deepcopy(model.lm)
    lm.set_attn_implementation("sdpa")

    chains, ours = timed(lambda: [system.run(question) for question in few])
    drawer._decoder.speculative = False
    _, undrafted = timed(lambda: [system.run(question) for question in few])
    drawer._decoder.speculative = True
    batch, batched = timed(lambda: system.run_many(asked))
    same, plain = timed(lambda: [generate(model, lm, chain) for chain in chains])
    _, lookup = timed(lambda: [generate(model, lm, c, prompt_lookup_num_tokens=10) for c in chains])
    tokens, all_tokens = (sum(chain.usage.output_tokens for chain in c) for c in (chains, batch))
    throughput = (all_tokens / batched) / (tokens / plain)
    show(f"{lm.dtype}, {len(few)} questions, {tokens} tokens")
    show(f"generate: {plain / len(few):.2f} s a question; with prompt lookup {plain / lookup:.1f}×")
    show(f"ours: {plain / ours:.1f}×; {whole / len(few):.2f} s a question with the pictures")
    show(f"ours with no drafts: {plain / undrafted:.1f}×")
    show(f"run_many over {len(asked)} questions: {throughput:.1f}× the throughput")
    assert all(same), "generate wrote other text"
    assert plain / ours >= 5.5 and throughput >= 6


def test_packing_earns_its_place(show):
    """A task of one's own has no parser to draft from, so this is all that it gains."""
    drawer, system = remembering_pictures()
    asked = [question.text for question in sets.geometry(8, [2]).questions]
    system.run_many(asked)
    drawer._decoder.speculative = False

    _, packed = timed(lambda: system.run_many(asked))
    _, in_turn = timed(lambda: [system.run(question) for question in asked])
    show(f"{len(asked)} questions at once: {in_turn / packed:.2f}× the speed of one at a time")
    assert in_turn / packed >= 1.2
