"""Evaluation on questions with images and tables, from the formats that researchers keep."""

import base64
import csv
import io
import json
import os
import subprocess
import sys

import datasets
import filelock
import openpyxl
import pytest
from helpers import RED, SVG, middle
from PIL import Image
from servers import KEY, png

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Reply, Usage
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import Question, Task, evaluate, load_questions
from chainofimages.testing import ScriptedDrawer, ScriptedVLM
from chainofimages.vlms import CachedVLM, OpenAIChat

ROW = {"id": "q7", "question": "Colour?", "answer": "red"}
ONE = Task("one", [Question("Colour?", ["red"], id="q7")])


def lines(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def beside(folder):
    (folder / "a.png").write_bytes(png("red"))
    return lines(folder / "q.jsonl", ROW | {"image": "a.png"})


def imagefolder(folder):
    (folder / "a.png").write_bytes(png("red"))
    return lines(folder / "metadata.jsonl", ROW | {"file_name": "a.png"}).parent


def embedded(folder):
    url = f"data:image/png;base64,{base64.b64encode(png('red')).decode()}"
    return lines(folder / "q.jsonl", ROW | {"image": url})


def dataset(folder):
    row = ROW | {"image_1": {"bytes": png("red"), "path": None}, "image_2": None}
    table = datasets.Dataset.from_list([row])
    return table.cast_column("image_1", datasets.Image())


def parquet(folder):
    dataset(folder).to_parquet(folder / "q.parquet")
    return folder / "q.parquet"


def xlsx(folder):
    (folder / "a.png").write_bytes(png("red"))
    book = openpyxl.Workbook()
    for row in (["My quiz"], [], [*ROW, "Image"], [*ROW.values(), "a.png"]):
        book.active.append(row)
    book.save(folder / "q.xlsx")
    return folder / "q.xlsx"


@pytest.mark.parametrize("source", [beside, imagefolder, embedded, dataset, parquet, xlsx])
def test_a_question_keeps_its_image(tmp_path, source):
    (question,) = load_questions(source(tmp_path)).questions
    assert (question.id, question.text, question.answers) == ("q7", "Colour?", ("red",))
    with Image.open(*question.images) as image:
        assert middle(image) == RED


@pytest.mark.parametrize(
    ("row", "message", "columns", "answer"),
    [
        ({"question": "?", "choices": ["2", "3", "1"], "answer": 1}, "index", {"answer_index": "answer"}, "3"),
        ({"question": "?", "choices": ["2", "3", "1"], "answer": 1}, "index", {"answer_text": "answer"}, "1"),
        ({"prompt": "Add.", "input": "1 1", "answer": 2}, "each be the question", {"question": ["prompt", "input"]}, "2"),
        ({"question": "?", "label": "hard", "target": "x"}, "each be the answer", {"answer": "target"}, "x"),
        ({"question": "?", "answer": "x", "figure": "a.png"}, "'figure'.*passed over", {"images": []}, "x"),
    ],
)  # fmt: skip
def test_an_ambiguous_file_is_refused_until_its_columns_are_named(
    tmp_path, row, message, columns, answer
):
    path = lines(tmp_path / "q.jsonl", row)
    with pytest.raises(ChainOfImagesError, match=f"line 1: .*{message}"):
        load_questions(path)
    assert load_questions(path, columns=columns).questions[0].answers == (answer,)


def test_worked_answers_and_indentation(tmp_path):
    row = {"question": "  ^\n / \\\nHow many?", "answer": "Twice 600 is <<2*600=1200>>.\n#### 1200"}
    (question,) = load_questions(lines(tmp_path / "q.jsonl", row)).questions
    assert (question.text, question.answers) == (row["question"], ("1200",))


@pytest.mark.parametrize(
    ("reply", "reference", "right"),
    [
        (r"Answer: $45^{\circ}$", "45", True),
        (r"Answer: $8\,\text{m}^3$", "8", True),
        (r"Answer: $1{,}000{,}000$", "1000000", True),
        (r"Answer: $21\,500$", "21500", True),
        (r"Answer: $1\frac{3}{4}$", "1.75", True),
        (r"Answer: $1\frac{3}{4}$", "3.25", False),
        (r"Answer: \boxed{2\sqrt{3}}", r"\sqrt{12}", True),
        ("Answer: March 21, 2024", "2024-03-21", True),
        ("Answer: 22 Mar 2024", "2024-03-21", False),
        ("Answer: 9:00", "09:00", True),
        ("Answer: 2^3", "2", False),
        ("Answer: 9^{9^{9^{9}}}", "9", False),
        ('It reads "TIGER".', "tiger", True),
        ('It is "TIGER" or "TIMER".', "tiger", False),
    ],
)
def test_answers_are_compared_by_value(reply, reference, right):
    chain = ChainOfImages(vlm=ScriptedVLM(reply)).run("What?")
    assert ONE.scorer(Question("What?", [reference]), chain) == right


def test_the_arms_change_only_the_systems_own_pictures(tmp_path):
    vlm, image = ScriptedVLM("Answer: 1"), Image.new("RGB", (9, 9), RED)
    task = Task(
        "t", [Question("Peak?", ["1"], images=[image], data={"t": list(range(7000, 7200))})]
    )
    system = ChainOfImages(drawer=DataDrawer(), vlm=vlm)
    evaluate(system, task, tmp_path, arms=["text", "images", "blank"], concurrency=1)
    seen = {
        (
            middle(asked.images[-1]),
            "7123" in asked.text,
            *(len(i.getcolors(10**6)) > 1 for i in asked.images[:-1]),
        )
        for *_, asked in vlm.calls
    }
    assert seen == {(RED, True), (RED, False, True), (RED, False, False)}


def test_ids_warnings_costs_and_a_verdict_are_reported(tmp_path):
    vlm = ScriptedVLM(Reply("blue", usage=Usage(input_tokens=4321), warnings=("Careful.",)))
    report = evaluate(ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm), ONE, tmp_path / "out")
    report.to_csv(tmp_path / "r.csv")
    report.to_html(tmp_path / "r.html")
    row = next(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert (row["id"], row["warnings"], row["calls"]) == ("q7", "Careful.", "1")
    assert all(text in (tmp_path / "r.html").read_text("utf-8") for text in ("q7", "Careful."))
    assert "4321" in str(report) and "ictures" in str(report).splitlines()[-1]


def test_resuming_retries_what_was_not_the_models_answer(server, tmp_path):
    server.answer = lambda text, images: "Answer: red"
    vlm = CachedVLM(OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY), tmp_path / "cache")
    server.script = [(200, {"choices": []}, {})]

    def accuracy():
        system = ChainOfImages(drawer=ScriptedDrawer(SVG), vlm=vlm)
        return evaluate(system, ONE, tmp_path / "out", arms=["images"]).accuracy().value

    assert accuracy() == 0
    assert accuracy() == 1


