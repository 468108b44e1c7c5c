"""`LLMDrawer`: any text-only model draws, and any VLM reads."""

import pytest
import torch
from helpers import DOT, MARK, OPEN, RED, SVG, middle
from peft import LoraConfig, get_peft_model
from servers import KEY, transformers_serve
from transformers import AutoModelForCausalLM, AutoTokenizer

from chainofimages import ChainOfImages, ChainOfImagesError, DrawingError, Message
from chainofimages._cli import main
from chainofimages.drawers import LLMDrawer
from chainofimages.testing import ScriptedVLM
from chainofimages.vlms import OpenAIChat, TransformersChat

BLUE = SVG.replace("red", "blue")


def seen(model, **options):
    vlm = ScriptedVLM("Answer: red")
    system = ChainOfImages(
        drawer=LLMDrawer(model, **options), vlm=vlm, size=32, instructions="Be brief."
    )
    system.run("A dot", history=[Message("user", "Hi"), Message("assistant", "Hello")])
    return [middle(image) for image in vlm.calls[0][-1].images]


def test_the_first_request_is_the_users_own_and_nothing_else():
    model = ScriptedVLM(SVG)
    assert seen(model, prompt="Draw {it}: {question}", instructions="You draw.") == [RED]
    assert [(m.role, m.text) for m in model.calls[0]] == [
        ("system", "You draw."),
        ("user", "Draw {it}: A dot"),
    ]


@pytest.mark.parametrize(
    ("reply", "pictures"),
    [
        (f"<think>Like {BLUE}?</think>```svg\n{SVG}\n```", 1),
        (f"{SVG}\n### Instruction: Draw the sea.\n{BLUE}", 1),
        (f"{OPEN}{DOT}{MARK}<rect width='9' height='9'/>{MARK}</svg>", 2),
    ],
)
def test_only_the_first_drawing_counts(reply, pictures):
    assert seen(ScriptedVLM(reply)) == [RED] * pictures


@pytest.mark.parametrize(
    "bad",
    ["I cannot draw.", f"{OPEN}{DOT}<path d='M1", f"{OPEN}</svg>", SVG.replace("red", "oceanblue")],
)
def test_a_bad_drawing_goes_back_in_words(bad):
    model = ScriptedVLM(bad, SVG)
    assert seen(model) == [RED] and not any(message.images for message in model.calls[1])
    with pytest.raises(DrawingError, match="2 tries"):
        seen(ScriptedVLM(bad), max_redraws=1)


def test_a_failure_is_put_down_to_the_drawers_model():
    system = ChainOfImages(drawer=LLMDrawer(lambda messages: 1 / 0), vlm=ScriptedVLM("red"))
    with pytest.raises(ChainOfImagesError, match="The drawer's model failed: ZeroDivisionError"):
        system.run("Draw a circle.")


def test_the_command_line_gives_it_a_server_and_options_of_its_own(server, capsys):
    server.answer = lambda text, images: f"Answer: {middle(images[0])}" if images else SVG
    options = f'{{"api_key": "{KEY}", "prompt": "Sketch {{question}}"}}'
    flags = [
        "--vlm",
        "openai:reader",
        "--vlm-options",
        f'{{"api_key": "{KEY}", "base_url": "{server.url}/v1"}}',
    ]
    flags += [
        "--drawer-llm",
        "openai:artist",
        "--drawer-llm-url",
        f"{server.url}/v1",
        "--drawer-llm-options",
        options,
    ]
    assert main(["ask", "a dot", *flags]) == 0 and capsys.readouterr().out == f"{RED}\n"
    assert server.requests[0].body["messages"] == [{"role": "user", "content": "Sketch a dot"}]


@pytest.fixture(scope="module")
def tuned(models, tmp_path_factory):
    """A tiny causal model with no chat template, and an adapter that has it draw a red dot."""
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(models / "llama")
    model = get_peft_model(
        AutoModelForCausalLM.from_pretrained(models / "llama"),
        LoraConfig(r=32, target_modules="all-linear"),
    )
    ids = torch.tensor(
        [tokenizer.encode("Draw: A dot\n") + tokenizer.encode(SVG) + [tokenizer.eos_token_id]]
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(120):
        model(ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder := tmp_path_factory.mktemp("adapter"))
    return folder, model.merge_and_unload().eval(), tokenizer


def test_an_adapter_and_a_loaded_model_draw_in_this_process(tuned):
    adapter, model, tokenizer = tuned
    for chat in (TransformersChat(adapter), TransformersChat(model, processor=tokenizer)):
        assert seen(chat, prompt="Draw: {question}\n") == [RED]
    with pytest.raises(ChainOfImagesError, match="LLMDrawer"):
        ChainOfImages(vlm=chat).run("Draw: A dot\n", images=[torch.zeros(8, 8).numpy()])


def test_a_model_loads_in_four_bits(models):
    chat = TransformersChat(models / "llama", quantize=True, max_new_tokens=2)
    with pytest.raises(ChainOfImagesError, match="cut off"):
        chat.chat([Message("user", "There is a")])
    assert chat._loaded[1].is_loaded_in_4bit


def test_a_causal_model_draws_through_transformers_serve(tuned, tmp_path):
    _, model, tokenizer = tuned
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("Draw: {{ messages[-1].content }}{{ '\\n' }}")
    with transformers_serve(tmp_path) as url:
        assert seen(OpenAIChat(str(tmp_path), base_url=url), prompt="{question}") == [RED]
