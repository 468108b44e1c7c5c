"""Real models: a tiny SDXL pipeline, and SmolVLM both in this process and behind a server."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import tiny
from helpers import CROSSING, SMOLVLM, SVG
from servers import serving, transformers_serve
from transformers import AutoModelForImageTextToText, AutoProcessor

from chainofimages import ChainOfImages, ChainOfImagesError, DrawingError, Message
from chainofimages.drawers import SyMLLM
from chainofimages.imaginers import SDXL, CachedImaginer
from chainofimages.integrations.server import create_app
from chainofimages.rasterizers import CairoSVG
from chainofimages.testing import ScriptedDrawer, check_imaginer, check_vlm
from chainofimages.vlms import OpenAIChat, TransformersChat

WHOLE = {"do_image_splitting": False}


@pytest.fixture(scope="module")
def smolvlm():
    return TransformersChat(SMOLVLM, processor_options=WHOLE, max_new_tokens=40, max_images=1)


def colour_seen(vlm, colour):
    system = ChainOfImages(drawer=ScriptedDrawer(SVG.replace("red", colour)), vlm=vlm)
    return system.run("What colour is the circle? Answer in one word.")


def test_smolvlm_names_a_colour_that_only_the_picture_shows(smolvlm):
    for colour in ("green", "blue"):
        chain = colour_seen(smolvlm, colour)
        assert colour in chain.answer.lower() and chain.usage.input_tokens > 64
    processor = AutoProcessor.from_pretrained(SMOLVLM, **WHOLE)
    inputs = processor.apply_chat_template(
        chain.to_messages(format="transformers"), tokenize=True, return_dict=True
    )
    assert len(inputs["pixel_values"][0]) == 1


def test_smolvlm_conforms(smolvlm):
    check_vlm(smolvlm)


def test_a_cut_off_reply_is_an_error_and_special_tokens_stay_text():
    with pytest.raises(ChainOfImagesError, match="cut off"):
        TransformersChat(SMOLVLM, max_new_tokens=1).chat(
            [Message("user", "Tell a story about <image>.")]
        )


def test_the_tuned_drawer_goes_ahead_of_a_real_vlm(smolvlm):
    seen = []

    def vlm(messages):
        seen.extend(messages)
        return smolvlm.chat([Message("user", [*messages[0].parts, "Answer with one number."])])

    drawer = SyMLLM.from_pretrained("symllm-geometry")
    chain = ChainOfImages(drawer=drawer, rasterizer=CairoSVG(), size=448, vlm=vlm).run(CROSSING)
    assert seen[0].images == tuple(step.image for step in chain.steps) and len(chain.steps) == 2
    assert CROSSING in seen[0].text and "Answer:" not in seen[0].text and "<!--" not in seen[0].text
    assert chain.answer and chain.usage.output_tokens > 40


def test_smolvlm_streams_from_transformers_serve_and_through_ours(tmp_path):
    AutoProcessor.from_pretrained(SMOLVLM, **WHOLE).save_pretrained(tmp_path)
    AutoModelForImageTextToText.from_pretrained(SMOLVLM).save_pretrained(tmp_path)
    with transformers_serve(tmp_path) as url:
        vlm = OpenAIChat(str(tmp_path), base_url=url)
        system = ChainOfImages(drawer=ScriptedDrawer(SVG.replace("red", "green")), vlm=vlm, cue="")
        with serving(create_app(system)) as address:
            *chunks, last = openai.OpenAI(base_url=f"{address}/v1", api_key="x").chat.completions.create(
                model="any", messages=[{"role": "user", "content": "What colour is the circle?"}],
                stream=True, stream_options={"include_usage": True},
            )  # fmt: skip
    content = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert "green" in content.rpartition(")")[2].lower() and last.usage.prompt_tokens > 64


def test_sdxl_reproduces_seeds_under_threads(sdxl):
    imaginer = SDXL(sdxl, steps=2)
    check_imaginer(imaginer)
    with ThreadPoolExecutor(3) as pool:
        pictures = {image.tobytes() for image in pool.map(imaginer.imagine, ["a cat"] * 3)}
    assert len(pictures) == 1
    assert SDXL(sdxl, steps=2, seed=1).imagine("a cat").tobytes() not in pictures


def test_sdxl_paints_all_of_a_long_scene(sdxl):
    imaginer = SDXL(sdxl, steps=1, size=(16, 24))
    one, other = (imaginer.imagine("a " * 100 + ending) for ending in ("cat", "dog"))
    assert one.size == (16, 24) and one.tobytes() != other.tobytes()


def test_sdxl_refuses_what_it_would_ignore_or_get_wrong(tmp_path):
    with pytest.raises(ValueError, match="negative_prompt"):
        SDXL(negative_prompt="blur", guidance=0)
    pipeline = tiny.sdxl()
    with pytest.raises(TypeError, match="name="):
        CachedImaginer(SDXL(pipeline), tmp_path)
    pipeline.vae.decoder.conv_out.bias.data.fill_(float("nan"))
    with pytest.raises(DrawingError, match="not numbers"):
        SDXL(pipeline, steps=1, size=16).imagine("a cat")


@pytest.mark.parametrize(
    ("name", "expected"), [("my/sdxl", (50, 5.0)), ("my/sdxl-turbo", (4, 0.0))]
)
def test_sdxl_defaults_follow_the_callers_pipeline(name, expected):
    pipeline = tiny.sdxl()
    pipeline.register_to_config(_name_or_path=name)
    assert SDXL(pipeline, size=16).imagine("a cat").size == (16, 16)
    assert (pipeline.num_timesteps, pipeline.guidance_scale) == expected
