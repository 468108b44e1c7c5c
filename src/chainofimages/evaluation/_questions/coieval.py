"""CoIEval: the paper's 15 tasks, each read from its source's own files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from chainofimages import Chain, ChainOfImagesError, Message, StrPath, VLMLike
from chainofimages._core.replies.answers import final_answer
from chainofimages._runtime.backends import ask, check_backend
from chainofimages._runtime.extras import needs
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation._questions.formats import to_questions
from chainofimages.evaluation._questions.records import Record, records
from chainofimages.evaluation._task import (
    FORMAT,
    Question,
    Task,
    contains,
    names_place,
    normal,
    same_shape,
    stated,
)

NO_MATE = "no mate"
_END = f"\n{FORMAT}"
_ASKS_THE_SHAPE = f"\nWhat is the result's shape?{_END}"
# What the copies of BIG-bench on the Hugging Face Hub call their columns.
_SOURCES_NAMES = {"inputs": "input", "targets": "target", "multiplechoicetargets": "choices"}


def _usual_names(row: dict[str, Any]) -> dict[str, Any]:
    return {_SOURCES_NAMES.get(name, name): value for name, value in row.items()}


def _read(path: Path, *, choices: bool = True, suffix: str = "") -> list[Question]:
    rows = ((place, _usual_names(row)) for place, row in records(path))
    questions = to_questions(rows, path, choices=choices)
    return [replace(question, text=question.text + suffix) for question in questions]


def _plain(name: str, path: Path, suffix: str = "", **options: Any) -> Task:
    return Task(name, _read(path, suffix=suffix), **options)


def _geometry(name: str, path: Path) -> Task:
    questions = to_questions(records(path), path, choices=False)
    return Task(name, [replace(q, group=f"{q.text.count('There is')} shapes") for q in questions])


def score_mate(question: Question, chain: Chain) -> bool:
    """Any mating move is right. Where there is none, saying so is."""
    from chainofimages._tasks.chess.notation import SEES_NO_MATE, moves_named, parse

    board = parse(question.text)
    moves = moves_named(board, stated(chain))
    if question.answers == (NO_MATE,):
        declined = SEES_NO_MATE in chain.warnings
        return not moves and (declined or NO_MATE in normal(stated(chain)))
    if len(moves) != 1 or (move := moves.pop()) is None:
        return False
    board.push(move)
    return board.is_checkmate()


def _checkmate(name: str, path: Path) -> Task:
    with needs("chess"):
        from chainofimages._tasks.chess.board import BoardDrawer

    def tens(question: Question) -> int:
        return len(re.findall(r"\S*[a-h][1-8]\S*|O-O\S*", question.text)) // 20 * 10

    questions = sorted(_read(path, choices=False), key=tens)  # only the right choice has a "#"
    questions = [
        replace(q, group=f"{tens(q) + 1}–{tens(q) + 10} moves" if tens(q) < 100 else "longer")
        for q in questions
    ]
    return Task(name, questions, scorer=score_mate, drawer=BoardDrawer())


def _score_square(question: Question, chain: Chain) -> bool:
    squares = set(re.findall(r"[a-h][1-8]", normal(stated(chain)))) - {question.text[-2:]}
    return len(squares) == 1 and squares.pop() in question.answers


def _state_tracking(name: str, path: Path) -> Task:
    with needs("chess"):
        from chainofimages._tasks.chess.board import BoardDrawer
    return Task(name, _read(path), scorer=_score_square, drawer=BoardDrawer(half_move=True))


def _grid(name: str, path: Path) -> Task:
    noise = re.compile(r"^Q: |\n\s*choice:.*|\nA:$")
    questions = _read(path, choices=False)
    return Task(name, [replace(q, text=noise.sub("", q.text) + _END) for q in questions])


def _score_matrix(question: Question, chain: Chain) -> bool:
    return same_shape(stated(chain), question.answers[0])


def _dialog(name: str, path: Path) -> Task:
    return Task(
        name, [replace(q, choices=("same", "different")) for q in _read(path, choices=False)]
    )


def _mmlu(name: str, path: Path) -> Task:
    def rows() -> Iterator[Record]:
        for place, row in records(path, header=("question", "a", "b", "c", "d", "answer")):
            answer = str(row.get("answer", ""))
            yield (
                place,
                row | {"answer": dict(zip("0123", "ABCD", strict=True)).get(answer, answer)},
            )

    return Task(name, to_questions(rows(), path))


def _scenes(path: Path, ask: str, reference: str) -> list[Question]:
    def rows() -> Iterator[Record]:
        for place, row in records(path):
            scene = row.get("imagedescription")
            fold = row.get("validationfold")
            scene = scene and f"{str(scene).strip().removesuffix('.')}.\n{ask}"
            group = None if fold is None else f"fold {fold}"
            yield place, {"question": scene, "answer": row.get(reference), "group": group}

    return list(dict.fromkeys(to_questions(rows(), path)))  # the source has a row for each caption


def _score_place(question: Question, chain: Chain) -> bool:
    return names_place(stated(chain), question.answers[0], question.text)


def _by_the_papers_rule(question: Question, chain: Chain) -> dict[str, float]:
    return {"paper's loose rule": contains(chain.reply or "", question.answers[0])}


def _location(name: str, path: Path) -> Task:
    questions = _scenes(path, "Where does this take place?", "imagelocation")
    return Task(name, questions, scorer=_score_place, measure=_by_the_papers_rule)


@dataclass(frozen=True)
class ModelJudge:
    vlm: VLMLike

    def __call__(self, question: Question, chain: Chain) -> bool:
        if not chain.reply:
            return False
        prompt = (
            f"{question.text}\nReference: {question.answers[0]}\nCandidate: {chain.reply}\n"
            "Does the candidate point out the same oddity as the reference? Reply with yes or no."
        )
        reply = final_answer(ask(self.vlm, [Message("user", prompt)]).text) or ""
        if not (verdict := re.match(r"\W*(yes|no)\b", reply.lower())):
            raise ChainOfImagesError(f"The judge said neither yes nor no: {reply[:80]!r}")
        return verdict[1] == "yes"


def _unusual(name: str, path: Path) -> Task:
    return Task(name, _scenes(path, "What is unusual about this scene?", "imageuncannydescription"))


_LOADERS: dict[str, Callable[[str, Path], Task]] = {
    "checkmate_in_one": _checkmate,
    "chess_state_tracking": _state_tracking,
    "geometric_shapes": partial(_plain, suffix=" ...", drawer=DataDrawer()),
    "intersect_geometry": _geometry,
    "logic_grid_puzzle": _grid,
    "logical_deduction": partial(_plain, suffix="\nWhich statement is true?"),
    "matrix_shapes": partial(_plain, suffix=_ASKS_THE_SHAPE, scorer=_score_matrix),
    "movie_dialog_same_or_different": _dialog,
    "reasoning_about_colored_objects": _plain,
    "aqua_rat": _plain,
    "logiqa_en": _plain,
    "lsat_ar": _plain,
    "high_school_mathematics": _mmlu,
    "location": _location,
    "unusual": _unusual,
}
TASKS = tuple(_LOADERS)
"""The names that `load_task` takes."""


def load_task(name: str, path: StrPath, *, judge: VLMLike | None = None) -> Task:
    """Read one of `TASKS` from its file or folder. `"unusual"` needs a model as its `judge`."""
    if name not in _LOADERS:
        raise ChainOfImagesError(f"There is no task {name!r}. The tasks are {', '.join(TASKS)}.")
    if (name == "unusual") != (judge is not None):
        raise ChainOfImagesError('The task "unusual", and no other, needs a model as its judge.')
    task = _LOADERS[name](name, Path(path))
    if judge is None:
        return task
    check_backend(judge, "vlm")
    return replace(task, scorer=ModelJudge(judge))