def test_a_damaged_cache_entry_is_a_miss(server, tmp_path):
    system = ChainOfImages(
        vlm=CachedVLM(OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY), tmp_path)
    )
    first = system.run("Colour?")
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:40])
    assert (
        system.run("Colour?").answer
        == first.answer
        == Chain.load(entry).reply.removeprefix("Answer: ")
    )


def test_a_second_evaluation_in_one_folder_is_told_so(tmp_path):
    with (
        filelock.FileLock(tmp_path / ".lock"),
        pytest.raises(ChainOfImagesError, match="Another evaluation"),
    ):
        evaluate(ChainOfImages(vlm=ScriptedVLM("red")), ONE, tmp_path)
    assert not (tmp_path / "results.jsonl").exists()


def test_the_command_prints_on_a_windows_console(server, tmp_path):
    path = lines(tmp_path / "q.jsonl", {"text": "色?", "answer": "赤", "group": "日本"})
    command = ["eval", path, "--column", "question=text", "--out", tmp_path / "out"]
    command += ["--vlm", "openai:m", "--base-url", f"{server.url}/v1"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "OPENAI_API_KEY": KEY}
    printed = subprocess.check_output(
        [sys.executable, "-m", "chainofimages", *command], env=environment
    )
    assert "images" in printed.decode("cp1252")
