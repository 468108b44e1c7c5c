import pytest
from helpers import DOT, MARK, OPEN, RED, SVG, drawn
from PIL import Image
from servers import KEY

from chainofimages import ChainOfImages, CloseUp
from chainofimages.drawers import PromptedDrawer
from chainofimages.testing import ScriptedVLM, StandInImaginer, check_drawer
from chainofimages.vlms import OpenAIChat


def test_the_vlm_draws_looks_closer_and_answers(server):
    replies = [
        f"```svg\n{SVG}\n```\nAnswer: blue?",
        "I need detail. Close-up: left=25%, 0.25, 0.75, 0.75",
        "I see it.\n**Answer: red**",
    ]
    server.answer = lambda text, images: replies[len(images) - 1]
    system = ChainOfImages(vlm=OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY))
    chain = system.run("Which colour?", images=[Image.new("RGB", (9, 9))])
    assert (chain.answer, chain.reply, chain.warnings) == ("red", replies[2], ())
    assert chain.steps[1].region == CloseUp(0.25, 0.25, 0.75, 0.75, step=0)
    assert chain.usage.output_tokens == 21


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (OPEN + "<g>" * 99, "nesting"),
        (f'{OPEN}<g id="a"><use href="#a"/></g></svg>', "itself"),
        (f'{OPEN}<line x2="9"/></svg>', "blank"),
        (f'{OPEN}{DOT}<circle cx="900" r="9"/></svg>', "off the canvas"),
        ("Close-up: 0, 0, 1, 1", "needs a drawing"),
    ],
)
def test_the_model_is_told_why_and_redraws(bad, reason):
    vlm = ScriptedVLM(bad, SVG, "Answer: red")
    chain = ChainOfImages(vlm=vlm).run("Which colour?")
    assert reason in vlm.calls[1][-1].text and reason in " ".join(chain.warnings)
    assert chain.answer == "red" and chain.steps[-1].image.getpixel((224, 224)) == RED


@pytest.mark.parametrize("first", [OPEN + DOT + MARK, f'{OPEN}{DOT}<path d="M'])
def test_an_unclosed_drawing_does_not_swallow_the_next_turn(first):
    chain = ChainOfImages(vlm=ScriptedVLM(first, SVG.replace('r="20"', 'r="1"'), "Small")).run(
        "How big?"
    )
    assert [step.image.getpixel((224, 190)) == RED for step in chain.steps] == [True, False]
    assert chain.answer == "Small"


def test_redraws_and_turns_are_bounded():
    vlm = ScriptedVLM(*[OPEN + "<g>" * 99] * 3, "Answer: unsure")
    chain = ChainOfImages(vlm=vlm).run("Which colour?")
    assert chain.answer == "unsure" and "no picture" in chain.warnings[-1]
    assert "Answer now" in vlm.calls[3][-1].text
    vlm = ScriptedVLM(SVG)
    ChainOfImages(drawer=PromptedDrawer(vlm, max_turns=2)).run("Which colour?")
    assert len(vlm.calls) == 3


def test_one_model_draws_for_another_with_its_own_prompt():
    artist, reader = ScriptedVLM(SVG, "Answer: blue"), ScriptedVLM("red")
    chain = ChainOfImages(drawer=PromptedDrawer(artist, draw_prompt="Sketch!"), vlm=reader).run(
        "Which?"
    )
    assert chain.answer == "red" and artist.calls[0][0].text.startswith("Which?\nSketch!")
    assert "blue" not in reader.calls[0][0].text


@pytest.mark.parametrize(
    ("replies", "kinds"),
    [
        (["No."], []),
        (["**Yes**", "Scene"], [True]),
        (["yes", "diagram", SVG], [False]),
        (["Hm", "Hm", SVG], [False]),
    ],
)
def test_the_gate_chooses(replies, kinds):
    drawer = PromptedDrawer(ScriptedVLM(*replies, "Answer: 4"), gate=True)
    chain = ChainOfImages(drawer=drawer, imaginer=StandInImaginer()).run(
        "Two cats sit. How many ears?"
    )
    assert ([step.svg is None for step in chain.steps], chain.answer) == (kinds, "4")


@pytest.mark.parametrize(
    ("question", "scene"),
    [
        ("A mouse reads a menu. Where is this?", "A mouse reads a menu."),
        ("What is odd here?\nTwo men ski on 2.5 km of sand.", "Two men ski on 2.5 km of sand."),
        (
            'A cat asks "Why me?" and leaves. Who spoke? Answer briefly.',
            'A cat asks "Why me?" and leaves.',
        ),
        ("A dog flies. Describe what is unusual.", "A dog flies."),
        ("Mr. Li rides a cow, what is odd?", "Mr. Li rides a cow"),
        ("A dog drives. **Where is it?**\n1. city\n2. farm", "A dog drives."),
        ("Why is the sky blue?", "Why is the sky blue?"),
    ],
)
def test_the_imaginer_gets_the_scene_and_the_vlm_the_cue(question, scene):
    imaginer, vlm = StandInImaginer(), ScriptedVLM("a restaurant")
    ChainOfImages(imaginer=imaginer, vlm=vlm).run(question)
    assert imaginer.prompts == [scene]
    assert vlm.calls[0][0].text.endswith(
        f"{question}\nLet's solve the problem with the help of an image."
    )


def test_it_conforms():
    check_drawer(
        PromptedDrawer(lambda messages: SVG if len(messages) == 1 else "red"), "Which colour?"
    )


@pytest.mark.parametrize(
    ("reply", "answer", "warnings"),
    [("Answer: 3 p.m.", "3 p.m.", 0), ("Answer: 1.5.", "1.5", 0), (" ", None, 1)],
)
def test_a_readers_reply(reply, answer, warnings):
    chain = drawn(SVG, vlm=ScriptedVLM(reply))
    assert (chain.answer, len(chain.warnings)) == (answer, warnings)
