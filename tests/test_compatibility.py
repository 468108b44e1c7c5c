"""The promises to users: the public surface stays, and what was stored still opens."""

import base64
import dataclasses
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import torch
from helpers import RED, SVG
from PIL import Image
from servers import png

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, CloseUp, Edit, Find, Usage
from chainofimages._cli import parser
from chainofimages.drawers import DataDrawer, SyMLLM
from chainofimages.evaluation import Question, Report, Task, evaluate
from chainofimages.imaginers import CachedImaginer, OpenAIImages
from chainofimages.symllm._config import Config
from chainofimages.symllm._encoders import load_encoder
from chainofimages.symllm._learning.fit import load_state
from chainofimages.testing import ScriptedDrawer, ScriptedVLM
from chainofimages.vlms import CachedVLM, OpenAIChat

HERE = Path(__file__).parent
STORED = HERE / "stored"
MODULES = [
    "",
    ".drawers",
    ".evaluation",
    ".imaginers",
    ".integrations.inspect_ai",
    ".integrations.langchain",
    ".integrations.mcp",
    ".integrations.server",
    ".integrations.pydantic_ai",
    ".languages",
    ".rasterizers",
    ".symllm",
    ".testing",
    ".vlms",
]


def signature(function):
    """Names, kinds and short defaults. Annotations and the prompts' wording are free to change."""
    found = inspect.signature(function)
    plain = [
        p.replace(
            annotation=p.empty,
            default=...
            if len(repr(p.default)) > 50 or inspect.isfunction(p.default)
            else p.default,
        )
        for p in found.parameters.values()
    ]
    return str(found.replace(parameters=plain, return_annotation=found.empty))


def surface():
    for module in (importlib.import_module(f"chainofimages{name}") for name in MODULES):
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            made = inspect.isclass(value) and (
                dataclasses.is_dataclass(value) or "__init__" in vars(value)
            )
            called = inspect.isfunction(value) or (
                made and not getattr(value, "_is_protocol", False)
            )
            fields = f"({', '.join(value._fields)})" if hasattr(value, "_fields") else ""
            yield path + (signature(value) if called else fields)
            for member, item in vars(value).items() if inspect.isclass(value) else ():
                if not member.startswith("_") and (
                    inspect.isroutine(item) or isinstance(item, property)
                ):
                    yield f"{path}.{member}" + (
                        "" if isinstance(item, property) else signature(getattr(value, member))
                    )
    for command, sub in parser()._subparsers._group_actions[0].choices.items():
        yield from (
            f"{command} {flag}" for action in sub._actions[1:] for flag in action.option_strings
        )


def test_the_public_surface_is_pinned():
    assert list(surface()) == (HERE / "api.txt").read_text().splitlines()


def test_the_public_surface_is_documented():
    docs = "".join(
        (HERE.parent / "docs" / page).read_text("utf-8") for page in ("api.md", "commands.md")
    )
    for name in MODULES:
        module = importlib.import_module(f"chainofimages{name}")
        assert all(f"::: {module.__name__}.{public}\n" in docs for public in module.__all__)
    assert all(line.split()[1] in docs for line in surface() if " --" in line)


def test_chain_version_1():
    chain = Chain.load(STORED / "v1.chain")
    assert (chain.question, chain.answer, chain.warnings) == ("Which colour?", "red", ("Careful.",))
    assert (chain.usage, len(chain.images)) == (Usage(input_tokens=2, output_tokens=3), 1)
    assert [step.region for step in chain.steps] == [None, CloseUp(0, 0, 0.5, 0.5), None]
    assert chain.steps[0].image.getpixel((8, 8)) == RED and chain.steps[2].svg is None


def test_results_version_1(tmp_path):
    report = Report(STORED / "results-v1")
    assert [report.accuracy(arm).value for arm in ("images", "blank")] == [1, 0.5]
    report.to_html(tmp_path / "report.html")
    assert "<img" in (tmp_path / "report.html").read_text("utf-8")


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """It names its tiny base model and encoder relative to the working folder."""
    monkeypatch.chdir(shutil.copytree(STORED / "symllm-v1", tmp_path / "copy"))
    return Path("checkpoint")


def test_checkpoint_and_weights_version_1(checkpoint):
    system = ChainOfImages(drawer=SyMLLM.from_pretrained(checkpoint, dtype="float32"), size=8)
    chain = system.run("Dot?")
    assert (chain.answer, chain.steps[0].image.getpixel((4, 4))) == ("red", RED)


