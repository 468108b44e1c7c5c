"""Local models, when many questions come at once."""

import batching
import generated_pdfs
import pytest
import smolvlm
import torch
import transformers
from timing import seconds

from chainofimages import ChainOfImages
from chainofimages.drawers import SearchDrawer


@pytest.fixture(scope="module")
def lm():
    """A Llama of 26 million random weights."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=320, hidden_size=512, intermediate_size=1536, num_hidden_layers=8,
        num_attention_heads=8, num_key_value_heads=4, eos_token_id=1, pad_token_id=1,
    )  # fmt: skip
    return transformers.LlamaForCausalLM(config).eval()


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    import tiny

    tiny.build(folder := tmp_path_factory.mktemp("tiny"))
    return transformers.AutoTokenizer.from_pretrained(folder / "llama")


def test_sixteen_chats(show, lm, tokenizer):
    speed = batching.chat_against_generate(lm, tokenizer, calls=16, tokens=32, repeats=5)
    show(f"16 calls at once: {speed:.2f} of the speed of one batch (median of 5)")
    assert speed >= 0.8


def test_sixteen_transcripts(show, target, lm):
    speed = batching.packed_against_generate(lm, questions=16, prompt=200, tokens=64, repeats=5)
    show(f"16 questions: {speed:.2f} of the speed of one batch (median of 5)")
    assert speed >= 0.85
    target(speed >= 1, 1, f"{speed:.2f}")


def test_a_long_cache_costs_no_more_than_in_generate(show, lm):
    short, long = (batching.seconds_a_token(lm, 4, prompt, tokens=50) for prompt in (200, 2000))
    theirs, ours = (later / sooner for sooner, later in zip(short, long, strict=True))
    show(f"A token after 2,000 against one after 200: {ours:.2f}×, and {theirs:.2f}× in generate")
    assert ours <= theirs


@pytest.mark.needs("--slow")
def test_an_evaluation_with_smolvlm(run, show):
    task = generated_pdfs.task(8)
    system = ChainOfImages(drawer=SearchDrawer(pages=1, keep_text=False), vlm=smolvlm.plain())
    system.run(task.questions[0].text, images=task.questions[0].images)

    def evaluate(count):
        run(system, task, f" {count}", arms=["images"], concurrency=count)

    gain = seconds(evaluate, 1) / seconds(evaluate, 8)
    show(f"8 questions at once: {gain:.2f}× the speed of one at a time")
    assert gain >= 1
