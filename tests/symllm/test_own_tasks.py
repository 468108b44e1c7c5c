"""SyMLLM with the picture as its only memory, on a user's own task and on chess."""

import json
import pickle
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import paints
import pytest
import torch
from helpers import CROSSING, RED, middle

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._tasks.chess import moves
from chainofimages._tasks.chess.network import PieceEncoder
from chainofimages._tasks.chess.notation import parse
from chainofimages.drawers import SyMLLM
from chainofimages.rasterizers import Resvg
from chainofimages.symllm import _memory, train
from chainofimages.symllm._task import task_named
from chainofimages.testing import BlankRasterizer

OWN = {"layers": 2, "width": 64, "encoder": "paints.py:Eye", "memory": 1, "size": 8}
SOURCE = {"generator": "paints.py:examples", "prefix": paints.START, "examples": 60}
PACE = {"validation": 4, "batch_size": 16, "accumulation": 1, "learning_rate": 0.005}
# Castling on both sides, a capture en passant, two knights for one square, and a promotion.
RARE = "1. e4 Nf6 2. e5 d5 3. exd6 Nbd7 4. dxc7 e6 5. cxd8=Q+ Kxd8 6. Nf3 Be7 7. Be2 h6 8. O-O"


def write(folder, keys, more=""):
    shutil.copy(paints.__file__, folder)
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (folder / "recipe.toml").write_text(text + more)
    return folder / "recipe.toml"


def load(folder):
    return ChainOfImages(drawer=SyMLLM.from_pretrained(folder, encoder=paints.Eye), size=8)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paints")
    train(write(folder, OWN | SOURCE | PACE | {"epochs": 16}), folder / "out")
    return folder / "out"


def test_the_picture_is_the_only_memory_and_a_long_question_costs_no_more_a_turn(trained):
    system = pickle.loads(pickle.dumps(load(trained)))
    short, long = (system.run("blue\ngreen\n" * n + "red\nLast?") for n in (1, 20))
    assert (short.answer, long.answer, len(long.steps)) == ("red", "red", 42)
    assert middle(long.steps[-1].image) == RED and 'fill="red"' in long.steps[-1].text
    assert long.usage.input_tokens < 11 * short.usage.input_tokens
    blind = replace(system, rasterizer=BlankRasterizer())
    assert len({blind.run(f"{colour}\nLast?").answer for colour in paints.COLOURS}) == 1


def test_a_declined_question_has_no_answer(trained):
    chain = load(trained).run("Why?")
    assert chain.answer is None and "declined" in chain.warnings[-1]


def test_a_checkpoint_never_names_code_to_run(trained):
    with pytest.raises(ChainOfImagesError, match="encoder="):
        SyMLLM.from_pretrained(trained)
    assert str(trained.parent) not in (trained / "symllm.json").read_text()


def test_training_goes_on_from_a_checkpoint_with_a_mix(trained, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(next(paints.examples(5))))
    keys = PACE | {"start": str(trained), "encoder": "paints:Eye", "epochs": 0.1}
    mix = "".join(
        f"[[mix]]\nprefix = '{paints.START}'\n{lines}\n"
        for lines in ('generator = "paints:examples"\nexamples = 9', 'data = "rows.jsonl"')
    )
    train(write(tmp_path, keys, mix), tmp_path / "out", learning_rate=1e-5)
    assert load(tmp_path / "out").run("red\nblue\nLast?").answer == "blue"
    with pytest.raises(ChainOfImagesError, match="has lora_rank = 0"):
        train(tmp_path / "recipe.toml", tmp_path / "other", lora_rank=4)


def test_a_new_model_resumes_exactly(tmp_path, monkeypatch):
    from chainofimages.symllm._learning import fit

    recipe, save = (
        write(tmp_path, OWN | SOURCE | PACE | {"epochs": 0.5, "checkpoint_every": 2}),
        fit.save_state,
    )
    train(recipe, tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fit, "save_state", lambda *given: (save(*given), 1 / 0))
        train(recipe, tmp_path / "broken")
    train(recipe, tmp_path / "broken")
    weights = Path("base/model.safetensors")
    assert (tmp_path / "whole" / weights).read_bytes() == (
        tmp_path / "broken" / weights
    ).read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generator": "paints.py:nothing"}, "Cannot find"),
        ({"encoder": "builtins:dict"}, "pixels"),
        ({"examples": 0}, "examples is missing"),
        ({"base_model": "gpt2"}, "layers makes a new model"),
        ({"mix": [{"task": "geometry"}]}, "each entry has its own"),
        ({"generator": "", "prefix": "", "task": "geometry"}, "geometry needs memory of 0"),
    ],
)
def test_a_bad_recipe_says_what_is_needed(tmp_path, change, message):
    with pytest.raises(ChainOfImagesError, match=message):
        train(write(tmp_path, OWN | SOURCE | PACE), tmp_path / "out", **change)


