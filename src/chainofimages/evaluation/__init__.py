"""Find out whether pictures help, on CoIEval or on your own questions. Needs the `eval` extra."""

from chainofimages._core.pixels import similarity
from chainofimages.evaluation._dataset import to_dataset
from chainofimages.evaluation._questions.coieval import TASKS, load_task
from chainofimages.evaluation._questions.formats import load_questions
from chainofimages.evaluation._report import Report
from chainofimages.evaluation._results import Estimate
from chainofimages.evaluation._runner import evaluate, gate_share
from chainofimages.evaluation._task import Question, Task

__all__ = [
    "TASKS",
    "Estimate",
    "Question",
    "Report",
    "Task",
    "evaluate",
    "gate_share",
    "load_questions",
    "load_task",
    "similarity",
    "to_dataset",
]
