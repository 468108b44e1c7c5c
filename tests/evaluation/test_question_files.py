import json

import pytest

from chainofimages import Chain, ChainOfImages, ChainOfImagesError
from chainofimages.evaluation import TASKS, Question, Task, load_questions, load_task
from chainofimages.testing import ScriptedVLM

CLEAN = [
    Question("Half of 5, exactly?", ("2.5",), group="sums"),
    Question("Café?", ("no",), choices=("yes", "no")),
]
SAME = {
    "a.csv": 'question,answer,choices,group\n"Half of 5, exactly?",2.5,,sums\nCafé?,no,yes|no,\n',
    "b.csv": "\ufeffMy quiz;;;\r\n\r\n Question ;ANSWER;Choices;Group;\r\nHalf of 5, exactly?;2,5;;sums;\r\n;;;;\r\nCafé?;B;yes | no\r\n",
    "c.tsv": "\tLevel\tOption A\tOption B\tPrompt\tTarget\n\tsums\t\t\tHalf of 5, exactly?\t2.5\n\t\tyes\tno\tCafé?\t(b)",
    "d.csv": 'sep=,\nquestion, choice1, choice2, answer, group\n"Half of 5, exactly?",,, 2.5, sums\nCafé?, yes, no, 2',
    "e.jsonl": '{"Question": "Half of 5, exactly?", "answer": 2.5, "group": "sums"}\r\n\r\n{"input": "Café?", "options": ["(A) yes", "(B) no"], "label": "B", "answer": null}',
    "f.json": '{"examples": [{"input": "Half of 5, exactly?", "target": "2.5", "group": "sums"}, {"input": "Café?", "target_scores": {"yes": 0, "no": 1}}]}',
}  # fmt: skip


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", SAME)
def test_a_file_however_it_is_saved(tmp_path, name):
    assert load_questions(saved(tmp_path, name, SAME[name])).questions == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\nOne?,1\nTwo, or so?,2", "line 3 has 3 cells"),
        ("a.csv", 'question,answer\n"One\nline?",1\nTwo?,', "line 4: the answer is missing"),
        ("a.csv", 'question,answer\n"One?,1\nTwo?,2', "line 2"),
        ("a.csv", "question;answer\nOne?;1,000", "line 2: '1,000' is ambiguous"),
        ("a.csv", "question,answer,Answer\nOne?,1,2", "two columns are named"),
        ("a.csv", "ask,reply\nOne?,1", "header"),
        ("a.csv", "question,answer\n", "no questions"),
        ("a.csv", "question,answer\nOne?,#N/A", "line 2: the answer is a spreadsheet's error"),
        ("a.csv", "question,answer,choices\nOne?,maybe,yes|no", "line 2: the answer 'maybe'"),
        ("a.csv", "question,choice1,choice2,answer\nOne?,2,1,1", "text and another's label"),
        ("a.jsonl", '{"question": "a", "answer": 1}\n[1]', "line 2"),
        ("a.jsonl", '{"question": "a", "answer": NaN}', "line 1"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.xlsx", b"PK", "as a workbook"),
        ("a.ods", b"PK", "export it"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_the_cause_and_the_line(tmp_path, name, content, message):
    with pytest.raises(ChainOfImagesError, match=message):
        load_questions(saved(tmp_path, name, content))


def right(task, answer):
    return task.scorer(task.questions[0], Chain(question="", answer=answer, reply=answer))


@pytest.mark.parametrize(
    ("question", "good", "bad"),
    [
        (
            Question("?", ("3",)),
            ["3", "**3**", "three", "3.0", "There are 3 points.", "6/2"],
            [
                "13",
                "-3",
                "3 or 4",
                "3.5",
                "not 3",
                "twenty-three",
                "minus three",
                "3 million",
                "more than 3",
                "√3",
                None,
            ],
        ),
        (Question("?", ("1.5",)), ["1 1/2", "1½"], ["1/2"]),
        (
            Question("?", ("no",), choices=("yes", "no")),
            ["No, it is not.", "B because it is not"],
            ["There is no picture"],
        ),
        (Question("?", ("1250",)), ["1,250", "$1250", "1.25e3"], ["1", "250"]),
        (
            Question("?", ("New York",)),
            ["new york.", "**New York**"],
            ["York", "New York or Boston"],
        ),
        (
            Question("?", ("dark red",), choices=("red", "dark red", "a blue one")),
            [
                "B",
                "b",
                "(B)",
                "B) dark red",
                "Option B",
                "**Dark red**",
                "A dark red circle",
                "It is B.",
            ],
            [
                "A",
                "red",
                "A or B",
                "A, B",
                "(B) and (C)",
                "red or dark red",
                "not B",
                "not dark red",
                "(B) red",
            ],
        ),
    ],
)
def test_answers_are_scored_as_models_give_them(question, good, bad):
    task = Task("t", [question])
    assert [answer for answer in good + bad if right(task, answer)] == good


def bench(text, prefix="", **fields):
    return "task.json", json.dumps({"task_prefix": prefix, "examples": [{"input": text, **fields}]})


AGIEVAL = (
    "a.jsonl",
    json.dumps(
        {
            "passage": "P.",
            "question": "Q?",
            "options": ["(A)x", "(B)y"],
            "label": "B",
            "answer": None,
        }
    ),
)
SCENE = (
    "a.jsonl",
    json.dumps(
        {
            "image_description": "A cow drives",
            "image_location": "a road",
            "image_uncanny_description": "Cows don't.",
        }
    ),
)
YES = {"target_scores": {"x": 0, "y": 1}}
SOURCES = {
    "checkmate_in_one": (bench("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6 4.", "Find a mate.\n", target_scores={"Qxf7#": 1, "a3": 0}), ["Qxf7#", "h5f7", "4. Qf7"], ["Bxf7+", "Qxf7# or a3"]),
    "chess_state_tracking": (bench("e2e4 e7e5 g1", target=["f3", "h3", "e2"]), ["h3", "g1f3", "**F3**"], ["g3", "f3 or h3"]),
    "geometric_shapes": (bench('This SVG path element <path d="M 1,1 L 9,1 L 5,9 Z"/> draws a ', **YES), ["B"], ["A"]),
    "intersect_geometry": (bench("There is a circle. There is a line.", target_scores={"0": 0, "1": 1}), ["one"], ["B"]),
    "logic_grid_puzzle": (bench("Which house?", target_scores={"2": 1, "1": 0}), ["house 2"], ["1"]),
    "logical_deduction": (bench("Books.", **YES), ["y"], ["x"]),
    "matrix_shapes": (bench("Transpose.", target="(4,3)"), ["(4, 3)", "4 × 3"], ["(3,4)", "(4,3) or (3,4)", "(4,3,1)"]),
    "movie_dialog_same_or_different": (bench("Hi. Hi.", target="same"), ["the same person", "A"], ["same or different"]),
    "reasoning_about_colored_objects": (bench("How many?", target_scores={"1": 0, "one": 0, "2": 1, "two": 1}), ["two", "2", "B"], ["one"]),
    "aqua_rat": (AGIEVAL, ["B", "y"], ["A"]),
    "logiqa_en": (AGIEVAL, ["(B)"], ["x"]),
    "lsat_ar": (AGIEVAL, ["B."], ["A/B"]),
    "high_school_mathematics": (("a.csv", "Sum?,3,2,1,0,D"), ["D", "0"], ["3"]),
    "location": (SCENE, ["On the Road."], ["a railroad", "a road or a field"]),
    "unusual": (SCENE, ["The cow."], ["Nothing."]),
}  # fmt: skip


@pytest.mark.parametrize("name", TASKS)
def test_each_task_reads_its_source_and_scores(tmp_path, name):
    file, good, bad = SOURCES[name]
    judge = ScriptedVLM("**Yes**", "No.") if name == "unusual" else None
    saved(tmp_path, *file)
    task = load_task(name, tmp_path, judge=judge)
    assert [answer for answer in good + bad if right(task, answer)] == good
    assert "#" not in task.questions[0].prompt
    if task.drawer:
        chain = ChainOfImages(drawer=task.drawer).run(task.questions[0].prompt)
        assert len(chain.steps) == 1 and not chain.warnings


def test_mmlu_with_a_header_counts_its_answers_from_0(tmp_path):
    path = saved(
        tmp_path, "a.csv", "question,choice0,choice1,choice2,choice3,answer\nSum?,3,2,1,0,3"
    )
    assert load_task("high_school_mathematics", path).questions[0].answers == ("0",)


@pytest.mark.parametrize(
    ("expected", "good"), [("true", ["Yes.", "True"]), ("No", ["no", "false"])]
)
def test_yes_is_true_and_no_is_false(expected, good):
    task = Task("t", [Question("Is it?", [expected])])
    assert [a for a in ("Yes.", "True", "no", "false", "", "maybe") if right(task, a)] == good


@pytest.mark.parametrize("answers", ["4", (4,), 4, []])
def test_answers_must_be_a_list_of_text(answers):
    with pytest.raises(TypeError, match="answer"):
        Question("Sum?", answers)