@pytest.mark.parametrize(("task", "shape"), [("geometry", (2, 288)), ("chess", (1, 61))])
def test_the_readers_features_fit_stored_projectors(task, shape):
    encoder = load_encoder(
        Config(
            base_model="", encoder=task, size=64, task=task, prefix="", quantize=False, lora_rank=0
        ),
        None,
        None,
    )
    assert encoder(encoder.pixels(Image.new("RGB", (64, 64), "white"))[None]).shape[1:] == shape


def test_training_state_version_1():
    model = torch.nn.Linear(1, 1, bias=False)
    weight, optimizer = model.weight, torch.optim.AdamW(model.parameters())
    weight.data.zero_()
    progress = load_state(STORED / "training-v1.safetensors", model, [optimizer], {"a": 1})
    assert progress.step == optimizer.state[weight]["step"] == 3
    assert weight.item() != 0 and optimizer.state[weight]["exp_avg"].item() == pytest.approx(
        0.271, abs=1e-3
    )


def test_chain_version_2():
    chain = Chain.load(STORED / "v2.chain")
    assert (chain.value, chain.steps[0].language, chain.steps[0].source) == ([1], "grid", "#.")
    assert chain.steps[1].region == CloseUp(0, 0, 0.5, 0.5, image=0) and "rows" in chain.prompt


def test_results_version_2():
    report = Report(STORED / "results-v2")
    assert (report.accuracy().value, report.mean("calls")) == (1, 1)


def test_checkpoint_version_2():
    drawer = SyMLLM.from_pretrained(STORED / "symllm-v2", dtype="float32")
    chain = ChainOfImages(drawer=drawer, size=8).run("red\nblue\nFirst?")
    assert (chain.answer, chain.steps[1].image.getpixel((4, 4))) == ("red", RED)


def test_checkpoint_version_3():
    chain = ChainOfImages(drawer=SyMLLM.from_pretrained(STORED / "symllm-v3")).run("Dot?")
    assert (chain.answer, chain.steps[0].image.size) == ("red", (32, 32))


def test_a_conversation_of_version_3_opens_whole_and_goes_on():
    chain = Chain.load(STORED / "conversation-v3.chain")
    assert (chain.answer, dict(chain.data["rents"])["rent"]) == ("red", [900, 950])
    assert "1450" in chain.earlier_steps[0].words and chain.steps[0].scene == "A flat"
    assert [len(turn.made) for turn in chain.messages] == [2, 0, 2, 0]
    assert Chain.from_dict(chain.to_dict()) == chain
    steps = ChainOfImages(drawer=ScriptedDrawer(Find("lease"))).run("And?", history=chain).steps
    assert (steps[0].region.page, steps[0].number) == (1, 5)


@pytest.mark.parametrize("version", [4, 5])
def test_a_later_conversation_opens_whole_and_goes_on(version):
    chain = Chain.load(STORED / f"conversation-v{version}.chain")
    assert (chain.answer, dict(chain.data["rents"])["rent"]) == ("red", [900, 950])
    assert "1450" in chain.earlier_steps[0].words and "Like this." in chain.transcript
    assert chain.messages[0].text == "Be brief." and "![Picture 2](data:" in chain.to_markdown()
    assert Chain.from_dict(chain.to_dict()) == chain
    steps = ChainOfImages(drawer=ScriptedDrawer(Find("pets"))).run("And?", history=chain).steps
    assert (steps[0].region.page, steps[0].number) == (2, 3)


def test_a_tuned_vlm_of_version_1(monkeypatch):
    """It names its tiny base model relative to the working folder."""
    monkeypatch.chdir(STORED / "tuned-vlm-v1")
    system = ChainOfImages.from_pretrained("adapter")
    (result,) = system.run_many(["Dot?"])
    assert (system.size, system.drawer.max_turns) == (32, 4)
    assert getattr(result, "partial", result).usage.output_tokens


@pytest.mark.parametrize("name", ["v1.chain", "v2.chain"])
def test_a_drawing_of_an_earlier_version_can_be_zoomed_and_edited(name):
    drawer = ScriptedDrawer(
        CloseUp(0, 0, 1, 1, step=0), Edit("new", '<rect width="1" height="1"/>', step=0)
    )
    chain = ChainOfImages(drawer=drawer).run("More?", history=Chain.load(STORED / name))
    assert not chain.warnings and len(chain.steps[0].image.getcolors(2**16)) > 1


# Nothing listens at these addresses, so only what is stored can answer.
PLAIN = {"base_url": "http://127.0.0.1:9/v1", "api_key": "none", "max_retries": 0}
AZURE = PLAIN | {"base_url": "http://127.0.0.1:9/openai/deployments/d?api-version=2025-01-01"}
COLOURS = Task("colours", [Question(colour, [colour]) for colour in ("red", "blue")])