def test_the_chess_task_draws_each_board_and_describes_what_the_encoder_sees(tmp_path):
    (tmp_path / "games.pgn").write_text(f"{RARE} Ne8 9. d4 Nc7 10. Ne5 Re8 11. Nxf7# 1-0")
    task = task_named("chess-moves")
    (example,) = task.examples(tmp_path / "games.pgn", 0)
    last, encoder = _memory.EditedSvg(), PieceEncoder()
    written = example.transcript.removeprefix(task.prefix)
    for turn in [task.prefix, *_memory.split(written)[:-1]]:
        assert not last.write(turn)
    drawn, exact = (
        Resvg().rasterize(svg, size=224)
        for svg in (last.svg, moves.board_svg(parse(example.question)))
    )
    assert drawn.tobytes() == exact.tobytes() and task.cues(example.question)[4:6] == [
        "exd6",
        "Nbd7",
    ]
    seen = encoder(encoder.pixels(drawn)[None])
    torch.testing.assert_close(seen, encoder.described(example.captions[-1:]), atol=0.05, rtol=0)
    assert task.review(example.question, written) is None
    wrong = written.replace('<remove id="d5"/>', "")
    assert "differs" in task.review(example.question, wrong).reason


def test_the_bundled_chess_model_moves_the_pieces_that_it_sees():
    system = ChainOfImages.from_pretrained("symllm-chess")
    chain = system.run(
        "1. e4 e5 2. Nf3 Nc6 3. Bc4 d6 4. Nc3 Bg4 5. O-O h6 6. Nxe5 Bxd1 7. Bxf7+ Ke7"
    )
    assert (chain.answer, len(chain.steps), chain.warnings) == ("Nd5#", 15, ())
    blind = replace(system, rasterizer=BlankRasterizer()).run("1. f3 e5 2. g4")
    assert blind.answer is None and blind.warnings


def test_the_general_chess_model_finds_the_mate_in_its_own_pictures():
    system = ChainOfImages.from_pretrained("symllm-chess-general")
    game = "1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6"
    chain = system.run(game)
    assert (chain.answer, len(chain.steps), chain.warnings) == ("Qxf7#", 7, ())
    exact = Resvg().rasterize(moves.small_board_svg(parse(game)), size=64)
    assert chain.steps[-1].image.tobytes() == exact.tobytes()
    assert replace(system, rasterizer=BlankRasterizer()).run(game).answer is None


def test_the_general_chess_model_has_a_move_that_is_no_mate_withheld():
    chain = ChainOfImages.from_pretrained("symllm-chess-general").run("1. e4 e5")
    assert chain.answer is None and "The model chose" in chain.warnings[0]
    assert "<!--Answer: " in chain.transcript


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", "usual start"),
        ("1. f3 e5 2. g4 Qh4#", "already ends in mate"),
        ("1. f3 e5 2. g4 Whose turn is it?", "only finds a mate"),
    ],
)
def test_the_bundled_chess_model_refuses_other_questions(question, message):
    with pytest.raises(ChainOfImagesError, match=message):
        ChainOfImages.from_pretrained("symllm-chess").run(question)


LESSONS = """
from chainofimages.symllm import Example, Lesson, TranscriptTask, Turn

START = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 4"><rect id="a" width="2" height="4"/></svg>'


def move(x):
    return f'<rect id="a" x="{x}" width="2" height="4"/><!--Image-->'


def lesson(rng):
    x = rng.choice([0, 2])
    turns = [Turn("flip", move(2 - x)), Turn("where", f"<!--Answer: {x}-->")]
    return Lesson(turns, drawing=START.replace('id="a"', f'id="a" x="{x}"'))


TASK = TranscriptTask(
    prefix=START,
    cues=str.split,
    words=[move(0), move(2), "<!--Answer: 0-->", "<!--Answer: 2-->", "flip\\n", "where\\n"],
    examples=lambda data, seed: iter([Example("where", START + "<!--Answer: 0-->", new_lesson=lesson)] * 20),
)
"""


def test_a_task_of_your_own_learns_from_lessons_on_a_grid(tmp_path, capsys):
    (tmp_path / "flips.py").write_text(LESSONS)
    keys = {
        "task": "flips.py:TASK",
        "layers": 1,
        "width": 32,
        "size": 16,
        "memory": 1,
        "validation": 4,
    }
    keys |= {
        "encoder": "microsoft/resnet-18",
        "picture_grid": True,
        "pictures_first": True,
        "plain_svg": True,
    }
    keys |= {
        "batch_size": 4,
        "accumulation": 1,
        "steps": 120,
        "learning_rate": 1e-2,
        "checkpoint_every": 60,
    }
    train(write(tmp_path, keys), tmp_path / "out")
    assert "Stage 1 of 1: transcripts, 120 steps." in capsys.readouterr().err
    with pytest.raises(ChainOfImagesError, match="task="):
        SyMLLM.from_pretrained(tmp_path / "out")
    drawer = SyMLLM.from_pretrained(
        tmp_path / "out", task=runpy.run_path(tmp_path / "flips.py")["TASK"]
    )
    answers = [
        ChainOfImages(drawer=drawer).run("flip " * count + "where").answer for count in range(4)
    ]
    assert answers == ["0", "2", "0", "2"]
    other_size = ChainOfImages(drawer=drawer, size=32).run("where")
    assert other_size.answer is None and "size=16" in other_size.warnings[0]


def test_the_general_geometry_model_needs_no_settings_and_no_particular_wording():
    system = ChainOfImages(drawer=SyMLLM.from_pretrained("symllm-geometry-general"))
    instruction = "Find the number of intersection points between the shapes and lines specified by the coordinates given."
    for question in (
        CROSSING,
        f"{instruction}\n{CROSSING}",
        CROSSING.replace("There is a", "Draw a"),
    ):
        assert system.run(question).answer == "2"
