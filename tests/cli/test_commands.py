import io
import json
import sys

import pytest
from helpers import CROSSING, SVG
from servers import KEY, png

from chainofimages import Chain, ChainOfImagesError
from chainofimages._cli import main
from chainofimages.rasterizers import CairoSVG, _cairosvg


def test_ask_reads_standard_input_and_writes_the_chain(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{CROSSING}\r\n".encode("utf-8-sig")))
    )
    assert (
        main(
            [
                "ask",
                "--html",
                f"{tmp_path}/a.html",
                "--save",
                f"{tmp_path}/a.chain",
                "--size",
                "300",
            ]
        )
        == 0
    )
    assert capsys.readouterr().out == "2\n" and "<img" in (tmp_path / "a.html").read_text()
    assert Chain.load(tmp_path / "a.chain").steps[0].image.size == (300, 300)


def test_ask_reaches_hosted_models(server, tmp_path, monkeypatch, capsys):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)
    (tmp_path / "a.png").write_bytes(png())
    replies = ["yes", SVG, "Done.", "Answer: red\x1b[2J"]
    server.answer = lambda text, images: replies.pop(0)
    flags = [
        "--drawer-vlm",
        "openai:artist",
        "--gate",
        "--vlm",
        "anthropic:reader",
        "--rasterizer",
        "cairo",
    ]
    flags += [
        "--base-url",
        f"{server.url}/v1",
        "--image",
        f"{tmp_path}/a.png",
        "--vlm-options",
        '{"max_tokens": 9}',
    ]
    assert main(["ask", "Which colour?", *flags]) == 0
    assert capsys.readouterr().out == "red [2J\n"
    assert [r.body["model"] for r in server.requests] == ["artist"] * 3 + ["reader"]
    assert server.requests[3].body["max_tokens"] == 9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "There is an oval."], "oval"),
        (["ask", " "], "question"),
        (["ask", "q", "--model", "geometri"], "bundled"),
        (["ask", "q", "--vlm", "gpt"], "KIND:MODEL"),
        (["ask", "q", "--size", "0"], "size"),
        (["ask", "q", "--image", "missing.png"], "missing.png"),
        (["train", "geometry", "--out", "x", "--set", "epoch=1"], "epochs"),
        (["eval", "missing.csv", "--out", "x"], "missing.csv"),
    ],
)
def test_a_failure_is_one_line(arguments, cause, capsys):
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and cause in err


def test_a_missing_extra_or_library_gives_the_install_command(monkeypatch, tmp_path):
    _cairosvg._library.cache_clear()
    monkeypatch.setitem(sys.modules, "cairosvg", None)
    with pytest.raises(ChainOfImagesError, match='pip install "cairosvg>='):
        CairoSVG()
    monkeypatch.delitem(sys.modules, "cairosvg")
    (tmp_path / "cairosvg.py").write_text("raise OSError('no library called cairo')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ChainOfImagesError, match="apt-get install libcairo2"):
        CairoSVG()


def test_ask_draws_a_table_and_prints_json(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "sales.csv").write_text("day,sold\n1,3\n2,5\n3,4\n")
    flags = ["--data", f"{tmp_path}/sales.csv", "--draw-data", "--instructions", "Be brief."]
    assert (
        main(
            [
                "ask",
                "Best day?",
                "--json",
                "--vlm",
                "openai:m",
                "--base-url",
                f"{server.url}/v1",
                *flags,
            ]
        )
        == 0
    )
    chain = Chain.from_dict(json.loads(capsys.readouterr().out))
    assert (chain.answer, chain.steps[0].language) == ("1 pictures", "vega-lite")
    assert server.requests[0].body["messages"][0] == {"role": "system", "content": "Be brief."}


def test_a_question_that_no_bundled_model_fits_points_to_a_vlm(capsys):
    assert main(["ask", "Why is the sky blue?"]) != 0
    assert "--vlm" in capsys.readouterr().err


def test_a_system_of_the_users_is_found_from_the_current_folder(tmp_path, monkeypatch, capsys):
    (tmp_path / "their_systems.py").write_text(
        "from chainofimages import ChainOfImages\n"
        "from chainofimages.testing import ScriptedDrawer\n"
        f"mine = ChainOfImages(drawer=ScriptedDrawer({SVG!r}), vlm=lambda messages: 'Answer: 7')\n"
    )
    (tmp_path / "questions.csv").write_text("question,answer\nHow many?,7\n")
    monkeypatch.chdir(tmp_path)
    assert main(["ask", "How many?", "--system", "their_systems:mine"]) == 0
    assert capsys.readouterr().out == "7\n"

    command = ["eval", "questions.csv", "--system", "their_systems:mine", "--out", "run"]
    assert main([*command, "--name", "first"]) == main([*command, "--name", "first"]) == 0
    assert main([*command, "--name", "second"]) != 0
    assert main(["ask", "How many?", "--system", "their_systems:yours"]) != 0
    assert "yours" in capsys.readouterr().err


@pytest.mark.parametrize("change", [["--set", "epochs=3"], ["--no-images"], ["--data", "a.jsonl"]])
def test_a_recipe_is_not_shown_without_the_change_that_was_asked_for(change, capsys):
    assert main(["train", "geometry-general", "--show", *change]) != 0
    shown = capsys.readouterr()
    assert shown.out == "" and "as it is" in shown.err