@pytest.mark.parametrize(
    ("cache", "server"),
    [
        ("cache-v1", PLAIN),
        ("cache-azure-v1", AZURE),
        ("cache-v2", AZURE),
        *((f"cache-v{n}", AZURE) for n in (3, 4, 5)),
    ],
)
def test_a_stored_reply_is_replayed(cache, server):
    """Version 1 did not count Azure's api-version as part of a backend."""
    vlm = CachedVLM(OpenAIChat("m", **server), STORED / cache)
    assert (
        ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm, size=8).run("Which colour?").answer
        == "red"
    )


def test_a_stored_scene_is_replayed():
    imaginer = CachedImaginer(OpenAIImages(**AZURE), STORED / "cache-v2")
    system = ChainOfImages(
        imaginer=imaginer, vlm=CachedVLM(OpenAIChat("m", **AZURE), STORED / "cache-v2")
    )
    chain = system.run("A cow grazes. Which colour?")
    assert (chain.answer, chain.steps[0].image.info["revised_prompt"]) == ("red", "A green field.")


def resumed(name, folder, system):
    report = evaluate(
        system, COLOURS, shutil.copytree(STORED / name, folder / name), arms=["images"]
    )
    return report.accuracy().value, report.accuracy().n


def answering(request):
    if request.url.path.endswith("generations"):
        return httpx.Response(200, json={"data": [{"b64_json": base64.b64encode(png()).decode()}]})
    return httpx.Response(
        200, json={"choices": [{"message": {"content": "Answer: red"}, "finish_reason": "stop"}]}
    )


def test_an_unfinished_evaluation_of_the_same_system_resumes(tmp_path):
    server = AZURE | {"client": httpx.Client(transport=httpx.MockTransport(answering))}
    vlm = OpenAIChat("m", **server)
    assert resumed("unfinished-v2", tmp_path, ChainOfImages(drawer=DataDrawer(), vlm=vlm)) == (
        0.5,
        2,
    )
    assert resumed("unfinished-v3", tmp_path, ChainOfImages(drawer=DataDrawer(), vlm=vlm)) == (
        0.5,
        2,
    )
    assert resumed("unfinished-v4", tmp_path, ChainOfImages(drawer=DataDrawer(), vlm=vlm)) == (
        0.5,
        2,
    )
    assert resumed(
        "unfinished-azure-v1", tmp_path, ChainOfImages(imaginer=OpenAIImages(**server), vlm=vlm)
    ) == (0.5, 2)


@pytest.mark.parametrize(
    ("name", "vlm", "cause"),
    [
        *((f"unfinished-prompted-v{n}", OpenAIChat("m", **AZURE), "wording") for n in (2, 3, 4)),
        ("unfinished-v1", ScriptedVLM("red"), "system was"),
    ],
)
def test_one_of_another_or_an_unknown_system_opens_but_does_not_resume(tmp_path, name, vlm, cause):
    assert Report(STORED / name).accuracy().n == 1
    with pytest.raises(ChainOfImagesError, match=cause):
        resumed(name, tmp_path, ChainOfImages(vlm=vlm))


def test_a_stored_picture_that_was_cut_off_opens_but_goes_to_no_model():
    chain = Chain.load(STORED / "cut-off-v2.chain")
    assert chain.steps[0].faults
    with pytest.raises(ChainOfImagesError, match="cut off"):
        chain.to_messages()


def test_a_chain_of_version_2_goes_on_as_history():
    vlm = ScriptedVLM("Close-up of picture 1: 0, 0, 0.5, 0.5", "Answer: seen")
    chain = ChainOfImages(vlm=vlm).run("And closer?", history=Chain.load(STORED / "v2.chain"))
    assert (chain.answer, chain.steps[0].region.step) == ("seen", 0)


def test_a_training_run_of_version_1_resumes(checkpoint):
    """Its tiny base model goes by a hub id, which is the same on every machine."""
    hub = Path("hub/models--tiny--base").resolve()
    shutil.copytree("base", hub / "snapshots" / ("0" * 40))
    (hub / "refs").mkdir()
    (hub / "refs" / "main").write_text("0" * 40)
    shutil.copytree(STORED / "run-v1", "run")
    command = [
        sys.executable,
        "-m",
        "chainofimages",
        "train",
        "run/recipe.toml",
        "--out",
        "run/out",
    ]
    environment = os.environ | {"HF_HUB_CACHE": str(hub.parent), "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output(command, env=environment, text=True)
    assert re.findall(r"step (\d+):", printed) == ["4"] and Path("run/out/symllm.json").exists()
