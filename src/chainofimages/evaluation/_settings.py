"""What a resumed evaluation must share with the run that it resumes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._engine.system import ChainOfImages
from chainofimages._runtime.identity import identity, is_known
from chainofimages.evaluation._arms import vlm_of
from chainofimages.evaluation._questions.attachments import fingerprint
from chainofimages.evaluation._questions.coieval import ModelJudge
from chainofimages.evaluation._task import Question, Task

# Raise one when a text of ours changes that no repr shows: the lines that teach the sketchpad's
# operations, or how a question's images and tables are introduced and shown.
_PROMPTED_WORDING, _ATTACHED_WORDING = 5, 6


def settings_of(
    system: ChainOfImages, baseline: ChainOfImages | None, task: Task, questions: Sequence[Question]
) -> dict[str, Any]:
    digest = hashlib.sha256()
    tables = dict[Path, str]()
    for question in questions:
        whole = [question.prompt, question.answers, question.group, *fingerprint(question, tables)]
        whole += filter(None, [question.transcript])
        digest.update(json.dumps(whole).encode())
    drawers = [*system.drawers, *(baseline.drawers if baseline else ())]
    is_prompted = any(vlm_of(drawer) is not None for drawer in drawers)
    wording = _PROMPTED_WORDING if is_prompted else None
    if any(question.images or question.data for question in questions):
        wording = _ATTACHED_WORDING
    return {
        "task": task.name,
        "system": identity(system),
        "baseline": baseline and identity(baseline),
        "judge": identity(task.scorer.vlm) if isinstance(task.scorer, ModelJudge) else None,
        "scorer": identity(task.scorer),
        "measure": task.measure and identity(task.measure),
        "wording": wording,
        "count": len(questions),
        "questions": digest.hexdigest(),
    }


def check_known(systems: Mapping[str, ChainOfImages | None], task: Task, folder: Path) -> None:
    """Refuse to reuse results, where a change to what made them could not be seen."""
    parts = {**systems, "scorer": task.scorer, "measure": task.measure}
    for role, part in parts.items():
        if not is_known(part):
            raise ChainOfImagesError(
                f"Cannot resume {folder}: the {role} has a part that does not show its settings, "
                f"so it may have changed: {identity(part):.400}. Use another folder. To be able to "
                "resume, pass name= or --name from the first run on, or give that part a repr."
            )
